"""How far off a what-if on the same jobs may be. docs/what-ifs.md has measured errors."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import polars as pl

from slurmcap.model.record import HAS_WAIT
from slurmcap.model.result import Result, Stats

Range = tuple[float, float]

COVERAGE = 0.8
# Each is a standard deviation of the logarithm of the wait.
CHANCE = 0.5  # with one busy spell in the record; it falls with the root of their number
PER_CHANGE = 0.2  # for each unit of the logarithm of the change that is predicted
PER_MISS = 0.5  # for each unit of the logarithm of the replay's miss of the record
# A miss beyond this says no more, and a replay that has no record counts as this far off.
WORST_MISS = math.log(5)
# Slurm's clock counts whole seconds, so a factor on less means nothing.
LEAST_SECONDS = 1.0


@dataclass(frozen=True)
class PredictedStats(Stats):
    """A range holds the truth four times in five."""

    mean_range_seconds: Range | None = None
    p95_range_seconds: Range | None = None


def with_ranges(predicted: Stats, observed: Result, bare: Result) -> PredictedStats:
    """`observed` and `bare` are the record and its replay, of the same jobs as were predicted."""
    recorded, replayed, spells = observed.stats(), bare.stats(), _busy_spells(observed)
    return PredictedStats(
        **vars(predicted),
        mean_range_seconds=_range(
            predicted.mean_seconds, recorded.mean_seconds, replayed.mean_seconds, spells
        ),
        p95_range_seconds=_range(
            predicted.p95_seconds, recorded.p95_seconds, replayed.p95_seconds, spells
        ),
    )


def _range(
    predicted: float | None, recorded: float | None, replayed: float | None, spells: float
) -> Range | None:
    if predicted is None:
        return None
    if recorded is None or replayed is None:
        deviation = math.hypot(CHANCE, PER_MISS * WORST_MISS)
    else:
        change = log_apart(predicted, recorded)
        # The record makes up for a poor replay, but less so the further a scenario is from today.
        miss = min(log_apart(replayed, recorded), WORST_MISS) * min(1.0, 0.5 + change)
        deviation = math.hypot(CHANCE / math.sqrt(spells), PER_CHANGE * change, PER_MISS * miss)
    factor = math.exp(NormalDist().inv_cdf((1 + COVERAGE) / 2) * deviation)
    low, high = ((predicted + LEAST_SECONDS) * by - LEAST_SECONDS for by in (1 / factor, factor))
    return max(0.0, low), high


def log_apart(first: float, second: float) -> float:
    return abs(math.log((first + LEAST_SECONDS) / (second + LEAST_SECONDS)))


def _busy_spells(observed: Result) -> float:
    """How often the queue had time to forget its past. Jobs that overlap are one test."""
    run, arrived_at = pl.col("run_seconds"), pl.col("eligible_at")
    # Most of the work is in the long jobs, and it is they that the others wait for.
    memory = pl.col("wait_seconds").mean() + (run * run).sum() / (run.sum() + 1) + 1
    spells = pl.min_horizontal((arrived_at.max() - arrived_at.min()) / memory, pl.len())
    return max(1.0, float(observed.attempts.filter(HAS_WAIT).select(spells).item()))
