"""What the user says of an evaluator's verdicts. Marks lie beside a run's journal, and never change it."""

import time
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct, field

from trivet.errors import SetupError
from trivet.log.journal import Journal
from trivet.log.sqlite import SqliteStream
from trivet.records.app_events import Scored
from trivet.records.events import Judged, Planned
from trivet.text import encodable

FILE_NAME = "marks.db"
LONGEST_NOTE = 2_000


class Place(Struct, frozen=True):
    round: int
    criterion: str | None = None  # None: the verdict as a whole


class Mark(Struct, frozen=True, tag=True):
    round: int
    criterion: str | None
    wrong: bool  # False: the user confirms the verdict
    should_pass: bool
    note: str
    tree: str  # that was judged: a resumed run may judge another in the same round
    time: float = field(default_factory=time.time)


class _Withdrawal(Struct, frozen=True, tag=True):
    round: int
    criterion: str | None


def marks_of(run: Path) -> list[Mark]:
    """The marks that stand, by round."""
    if not (run / FILE_NAME).exists():
        return []
    with closing(SqliteStream(run / FILE_NAME)) as stream:
        entries = [msgspec.json.decode(body, type=Mark | _Withdrawal) for _, body in stream.read()]
    latest = {(entry.round, entry.criterion or ""): entry for entry in entries}
    return [mark for _, mark in sorted(latest.items()) if isinstance(mark, Mark)]


def set_mark(run: Path, place: Place, note: str = "", *, wrong: bool = True) -> Mark:
    """Takes the place of any earlier mark there."""
    if len(note) > LONGEST_NOTE:
        raise SetupError(f"A note may have {LONGEST_NOTE:,} characters, and this one has {len(note):,}. Shorten it.")
    with closing(Journal(run)) as journal:
        judged, scored_well = _verdict(journal, place.round), scores_suffice(journal, place.round)
    passes = {finding.id: finding.passed for finding in judged.findings}
    if place.criterion is not None and place.criterion not in passes:
        raise SetupError(f"Round {place.round} has no criterion {place.criterion!r}. It has: {', '.join(passes)}.")
    passed = scored_well and all(passes.values()) if place.criterion is None else passes[place.criterion]
    note = encodable(note.strip())
    _append(run, mark := Mark(place.round, place.criterion, wrong, passed != wrong, note, judged.tree))
    return mark


def withdraw_mark(run: Path, place: Place) -> None:
    if place not in (Place(mark.round, mark.criterion) for mark in marks_of(run)):
        what = f"criterion {place.criterion!r}" if place.criterion else "the verdict"
        raise SetupError(f"There is no mark on {what} of round {place.round}. `trivet mark --list` shows the marks.")
    _append(run, _Withdrawal(place.round, place.criterion))


def last_judged(run: Path) -> int | None:
    with closing(Journal(run)) as journal:
        return max((judged.number for judged in journal.only(Judged)), default=None)


def scores_suffice(journal: Journal, number: int) -> bool:
    """A verdict that passes every criterion still fails if a score is below the rubric's threshold."""
    scores = [scored.scores for scored in journal.only(Scored) if scored.number == number]
    if not scores:
        return True
    settings, plans = journal.started().settings, [planned.plan for planned in journal.only(Planned)]
    rubric = (settings.under(plans[-1]) if plans else settings).rubric
    return not (rubric and rubric.too_low(scores[-1]))


def _verdict(journal: Journal, number: int) -> Judged:
    verdicts = {judged.number: judged for judged in journal.only(Judged)}
    if number not in verdicts:
        others = f"Rounds with one: {', '.join(map(str, verdicts))}." if verdicts else "No round of it has one."
        raise SetupError(f"Round {number} of run {journal.folder.name} has no evaluator's verdict to mark. {others}")
    return verdicts[number]


def _append(run: Path, entry: Mark | _Withdrawal) -> None:
    with closing(SqliteStream(run / FILE_NAME)) as stream:
        stream.append(msgspec.json.encode(entry))
