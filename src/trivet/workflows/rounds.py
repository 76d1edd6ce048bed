"""Finished rounds: which is best, and whether another is worth playing."""

from collections.abc import Sequence
from dataclasses import dataclass

from trivet.log.journal import Journal
from trivet.records.app_events import Conditions, Scored
from trivet.records.browsing import REPLAY
from trivet.records.checks import GateResult
from trivet.records.events import Gated, Judged, RoundEnded
from trivet.records.rubric import HIGHEST_SCORE
from trivet.records.settings import Settings

# After one round with no gain the generator is told to change direction. This leaves it one round to do so.
MOST_ROUNDS_WITHOUT_GAIN = 2


@dataclass(frozen=True)
class Round:
    gate: GateResult
    judged: Judged | None
    scored: Scored | None
    conditions: Conditions
    ended: RoundEnded

    @classmethod
    def of(cls, number: int, journal: Journal) -> "Round":
        verdict = journal.find(Judged, number), journal.find(Scored, number)
        return cls(
            journal.get(Gated, number).result,
            *verdict,
            journal.get(Conditions, number),
            journal.get(RoundEnded, number),
        )

    @property
    def number(self) -> int:
        return self.ended.number

    @property
    def total(self) -> float:
        return self.scored.total if self.scored else 0

    @property
    def rank(self) -> tuple[float, ...]:
        if self.ended.passed:
            return True, self.total, -self.number
        findings = self.judged.findings if self.judged else ()
        # A replay is asked about only when it broke, so it can count against a round and never for it.
        criteria = sum(finding.passed - finding.id.startswith(REPLAY) for finding in findings)
        return False, self.gate.score + criteria, self.gate.status == "green", self.total, self.number

    def stands_under(self, settings: Settings) -> bool:
        """Whether these settings would assess the same work as it was assessed then."""
        return _terms(self.conditions.settings) == _terms(settings)

    def verdict_holds(self, gate: GateResult, settings: Settings) -> bool:
        """For the same files: what is installed, and how the app is run, are in no tree."""
        return self.conditions.notes == gate.notes and self.stands_under(settings)


def _terms(settings: Settings) -> object:
    judge = settings.spec("evaluator") if "evaluator" in settings.roles else None
    return judge, settings.serve, settings.allow_test_change, settings.safety, settings.command_timeout


def best_of(rounds: Sequence[Round]) -> Round:
    return max(rounds, key=lambda played: played.rank)


def is_polished(rounds: Sequence[Round]) -> bool:
    """Whether a round has passed, and its scores, if it has any, have stopped rising."""
    best = best_of(rounds)
    since = sum(played.number > best.number for played in rounds)
    has_peaked = not best.scored or best.total == HIGHEST_SCORE or since >= MOST_ROUNDS_WITHOUT_GAIN
    # A round loses its place to a later one on a second assessment, and that comes only when polishing is over.
    was_over = any(played.conditions.time > rounds[-1].conditions.time for played in rounds if played is not best)
    return best.ended.passed and (has_peaked or was_over)
