"""Real runs of each kind, with only the models scripted. Each takes an empty `project` and gives the run's folder."""

import os
import threading
from contextlib import contextmanager
from unittest import mock

from kit.project import MEND, PYTEST, SHOP, TASK, TESTS, ended
from kit.script import Say, after_trying, call, criterion, edit, finish, plan, run, sprint, verdict, write
from trivet.log.runs import find_run

# Neither part holds a slash, so both fit in a file's name.
MARKUP = "<script>alert(1)<\\script><img src=x onerror=alert(2)>"
ESCAPES = "\x1b[31m\x1b]0;title\x07"
HOSTILE = "<script>alert(0)</script>" + MARKUP + ESCAPES
HOSTILE_FILE = f"{MARKUP}{ESCAPES}.txt"
WAIVED = "tests/test_shop.py::test_count"

_HOSTILE_TEST = f"""import pytest
from shop import total


@pytest.mark.parametrize("price", [1], ids=[{HOSTILE!r}])
def test_named(price):
    assert total([price, 2]) == 3
"""
_RAW_TEST_NAMES = "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n"
_PAGE = '<!doctype html><title>Shop</title><h1>Shop</h1><button onclick="{}">Add up</button><p id=sum>No total</p>'


def latest(project):
    with mock.patch.dict(os.environ, project.env):
        return find_run(project.root)


def passed(project, *flags, hostile=False):
    """Round 1 has a red gate, round 2 is refused by the evaluator, and round 3 passes with a waived test."""
    task, first, reason = _prepare(project, hostile)
    recount = edit("shop.py", "len(prices)", "len(set(prices)) + 1") + write(
        "tests/test_shop.py", TESTS.replace("== 2", "== 3")
    )
    comment = edit("shop.py", "def total", "# Adds the prices up.\ndef total")
    steps = Say("I will look first.") + call("read", path="shop.py"), first, finish(summary="All tests pass.")
    project.server.script("generator", *steps, MEND + recount, run(PYTEST), finish(), comment, finish())
    refusal = verdict(passed=False, reason=f"Nothing explains total(). {reason}".strip())
    project.server.script("evaluator", after_trying(refusal, verdict(reason=f"Seen to work. {reason}".strip())))
    ended(project.run("--allow-test-change", WAIVED, *flags, task=task, rounds=3), "passed")
    return latest(project)


def failed(project, *flags, hostile=False):
    """The evaluator refuses round 1, and round 2 breaks the tests again."""
    task, first, reason = _prepare(project, hostile)
    project.server.script("generator", first + MEND, finish(), edit("shop.py", "sum(", "min("), finish())
    project.server.script("evaluator", after_trying(verdict(passed=False, reason=f"Not enough. {reason}".strip())))
    ended(project.run(*flags, task=task, rounds=2), "failed")
    return latest(project)


@contextmanager
def live(project, *flags, hostile=False):
    """Gives the folder of a run that waits for its model in round 2, and a function that lets it go on to pass."""
    task, first, reason = _prepare(project, hostile)
    waiting, released = threading.Event(), threading.Event()

    def hold(request):
        waiting.set()
        released.wait(600)
        return MEND

    project.server.script("generator", first, finish(), hold, finish())
    project.server.script("evaluator", after_trying(verdict(reason=f"Seen to work. {reason}".strip())))
    with project.spawn(*project.run_line(*flags, task=task, rounds=2)) as process:

        def go_on():
            released.set()
            _, progress = process.communicate()
            assert process.returncode == 0, progress

        try:
            while not waiting.wait(0.1):
                assert process.poll() is None, process.stderr.read()
            yield latest(project), go_on
        finally:
            process.kill()
            released.set()


def paired(project, *flags, hostile=False):
    """Ann's first claim meets a red gate. Bob mends the code, and Ann reproduces that."""
    task, first, reason = _prepare(project, hostile)
    claim = finish(summary=f"It works. {reason}".strip(), done=True)
    project.server.script("ann", first, claim, run(PYTEST), finish(summary="I ran the tests too.", done=True))
    project.server.script("bob", MEND, run(PYTEST), finish(summary="It took the maximum.", done=True))
    agents = "--agent=ann=openai-chat:ann", "--agent=bob=openai-chat:bob"
    ended(project.trivet("pair", task, *agents, f"--check={PYTEST}", "--yes", "--json", *flags), "passed")
    return latest(project)


def verified(project, *flags, hostile=False):
    """`trivet verify` of a correct change, with an evaluator."""
    task, _, reason = _prepare(project, hostile)
    project.put({"shop.py": project.read("shop.py").replace("max(", "sum("), _notes(hostile): "A note.\n"})
    project.server.script("evaluator", after_trying(verdict("task", reason=f"Seen to work. {reason}".strip())))
    line = f"--check={PYTEST}", f"--task={task}", "--evaluator=openai-chat:evaluator", "--json"
    ended(project.trivet("verify", *line, *flags), "passed")
    return latest(project)


def app(project, *flags, hostile=False):
    """Needs Chromium. A dead button fails round 1, and round 2 passes. Both have screenshots and scores."""
    extra = HOSTILE if hostile else ""
    project.server.script("planner", plan(sprint(criterion("sum"), title="A page that adds up")))
    dead, working = (write("index.html", _PAGE.format(code)) for code in ("", "sum.textContent = `Total ${20 + 3}`"))
    project.server.script("generator", dead + write(_notes(hostile), "A note.\n"), finish(), working, finish())

    def judge(request):
        if not request.results:
            moves = {"action": "open"}, {"action": "click", "target": "button"}, {"action": "screenshot"}
            return sum((call("browser", **move) for move in moves), Say())
        works = "Total 23" in "".join(request.results)
        reason = f"The button {'adds up' if works else 'does nothing'}. {extra}".strip()
        answer = {"id": "sum", "passed": works, "reason": reason, "evidence": "Total 23" if works else "No total"}
        scores = dict.fromkeys(("design_quality", "originality", "craft", "functionality"), 8 if works else 4)
        return call("submit_verdict", criteria=[answer], scores=scores)

    project.server.script("evaluator", judge)
    serving = "--serve=python -m http.server $PORT --bind 127.0.0.1", "--rubric=design"
    ended(project.run(*serving, *flags, task=f"Build a shop page. {extra}".strip(), check=None, rounds=2), "passed")
    return latest(project)


def _prepare(project, hostile):
    """Commits the shop. Gives the task, a first step that mends nothing, and what to add to a verdict."""
    project.commit(SHOP | ({"tests/test_named.py": _HOSTILE_TEST, "pytest.ini": _RAW_TEST_NAMES} if hostile else {}))
    extra = HOSTILE if hostile else ""
    return f"{TASK} {extra}".strip(), write(_notes(hostile), "A note.\n"), extra


def _notes(hostile):
    return HOSTILE_FILE if hostile else "notes.txt"
