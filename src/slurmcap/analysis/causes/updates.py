"""Applies the events: jobs join and leave the queue, and nodes fill and empty."""

import math

from slurmcap.analysis.causes import state as s
from slurmcap.analysis.causes.job_groups import JobGroups
from slurmcap.analysis.causes.names import BEHIND, CLOCKS, UNEXPLAINED
from slurmcap.analysis.causes.node_state import (
    AS_IT_WAS,
    WITHOUT_FILLER,
    NodeState,
    count_in_parts,
    free_on,
    holds,
    less,
)
from slurmcap.analysis.causes.state import Queue, WaitTotals
from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.fit import Amount, add, amount_at
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, RESOURCES, Nodes

NOTHING = (0, 0, 0)


@kernel
def need_of(table: Ints, row: int, more: int) -> Amount:
    """A group's share of one node, with so much more of its own resource."""
    resource = table[row, s.RESOURCE]
    return (
        table[row, s.NEED_GPU] + more * (resource == GPU),
        table[row, s.NEED_CPU] + more * (resource == CPU),
        table[row, s.NEED_MEMORY],
    )


@kernel
def _count_fitting(table: Ints, row: int, free: Amount, down: Amount, sign: int) -> None:
    need = need_of(table, row, 0)
    if holds(free, need):
        larger, working = need_of(table, row, 1), less(free, down)
        table[row, s.FITTING] += sign * holds(working, need)
        table[row, s.LARGER_FITTING] += sign * holds(working, larger)
        table[row, s.FITTING_IF_UP] += sign
        table[row, s.LARGER_FITTING_IF_UP] += sign * holds(free, larger)


@kernel
def _count_node(node_state: NodeState, queue: Queue, node: int, sign: int) -> None:
    count_in_parts(node_state, node, sign)
    views = (
        free_on(node_state.free, AS_IT_WAS, node),
        free_on(node_state.free, WITHOUT_FILLER, node),
    )
    if not holds(views[WITHOUT_FILLER], NOTHING):
        return
    table, down = queue.table, amount_at(node_state.down, node)
    for row in range(queue.rows[0]):
        if node_state.is_member[table[row, s.NODE_SET], node]:
            free = views[WITHOUT_FILLER] if table[row, s.VIEW] else views[AS_IT_WAS]
            _count_fitting(table, row, free, down, sign)


@kernel
def change_node(
    node_state: NodeState,
    queue: Queue,
    node: int,
    taken: Amount,
    down: Amount,
    sign: int,
    is_filler: bool,
) -> None:
    _count_node(node_state, queue, node, -1)
    for resource in range(RESOURCES):
        node_state.free[AS_IT_WAS, node, resource] -= sign * taken[resource]
        node_state.free[WITHOUT_FILLER, node, resource] -= (
            0 if is_filler else sign * taken[resource]
        )
    add(node_state.down, node, down, sign)
    _count_node(node_state, queue, node, 1)


@kernel
def enter(
    nodes: Nodes,
    node_state: NodeState,
    groups: JobGroups,
    queue: Queue,
    totals: WaitTotals,
    job: int,
) -> None:
    group = groups.group[job]
    if queue.row_of[group] == NONE:
        _open_group(nodes, node_state, queue, group, groups.place[job])
    row = queue.row_of[group]
    queue.is_waiting[job] = True
    queue.table[row, s.WAITING] += 1
    queue.table[row, s.COUNTED] += groups.is_counted[job]
    queue.table[row, s.HEAD] = min(queue.table[row, s.HEAD], groups.place[job])
    _read_clocks(groups, queue, totals, job, -1)


@kernel
def _open_group(nodes: Nodes, node_state: NodeState, queue: Queue, group: int, head: int) -> None:
    table, row = queue.table, queue.rows[0]
    queue.rows[0] += 1
    queue.row_of[group] = row
    queue.fits_since[group] = math.inf
    for column in range(s.COLUMNS):
        table[row, column] = queue.initial_rows[group, column]
    table[row, s.HEAD] = head
    node_set = table[row, s.NODE_SET]
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        free = free_on(node_state.free, table[row, s.VIEW], node)
        _count_fitting(table, row, free, amount_at(node_state.down, node), 1)


@kernel
def leave(groups: JobGroups, queue: Queue, totals: WaitTotals, job: int) -> None:
    table, group = queue.table, groups.group[job]
    row = queue.row_of[group]
    _read_clocks(groups, queue, totals, job, 1)
    fits_since = max(queue.fits_since[group], groups.enter_at[job])
    totals.last_fit_seconds[job] = max(0.0, groups.leave_at[job] - fits_since)
    totals.last_limit[job] = queue.last_limit[group]
    queue.is_waiting[job] = False
    table[row, s.WAITING] -= 1
    table[row, s.COUNTED] -= groups.is_counted[job]
    if table[row, s.WAITING]:
        while not queue.is_waiting[groups.members[table[row, s.HEAD]]]:
            table[row, s.HEAD] += 1
        return
    queue.rows[0] -= 1
    for column in range(s.COLUMNS):
        table[row, column] = table[queue.rows[0], column]
    queue.row_of[table[row, s.GROUP]] = row
    queue.row_of[group] = NONE


@kernel
def _read_clocks(groups: JobGroups, queue: Queue, totals: WaitTotals, job: int, sign: int) -> None:
    """A job's times are its group's clocks as it leaves, less the same as it entered."""
    for clock in range(CLOCKS):
        totals.seconds[job, clock] += sign * queue.clocks[groups.group[job], clock]
    behind = _sum_until(queue.behind, groups.place[job])
    totals.seconds[job, BEHIND] += sign * behind
    totals.seconds[job, UNEXPLAINED] -= sign * behind


@kernel
def add_from(tree: Floats, place: int, seconds: float) -> None:
    """Adds to this place and every later one, in logarithmic time."""
    place += 1
    while place < len(tree):
        tree[place] += seconds
        place += place & -place


@kernel
def _sum_until(tree: Floats, place: int) -> float:
    place, total = place + 1, 0.0
    while place:
        total += tree[place]
        place -= place & -place
    return total
