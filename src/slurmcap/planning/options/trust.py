"""Holds the replay against the record, where the waits are long enough to decide anything."""

import math
from dataclasses import dataclass

from slurmcap.model.accuracy import Accuracy
from slurmcap.planning.options.outcome import Kept, PoolOutcome
from slurmcap.planning.results import ReplayError
from slurmcap.units import times

# As shares of the target. Below the first a wait is fine, and above the second it is far too long,
# whatever its exact length.
NEGLIGIBLE, HOPELESS = 0.25, 10
# One close hit can be luck, and a hit on the jobs that the model was fitted to is partly that.
LEAST_FACTOR, LEAST_IN_SAMPLE_FACTOR = 1.25, 1.5
MOST_TRUSTED_FACTOR = 3
# Less than this between two replays can be chance.
FILLER_HARM_FACTOR = 1.3


@dataclass(frozen=True)
class Trust:
    error: ReplayError | None  # None where no wait was recorded to measure it by
    is_trusted: bool

    @property
    def factor(self) -> float:
        return self.error.factor if self.error else MOST_TRUSTED_FACTOR


def measure_trust(
    pool: str, observed: PoolOutcome, replayed: PoolOutcome, accuracy: Accuracy
) -> Trust:
    pairs = {
        name: (kept.strain, replayed.promises[name].strain)
        for name, kept in observed.promises.items()
        if name in replayed.promises
    }
    if not pairs or observed.tightest is None:
        return Trust(None, is_trusted=False)
    unseen = _unseen(pool, observed.promises[observed.tightest], accuracy)
    tests = [*pairs.values(), *unseen]
    measured = max(_miss(_ratio(*pair, most=1e6)) for pair in tests)
    least = LEAST_FACTOR if unseen else LEAST_IN_SAMPLE_FACTOR
    factor = max(least, measured)
    how = (
        f"both on this period and when predicting it from {accuracy.fitted_on}"
        if unseen
        else "on the period that it was fitted to, which flatters it"
    )
    if max(max(pair) for pair in tests) <= NEGLIGIBLE:
        found = "Waits were far below the targets, both in the record and in the replay"
    elif measured < 1.05:
        found = f"The replay was within 5% {how}"
    else:
        found = f"The replay was off by up to {times(measured)} {how}"
    statement = f"{found}. The plan allows for an error of {times(factor)} either way."
    return Trust(
        error=ReplayError(factor, measured, bool(unseen), statement),
        is_trusted=max(_miss(_ratio(*pair)) for pair in tests) <= MOST_TRUSTED_FACTOR,
    )


def is_filler_in_the_way(with_filler: PoolOutcome, without: PoolOutcome) -> bool:
    return any(
        _ratio(kept.strain, without.promises[name].strain) >= FILLER_HARM_FACTOR
        for name, kept in with_filler.promises.items()
        if name in without.promises
    )


def miss_chance(strain: float, factor: float) -> float:
    """That the true wait is over the target, if the replay is typically off by this factor."""
    if strain <= 0:
        return 0.0
    return math.erfc(-math.log(strain) / math.log(factor) / math.sqrt(2)) / 2


def _unseen(pool: str, tightest: Kept, accuracy: Accuracy) -> list[tuple[float, float]]:
    score = accuracy.pools.get(pool)
    if accuracy.is_in_sample or score is None:
        return []
    observed, predicted = score.observed.p95_seconds, score.predicted.p95_seconds
    if observed is None or predicted is None:
        return []
    seconds = max(tightest.target.seconds, 1)
    return [(observed / seconds, predicted / seconds)]


def _ratio(first: float, second: float, most: float = HOPELESS) -> float:
    return min(max(first, NEGLIGIBLE), most) / min(max(second, NEGLIGIBLE), most)


def _miss(ratio: float) -> float:
    return max(ratio, 1 / ratio)
