"""A pair's turns as they happen, and the account of who caught what. No model writes any of it."""

from collections.abc import Iterator

from msgspec import Struct

from trivet.records import events as ev
from trivet.records.checks import CheckResult
from trivet.records.pair_events import Heard, Paired, Spoke, TurnSettled
from trivet.views.lines import Line, heading, section

MOST_LINES = 30


class Failure(Struct):
    test: str  # or a check's command, where it names no test
    turn: int  # 0: it was red at the start
    author: str  # of that turn
    fixed_in: int | None = None
    fixed_by: str | None = None


class RefusedClaim(Struct, frozen=True):
    turn: int
    claimant: str
    refused_by: str  # "the gate", or the partner's name
    reason: str


class PairAccount:
    def __init__(self) -> None:
        self.paired: Paired | None = None
        self.turns = 0
        self.failures: list[Failure] = []
        self.refused: list[RefusedClaim] = []
        self._open: dict[str, Failure] = {}
        self._speakers: dict[int, str] = {}
        self._tests: set[str] = set()
        self._said = ""

    def add(self, event: ev.Event) -> None:
        match event:
            case Paired():
                self.paired = event
            case Spoke():
                self.turns, self._said = event.number, event.summary
                self._speakers[event.number] = event.speaker
            case ev.Baselined() if self.paired:
                self._note(0, _red(event.baseline.results))
            case ev.Gated(result=gate) if self.paired and gate.status != "unverified":
                named = {test for problem in gate.problems for test in problem.tests or [problem.check.command]}
                self._note(event.number, _red(gate.results) | named | self._vanished(gate.results))
            case TurnSettled():
                if event.rejects:
                    claimant = self._speakers[event.number - 1]
                    self.refused.append(RefusedClaim(event.number - 1, claimant, event.speaker, self._said))
                if event.refusal:
                    self.refused.append(RefusedClaim(event.number, event.speaker, "the gate", event.refusal))

    def _vanished(self, results: tuple[CheckResult, ...]) -> set[str]:
        """Red tests that no longer run. Deleting or skipping one does not fix it."""
        self._tests |= {test for result in results for test in result.tests or () if test not in result.load_errors}
        return {test for test in self._open.keys() & self._tests if all(r.outcome(test) != "passed" for r in results)}

    def _note(self, turn: int, red: set[str]) -> None:
        for test in self._open.keys() - red:
            failure = self._open.pop(test)
            failure.fixed_in, failure.fixed_by = turn, self._speakers.get(turn)
        for test in sorted(red - self._open.keys()):
            self._open[test] = Failure(test, turn, self._speakers.get(turn, ""))
            self.failures.append(self._open[test])


def _red(results: tuple[CheckResult, ...]) -> set[str]:
    return {test for result in results for test in result.red}


def account(failures: tuple[Failure, ...], refused: tuple[RefusedClaim, ...]) -> list[Line]:
    claims = [
        Line(claim.reason, "bad", label=f"{claim.claimant} in turn {claim.turn}, by {claim.refused_by}:", clip=True)
        for claim in refused
    ]
    return [
        *section("What failed", _bounded(list(map(_failure, failures)))),
        *section("Refused claims", _bounded(claims)),
    ]


def _failure(failure: Failure) -> Line:
    began = f"the gate caught it after turn {failure.turn}, by {failure.author}" if failure.turn else "red at the start"
    if failure.fixed_in is None:
        return Line(failure.test, "bad", aside=f"{began}; never fixed")
    return Line(failure.test, "good", aside=f"{began}; {failure.fixed_by} fixed it in turn {failure.fixed_in}")


def _bounded(lines: list[Line]) -> list[Line]:
    more = [Line(f"and {len(lines) - MOST_LINES} more: trivet show --json", "faint")] * (len(lines) > MOST_LINES)
    return [*lines[:MOST_LINES], *more]


def narrate(event: Paired | Heard | Spoke | TurnSettled) -> Iterator[Line]:
    match event:
        case Paired():
            yield from (Line(spec, label="agent ", aside=name) for name, spec in event.agents.items())
            yield Line(f"at most {event.turns}, with a fresh context every {event.rotate_every}", label="turns ")
        case Heard():
            yield from heading(f"Turn {event.number}", event.speaker)
        case Spoke():
            yield Line(event.summary, "faint", 2, "done  " if event.done else "says  ", clip=True)
        case TurnSettled(refusal=refusal) if refusal:
            yield Line(f"Not done. {refusal}", "bad")
        case TurnSettled(claims=True, passed=False):
            yield Line("The gate agrees. It is for the partner to reproduce that.", "good")
