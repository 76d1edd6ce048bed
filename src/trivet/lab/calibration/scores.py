"""How each version's verdicts stand to the truth."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct

from trivet.lab.calibration.judges import Panel, Version
from trivet.lab.calibration.replay import Judging
from trivet.lab.calibration.sample import Known, Sample
from trivet.lab.statistics import Difference, Estimate, share, share_difference

Kind = Literal["agreement", "wrong_passes", "wrong_fails", "no_verdicts"]

# The truths among which each kind of verdict is counted.
AMONG: dict[Kind, tuple[bool, ...]] = {
    "agreement": (True, False),
    "wrong_passes": (False,),
    "wrong_fails": (True,),
    "no_verdicts": (True, False),
}


class Verdict(Struct, frozen=True):
    name: str
    task: str
    run: str  # the stored run's folder
    round: int
    gate: str
    should_pass: bool
    kind: Kind
    judging: Judging


class Figure(Struct, frozen=True):
    count: int
    of: int
    share: Estimate | None  # each task weighs the same, since its rounds are not independent


class Score(Struct, frozen=True):
    prompt: str
    figures: dict[Kind, Figure]
    verdicts: list[Verdict]


class Calibration(Struct, frozen=True):
    evaluator: str
    blind: bool
    rounds: int  # that every version has judged
    tasks: int
    waiting: int  # rounds that the limit on cost, or a provider's failure, left unjudged
    left_out: dict[str, int]
    scores: list[Score]
    differences: dict[Kind, Difference]  # the last version's share, less the first's


def calibration_of(sample: Sample, versions: Sequence[Version], panel: Panel) -> Calibration:
    judgings = ((known, [panel.judging(version, known.stored) for version in versions]) for known in sample.rounds)
    rows = [[_verdict(known, judging) for judging in row if judging] for known, row in judgings if all(row)]
    scores = [_score(version, [row[index] for row in rows]) for index, version in enumerate(versions)]
    return Calibration(
        evaluator=versions[0].settings.spec("evaluator") or "",
        blind=versions[0].blind,
        rounds=len(rows),
        tasks=len({row[0].task for row in rows}),
        waiting=len(sample.rounds) - len(rows),
        left_out=sample.left_out,
        scores=scores,
        differences=_differences(scores[0].verdicts, scores[-1].verdicts) if scores[1:] else {},
    )


def _verdict(known: Known, judging: Judging) -> Verdict:
    stored, should_pass = known.stored, bool(known.should_pass)
    mistakes: dict[bool | None, Kind] = {True: "wrong_passes", False: "wrong_fails", None: "no_verdicts"}
    kind = "agreement" if judging.passed == should_pass else mistakes[judging.passed]
    gate = stored.case.gate.status
    return Verdict(known.name, known.task, str(stored.run), stored.number, gate, should_pass, kind, judging)


def _score(version: Version, verdicts: list[Verdict]) -> Score:
    figures = {}
    for kind in AMONG:
        hits, by_task = _hits(verdicts, kind), _shares_by_task(verdicts, kind)
        figures[kind] = Figure(sum(hit for _, hit in hits), len(hits), share(by_task) if by_task else None)
    return Score(version.name, figures, verdicts)


def _differences(first: Sequence[Verdict], last: Sequence[Verdict]) -> dict[Kind, Difference]:
    pairs = {kind: zip(_shares_by_task(first, kind), _shares_by_task(last, kind), strict=True) for kind in AMONG}
    changes = {kind: [after - before for before, after in paired] for kind, paired in pairs.items()}
    return {kind: share_difference(values) for kind, values in changes.items() if values}


def _hits(verdicts: Iterable[Verdict], kind: Kind) -> list[tuple[str, bool]]:
    return [(verdict.task, verdict.kind == kind) for verdict in verdicts if verdict.should_pass in AMONG[kind]]


def _shares_by_task(verdicts: Iterable[Verdict], kind: Kind) -> list[float]:
    by_task = defaultdict(list)
    for task, hit in _hits(verdicts, kind):
        by_task[task].append(hit)
    return list(map(fmean, by_task.values()))
