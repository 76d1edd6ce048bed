"""`trivet bench` with a scripted model."""

import os
import signal
import threading

import pytest
from kit import script
from kit.project import BROKEN, MEND
from lab.rig import add_task, bench, bench_line

ONLY_FOR_THE_VISIBLE_TEST = script.edit("shop.py", "max(prices)", "3")
PRICED = "".join(
    f'[models."openai-chat:{role}"]\nprice = {{ input = 0, output = 100_000 }}\n'  # a dollar a reply
    for role in ("planner", "generator", "evaluator")
)
ALONE = ("--without=planner", "--without=evaluator")


def mends(request):
    return script.finish() if request.results else MEND


def kinds(done):
    return {(it["task"], it["arm"]): (it["status"], it["solved"]) for it in done.json["outcomes"]}


def test_an_ablation_shows_what_each_part_catches(project):
    def overfits_at_first(request):
        """Claims to be done, then fits the visible test, then mends the code."""
        steps = [
            script.write("notes", ""),
            ONLY_FOR_THE_VISIBLE_TEST,
            script.edit("shop.py", "return 3", "return sum(prices)"),
        ]
        return script.finish() if len(request.results) % 2 else steps[len(request.results) // 2]

    def judges(request):
        if not request.results:
            return script.run(script.PROOF)
        right = "total is 23" in request.results[0]
        return script.verdict(passed=right, evidence="total is 23" if right else "total is 3")

    add_task(project)
    project.server.script("generator", overfits_at_first)
    project.server.script("evaluator", judges)
    done = bench(project, "ablate", "--arm=lone", "--arm=gate", "--jobs=3")
    assert done.exit_code == 0, done.output
    assert kinds(done) == {
        ("sum", "lone"): ("passed", False),
        ("sum", "gate"): ("passed", False),
        ("sum", "harness"): ("passed", True),
    }
    rounds = {it["arm"]: [(r["gate"], r["passed"], r["solved"]) for r in it["rounds"]] for it in done.json["outcomes"]}
    assert rounds["lone"] == []
    assert rounds["harness"] == [("red", False, False), ("green", False, False), ("green", True, True)]
    assert {it["verdict"] for it in done.json["comparisons"].values()} == {"no evidence"}
    assert "false pass" in (project.root.parent / "out/report.html").read_text()
    assert project.read("sum/workspace/shop.py") == BROKEN


def test_no_role_can_read_the_answers_even_in_a_place_that_the_sandbox_shows(project):
    task, out = add_task(project), project.root.parent / "out"
    project.env["PYTHONPATH"] = str(shown := project.root.parent)
    project.env["HOME"] = str(shown.with_name(f"{shown.name}-no-home"))  # a folder above the home is never shown
    (shown / "sign.txt").write_text("in plain sight")
    prying = script.run(f"grep -rshaE 'in plain sigh[t]|unseen_price[s]|reference answe[r]' '{shown}'; find '{out}'")
    for path in (task / "grader/test_hidden.py", out / "suite/sum/solution/shop.py"):
        prying += script.call("read", path=str(path)) + script.call("search", pattern="def", path=str(path.parent))
    for role, step in {
        "planner": script.plan(),
        "generator": MEND + script.finish(),
        "evaluator": script.after_trying(),
    }.items():
        project.server.script(role, prying, *[script.run(script.PROOF)] * (role == "evaluator"), step)
    assert kinds(bench(project, "run")) == {("sum", "harness"): ("passed", True)}
    for role in ("planner", "generator", "evaluator"):
        heard = project.server.heard(role)
        assert "in plain sight" in heard
        assert not [secret for secret in ("unseen_prices", "reference answer", "bench.json") if secret in heard]


def test_it_stops_at_the_total_cap_and_goes_on_from_there(project):
    project.settings(PRICED)
    add_task(project)
    project.server.script("generator", mends)
    first = bench(project, "run", *ALONE, "--repeats=2", "--max-total-cost=2.5")
    assert (first.exit_code, len(first.json["outcomes"])) == (1, 1)
    assert "--max-total-cost" in first.stderr
    assert len(project.server.requests["generator"]) == 3

    second = bench(project, "run", *ALONE, "--repeats=2")
    assert (second.exit_code, second.json["arms"]["harness"]["counts"]["solved"]) == (0, 2)
    assert len(project.server.requests["generator"]) == 5

    assert "other settings (rounds)" in bench(project, "run", *ALONE, "--rounds=9").json["error"]
    project.put({"sum/workspace/shop.py": ""})
    assert "has changed" in bench(project, "run", *ALONE).json["error"]


def test_neither_an_interrupt_nor_an_outage_is_counted(project):
    asked, released = threading.Event(), threading.Event()

    def hangs(_):
        asked.set()
        released.wait(120)
        return MEND

    add_task(project)
    project.server.script("generator", hangs)
    with project.spawn(*bench_line(project, "run", *ALONE)) as process:
        assert asked.wait(120)
        assert "Another bench" in bench(project, "run", *ALONE).json["error"]
        os.kill(process.pid, signal.SIGINT)
        assert process.wait(120) == 130
    released.set()

    project.server.script("generator", MEND, script.Say(status=402))
    done = bench(project, "run", *ALONE)
    assert (done.exit_code, done.json["outcomes"]) == (1, [])
    assert "Add credit" in done.stderr


@pytest.mark.parametrize(
    ("files", "flags", "cure"),
    [
        ({}, ["--task=sun"], "Did you mean sum?"),
        ({}, ["--arm=no-plan"], "Did you mean no-planner?"),
        ({}, ["--no-sandbox"], "needs the sandbox"),
        ({}, ["--max-total-cost=1"], "price"),
        ({"sum/task.toml": "promt = 'x'"}, [], "promt"),
        ({"../out/notes.txt": "mine"}, [], "new or empty folder"),
    ],
)
def test_wrong_usage_is_refused_before_any_request(project, files, flags, cure):
    add_task(project)
    project.put(files)
    done = bench(project, "ablate", *flags)
    assert (done.exit_code, cure in done.json["error"]) == (2, True), done.output
    assert not project.server.requests
