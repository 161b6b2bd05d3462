"""What a cluster has, and what its jobs ask for.

Every amount is a row of three whole numbers: GPUs, CPUs and MiB of memory. A CPU cluster has
no GPUs, and an amount that is unknown is asked for as zero, so it never holds a job back.
A MIG slice is one GPU, as it is to Slurm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, ints, offsets

GPU, CPU, MEMORY = 0, 1, 2
RESOURCES = 3


class Nodes(NamedTuple):
    """One row for each node. A host with two types of GPU is two rows that share out its CPUs."""

    capacity: Ints  # (node, resource): the most that it ever had; outages take from this
    pool: Ints
    is_flat: Bools  # the row stands for a whole pool whose nodes are unknown
    set_first: Ints  # node set s is set_nodes[set_first[s] : set_first[s + 1]]
    set_nodes: Ints
    resource: int  # GPU or CPU: the main one, which figures for the whole cluster are in


class Requests(NamedTuple):
    """One row for each job. A job gets all of this at once, or waits."""

    total: Ints  # (job, resource)
    nodes: Ints
    per_node: Ints  # (job, resource): the total shared evenly, rounded down
    remainder: Ints  # (job, resource): the job's first so many nodes take one more
    node_set: Ints  # the nodes that its partition, GPU type and features allow
    reservation: Ints  # the reservation that it may use, or NONE


def amounts(gpus: ArrayLike = 0, cpus: ArrayLike = 0, memory_mib: ArrayLike = 0) -> Ints:
    """Rows of (GPUs, CPUs, memory). A single number stands for every row."""
    return np.column_stack(np.broadcast_arrays(ints(gpus), ints(cpus), ints(memory_mib)))


def sizes(amounts: Ints) -> Ints:
    """Each row's GPUs, or its CPUs if it has none."""
    return np.where(amounts[:, GPU] > 0, amounts[:, GPU], amounts[:, CPU])


def make_nodes(
    capacity: ArrayLike,
    *,
    pool: ArrayLike = 0,
    sets: ArrayLike | None = None,
    is_flat: ArrayLike = False,
    resource: int = GPU,
) -> Nodes:
    """Nodes with these `amounts`.

    `sets` is a boolean table of (node set, node). Without it, set p is the nodes of pool p.
    """
    capacity = ints(capacity).reshape(-1, RESOURCES)
    pool = ints(pool, len(capacity))
    members = np.arange(pool.max(initial=0) + 1)[:, None] == pool if sets is None else bools(sets)
    if members.ndim != 2 or members.shape[1] != len(capacity):
        raise ValueError("sets needs one column for each node")
    return Nodes(
        capacity=capacity,
        pool=pool,
        is_flat=bools(is_flat, len(capacity)),
        set_first=offsets(members.sum(axis=1)),
        set_nodes=ints(np.nonzero(members)[1]),
        resource=int(resource),
    )


def flat_pools(counts: ArrayLike, *, sets: ArrayLike | None = None, resource: int = GPU) -> Nodes:
    """A cluster without node data: one row for each pool, to be asked with `flat_requests`."""
    capacity = _only(resource, counts)
    pool = np.arange(len(capacity))
    return make_nodes(capacity, pool=pool, sets=sets, is_flat=True, resource=resource)


def node_sets(nodes: Nodes) -> Bools:
    """The boolean table of (node set, node)."""
    counts = np.diff(nodes.set_first)
    members = np.zeros((len(counts), len(nodes.pool)), np.bool_)
    members[np.repeat(np.arange(len(counts)), counts), nodes.set_nodes] = True
    return members


def common_nodes(nodes: Nodes) -> Ints:
    """(node set, node set): how many nodes the two share."""
    members = node_sets(nodes).astype(np.float32)  # which BLAS multiplies, unlike integers
    return ints(members @ members.T)


def make_requests(
    total: ArrayLike,
    *,
    nodes: ArrayLike = 1,
    node_set: ArrayLike = 0,
    reservation: ArrayLike = NONE,
) -> Requests:
    """Jobs that ask for these `amounts` in all. sacct does not say how they were split."""
    total = ints(total).reshape(-1, RESOURCES)
    nodes = ints(nodes, len(total))
    if (total < 0).any() or (nodes < 1).any():
        raise ValueError("a job needs at least one node, and no amount can be negative")
    per_node, remainder = np.divmod(total, nodes[:, None])
    return Requests(
        total, nodes, per_node, remainder, ints(node_set, len(total)), ints(reservation, len(total))
    )


def flat_requests(widths: ArrayLike, *, node_set: ArrayLike = 0, resource: int = GPU) -> Requests:
    """Jobs that each take so many GPUs, or CPUs, from one flat pool."""
    return make_requests(_only(resource, widths), node_set=node_set)


def _only(resource: int, counts: ArrayLike) -> Ints:
    return amounts(gpus=counts) if resource == GPU else amounts(cpus=counts)
