"""Whether the latest stretch of a weekly series differs from the rest by more than noise."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

Stretches = Sequence[Sequence[float]]  # the latest first

# Beyond this, a quarter is worth fewer than two independent weeks, and nothing can be tested.
_MOST_CARRY_OVER = 0.8
# Guessing the carry-over too low raises more false alarms than guessing too high prevents.
_MARGIN = 0.05


def chances_of_change(series: Mapping[str, Stretches]) -> dict[str, float]:
    """A p-value for each series, corrected so that a level bounds the chance of any false alarm."""
    own = {name: _carry_over(stretches) for name, stretches in series.items()}
    known = [carry for carry in own.values() if carry is not None]
    shared = fmean(known) if known else 0
    chances = {}
    for name, carry in own.items():
        # A few dozen weeks say little about one series, so it leans on all of them.
        blend = max(shared, ((carry or 0) + shared) / 2) + _MARGIN
        chances[name] = _chance(series[name], min(max(blend, 0), _MOST_CARRY_OVER))
    return _holm(chances)


def _carry_over(stretches: Stretches) -> float | None:
    """How much of one week's surprise lasts into the next, as a backlog or a long project does.

    Each stretch loses its own trend, which is change and not noise. That biases the lag-one
    correlation down by about (2 + 5ρ) / n, which is put back.
    """
    correlations, weeks = [], []
    for stretch in stretches:
        ranks, places = _ranks(stretch), np.arange(len(stretch)) - (len(stretch) - 1) / 2
        rest = ranks - ranks.mean() - places * (places @ ranks) / (places @ places)
        if (spread := rest @ rest) > 1e-9:
            correlations.append(float(rest[1:] @ rest[:-1] / spread))
            weeks.append(len(stretch))
    if not weeks:
        return None
    n = fmean(weeks)
    return (fmean(correlations, weeks) * n + 2) / max(n - 5, n / 2)


def _chance(stretches: Stretches, carry: float) -> float:
    """A two-sided t test on ranks, so that no one wild week decides it, allowing for carry-over."""
    from scipy.special import stdtr

    sizes = [len(stretch) for stretch in stretches]
    groups = np.split(_ranks(np.concatenate(stretches)), np.cumsum(sizes)[:-1])
    lead = groups[0].mean() - np.concatenate(groups[1:]).mean()
    # Values that never vary within a stretch still get the spread of untied ranks.
    squares = sum(max(each.var(), (len(each) ** 2 - 1) / 12) * len(each) for each in groups)
    freedom = sum(n - _inflation(n, carry) for n in sizes)
    spread = sum(_inflation(n, carry) / n for n in (sizes[0], sum(sizes[1:])))
    effective = freedom * (1 - carry**2) / (1 + carry**2)
    return float(2 * stdtr(effective, -abs(lead) / math.sqrt(squares / freedom * spread)))


def _inflation(weeks: int, carry: float) -> float:
    """How many times more the mean of so many weeks varies than that of independent ones."""
    return 1 + 2 * sum((1 - lag / weeks) * carry**lag for lag in range(1, weeks))


def _holm(chances: dict[str, float]) -> dict[str, float]:
    corrected, floor = {}, 0.0
    for done, name in enumerate(sorted(chances, key=chances.__getitem__)):
        corrected[name] = floor = min(1.0, max(floor, (len(chances) - done) * chances[name]))
    return corrected


def _ranks(values: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
    """Ties share their mean rank."""
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - (ties - 1) / 2)[position], dtype=np.float64)
