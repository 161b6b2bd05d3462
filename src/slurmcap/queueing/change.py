"""Whether the latest quarter of a weekly series differs from the rest by more than noise."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

Quarters = Sequence[Sequence[float]]  # the latest first

# Beyond this, a quarter is worth fewer than two independent weeks, and nothing can be tested.
_MOST_AUTOCORRELATION = 0.8
# Guessing it too low raises more false alarms than guessing too high prevents.
_MARGIN = 0.05


def chances_of_change(series: Mapping[str, Quarters]) -> dict[str, float]:
    """A p-value for each series, corrected so that a level bounds the chance of any false alarm."""
    own = {name: _autocorrelation(quarters) for name, quarters in series.items()}
    known = [rho for rho in own.values() if rho is not None]
    shared = fmean(known) if known else 0
    chances = {}
    for name, rho in own.items():
        # A few dozen weeks say little about one series, so it is averaged with all of them.
        blend = max(shared, ((rho or 0) + shared) / 2) + _MARGIN
        chances[name] = _p_value(series[name], min(max(blend, 0), _MOST_AUTOCORRELATION))
    return _holm(chances)


def _autocorrelation(quarters: Quarters) -> float | None:
    """The lag-one autocorrelation of the weeks, which a backlog or a long project causes.

    Each quarter loses its own trend, which is change and not noise. That biases the lag-one
    correlation down by about (2 + 5ρ) / n, which is put back.
    """
    correlations, weeks = [], []
    for quarter in quarters:
        ranks, places = _ranks(quarter), np.arange(len(quarter)) - (len(quarter) - 1) / 2
        rest = ranks - ranks.mean() - places * (places @ ranks) / (places @ places)
        if (spread := rest @ rest) > 1e-9:
            correlations.append(float(rest[1:] @ rest[:-1] / spread))
            weeks.append(len(quarter))
    if not weeks:
        return None
    n = fmean(weeks)
    return (fmean(correlations, weeks) * n + 2) / max(n - 5, n / 2)


def _p_value(quarters: Quarters, rho: float) -> float:
    """A two-sided t test on ranks, so that no one week decides it, allowing for autocorrelation."""
    from scipy.special import stdtr

    sizes = [len(quarter) for quarter in quarters]
    groups = np.split(_ranks(np.concatenate(quarters)), np.cumsum(sizes)[:-1])
    difference = groups[0].mean() - np.concatenate(groups[1:]).mean()
    # Values that never vary within a quarter still get the spread of untied ranks.
    squares = sum(max(each.var(), (len(each) ** 2 - 1) / 12) * len(each) for each in groups)
    degrees_of_freedom = sum(n - _variance_inflation(n, rho) for n in sizes)
    spread = sum(_variance_inflation(n, rho) / n for n in (sizes[0], sum(sizes[1:])))
    effective = degrees_of_freedom * (1 - rho**2) / (1 + rho**2)
    return float(
        2 * stdtr(effective, -abs(difference) / math.sqrt(squares / degrees_of_freedom * spread))
    )


def _variance_inflation(weeks: int, rho: float) -> float:
    """How many times more the mean of so many weeks varies than that of independent ones."""
    return 1 + 2 * sum((1 - lag / weeks) * rho**lag for lag in range(1, weeks))


def _holm(chances: dict[str, float]) -> dict[str, float]:
    corrected, floor = {}, 0.0
    for done, name in enumerate(sorted(chances, key=chances.__getitem__)):
        corrected[name] = floor = min(1.0, max(floor, (len(chances) - done) * chances[name]))
    return corrected


def _ranks(values: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
    """Ties share their mean rank."""
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - (ties - 1) / 2)[position], dtype=np.float64)
