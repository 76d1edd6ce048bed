"""The views are functions of a journal, so these journals are written out event by event."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from trivet.records import events as ev
from trivet.records.app_events import Scored, Tried
from trivet.records.checks import Check, CheckResult, GateResult, Problem
from trivet.records.messages import Reply, ToolCall, Usage
from trivet.records.plan import Criterion, Finding
from trivet.records.safety import Safety
from trivet.records.settings import Settings
from trivet.views.lines import Line, plain
from trivet.views.narration import Narrator
from trivet.views.progress import Progress
from trivet.views.result import result_of
from trivet.views.screen import Screen
from trivet.views.summary import summary

SUITE = Check("pytest", "user")
WRITTEN = Check("./try", "model", "a")
seeded = settings(derandomize=True, database=None, deadline=None)


def started(task="Do it", **chosen):
    return ev.Started("1234abcd", "run", "/project", task, "", Settings(model="openai-chat:m", **chosen))


def played(number, *, failing=(), sprint=1, findings=(), **gate):
    tests = {"t::fine": "passed"} | dict.fromkeys(failing, "failed")
    problems = (Problem(SUITE, "Tests fail.", failing),) if failing else ()
    results = (CheckResult(SUITE, int(bool(failing)), 1, "", tests),)
    gate = GateResult("tree", "red" if failing else "green", **{"results": results, "problems": problems, **gate})
    passed = not gate.problems and all(finding.passed for finding in findings)
    return [
        ev.RoundStarted(number, sprint, "tree"),
        ev.Built(number, f"claim {number}"),
        ev.Gated(number, gate),
        *([ev.Judged(number, "tree", findings)] if findings else []),
        ev.RoundEnded(number, passed, f"reason {number}"),
    ]


def replied(cost):
    return ev.Replied("thread", "generator", Reply(usage=Usage(1, 10, 0, 5, cost)))


def summary_of(*events):
    return plain(summary(result_of(events)))


def narration_of(*events):
    narrator = Narrator()
    return plain(line for event in events for line in narrator.tell(event))


@pytest.mark.parametrize(("status", "code"), [("passed", 0), ("failed", 1), ("unverified", 3), ("interrupted", 130)])
def test_exit_codes(status, code):
    assert result_of([started(), ev.Ended(status, "why")]).exit_code == code


def test_a_run_with_no_final_end_is_interrupted_whatever_came_before():
    events = [started(), *played(1), ev.Ended("failed", "cap", resumable=True), ev.Resumed(Settings())]
    cut_off, at_work = result_of(events), result_of(events, active=True)
    assert (cut_off.status, cut_off.resumable, cut_off.active) == ("interrupted", True, False)
    assert (at_work.status, at_work.resumable, at_work.active) == ("interrupted", False, True)
    assert "still at work" in at_work.reason


def test_the_failing_tests_are_those_of_the_kept_round():
    rounds = [*played(1, failing=("t::a",)), *played(2, failing=("t::a", "t::b"))]
    result = result_of([started(), *rounds, ev.Ended("failed", "why", kept_round=1)])
    assert (result.rounds, result.failing) == (2, ("t::a",))
    assert [past.failing for past in result.history] == [("t::a",), ("t::a", "t::b")]


def test_a_pass_still_shows_its_failed_round_and_every_changed_test():
    first = played(1, failing=("t::a",), flaky=("t::flaky",))
    second = played(2, waived=("t::waived",), declared=("t::declared",), dropped=("t::dropped",))
    text = summary_of(
        started(), *first, *second, *played(3, sprint=2), ev.Ended("passed", "ok", ("a.py",), kept_round=3)
    )
    for expected in ("FAIL 1 reason 1", "claimed: claim 1", "PASSED ok", "trivet undo 1234abcd"):
        assert expected in text
    for kind in ("flaky", "waived", "declared", "dropped"):
        assert f"t::{kind}" in text


def test_a_check_that_exits_0_but_is_refused_is_red_everywhere():
    events = [started(), *played(1, problems=(Problem(SUITE, "A test is gone."),)), ev.Ended("failed", "")]
    assert not result_of(events).checks[0].green
    for text in (summary_of(*events), narration_of(*events)):
        assert "FAIL pytest  (1 passed; refused by the gate)" in text


@pytest.mark.parametrize("fault", ["check", "app"])
def test_a_recheck_that_fails_voids_the_verdict_and_scores_until_one_passes(fault):
    def gated(code):
        problems = (Problem(WRITTEN, "It exited 1."),) * code
        results = (CheckResult(WRITTEN, code, 1, ""),)
        return ev.Gated(1, GateResult("tree", "red" if code else "green", results, problems))

    def standing(*later):
        result = result_of([started(), contract, gated(0), Scored(1, {"craft": 8}, 8), verdict, *later])
        return [criterion.passed for criterion in result.criteria], result.scores, result.score

    contract = ev.Contracted(1, "", (Criterion("a", "A", "./try"), Criterion("b", "B")), ())
    verdict = ev.Judged(1, "tree", (Finding("a", True, "", "", "check"), Finding("b", True, "", "5", "running")))
    recheck = [gated(1)] if fault == "check" else [gated(0), Tried(1, "tree", "it ended")]
    assert standing(*recheck) == ([fault == "app", None], {}, None)
    assert standing(*recheck, gated(0)) == standing() == ([True, True], {"craft": 8}, 8)


def test_the_summary_says_how_each_criterion_was_settled():
    criteria = (Criterion("a", "A", "./try"), Criterion("b", "B"), Criterion("c", "C"), Criterion("d", "D"))
    findings = (
        Finding("a", True, "", "", "check"),
        Finding("b", True, "", "it printed 5", "running"),
        Finding("c", True, "", "def c():", "reading"),
        Finding("d", False, "D is missing"),
    )
    events = [started(), ev.Contracted(1, "", criteria, ()), *played(1, findings=findings), ev.Ended("failed", "")]
    text = summary_of(*events)
    for expected in ("by a check: ./try", "running something: it printed 5", "only by reading: def c():"):
        assert expected in text
    assert "refused: D is missing" in text
    assert summary_of(*events[:2]).count("not settled") == 4


def test_a_revised_check_is_shown_with_its_original():
    red, green = CheckResult(WRITTEN, 1, 1, ""), CheckResult(Check("./better", "model", "a"), 0, 1, "")
    events = [
        started(),
        ev.Contracted(1, "", (Criterion("a", "A", "./try"),), (red,)),
        *played(1, results=(red,), problems=(Problem(WRITTEN, "Exit 1."),)),
        ev.Revised(2, (ev.Revision("a", "./try", "", green),)),
        *played(2, results=(green,)),
        ev.Ended("passed", "ok", kept_round=2),
    ]
    text = " ".join(summary_of(*events).split())
    assert "original: ./try replacement: ./better" in text
    assert "by a check: ./better" in text
    assert text.count("Only model-written checks were red") == 1


def test_the_next_step_raises_the_limit_that_was_reached():
    out_of_rounds = [*played(1, failing=("t::a",)), ev.Ended("failed", "", kept_round=1, resumable=True)]
    assert "trivet resume 1234abcd --rounds=2 " in summary_of(started(rounds=1), *out_of_rounds)
    out_of_money = [replied(1.5), ev.Ended("failed", "", resumable=True)]
    assert "trivet resume 1234abcd --max-cost=3 " in summary_of(started(max_cost=1), *out_of_money)
    assert "trivet" not in summary_of(started(), *out_of_money, ev.Undone())


def test_an_unknown_price_is_never_shown_as_zero_and_is_warned_of_once():
    events = [started(), replied(None), replied(None), ev.Ended("failed", "")]
    assert result_of(events).usage.cost_usd is None
    assert "cost unknown" in summary_of(*events)
    assert narration_of(*events).count("the $20 cap cannot be enforced") == 1
    assert "cannot be enforced" not in narration_of(started(), replied(0.1))


def test_the_start_names_the_models_the_limits_and_a_missing_sandbox():
    text = narration_of(started(evaluator="ollama:judge", safety=Safety(sandbox=False)))
    assert "openai-chat:m  (planner, generator)" in text
    assert "ollama:judge  (evaluator)" in text
    assert "5 rounds a sprint, $20, 4h, 10m a command" in text
    assert "There is no sandbox" in text


def test_a_wait_is_visible():
    waiting = ev.Waiting(7200, "rate limit")
    assert "Waiting 2h: rate limit" in narration_of(started(), waiting)
    progress = Progress()
    progress.add(waiting)
    assert progress.activity().startswith("waiting ")


@seeded
@given(st.text(st.characters() | st.sampled_from("\x1b\r\n\x07\x9b\u202e\ud800[]")))
def test_no_text_can_control_the_terminal_or_pose_as_an_outcome(text):
    text += "\nPASSED"
    events = [
        started(text),
        ev.Contracted(1, text, (Criterion(text, text, text),), ()),
        ev.Calling("thread", ToolCall("1", text, text)),
        *played(1, failing=(text,), findings=(Finding(text, False, text),)),
        ev.Noted(text),
        ev.Ended("failed", text, (text,)),
    ]
    shown = narration_of(*events) + summary_of(*events)
    assert shown.replace("\n", "").isprintable()
    assert "\nPASSED" not in shown


@seeded
@given(st.text("ab 漢[/]:\n\t", max_size=300), st.integers(20, 130), st.booleans())
def test_a_screen_loses_no_text_and_overflows_no_row(text, width, as_question):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", str(width))
        patch.delenv("FORCE_COLOR", raising=False)
        screen = Screen(file := io.StringIO())
        if as_question:
            screen.show_question(ev.Asked("command", "", text))
        else:
            screen.show([Line(text, "warn")])
    assert all(cell_len(row) <= width for row in file.getvalue().splitlines())
    assert "".join(c for c in file.getvalue() if c not in " \n!│┊") == "".join(text.split())
