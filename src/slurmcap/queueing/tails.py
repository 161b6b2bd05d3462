"""Percentiles of a request's whole time, and of the slowest of many workers.

A distribution is held as its quantiles at `SHARES`. They crowd towards both ends, so that a far
percentile is as exact as the median.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_EDGES = np.linspace(-12, 28, 80_001)
SHARES: Floats = 1 / (1 + np.exp(-(_EDGES[1:] + _EDGES[:-1]) / 2))
_BOUNDS = np.concatenate([[0], 1 / (1 + np.exp(-_EDGES[1:-1])), [1]])
_WEIGHTS = np.diff(_BOUNDS)


def gamma_quantiles(mean: float, cv: float, shares: Floats) -> Floats:
    """Constant at a CV of 0, and exponential at 1."""
    if cv < 1e-6:
        return np.full_like(shares, mean)
    if cv == 1:
        return -mean * np.log1p(-shares)
    from scipy.special import gammaincinv

    return np.asarray(gammaincinv(1 / cv**2, shares) * mean * cv**2)


def lognormal_quantiles(mean: float, cv: float, shares: Floats) -> Floats:
    from scipy.special import ndtri

    variance = math.log1p(cv**2)
    return np.asarray(mean * np.exp(math.sqrt(variance) * ndtri(shares) - variance / 2))


def normal_quantiles(mean: float, cv: float, shares: Floats) -> Floats:
    from scipy.special import ndtri

    return np.asarray(np.maximum(0, mean * (1 + cv * ndtri(shares))))


def response_percentile(
    service: Floats, mean_wait_seconds: float, probability_of_waiting: float, percentile: float
) -> float:
    """Of wait plus service, where those who wait do so for an exponential time, as in M/M/c.

    It is less than the sum of the two percentiles, since few requests are unlucky twice.
    """
    tail = 1 - percentile / 100
    low = float(np.interp(1 - tail, SHARES, service))
    if mean_wait_seconds <= low * 1e-12 or probability_of_waiting <= 0:
        return low
    scale = mean_wait_seconds / probability_of_waiting

    def is_long_enough(seconds: float) -> bool:
        served = np.searchsorted(service, seconds, side="right")
        held_up = _WEIGHTS[:served] * np.exp((service[:served] - seconds) / scale)
        return bool(1 - _BOUNDS[served] + probability_of_waiting * held_up.sum() <= tail)

    high = float(np.interp(1 - tail / 2, SHARES, service)) + scale * math.log(2 / tail)
    return low if is_long_enough(low) else bisect(is_long_enough, low, high, steps=24)[1]


def share_for_slowest(percentile: float, workers: int) -> float:
    """All N are done by a time with chance F^N, so one worker's share is the Nth root."""
    return float((percentile / 100) ** (1 / workers))


def mean_of_slowest(quantiles: Floats, workers: int) -> float:
    return float((quantiles * np.diff(_BOUNDS**workers)).sum())


def bisect(
    is_above: Callable[[float], bool], low: float, high: float, steps: int
) -> tuple[float, float]:
    """Narrows the range in which `is_above` turns true."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if is_above(middle) else (middle, high)
    return low, high
