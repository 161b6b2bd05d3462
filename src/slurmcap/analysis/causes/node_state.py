"""What is free on each node as the sweep goes by, and whether a job fits in it."""

from typing import NamedTuple

import numpy as np

from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, ints, offsets
from slurmcap.cluster.calendar import Reservations, reserved_from
from slurmcap.cluster.fit import Amount
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY, Nodes, common_nodes, node_sets

# Two views of the cluster: as it was, and as it looked to a job that could preempt the filler.
AS_IT_WAS, WITHOUT_FILLER = 0, 1


class Parts(NamedTuple):
    """A part is the GPUs that one node set has in one pool, or the CPUs that it has in all.

    No job spans two types of GPU, but any may span two kinds of CPU. Flat pools are kept apart.
    """

    first: Ints  # the jobs of `reach` r can use the parts first[r] to first[r + 1]
    resource: Ints  # (part)
    free: Ints  # (view, part)
    node_first: Ints  # node n is in the parts of_node[node_first[n] : node_first[n + 1]]
    of_node: Ints


class NodeState(NamedTuple):
    free: Ints  # (view, node, resource): what was installed, less what ran
    down: Ints  # (node, resource)
    reserved: Ints  # (node, resource): at this moment
    known_at: Floats  # (reservation row): before this it had evidently not been made
    is_member: Bools  # (node set, node)
    overlaps: Bools  # (node set, node set)
    parts: Parts


def reaches(recorded: Recorded) -> Ints:
    """For each job, one number for its node set and its resource."""
    return ints(2 * recorded.requests.node_set + recorded.resources)


def empty_node_state(recorded: Recorded) -> NodeState:
    nodes = recorded.cluster.nodes
    is_member = node_sets(nodes)
    return NodeState(
        free=ints([nodes.capacity] * 2),
        down=np.zeros_like(nodes.capacity),
        reserved=np.zeros_like(nodes.capacity),
        known_at=_known_at(recorded),
        is_member=is_member,
        overlaps=common_nodes(nodes) > 0,
        parts=_parts(nodes, is_member, np.unique(reaches(recorded))),
    )


def _parts(nodes: Nodes, is_member: Bools, used: Ints) -> Parts:
    node, place = np.nonzero(is_member[used // 2].T)
    reach, pools = used[place], nodes.pool.max() + 1
    pool = nodes.pool[node] * ((reach % 2 == GPU) | nodes.is_flat[node])
    keys, part = np.unique(reach * pools + pool, return_inverse=True)
    return Parts(
        first=offsets(np.bincount(keys // pools, minlength=2 * len(is_member))),
        resource=ints(keys // pools % 2),
        free=ints([np.bincount(part, nodes.capacity[node, reach % 2])] * 2),
        node_first=offsets(np.bincount(node, minlength=len(nodes.pool))),
        of_node=ints(part),
    )


def _known_at(recorded: Recorded) -> Floats:
    """When another job last started on a reserved node with a time limit that ran into it."""
    reservations, nodes = recorded.cluster.reservations, recorded.cluster.nodes
    known_at = np.full(len(reservations.node), -np.inf)
    slots = np.flatnonzero(np.isin(recorded.ran_on, reservations.node))
    slots = slots[np.argsort(recorded.ran_on[slots])]
    first = np.searchsorted(recorded.ran_on[slots], np.arange(len(nodes.pool) + 1))
    job = np.searchsorted(recorded.first_slot, slots, side="right") - 1
    started_at = recorded.numbers("started_at")[job]
    due_at = started_at + recorded.numbers("time_limit_seconds")[job]
    due_at[recorded.requests.reservation[job] != NONE] = np.nan
    for row, (node, start_at) in enumerate(
        zip(reservations.node, reservations.start_at, strict=True)
    ):
        if (reservations.amount[row] >= nodes.capacity[node]).all():
            own = slice(first[node], first[node + 1])
            is_across = (started_at[own] < start_at) & (due_at[own] > start_at)
            known_at[row] = started_at[own][is_across].max(initial=-np.inf)
    return known_at


@kernel
def free_on(free: Ints, view: int, node: int) -> Amount:
    return free[view, node, GPU], free[view, node, CPU], free[view, node, MEMORY]


@kernel
def less(amount: Amount, taken: Amount) -> Amount:
    return amount[GPU] - taken[GPU], amount[CPU] - taken[CPU], amount[MEMORY] - taken[MEMORY]


@kernel
def holds(free: Amount, need: Amount) -> int:
    return int((free[GPU] >= need[GPU]) & (free[CPU] >= need[CPU]) & (free[MEMORY] >= need[MEMORY]))


@kernel
def count_in_parts(node_state: NodeState, node: int, sign: int) -> None:
    """Adds what the node has free to its parts' totals (sign 1), or takes it out (sign -1)."""
    parts = node_state.parts
    for place in range(parts.node_first[node], parts.node_first[node + 1]):
        part = parts.of_node[place]
        resource = parts.resource[part]
        closed = node_state.down[node, resource] + node_state.reserved[node, resource]
        for view in (AS_IT_WAS, WITHOUT_FILLER):
            # An even split can leave a node below zero, making up for one that it left too high.
            free = node_state.free[view, node, resource]
            parts.free[view, part] += sign * (max(0, free - closed) if closed else free)


@kernel
def most_free(part_first: Ints, part_free: Ints, view: int, reach: int) -> int:
    """The free GPUs, or CPUs, of the emptiest part that a job can use."""
    most = 0
    for part in range(part_first[reach], part_first[reach + 1]):
        most = max(most, part_free[view, part])
    return most


@kernel
def unreserved(
    reservations: Reservations,
    known_at: Floats,
    free: Amount,
    node: int,
    now: float,
    horizon: float,
    own: int,
) -> Amount:
    """What reservations leave of `free` to a job that would run from now until the horizon."""
    rows = range(reservations.node_first[node], reservations.node_first[node + 1])
    if own != NONE:
        for row in rows:
            is_open = reservations.start_at[row] <= now < reservations.end_at[row]
            if is_open and reservations.reservation[row] == own:
                return free
        return -1, -1, -1
    # The sweep asks about the interval that follows `now`, so reaching a start exactly counts.
    until = now + horizon + 1e-3
    for row in rows:
        if now < known_at[row]:
            until = min(until, reservations.start_at[row])
    return (
        free[GPU] - reserved_from(reservations, node, GPU, now, until, NONE),
        free[CPU] - reserved_from(reservations, node, CPU, now, until, NONE),
        free[MEMORY] - reserved_from(reservations, node, MEMORY, now, until, NONE),
    )
