"""Keeps hidden checks out of reports, which the next agent may read. All that stays is whether each one passed."""

import re

from msgspec import structs

from trivet.records import events as ev
from trivet.records.checks import Check, CheckResult, GateResult, Problem


class Concealer:
    """Call it on each of a run's events, in order."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, Check] = {}  # by command
        self._causes: set[str] = set()
        self._tests: set[str] = set()  # and files, that only hidden checks have named
        self._open_tests: set[str] = set()

    def __call__(self, event: ev.Event) -> ev.Event:
        match event:
            case ev.Started(settings=settings) | ev.Resumed(settings=settings):
                for command in settings.hidden_checks:
                    self._check(Check(command, "hidden"))
            case ev.Checking():
                return structs.replace(event, check=self._check(event.check))
            case ev.Baselined(baseline=baseline):
                results = self._results(baseline.results)
                return structs.replace(event, baseline=structs.replace(baseline, results=results, owed=()))
            case ev.Gated():
                return structs.replace(event, result=self._gate(event.result))
            case ev.RoundEnded() | ev.Ended():
                return structs.replace(event, reason=self._text(event.reason))
            case ev.Noted():
                return structs.replace(event, text=self._text(event.text))
        return event

    def _check(self, check: Check) -> Check:
        if check.origin != "hidden":
            return check
        return self._stand_ins.setdefault(check.command, Check(f"hidden check {len(self._stand_ins) + 1}", "hidden"))

    def _results(self, results: tuple[CheckResult, ...]) -> tuple[CheckResult, ...]:
        for result in results:
            (self._tests if result.check.origin == "hidden" else self._open_tests).update(result.tests or ())
        self._tests -= self._open_tests
        return tuple(
            CheckResult(self._check(result.check), int(not result.green), result.seconds, "")
            if result.check.origin == "hidden"
            else result
            for result in results
        )

    def _gate(self, gate: GateResult) -> GateResult:
        hidden = [problem for problem in gate.problems if problem.check.origin == "hidden"]
        self._causes.update(problem.cause for problem in hidden)
        self._tests.update(name for problem in hidden for name in (*problem.tests, *problem.names))
        results = self._results(gate.results)
        failed = (Problem(self._check(check), "A hidden check failed.") for check in {p.check: p for p in hidden})
        problems = (*(problem for problem in gate.problems if problem.check.origin != "hidden"), *failed)
        listed = ("declared", "waived", "dropped", "flaky", "notes")
        texts = {field: tuple(map(self._text, getattr(gate, field))) for field in listed}
        reason = self._text(gate.reason)
        return structs.replace(gate, results=results, problems=problems, reason=reason, newly_green=(), **texts)

    def _text(self, text: str) -> str:
        for secrets, stand_in in ((self._causes, "It failed."), (self._tests, "a hidden test")):
            for secret in sorted((each for each in secrets if each in text), key=len, reverse=True):
                text = re.sub(_alone(secret), stand_in, text)
        for command, check in self._stand_ins.items():
            # What follows a command is often its output.
            text = re.sub(rf"(?s)`?{_alone(command)}.*", check.command, text)
        return text


def _alone(words: str) -> str:
    return rf"(?<!\w){re.escape(words)}(?!\w)"
