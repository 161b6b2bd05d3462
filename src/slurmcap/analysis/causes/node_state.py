"""What is free on each node as the sweep goes by, and whether a job fits in it."""

from typing import NamedTuple

import numpy as np

from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, ints, offsets
from slurmcap.cluster.calendar import Reservations, reserved_from
from slurmcap.cluster.fit import Amount
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY, RESOURCES, common_nodes, node_sets

# Two views of the cluster: as it was, and as it looked to a job that could preempt the filler.
AS_IT_WAS, WITHOUT_FILLER = 0, 1


class NodeState(NamedTuple):
    """A part is the nodes that one node set has in one pool."""

    resource: int
    free: Ints  # (view, node, resource): what was installed, less what ran
    down: Ints  # (node, resource)
    reserved: Ints  # (node): of the measured resource, at this moment
    known_at: Floats  # (reservation row): before this it had evidently not been made
    is_member: Bools  # (node set, node)
    overlaps: Bools  # (node set, node set)
    part_first: Ints  # node set s has the parts part_first[s] to part_first[s + 1]
    part_of: Ints  # (node, node set): or NONE
    part_free: Ints  # (view, part): of the measured resource


def empty_node_state(recorded: Recorded) -> NodeState:
    nodes = recorded.cluster.nodes
    is_member = node_sets(nodes)
    node_set, node = np.nonzero(is_member)
    pools = nodes.pool.max() + 1
    parts, part = np.unique(node_set * pools + nodes.pool[node], return_inverse=True)
    part_of = np.full(is_member.T.shape, NONE)
    part_of[node, node_set] = part
    sizes = np.bincount(part, nodes.capacity[node, nodes.resource])
    return NodeState(
        resource=nodes.resource,
        free=ints([nodes.capacity] * 2),
        down=np.zeros((len(nodes.pool), RESOURCES), np.int64),
        reserved=np.zeros(len(nodes.pool), np.int64),
        known_at=_known_at(recorded),
        is_member=is_member,
        overlaps=common_nodes(nodes) > 0,
        part_first=offsets(np.bincount(parts // pools, minlength=len(is_member))),
        part_of=ints(part_of),
        part_free=ints([sizes] * 2),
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
    """Adds the node's free GPUs to its parts' totals (sign 1), or takes them out (sign -1)."""
    closed = node_state.down[node, node_state.resource] + node_state.reserved[node]
    for view in (AS_IT_WAS, WITHOUT_FILLER):
        # An even split can leave a node below zero, making up for one that it left too high.
        free = node_state.free[view, node, node_state.resource]
        usable = max(0, free - closed) if closed else free
        for node_set in range(node_state.part_of.shape[1]):
            if node_state.part_of[node, node_set] != NONE:
                node_state.part_free[view, node_state.part_of[node, node_set]] += sign * usable


@kernel
def most_free(part_first: Ints, part_free: Ints, view: int, node_set: int) -> int:
    """The free GPUs of the emptiest pool that the node set reaches."""
    most = 0
    for part in range(part_first[node_set], part_first[node_set + 1]):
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
