"""Intervals and paired tests. Each takes one value for each task, since a task's repeats are not independent."""

import math
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from trivet.errors import MissingExtra

try:
    from scipy import stats
except ImportError:
    raise MissingExtra("The lab", "lab") from None

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2


class Estimate(Struct, frozen=True):
    value: float
    low: float | None = None  # None: one task gives no interval
    high: float | None = None


class Difference(Estimate, frozen=True, kw_only=True):
    p: float

    @property
    def sign(self) -> int:
        """Which way the evidence points. 0: the sample cannot tell."""
        return int(math.copysign(1, self.value)) if self.value and self.p < 1 - CONFIDENCE else 0


def share(values: Sequence[float]) -> Estimate:
    """The mean of values from 0 to 1, with Clopper and Pearson's interval. Repeats make it err on the wide side."""
    hits, misses = math.fsum(values), math.fsum(1 - value for value in values)
    low = stats.beta.ppf(TAIL, hits, misses + 1) if hits else 0
    high = stats.beta.ppf(1 - TAIL, hits + 1, misses) if misses else 1
    return Estimate(fmean(values), float(low), float(high))


def mean(values: Sequence[float], floor: float = 0) -> Estimate:
    """With Student's interval."""
    if len(values) < 2:
        return Estimate(fmean(values))
    margin = float(stats.t.ppf(1 - TAIL, len(values) - 1) * stats.tstd(values)) if len(set(values)) > 1 else 0
    margin /= math.sqrt(len(values))
    return Estimate(fmean(values), max(floor, fmean(values) - margin), fmean(values) + margin)


def share_difference(differences: Sequence[float]) -> Difference:
    """Of paired shares, with the sign test, which is McNemar's exact test where there are no repeats.

    The interval is Bonett and Price's: it adds a gain and a loss, so it keeps a width where the arms always agree.
    """
    gains, losses = sum(value > 0 for value in differences), sum(value < 0 for value in differences)
    p = stats.binomtest(gains, gains + losses).pvalue if gains + losses else 1
    padded = [*differences, 1, -1]
    low, high = stats.norm.interval(CONFIDENCE, fmean(padded), stats.sem(padded, ddof=0))
    value = fmean(differences)
    # With repeats, most tasks can lean one way and the mean the other, which is evidence of neither.
    return Difference(
        value, max(-1, float(low)), min(1, float(high)), p=float(p) if value * (gains - losses) > 0 else 1.0
    )


def mean_difference(differences: Sequence[float]) -> Difference:
    """Of paired amounts, with a permutation test, which assumes no shape for them."""
    estimate, p = mean(differences, floor=-math.inf), 1.0
    if len(differences) > 1:
        p = float(
            stats.permutation_test((differences,), stats.tmean, permutation_type="samples", batch=1000, rng=0).pvalue
        )
    return Difference(estimate.value, estimate.low, estimate.high, p=p)


def adjusted(family: Sequence[Difference]) -> list[Difference]:
    """Benjamini and Hochberg's correction, or else one of many arms would often stand out by luck."""
    ps = stats.false_discovery_control([member.p for member in family]) if family else ()
    return [Difference(it.value, it.low, it.high, p=float(p)) for it, p in zip(family, ps, strict=True)]
