"""What a bench's outcomes show. This is the object that `--json` prints."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct

from trivet.errors import SetupError
from trivet.lab import statistics
from trivet.lab.arms import HARNESS, LONE, flags_of
from trivet.lab.results import Bench, Outcome, Void
from trivet.lab.statistics import Difference, Estimate

Measure = Callable[[Outcome], float | None]
Verdict = Literal["better", "worse", "mixed", "cheaper, and as good", "cheaper, perhaps worse", "dearer", "no evidence"]

MARGIN = 0.05  # a cheaper arm is as good if its intervals rule out a loss of this share of the tasks

SHARES: dict[str, Measure] = {
    "solved": lambda it: it.solved,
    "true_passes": lambda it: it.status == "passed" and it.solved,
    "false_passes": lambda it: it.status == "passed" and not it.solved,
    "false_failures": lambda it: it.status == "failed" and it.solved,
    "unverified": lambda it: it.status == "unverified",
    "crashed": lambda it: it.status == "crashed",
}
AMOUNTS: dict[str, Measure] = {
    "cost_usd": lambda it: it.usage.cost_usd,
    "tokens": lambda it: it.usage.input_tokens + it.usage.output_tokens,
    "seconds": lambda it: it.seconds,
    "rounds": lambda it: max(1, len(it.rounds)) if it.arm == LONE else len(it.rounds),
}
COMPARED = ("solved", "true_passes", "false_passes", "cost_usd", "tokens")


class Summary(Struct, frozen=True):
    tasks: int
    attempts: int
    not_counted: int  # further attempts, which were cut off
    counts: dict[str, int]  # of attempts, for each of SHARES
    estimates: dict[str, Estimate]  # an unknown cost has none


class Comparison(Struct, frozen=True):
    tasks: int  # that both arms have attempted
    differences: dict[str, Difference]  # this arm less the baseline
    verdict: Verdict


class Report(Struct, frozen=True):
    arms: dict[str, Summary]
    baseline: str
    comparisons: dict[str, Comparison]
    best: str  # the baseline, unless there is evidence for another arm
    settings: dict[str, object] | None  # what `best` changes in trivet.toml; None for a lone agent
    outcomes: list[Outcome]


def make_report(
    bench: Bench, outcomes: Sequence[Outcome], baseline: str = HARNESS, voids: Sequence[Void] = ()
) -> Report:
    if baseline not in bench.arms and outcomes:
        raise SetupError(f"There is no arm {baseline!r} to compare with. The arms are {', '.join(bench.arms)}.")
    by_arm = {name: held for name in bench.arms if (held := [it for it in outcomes if it.arm == name])}
    comparisons = _compare(by_arm, baseline)
    supported = [name for name, it in comparisons.items() if it.verdict in ("better", "cheaper, and as good")]
    best = max(supported, key=lambda name: _merit(comparisons[name]), default=baseline)
    settings = None if best == LONE else flags_of(best, bench.arms[HARNESS].settings) if by_arm else {}
    arms = {name: _summarise(held, sum(void.arm == name for void in voids)) for name, held in by_arm.items()}
    return Report(arms, baseline, comparisons, best, settings, list(outcomes))


def _by_task(outcomes: Sequence[Outcome], measure: Measure) -> list[float]:
    """The mean of each task's repeats, in the order of the tasks' names. Empty if any value is unknown."""
    values = defaultdict(list)
    for outcome in outcomes:
        if (value := measure(outcome)) is None:
            return []
        values[outcome.task].append(value)
    return [fmean(values[task]) for task in sorted(values)]


def _summarise(outcomes: Sequence[Outcome], not_counted: int) -> Summary:
    counts = {name: sum(bool(measure(it)) for it in outcomes) for name, measure in SHARES.items()}
    estimates = {
        name: statistics.share(values) if name in SHARES else statistics.mean(values)
        for name, measure in (SHARES | AMOUNTS).items()
        if (values := _by_task(outcomes, measure))
    }
    return Summary(len({it.task for it in outcomes}), len(outcomes), not_counted, counts, estimates)


def _compare(by_arm: dict[str, list[Outcome]], baseline: str) -> dict[str, Comparison]:
    base = by_arm.get(baseline, [])
    common = {arm: {it.task for it in held} & {it.task for it in base} for arm, held in by_arm.items()}
    found: dict[str, dict[str, Difference]] = {arm: {} for arm in by_arm if arm != baseline and common[arm]}
    for name in COMPARED:
        test = statistics.share_difference if name in SHARES else statistics.mean_difference
        family = {}
        for arm in found:
            paired = ([it for it in side if it.task in common[arm]] for side in (by_arm[arm], base))
            ours, theirs = (_by_task(side, (SHARES | AMOUNTS)[name]) for side in paired)
            if ours and theirs:
                family[arm] = test([our - their for our, their in zip(ours, theirs, strict=True)])
        for arm, difference in zip(family, statistics.adjusted(list(family.values())), strict=True):
            found[arm][name] = difference
    return {arm: Comparison(len(common[arm]), differences, _verdict(differences)) for arm, differences in found.items()}


def _spending(differences: dict[str, Difference]) -> Difference:
    """Tokens stand in where a price is unknown."""
    return differences.get("cost_usd") or differences["tokens"]


def _verdict(differences: dict[str, Difference]) -> Verdict:
    solved, true_passes, false_passes = (differences[name] for name in ("solved", "true_passes", "false_passes"))
    if signs := {solved.sign, true_passes.sign, -false_passes.sign} - {0}:
        # An evaluator that passes nothing makes no false pass either.
        is_sheer_gain = signs == {1} and true_passes.value >= 0 and _gain(differences) > 0
        return "better" if is_sheer_gain else "worse" if signs == {-1} else "mixed"
    if (spending := _spending(differences).sign) >= 0:
        return "dearer" if spending else "no evidence"
    worst_loss = max(-(solved.low or 0), -(true_passes.low or 0), false_passes.high or 0)
    return "cheaper, and as good" if worst_loss < MARGIN else "cheaper, perhaps worse"


def _gain(differences: dict[str, Difference]) -> float:
    return differences["true_passes"].value - differences["false_passes"].value


def _merit(comparison: Comparison) -> tuple[float, ...]:
    differences = comparison.differences
    return _gain(differences) if comparison.verdict == "better" else 0, -_spending(differences).value
