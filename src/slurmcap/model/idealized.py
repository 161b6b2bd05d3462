"""A cluster without its outages, its reservations, or the borders between its nodes."""

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Bools, Ints
from slurmcap.cluster.calendar import ABSENT, make_outages, make_reservations
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import (
    CPU,
    GPU,
    MEMORY,
    RESOURCES,
    Nodes,
    amounts,
    make_nodes,
    node_sets,
)
from slurmcap.cluster.scenario import Assumptions


def idealized(cluster: Cluster, assumed: Assumptions) -> Cluster:
    nodes, outages, reservations = cluster
    if not assumed.has_outages:
        outages = type(outages)(*(column[outages.kind == ABSENT] for column in outages))
    return Cluster(
        nodes, outages, reservations if assumed.has_reservations else make_reservations(nodes)
    )


def flattened(cluster: Cluster, jobs: pl.DataFrame) -> tuple[Cluster, pl.DataFrame]:
    """Nodes of one pool that the same jobs may use become one large machine."""
    old, outages, reserved = cluster
    if old.is_flat.any():
        return cluster, jobs
    kinds, row = np.unique(np.vstack([old.pool, node_sets(old)]), axis=1, return_inverse=True)
    nodes = _merged(old, row, kinds[0], kinds[1:] > 0)
    only = np.arange(RESOURCES) != MEMORY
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
    cpus = pl.when(resource="cpu").then("asks_cpus").otherwise(0)
    gpus = pl.when(resource="gpu").then("asks_gpus").otherwise(0)
    return flat, jobs.with_columns(
        asks_gpus=gpus, asks_cpus=cpus, asks_memory_mib=0, asks_nodes=1, started_on=None
    )


def _merged(old: Nodes, row: Ints, pool: Ints, sets: Bools) -> Nodes:
    sizes = amounts(*(np.bincount(row, old.capacity[:, each]) for each in (GPU, CPU)))
    return make_nodes(sizes, pool=pool, sets=sets, is_flat=True, resource=old.resource)
