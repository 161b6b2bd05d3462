"""Mean capacity and use by pool, in whole GPUs (or CPUs), over the time that a workload covers."""

import numpy as np

from slurmcap.cluster.arrays import Floats, Ints, floats
from slurmcap.cluster.calendar import ABSENT
from slurmcap.cluster.model import Cluster
from slurmcap.model.model import Model
from slurmcap.model.workload import Workload


def mean_capacity(model: Model, cluster: Cluster, workload: Workload) -> dict[str, float]:
    nodes, outages = cluster.nodes, cluster.outages
    missing = outages.amount[:, nodes.resource] * (outages.kind == ABSENT)
    missing = missing * _covered_share(workload, outages.start_at, outages.end_at)
    had = nodes.capacity[:, nodes.resource] - np.bincount(outages.node, missing, len(nodes.pool))
    totals = np.bincount(nodes.pool, had.clip(0), len(model.pools))[: len(model.pools)]
    return {
        name: float(total * pool.fraction)
        for (name, pool), total in zip(model.pools.items(), totals, strict=True)
    }


def mean_use(
    model: Model, workload: Workload, pool: Ints, size: Floats, start_at: Floats, end_at: Floats
) -> dict[str, float]:
    held = np.nan_to_num(size * _covered_share(workload, start_at, end_at))
    return dict(zip(model.pools, np.bincount(pool, held, len(model.pools)).tolist(), strict=False))


def _covered_share(workload: Workload, start_at: Floats, end_at: Floats) -> Floats:
    seconds = sum(end_at.clip(*span) - start_at.clip(*span) for span in workload.spans)
    return floats(seconds / max(1.0, sum(end - start for start, end in workload.spans)))
