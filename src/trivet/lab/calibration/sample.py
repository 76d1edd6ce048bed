"""Which rounds have a known truth, and which of those are judged."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from trivet.lab.calibration.examples import marked_rounds, truth_by
from trivet.lab.calibration.rounds import StoredRound, digest, rounds_of
from trivet.lab.results import Results
from trivet.lab.tasks import read_task
from trivet.log.runs import runs_of

Half = Literal["tuning", "kept-apart"]


@dataclass(frozen=True)
class Known:
    stored: StoredRound
    should_pass: bool | None  # None: the marks or the hidden tests leave it open
    by_user: bool
    task: str  # the bench's name for it, or else the digest of its text
    name: str


@dataclass(frozen=True)
class Choice:
    blind: bool = False
    half: Half | None = None
    limit: int | None = None
    patterns: Sequence[str] = ()  # of tasks


@dataclass
class Sample:
    rounds: list[Known]
    left_out: dict[str, int] = field(default_factory=dict)  # by reason

    def keep(self, wanted: Callable[[Known], bool], otherwise: str) -> None:
        kept = list(filter(wanted, self.rounds))
        if dropped := len(self.rounds) - len(kept):
            self.left_out[otherwise] = dropped
        self.rounds = kept


def known_by_marks(root: Path) -> Iterator[Known]:
    for run in runs_of(root):
        for stored, marks in marked_rounds(run):
            yield Known(stored, truth_by(marks, stored), True, stored.wording, f"run {run.name}, round {stored.number}")


def known_by_tests(results: Results) -> Iterator[Known]:
    """Hidden tests speak of the whole task, so not of an earlier sprint. The user's marks overrule them."""
    for outcome in results.outcomes():
        run = results.attempt_folder(outcome.arm, outcome.task, outcome.repeat) / outcome.run
        solved = {graded.tree: graded.solved for graded in outcome.rounds}
        marked = {stored.number: truth_by(marks, stored) for stored, marks in marked_rounds(run)}
        checkout = read_task(results.task_folder(outcome.task)).copy_of  # a journal's paths may be a worker's
        for stored in rounds_of(run):
            by_user = (truth := marked.get(stored.number)) is not None
            if not by_user and stored.ends_task:
                truth = solved.get(stored.case.gate.tree)
            name = f"{outcome.task}, {outcome.arm} {outcome.repeat}, round {stored.number}"
            yield Known(replace(stored, checkout=checkout), truth, by_user, outcome.task, name)


def half_of(task: str) -> Half:
    return "kept-apart" if int(digest(task), 16) % 2 else "tuning"


def choose(known: Sequence[Known], choice: Choice, quoted_tasks: Collection[str]) -> Sample:
    sample = Sample(sorted(known, key=lambda each: each.stored.time))
    sample.keep(lambda each: each.should_pass is not None, "whose truth is open")
    patterns = choice.patterns or ["*"]
    sample.keep(lambda each: any(fnmatchcase(each.task, pattern) for pattern in patterns), "of other tasks")
    sample.keep(lambda each: choice.half in (None, half_of(each.task)), "of the other half")
    sample.keep(lambda each: each.stored.wording not in quoted_tasks, "of a task that gave a prompt an example")
    sample.keep(lambda each: choice.blind or each.stored.reached_evaluator, "that the gate stopped")
    # Of rounds with the same files the earliest stands, unless the user has marked another.
    ranked = sorted(sample.rounds, key=lambda each: (each.by_user, -each.stored.time))
    standing = {each.stored.work: each for each in ranked}
    sample.keep(lambda each: standing[each.stored.work] is each, "with the same files as another")
    if choice.limit:
        chosen = {each.stored.work for each in _balanced(sample.rounds)[: choice.limit]}
        sample.keep(lambda each: each.stored.work in chosen, "over the limit")
    sample.rounds = _balanced(sample.rounds)
    return sample


def _balanced(rounds: Sequence[Known]) -> list[Known]:
    """Wrong and right work in turn. Of each kind, every task's first round comes before any task's second."""
    spread = _interleaved(rounds, lambda each: (each.task, each.should_pass))
    return _interleaved(sorted(spread, key=lambda each: bool(each.should_pass)), lambda each: each.should_pass)


def _interleaved(rounds: Sequence[Known], group: Callable[[Known], object]) -> list[Known]:
    seen = Counter[object]()

    def turn(each: Known) -> int:
        seen[group(each)] += 1
        return seen[group(each)]

    return sorted(rounds, key=turn)
