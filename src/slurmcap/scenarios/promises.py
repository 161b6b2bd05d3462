"""Holds a prediction to the site's promises, and gives the chance that each is missed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import polars as pl

from slurmcap.analysis.targets import ALL_JOBS, Promises
from slurmcap.config import Target
from slurmcap.model import Prediction, Stats
from slurmcap.model.uncertainty import COVERAGE, LEAST_SECONDS, PredictedStats, Range

_DEVIATIONS_IN_RANGE = NormalDist().inv_cdf((1 + COVERAGE) / 2)


@dataclass(frozen=True)
class Verdict:
    target: Target
    achieved_seconds: float  # infinite where too many jobs can never start
    range_seconds: Range | None
    is_met: bool | None  # None where the record cannot tell waits from holds
    miss_probability: float | None


def judge(prediction: Prediction, promises: Promises) -> dict[str, Verdict]:
    """By promise, for a prediction that is narrowed to one resource."""
    achieved = promises.achieved(prediction.attempts.with_columns(tasks=pl.lit(1)))
    verdicts = {}
    for name in [ALL_JOBS] if promises.is_shared else promises.targets:
        if own := achieved.get((name,)):
            stats = prediction.stats(tier=None if promises.is_shared else name, with_filler=False)
            target, span = promises.target(name), _range_around(own.seconds, stats)
            chance = span and miss_probability(own.seconds, span, target.seconds)
            chance = 1.0 if math.isinf(own.seconds) else chance
            verdicts[name] = Verdict(target, own.seconds, span, own.is_met, chance)
    return verdicts


def miss_probability(seconds: float, span: Range, target_seconds: float) -> float:
    """The error is taken as log-normal, on each side as wide as the range is there."""
    middle, low, high, target = (
        math.log(each + LEAST_SECONDS) for each in (seconds, *span, target_seconds)
    )
    # A range that is cut off at no wait says nothing of its width below.
    width = middle - low if target < middle and span[0] > 0 else high - middle
    if width <= 0:
        return float(seconds > target_seconds)
    return NormalDist().cdf((middle - target) / width * _DEVIATIONS_IN_RANGE)


def any_miss_probability(verdicts: Iterable[Verdict]) -> float | None:
    """That at least one is missed. Taking them as independent errs towards a miss."""
    chances = [each.miss_probability for each in verdicts]
    if not chances or None in chances:
        return None
    return 1 - math.prod(1 - chance for chance in filter(None, chances))


def _range_around(seconds: float, stats: Stats) -> Range | None:
    """A promise may be of any percentile, which is taken to be as uncertain as the 95th."""
    if not isinstance(stats, PredictedStats) or not stats.p95_range_seconds or math.isinf(seconds):
        return None
    scale = (seconds + LEAST_SECONDS) / ((stats.p95_seconds or 0) + LEAST_SECONDS)
    low, high = ((end + LEAST_SECONDS) * scale - LEAST_SECONDS for end in stats.p95_range_seconds)
    return max(0.0, low), high
