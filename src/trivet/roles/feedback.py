"""How a round's end is put to the user, and to the generator."""

from collections.abc import Sequence

from trivet.gate.excerpts import useful_output
from trivet.records.checks import CheckResult, GateResult, Problem
from trivet.records.events import RoundEnded
from trivet.records.plan import Finding
from trivet.roles import briefs

MOST_CAUSES = 3


def red_gate(number: int, gate: GateResult) -> RoundEnded:
    problems = _distinct(gate.problems)
    reason = " ".join(list(dict.fromkeys(map(_cause, problems)))[:MOST_CAUSES])
    if gate.only_model_checks_red:
        reason += " Only model-written checks were red, and such a check can itself be wrong."
    return RoundEnded(number, False, reason, _again("The checks failed.", briefs.problems_text(problems)))


def no_change(number: int) -> RoundEnded:
    advice = "No file has changed, so the task cannot pass. Do the work, or call give_up and say why there is none."
    return RoundEnded(number, False, "Nothing was changed.", advice)


def green_gate(number: int, gate: GateResult) -> RoundEnded:
    return RoundEnded(number, True, f"{_state(gate)}, and these turned green: {briefs.some(gate.newly_green)}.")


def still_red(number: int, red: Sequence[CheckResult]) -> RoundEnded:
    """With no evaluator, nothing else could show that the work is right."""
    problems = [
        Problem(r.check, "No better than at the start.", tuple(r.failed), useful_output(r, r.failed)) for r in red
    ]
    feedback = (
        f"The checks still fail.\n\n{briefs.problems_text(problems)}\n\nFix the cause, then call finish. "
        "If these failures have nothing to do with the task, leave them, and add a test that shows the task done."
    )
    return RoundEnded(number, False, f"Nothing turned green. Still red: {briefs.some(_red(red))}.", feedback)


def verdict(number: int, gate: GateResult, findings: Sequence[Finding]) -> RoundEnded:
    if faults := [f"{finding.id}: {finding.reason}" for finding in findings if not finding.passed]:
        reason = f"The evaluator refused {'; '.join(faults)}"
        return RoundEnded(number, False, reason, _again("The evaluator found faults.", briefs.bullets(faults)))
    if gate.results and gate.proven:
        return RoundEnded(number, True, f"{_state(gate)}, and the evaluator accepted every criterion.")
    return RoundEnded(number, True, "The evaluator accepted every criterion. No check backs this.")


def _state(gate: GateResult) -> str:
    red = _red(gate.results)
    return f"No check is worse than at the start (still red: {briefs.some(red)})" if red else "The checks are green"


def _red(results: Sequence[CheckResult]) -> list[str]:
    return list(dict.fromkeys(test for result in results for test in result.red))


def _distinct(problems: Sequence[Problem]) -> list[Problem]:
    """Models often take a project's test as their check. Its failure is told once, and as the project's."""
    told = {problem.tests for problem in problems if problem.tests and problem.check.origin in ("user", "detected")}
    return [problem for problem in problems if problem.check.origin != "model" or problem.tests not in told]


def _again(heading: str, detail: str) -> str:
    return f"{heading}\n\n{detail}\n\nFix the cause, then call finish."


def _cause(problem: Problem) -> str:
    owner = {"hidden": "Hidden check: ", "model": f"Check of {problem.check.criterion}: "}.get(problem.check.origin, "")
    unnamed = [test for test in problem.tests if test not in problem.cause]
    return owner + problem.cause + (f" ({briefs.some(unnamed)})" if unnamed else "")
