"""How much slower one set of runs is than another, with a 95% confidence interval.

The unit is a whole run, since the figures within one are not independent. Rates are compared as
logarithms, so that the answer is a ratio.
"""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean, variance

from msgspec import Struct

CONFIDENCE = 0.95


class Slowdown(Struct, frozen=True):
    """In percent of the reference's rate. Below zero is faster. Single runs have no interval."""

    percent: float
    low: float | None = None
    high: float | None = None

    @property
    def could_be_zero(self) -> bool:
        return self.low is not None and self.high is not None and self.low <= 0 <= self.high


def paired(reference: Sequence[float], rates: Sequence[float]) -> Slowdown:
    """For runs that were made in pairs, where what both suffered cancels."""
    ratios = [math.log(b) - math.log(a) for a, b in zip(reference, rates, strict=True)]
    count = len(ratios)
    return _slowdown(fmean(ratios), variance(ratios) / count if count > 1 else 0, count - 1)


def independent(reference: Sequence[float], rates: Sequence[float]) -> Slowdown:
    """Welch's interval. A single run is taken to vary as those of the other side do."""
    sides = [[math.log(rate) for rate in side] for side in (reference, rates)]
    difference = fmean(sides[1]) - fmean(sides[0])
    shorter, longer = sorted(sides, key=len)
    if len(shorter) == 1:
        squared_error = variance(longer) * (1 + 1 / len(longer)) if len(longer) > 1 else 0
        return _slowdown(difference, squared_error, len(longer) - 1)
    shares = [(variance(side) / len(side), len(side) - 1) for side in sides]
    squared_error = sum(share for share, _ in shares)
    divisor = sum(share**2 / freedom for share, freedom in shares)
    freedom = int(squared_error**2 / divisor + 1e-9) if divisor else 1
    return _slowdown(difference, squared_error, freedom)


def _slowdown(log_ratio: float, squared_error: float, freedom: int) -> Slowdown:
    def percent(logarithm: float) -> float:
        return 0 - 100 * math.expm1(min(logarithm, 100))

    if freedom < 1:
        return Slowdown(percent(log_ratio))
    margin = critical_t(freedom) * math.sqrt(squared_error)
    return Slowdown(percent(log_ratio), percent(log_ratio + margin), percent(log_ratio - margin))


@cache
def critical_t(freedom: int) -> float:
    """Student's two-sided quantile, by bisection. SciPy would be a large install for this alone."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """The chance that |t| < sqrt(freedom) * tan(angle), which is a finite series in the cosine."""
    cosine, is_odd = math.cos(angle), freedom % 2
    term, total = cosine**is_odd, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (angle + series) * 2 / math.pi if is_odd else series
