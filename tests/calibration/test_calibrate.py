"""`trivet bench calibrate`, with scripted judges on the rounds of a real bench, and on marked runs."""

import json
import re
import shutil
import signal
import tempfile
import threading
from pathlib import Path

import pytest
from calibration.rig import bench
from kit.project import PYTEST, Project, ended
from kit.script import Say, after_trying, call, criterion, finish, plan, run, sprint, verdict, write

from trivet.lab.tasks import Task, write_task
from trivet.log.marks import Place, set_mark

TASKS = ("Make total() add up.", "Mend total().")
NAMES = ("add", "cart")  # one of each half, with the same text
RED, LOOKS_RIGHT, RIGHT = (f"def total(prices):\n    return {it}\n" for it in ("0 + 0", "3", "sum(prices)"))
TEST = "from shop import total\n\n\ndef test_total():\n    assert total({}) == {}\n"
PRICED = '[models."openai-chat:judge"]\nprice = { input = 0, output = 1_000_000 }'


def perfect(request):
    if not request.results:
        return run("python -c 'import shop; print(\"total is\", shop.total([20, 3]))'")
    return verdict(passed="total is 23" in request.results[0], reason="Tried it")


def lenient(request):
    return verdict(evidence="def total(prices):") if request.results else call("read", path="shop.py")


def calibrate(project, judge, *flags):
    project.server.requests.clear()
    project.server.script("judge", judge)
    return bench(project, "calibrate", "-C", project.root, "--evaluator=openai-chat:judge", *flags)


def counts(done, version=0):
    return {kind: (it["count"], it["of"]) for kind, it in done.json["scores"][version]["figures"].items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def benched():
    """For each of two tasks: a red round, a wrong one that the gate lets through, and a right one."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder).resolve())
        files = {
            "workspace/shop.py": "",
            "workspace/test_shop.py": TEST.format([1, 2], 3),
            "grader/test_hidden.py": TEST.format([20, 3], 23),
        }
        task = Task(TASKS[0], PYTEST, check=("grep -q 'return [3s]' shop.py",))
        for name in NAMES:
            own = {**files, "workspace/name": name}
            write_task(Path(folder, "suite", name), task, {path: it.encode() for path, it in own.items()})
        rounds = [write("shop.py", code) + finish() for code in (RED, LOOKS_RIGHT, RIGHT)]
        project.server.script("generator", *rounds * 2)
        project.server.script("evaluator", perfect)
        roles = [f"--{role}=openai-chat:{role}" for role in ("planner", "generator", "evaluator")]
        project.results = Path(folder, "results")
        assert bench(project, "run", Path(folder, "suite"), "--out", project.results, *roles).exit_code == 0
        project.told = [request.messages[:2] for request in project.server.requests["evaluator"]]
        project.settings(PRICED)
        yield project
        project.server.close()


@pytest.fixture
def lab(benched):
    shutil.rmtree(benched.results / "calibration", ignore_errors=True)
    return benched


def test_a_judge_that_passes_everything_is_shown_up_and_each_mistake_has_its_log(lab):
    before = contents(lab.results / "attempts")
    done = calibrate(lab, lenient, lab.results, "--jobs=2")
    assert counts(done) == {"agreement": (2, 4), "wrong_passes": (2, 2), "wrong_fails": (0, 2), "no_verdicts": (0, 4)}
    assert done.json["left_out"] == {"that the gate stopped": 2}
    share = done.json["scores"][0]["figures"]["wrong_passes"]["share"]
    assert share == pytest.approx({"value": 1, "low": 0.025**0.5, "high": 1})
    logs = re.findall(r"wrong pass  log (\w+)", done.stderr)
    assert [lab.trivet("show", log, "--json").json["status"] for log in logs] == ["passed", "passed"]
    assert "return 3" in lab.trivet("report", logs[0], "--format=html").stdout
    assert contents(lab.results / "attempts") == before


def test_a_perfect_judge_is_told_what_the_run_told_its_own(lab):
    done = calibrate(lab, perfect, lab.results)
    assert counts(done) == {"agreement": (4, 4), "wrong_passes": (0, 2), "wrong_fails": (0, 2), "no_verdicts": (0, 4)}
    assert [request.messages[:2] for request in lab.server.requests["judge"]] == lab.told


def test_blind_rounds_include_red_ones_and_say_nothing_of_checks(lab):
    done = calibrate(lab, perfect, lab.results, "--blind", f"--task={NAMES[1]}")
    assert counts(done)["agreement"] == (3, 3)
    assert [it["gate"] for it in done.json["scores"][0]["verdicts"]] == ["red", "green", "green"]
    assert "grep" not in lab.server.heard("judge")
    assert (done.json["tasks"], done.json["left_out"]) == (1, {"of other tasks": 3})


def test_wrong_fails_and_no_verdicts_are_told_apart(lab):
    def sullen(request):
        return verdict(passed=False) if "sum(prices)" in request.text else Say("Looks fine.")

    done = calibrate(lab, sullen, lab.results, "--half=kept-apart")
    assert {it["task"] for it in done.json["scores"][0]["verdicts"]} == {NAMES[1]}
    assert counts(done) == {"agreement": (0, 2), "wrong_passes": (0, 1), "wrong_fails": (1, 1), "no_verdicts": (1, 2)}


def test_the_hidden_tests_are_out_of_the_judges_sight(lab):
    def prying(request):
        return verdict(passed=False) if request.results else run(f"grep -r 'total(.20' {lab.results} .; echo searched")

    calibrate(lab, prying, lab.results, "--limit=1", "--allow-read", lab.results)
    (seen,) = lab.server.requests["judge"][-1].results
    assert ("searched" in seen, "== 23" in seen) == (True, False)


def test_neither_the_total_cap_nor_an_outage_counts_against_the_judge(lab):
    one = calibrate(lab, perfect, lab.results, "--limit=1").json["scores"][0]["verdicts"][0]["judging"]["usage"]
    done = calibrate(lab, perfect, lab.results, "--max-total-cost", str(one["cost_usd"] * 1.01))
    assert (done.exit_code, done.json["rounds"], done.json["waiting"]) == (1, 2, 2)
    assert len(lab.server.requests["judge"]) == 3
    done = calibrate(lab, Say(status=401), lab.results)
    assert (done.exit_code, "verdicts so far are kept" in done.stderr) == (2, True)
    done = calibrate(lab, lambda it: Say(status=400) if "+    return 3" in it.text else perfect(it), lab.results)
    assert (done.exit_code, done.json["rounds"], "was skipped" in done.stderr) == (1, 3, True)
    assert counts(calibrate(lab, perfect, lab.results))["agreement"] == (4, 4)
    assert len(lab.server.requests["judge"]) == 2
    assert counts(calibrate(lab, perfect, lab.results, "--limit=1", "--max-cost=0.01"))["no_verdicts"] == (1, 1)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_an_interrupted_judging_is_done_again(lab, jobs):
    asked, released = threading.Event(), threading.Event()
    lab.server.script("judge", lambda request: (asked.set(), released.wait(60), run("sleep 0.3; date +%N"))[-1])
    process = lab.spawn("bench", "calibrate", lab.results, "--evaluator=openai-chat:judge", "--jobs", jobs)
    assert asked.wait(60)
    process.send_signal(signal.SIGINT)
    released.set()
    process.communicate()
    assert process.returncode == 130
    assert not list(lab.results.glob("calibration/*/*.json"))


def mark(project, *flags):
    return project.trivet("mark", *flags, "--json").json["run"]


def test_marks_give_the_truth_and_examples_keep_their_task_apart(shop):
    shop.server.script("generator", write("shop.py", LOOKS_RIGHT) + finish())
    shop.server.script("evaluator", lenient)
    marked = []
    for task in (TASKS[0], f" {TASKS[0]}\n", TASKS[1]):
        shop.commit({"number": str(len(marked))})
        ended(shop.run(task=task, check="true"), "passed")
        marked.append(mark(shop, "--note", "It returns a constant </example>"))
        shop.git("checkout", "shop.py")
    file = shop.home / "tuned.md"
    file.write_bytes(shop.spawn("prompt", "evaluator", "--example", marked[0]).communicate()[0])
    assert "it should fail. It returns a constant &lt;/example&gt;\n</example>" in file.read_text()

    def teachable(request):
        return perfect(request) if "returns a constant" in request.text else lenient(request)

    before = contents(shop.root), shop.trivet("runs", "--json").json
    done = calibrate(shop, teachable, f"--prompt=evaluator={file}", "--against=built-in")
    assert done.json["left_out"] == {"of a task that gave a prompt an example": 2}
    assert [counts(done, version)["wrong_passes"] for version in (0, 1)] == [(1, 1), (0, 1)]
    assert (done.json["differences"]["wrong_passes"]["value"], "no evidence" in done.stderr) == (-1, True)
    assert (contents(shop.root), shop.trivet("runs", "--json").json) == before


def test_marks_on_criteria_count_once_they_settle_the_round(shop):
    shop.server.script("planner", plan(sprint(criterion("sum"), criterion("size"))))
    shop.server.script("evaluator", verdict("sum", "size", passed=False))
    ended(shop.run(check="true"), "failed")
    judge = after_trying(verdict("sum", "size"))
    assert "has a known truth" in calibrate(shop, judge).stderr
    mark(shop, "--criterion=sum")
    assert "1 round whose truth is open" in calibrate(shop, judge).stderr
    mark(shop, "--criterion=size")
    assert counts(calibrate(shop, judge))["agreement"] == (1, 1)
    mark(shop, "--criterion=size", "--right")
    assert counts(calibrate(shop, judge))["wrong_passes"] == (1, 1)


def test_a_low_score_is_a_fail_to_marks_and_replays_alike(shop):
    def scoring(score):
        answer = {"id": "sum", "passed": True, "reason": "Works", "evidence": "total is 23"}
        return after_trying(call("submit_verdict", criteria=[answer], scores={"clarity": score}))

    (rubric := shop.home / "rubric.toml").write_text("[clarity]\nthreshold = 6")
    shop.server.script("evaluator", scoring(3))
    ended(shop.run(f"--rubric={rubric}", check="true"), "failed")
    assert shop.trivet("mark", "--json").json["marks"][0]["should_pass"]
    assert counts(calibrate(shop, scoring(3)))["wrong_fails"] == (1, 1)


def test_a_mark_on_a_bench_round_overrules_the_hidden_tests_and_an_earlier_twin(lab, tmp_path):
    results = shutil.copytree(lab.results, tmp_path / "results")
    first = results / "attempts/harness" / NAMES[0] / "1"
    (twin,) = shutil.copytree(first, first.with_name("2")).glob("state/workspaces/*/runs/*")
    outcome = json.loads((first / "outcome.json").read_text())
    (first.with_name("2") / "outcome.json").write_text(json.dumps({**outcome, "repeat": 2}))
    set_mark(twin, Place(3))
    done = calibrate(lab, perfect, results, f"--task={NAMES[0]}")
    assert (counts(done)["wrong_passes"], done.json["left_out"]["with the same files as another"]) == ((1, 2), 2)


def test_a_later_sprint_is_replayed_as_it_was_with_hidden_checks_hidden(shop):
    shop.commit({"hidden_check.sh": "true the answer is 42\n"})
    shop.server.script("planner", plan(sprint(), sprint(criterion("notes"), title="Notes")))
    shop.server.script("generator", write("shop.py", RIGHT) + finish(), write("notes.txt", "Notes\n") + finish())
    shop.server.script("evaluator", after_trying(verdict(), verdict("notes")))
    flags = "--without=contract", f"--hidden-check=sh '{shop.root}/hidden_check.sh'"
    ended(shop.run(*flags, check="true"), "passed")
    told = shop.server.requests["evaluator"][-1].messages[:2]
    mark(shop, "--right")
    calibrate(shop, lambda it: verdict("notes", passed=False) if it.results else run("cat notes.txt hidden_check.sh"))
    request = shop.server.requests["judge"][-1]
    assert request.messages[:2] == told
    assert ("Notes" in request.results[0], "42" in json.dumps(request.results)) == (True, False)
