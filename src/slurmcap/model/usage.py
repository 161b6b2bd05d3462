"""Mean capacity and use by pool, in whole GPUs (or CPUs), over the time that a workload covers."""

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.cluster.arrays import Floats, Ints, floats, ints
from slurmcap.cluster.calendar import ABSENT
from slurmcap.model.model import Model
from slurmcap.model.workload import Workload


def mean_capacity(model: Model, workload: Workload) -> dict[str, float]:
    nodes, outages, _ = model.cluster
    measured = ints([PLACES[pool.resource] for pool in model.pools.values()])[nodes.pool]
    missing = outages.amount[np.arange(len(outages.node)), measured[outages.node]]
    missing = missing * (outages.kind == ABSENT)
    missing = missing * _covered_share(workload, outages.start_at, outages.end_at)
    had = nodes.capacity[np.arange(len(measured)), measured]
    had = had - np.bincount(outages.node, missing, len(measured))
    totals = np.bincount(nodes.pool, had.clip(0), len(model.pools))
    return {
        name: float(total * pool.fraction)
        for (name, pool), total in zip(model.pools.items(), totals, strict=True)
    }


def mean_use(
    model: Model,
    workload: Workload,
    jobs: pl.DataFrame,
    pool: Ints,
    start_at: Floats,
    end_at: Floats,
) -> dict[str, float]:
    """Of jobs that ran in these pools at these times. A CPU job on a GPU node counts in none."""
    resources = np.array([own.resource for own in model.pools.values()])
    size = jobs["size"].to_numpy() * (jobs["resource"].to_numpy() == resources[pool])
    held = np.nan_to_num(size * _covered_share(workload, start_at, end_at))
    return dict(zip(model.pools, np.bincount(pool, held, len(model.pools)).tolist(), strict=True))


def _covered_share(workload: Workload, start_at: Floats, end_at: Floats) -> Floats:
    seconds = sum(end_at.clip(*span) - start_at.clip(*span) for span in workload.spans)
    return floats(seconds / max(1.0, sum(end - start for start, end in workload.spans)))
