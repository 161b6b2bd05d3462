"""Whether two stretches of a weekly series differ by more than its noise."""

import math
from collections.abc import Sequence

import numpy as np

# Beyond this, a quarter is worth fewer than two independent weeks, and nothing can be tested.
_MOST_CARRY_OVER = 0.7


def carry_over(stretches: Sequence[Sequence[float]]) -> float:
    """How much of one week's surprise lasts into the next, as a backlog or a long project does.

    Each stretch loses its own trend, which is change and not noise. That biases the lag-one
    correlation down by about (2 + 4ρ) / n, which is put back.
    """
    correlations, weeks = [], []
    for stretch in stretches:
        ranks, places = _ranks(stretch), np.arange(len(stretch))
        rest = ranks - np.polyval(np.polyfit(places, ranks, 1), places)
        if (spread := rest @ rest) > 1e-9:
            correlations.append(rest[1:] @ rest[:-1] / spread)
            weeks.append(len(stretch))
    if not weeks:
        return 0.0
    seen, n = float(np.average(correlations, weights=weeks)), float(np.mean(weeks))
    return min(max((seen * n + 2) / (n - 4), 0.0), _MOST_CARRY_OVER)


def chance_of_difference(before: Sequence[float], after: Sequence[float], carry: float) -> float:
    """A two-sided t test on ranks, so that no one wild week decides it, allowing for carry-over."""
    from scipy.special import stdtr

    ranks = _ranks([*before, *after])
    first, second = ranks[: len(before)], ranks[len(before) :]
    if first.mean() == second.mean():
        return 1.0
    # Values that never vary within a stretch still get the spread of untied ranks.
    least = sum(n * (n * n - 1) / 12 for n in (len(first), len(second)))
    squares = max(first.var() * len(first) + second.var() * len(second), least)
    worth = [_independent_weeks(len(each), carry) for each in (first, second)]
    freedom = len(ranks) - len(first) / worth[0] - len(second) / worth[1]
    error = math.sqrt(squares / freedom * (1 / worth[0] + 1 / worth[1]))
    return float(2 * stdtr(freedom, -abs(first.mean() - second.mean()) / error))


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrects for the number of tests, so that a level bounds the chance of any false alarm."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for done, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = floor = min(1.0, max(floor, (len(p_values) - done) * p_values[index]))
    return corrected


def _independent_weeks(n: int, carry: float) -> float:
    return n / (1 + 2 * sum((1 - lag / n) * carry**lag for lag in range(1, n)))


def _ranks(values: Sequence[float]) -> "np.typing.NDArray[np.float64]":
    """Ties share their mean rank."""
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - (ties - 1) / 2)[position], dtype=np.float64)
