"""A cluster without its outages, its reservations, or the borders between its nodes."""

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Bools, Ints
from slurmcap.cluster.calendar import ABSENT, make_outages, make_reservations
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import GPU, RESOURCES, Nodes, flat_pools, node_sets
from slurmcap.model.change import Change


def idealized(cluster: Cluster, change: Change) -> Cluster:
    nodes, outages, reservations = cluster
    if not change.has_outages:
        outages = type(outages)(*(column[outages.kind == ABSENT] for column in outages))
    return Cluster(
        nodes, outages, reservations if change.has_reservations else make_reservations(nodes)
    )


def flattened(cluster: Cluster, jobs: pl.DataFrame) -> tuple[Cluster, pl.DataFrame]:
    """Nodes of one pool that the same jobs may use become one large machine."""
    old, outages, reserved = cluster
    if old.is_flat.any():
        return cluster, jobs
    kinds, row = np.unique(np.vstack([old.pool, node_sets(old)]), axis=1, return_inverse=True)
    nodes = _merged(old, row, kinds[0], kinds[1:] > 0)
    only = np.arange(RESOURCES) == old.resource
    flat = Cluster(
        nodes,
        make_outages(
            nodes,
            row[outages.node],
            outages.start_at,
            outages.end_at,
            kind=outages.kind,
            amount=outages.amount * only,
        ),
        make_reservations(
            nodes,
            row[reserved.node],
            reserved.start_at,
            reserved.end_at,
            reservation=reserved.reservation,
            amount=reserved.amount * only,
        ),
    )
    unasked = {"asks_cpus" if old.resource == GPU else "asks_gpus": 0, "asks_memory_mib": 0}
    return flat, jobs.with_columns(**unasked, asks_nodes=1, started_on=None)


def _merged(old: Nodes, row: Ints, pool: Ints, sets: Bools) -> Nodes:
    sizes = np.bincount(row, old.capacity[:, old.resource])
    return flat_pools(sizes, sets=sets, resource=old.resource)._replace(pool=pool.copy())
