"""The capacity that the queueing formula asks for, and that peak demand does."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from slurmcap.analysis.comparison import Inputs, queues
from slurmcap.cluster.arrays import Floats
from slurmcap.config import Target
from slurmcap.queueing.formulas import allen_cunneen, priority_factors, wait_percentile
from slurmcap.units import HOUR

PEAK_PERCENTILE = 95
PEAK_UTILIZATION = 0.9
# Each try costs Erlang's recursion over all the servers, so the search has to stop somewhere.
MOST_TIMES_THE_LOAD = 1024


def by_peak_demand(busy: float, node_size: float) -> float:
    return math.ceil(busy / PEAK_UTILIZATION / node_size - 1e-9) * node_size


def by_formula(
    inputs: Inputs, tiers: Sequence[tuple[int, Inputs, Target]], node_size: float
) -> float | None:
    """The fewest whole nodes at which Allen-Cunneen, split by Cobham's rule, meets every target.

    `tiers` gives each tier's priority rank, jobs and target, the highest first.
    """
    load = _load(inputs)
    low = high = math.floor(load / node_size)
    stride = 1
    while not (high and _meets(inputs, tiers, high * node_size)):
        low, high, stride = high, high + stride, 2 * stride
        if high * node_size > MOST_TIMES_THE_LOAD * max(load, inputs.mean_size, node_size):
            return None
    while high - low > 1:
        middle = (low + high) // 2
        is_enough = _meets(inputs, tiers, middle * node_size)
        low, high = (low, middle) if is_enough else (middle, high)
    return high * node_size


def grown(inputs: Inputs, factor: float) -> Inputs:
    return replace(inputs, mean_per_hour=inputs.mean_per_hour * factor)


def _load(inputs: Inputs) -> float:
    return inputs.mean_per_hour / HOUR * inputs.mean_work_seconds


def _meets(inputs: Inputs, tiers: Sequence[tuple[int, Inputs, Target]], capacity: float) -> bool:
    queue = queues(inputs, capacity)[1]
    mean = allen_cunneen(queue).mean_seconds
    if mean is None:
        return False
    levels = [list(own) for _, own in groupby(tiers, key=lambda tier: tier[0])]
    loads = [sum(_load(own) for _, own, _ in level) / capacity for level in levels]
    waiting = queue.probability_of_waiting
    return all(
        wait_percentile(mean * factor, waiting, target.percentile) <= target.seconds
        for level, factor in zip(levels, priority_factors(loads), strict=True)
        for _, _, target in level
    )


def concurrent_demand(
    start_at: Floats,
    run_seconds: Floats,
    size: Floats,
    spans: Sequence[tuple[float, float]],
    percentile: float = PEAK_PERCENTILE,
) -> float:
    """What is in use for all but the busiest part of the covered time, if no job ever waits."""
    edges = np.ravel(spans)
    moments = np.concatenate([start_at, start_at + run_seconds, edges])
    order = np.argsort(moments, kind="stable")
    moments = moments[order]
    level = np.concatenate([size, -size, np.zeros(len(edges))])[order].cumsum()[:-1].round(6)
    is_covered = np.searchsorted(edges, moments[:-1], side="right") % 2 == 1
    seconds = np.diff(moments) * is_covered
    if not seconds.any():
        return 0.0
    return float(np.percentile(level, percentile, weights=seconds, method="inverted_cdf"))
