"""How far a coming quarter's waits may be from a prediction, and how that has gone in the past."""

import math
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from slurmcap.model.uncertainty import COVERAGE, PER_CHANGE, PER_MISS, Range, log_apart
from slurmcap.planning import thresholds
from slurmcap.warehouse.quarters import Quarter

YEAR = 4  # quarters
# A half of a quarter that differs by more than this had another cluster or other users.
MOST_PULL = 3
FEWEST_JOBS = 100  # for a percentile of a past quarter, or of its half


# Most quarters are much like the last, and a few are nothing like it. Laplace's distribution has
# such tails, where the normal one would call those few impossible.
def chance_for(deviations: float) -> float:
    tail = math.exp(-math.sqrt(2) * abs(deviations)) / 2
    return tail if deviations < 0 else 1 - tail


def deviations_for(chance: float) -> float:
    return math.copysign(math.log(2 * min(chance, 1 - chance)), chance - 0.5) / math.sqrt(2)


DEVIATIONS_IN_RANGE = deviations_for((1 + COVERAGE) / 2)


@dataclass(frozen=True)
class Estimate:
    """A wait, and the standard deviation of its logarithm beyond the scheduler's own delay."""

    seconds: float
    deviation: float
    # A percentile can be met by starving the largest jobs. That counts as twice the target.
    is_queue_growing: bool = False

    def is_within(self, target_seconds: float) -> bool:
        return self.seconds <= target_seconds and not self.is_queue_growing

    @property
    def range_seconds(self) -> Range:
        steady = min(self.seconds, thresholds.STEADY_SECONDS)
        factor = math.exp(DEVIATIONS_IN_RANGE * self.deviation)
        return steady + (self.seconds - steady) / factor, steady + (self.seconds - steady) * factor

    def deviations_over(self, target_seconds: float) -> float:
        """Negative where the target is expected to be met."""
        seconds = max(self.seconds, (2 * target_seconds + 1) * self.is_queue_growing)
        steady = min(seconds, thresholds.STEADY_SECONDS, target_seconds)
        ratio = (seconds - steady + 1e-3) / (target_seconds - steady + 1e-3)
        return math.log(ratio) / self.deviation

    def chance_over(self, target_seconds: float) -> float:
        return chance_for(self.deviations_over(target_seconds))


def estimate(seconds: float, recorded: float, replay_error: float, ahead: int) -> Estimate:
    """`ahead` is 0 for next quarter. The further a wait is from the record, the less sure it is."""
    change = log_apart(seconds, recorded) if math.isfinite(seconds + recorded) else 0
    quarters = thresholds.QUARTER_DEVIATION * math.sqrt(min(ahead + 1, YEAR))
    of_replay = PER_CHANGE * change, PER_MISS * math.log(replay_error) * min(1, change)
    return Estimate(seconds, math.hypot(quarters, *of_replay))


def pull(waits: pl.DataFrame, from_at: float, to_at: float) -> float:
    """The factor on a period's waits that moves them towards those of its second half.

    `waits` has `eligible_at` and `wait_seconds`. Only what had started by `to_at` is used.
    """
    whole, late = (_p95(waits, since, to_at, to_at) for since in (from_at, (from_at + to_at) / 2))
    if whole is None or late is None:
        return 1.0
    ratio = min(max((late + 1) / (whole + 1), 1 / MOST_PULL), MOST_PULL)
    return math.pow(ratio, thresholds.LATE_WEIGHT)


@dataclass(frozen=True)
class PastTest:
    """What the end of one quarter said of the next one's p95 wait, and what it came to."""

    quarter: str
    predicted: Estimate
    repeated_seconds: float
    observed_seconds: float

    @property
    def is_in_range(self) -> bool:
        low, high = self.predicted.range_seconds
        # Nobody would call a prediction wrong that is off by less than the scheduler's own delay.
        slack = thresholds.STEADY_SECONDS
        return low - slack <= self.observed_seconds <= high + slack


def past_tests(waits: pl.DataFrame, latest: Quarter, zone: ZoneInfo) -> list[PastTest]:
    """Up to `latest`, the oldest first. It knows of no change in work or in nodes."""
    tests: list[PastTest] = []
    for back in range(2 * YEAR):
        quarter = latest.shifted(-back)
        start, end = (moment.timestamp() for moment in quarter.bounds(zone))
        before = quarter.shifted(-1).bounds(zone)[0].timestamp()
        last, observed = _p95(waits, before, start, start), _p95(waits, start, end)
        if last is not None and observed is not None:
            seconds = last * pull(waits, before, start)
            tests.insert(
                0, PastTest(str(quarter), estimate(seconds, seconds, 1, 0), last, observed)
            )
    return tests


def _p95(waits: pl.DataFrame, from_at: float, to_at: float, now: float = math.inf) -> float | None:
    arrived_at, wait = pl.col("eligible_at"), pl.col("wait_seconds")
    own = waits.filter(arrived_at.is_between(from_at, to_at, "left"), arrived_at + wait < now)
    return float(np.percentile(own["wait_seconds"], 95)) if own.height >= FEWEST_JOBS else None
