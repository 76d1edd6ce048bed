import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from kit import script
from kit.project import BROKEN, MEND, PYTEST, TASK, ended

from trivet.cli import main


def shell(project, line, **options):
    return subprocess.run(["bash", "-c", line], cwd=project.root, env=project.env, capture_output=True, **options)


def test_a_run_and_then_its_history(shop):
    shop.commit({"old.txt": b"caf\xe9\r\n"})
    odd_bytes = script.run(r"printf 'caf\xe8\r\n' > old.txt; printf '\0\xff' > 'new é.bin'")
    shop.server.script("generator", odd_bytes, script.finish(summary="All is well."), MEND, script.finish())
    shop.server.script("planner", script.Say(status=429, headers={"retry-after": "1"}), script.plan())
    done = shop.run(rounds=2)
    result = ended(done, "passed")
    assert [past["failing"] for past in result["history"]] == [["tests/test_shop.py::test_total"], []]
    assert [(each["id"], each["settled_by"]) for each in result["criteria"]] == [("sum", "running")]
    assert "\x1b" not in done.stderr
    assert "Round 2" in done.stderr
    assert "Waiting 1s" in done.stderr

    assert shop.trivet("show", result["run"][:4].upper(), "--json").json == result
    assert "The generator had claimed: All is well." in shop.trivet("show").stdout
    assert shop.trivet("runs").stdout.split()[:2] == [result["run"], "passed"]

    made = {name: (shop.root / name).read_bytes() for name in result["changed"]}
    patch = shop.trivet("diff").stdout_bytes
    assert sorted(shop.trivet("undo", "--json").json["restored"]) == ["new é.bin", "old.txt", "shop.py"]
    assert shop.git("status", "--porcelain") == ""
    assert shop.trivet("runs", "--json").json["runs"][0]["undone"]
    assert shell(shop, "git apply", input=patch).returncode == 0
    assert {name: (shop.root / name).read_bytes() for name in made} == made


def test_undo_names_what_it_could_not_restore(shop):
    shop.put({"node_modules/left-pad/index.js": "x"})
    shop.tool_results(MEND, script.run("rm -r node_modules"))
    done = shop.trivet("undo")
    assert "Not restored, because no checkpoint holds it: node_modules" in done.stdout
    assert shop.read("shop.py") == BROKEN


def test_resume_and_undo_pass_over_a_later_verify(shop):
    shop.server.script("generator", script.edit("shop.py", "max(", "min("), script.finish())
    run = ended(shop.run(), "failed")["run"]
    verified = ended(shop.trivet("verify", f"--check={PYTEST}", "--json"), "failed")["run"]
    shop.server.script("generator", script.edit("shop.py", "min(", "sum("), script.finish())
    assert ended(shop.trivet("resume", "--rounds=2", "--json"), "passed")["run"] == run
    assert shop.trivet("undo", verified).exit_code == 2
    assert shop.trivet("undo", "--json").json["run"] == run
    assert shop.read("shop.py") == BROKEN


def test_a_subfolder_is_told_where_the_runs_are(shop):
    shop.trivet("verify")
    for command in ("runs", "diff", "undo"):
        assert f"there is in {shop.root}." in shop.trivet(command, "-C", str(shop.root / "tests")).stderr


def test_a_failed_run_says_why_and_its_next_step_works(shop):
    shop.server.script("generator", script.edit("shop.py", "max(", "min("), script.finish())
    result = ended(shop.run(), "failed")
    shown = shop.trivet("show")
    assert shown.exit_code == 1
    assert "assert 1 == 3" in shown.stdout
    assert f"trivet resume {result['run']} --rounds=2" in shown.stdout
    shop.server.script("generator", script.edit("shop.py", "min(", "sum("), script.finish())
    shop.server.script("judge", script.after_trying())
    ended(shop.trivet("resume", result["run"], "--rounds=2", "--evaluator=openai-chat:judge", "--json"), "passed")
    assert not shop.server.requests["evaluator"]

    shop.put({"shop.py": "mine\n"})
    refused = shop.trivet("undo")
    assert (refused.exit_code, "--force" in refused.stderr, shop.read("shop.py")) == (2, True, "mine\n")
    copies = shop.trivet("undo", "--force", "--json").json["copies"]
    assert (shop.read("shop.py"), Path(copies, "shop.py").read_text()) == (BROKEN, "mine\n")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_run_is_shown_at_work_and_then_as_interrupted(shop, number, code):
    asked, released = threading.Event(), threading.Event()
    shop.server.script("planner", lambda _: (asked.set(), released.wait(120), script.plan())[-1])
    process = shop.spawn(*shop.run_line())
    try:
        assert asked.wait(120)
        assert "still at work" in ended(shop.trivet("show", "--json"), "interrupted")["reason"]
        assert "at work" in shop.trivet("runs").stdout
    finally:
        process.send_signal(number)
        process.communicate()
        released.set()
    assert process.returncode == code
    result = ended(shop.trivet("show", "--json"), "interrupted")
    assert (result["active"], result["resumable"]) == (False, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (["run"], "Say what to do"),
        (["run", " "], "is empty"),
        (["run", "-"], "is empty"),
        (["run", TASK, "--task-file", "task.md"], "once"),
        (["run", TASK, "--rounds", "0"], "--rounds must be"),
        (["run", TASK, "--model", "openai-chat:generator"], "--yes"),
        (["run", TASK, "--max-cots", "1"], "--max-cots"),
        (["run", "fix", "the", "bug"], "quotation marks"),
        (["resume"], "There is no run"),
        (["show", "../.."], "There is no run"),
    ],
)
def test_wrong_usage_exits_2_with_one_json_object_and_no_model_call(shop, line, message):
    done = shop.trivet(*line, "--json")
    assert done.exit_code == 2
    assert message in done.stderr
    assert message in json.loads(done.stdout)["error"]
    assert not shop.server.requests


def test_a_misspelt_command_is_named_with_the_right_one(project):
    assert "Did you mean resume?" in project.trivet("resmue").stderr


def test_a_cloned_projects_file_cannot_approve_for_the_user(shop):
    shop.put({"trivet.toml": "yes = true"})
    done = shop.trivet("run", TASK, "--model", "openai-chat:generator")
    assert done.exit_code == 2
    assert "Ignored in trivet.toml: yes" in done.stderr


def test_closed_pipes_and_full_disks(project):
    closed = "exec 3> >(:); wait $!; trivet demo >&3 2>&3; echo $?"
    project.env["TMPDIR"] = str(project.home)
    assert shell(project, closed).stdout == b"0\n"
    (run,) = (folder.name for folder in project.state.glob("workspaces/*/runs/*"))
    for line in (f"show {run}", f"show {run} --json", f"diff {run}", "--help", "run --help"):
        done = shell(project, f"trivet {line} > /dev/full", text=True)
        assert (done.returncode, done.stderr.count("\n"), "No space left" in done.stderr) == (2, 1, True), done.stderr


def test_a_damaged_journal_hides_no_other_run(shop):
    shop.server.script("generator", script.call("give_up", reason="No"))
    first, second = (shop.run("--without=planner", check="true").json["run"] for _ in range(2))
    next(shop.state.glob(f"workspaces/*/runs/{first}/journal.db")).write_bytes(b"junk" * 500)
    assert [entry["run"] for entry in shop.trivet("runs", "--json").json["runs"]] == [second, first]
    assert shop.trivet("show", first).exit_code == 2


@pytest.mark.parametrize("bare", [False, True], ids=["as it is", "no bubblewrap and no python3"])
def test_the_demo_has_a_red_round_and_a_pass_whatever_the_users_settings(project, monkeypatch, bare):
    project.settings('model = "openai-chat:generator"\nrounds = 1')
    monkeypatch.setattr("tempfile.tempdir", str(project.root))
    if bare:
        for name in ("git", "bash", "sh", "cat"):
            (project.home / name).symlink_to(shutil.which(name))
        project.env["PATH"] = str(project.home)
        monkeypatch.setattr("os.defpath", str(project.home))
    with mock.patch.dict(os.environ, project.env, clear=True):
        done = CliRunner().invoke(main, ["demo", "--json"])
    result = json.loads(done.stdout)
    assert (done.exit_code, [past["passed"] for past in result.get("history", ())]) == (0, [False, True]), done.stderr
    assert result["checks"][0]["tests"] == {"passed": 3}
    assert "a script, not a real model" in done.stderr
    assert ("There is no sandbox" in done.stderr) == bare
    assert not project.server.requests


def test_init_writes_the_detected_checks_once(shop):
    (check,) = shop.trivet("init", "--json").json["checks"]
    assert "pytest" in check
    assert f"{check}  (from settings" in shop.trivet("doctor").stdout
    shop.put({"trivet.toml": "# mine"})
    assert (shop.trivet("init").exit_code, shop.read("trivet.toml")) == (2, "# mine")


def test_init_does_not_hide_the_table_in_pyproject(shop):
    shop.put({"pyproject.toml": "[tool.trivet]\n"})
    assert shop.trivet("init").exit_code == 2
    assert not (shop.root / "trivet.toml").exists()


def test_doctor_names_every_fault_with_its_cure(project, monkeypatch):
    assert project.trivet("doctor").exit_code == 0
    monkeypatch.setattr("os.defpath", str(project.home))
    project.put({"trivet.toml": "ronds = 2", "file": ""})
    project.env |= {"PATH": str(project.home), "TRIVET_HOME": str(project.root / "file/state")}
    done = project.trivet("doctor", "--json")
    faults = {part["part"]: part["detail"] for part in json.loads(done.stdout)["parts"] if part["state"] == "bad"}
    cures = {
        "git": "Install",
        "state": "TRIVET_HOME",
        "settings": "Did you mean rounds",
    }
    assert (done.exit_code, "sandbox" in faults) == (2, True)
    assert {part: cure in faults[part] for part, cure in cures.items()} == dict.fromkeys(cures, True)


def test_bash_completes_commands_flags_and_runs(shop):
    shop.server.script("generator", script.call("give_up", reason="No"))
    run = shop.run("--without=planner", check="true").json["run"]
    lines = (("trivet res", 1), ("trivet run --max-c", 2), ("trivet show ''", 2))
    asks = "".join(
        f'COMP_WORDS=({line}); COMP_CWORD={word}; COMPREPLY=(); _trivet_completion trivet; echo "${{COMPREPLY[@]}}";'
        for line, word in lines
    )
    done = shell(shop, f'eval "$(trivet completion bash)"; {asks}', text=True)
    assert done.stdout.split() == ["resume", "--max-cost", run], done.stderr


@pytest.mark.parametrize(
    "code", ["import trivet", "from trivet.cli import main; main(['--help'], standalone_mode=False)"]
)
def test_help_and_import_load_nothing_heavy(project, code):
    done = shell(project, f'python -c "{code}; import sys; print(*sys.modules)"', text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert not loaded & {"openai", "pydantic", "rich", "mcp", "msgspec", "sqlite3", "trivet.models"}
