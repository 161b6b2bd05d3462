"""Applies the events: jobs join and leave the queue, and nodes fill and empty."""

import math

from slurmcap.analysis.causes import state as s
from slurmcap.analysis.causes.names import BEHIND, CLOCKS, UNEXPLAINED
from slurmcap.analysis.causes.queues import Lines
from slurmcap.analysis.causes.room import (
    AS_IT_WAS,
    WITHOUT_FILLER,
    Room,
    count_in_parts,
    free_on,
    holds,
    less,
)
from slurmcap.analysis.causes.state import Queue, Tally
from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.fit import Amount, add, amount_at
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, RESOURCES, Nodes

NOTHING = (0, 0, 0)


@kernel
def need_of(table: Ints, row: int, resource: int, more: int) -> Amount:
    """A line's share of one node, with so much more of the measured resource."""
    return (
        table[row, s.NEED_GPU] + more * (resource == GPU),
        table[row, s.NEED_CPU] + more * (resource == CPU),
        table[row, s.NEED_MEMORY],
    )


@kernel
def _count_room(
    table: Ints, row: int, resource: int, free: Amount, down: Amount, sign: int
) -> None:
    need = need_of(table, row, resource, 0)
    if holds(free, need):
        larger, working = need_of(table, row, resource, 1), less(free, down)
        table[row, s.ROOM] += sign * holds(working, need)
        table[row, s.LARGER_ROOM] += sign * holds(working, larger)
        table[row, s.REPAIRED_ROOM] += sign
        table[row, s.REPAIRED_LARGER_ROOM] += sign * holds(free, larger)


@kernel
def _count_node(room: Room, queue: Queue, node: int, sign: int) -> None:
    count_in_parts(room, node, sign)
    views = free_on(room.free, AS_IT_WAS, node), free_on(room.free, WITHOUT_FILLER, node)
    if views[WITHOUT_FILLER][room.resource] < 0:
        return
    table, down = queue.table, amount_at(room.down, node)
    for row in range(queue.rows[0]):
        if room.is_member[table[row, s.NODE_SET], node]:
            free = views[WITHOUT_FILLER] if table[row, s.VIEW] else views[AS_IT_WAS]
            _count_room(table, row, room.resource, free, down, sign)


@kernel
def change_node(
    room: Room, queue: Queue, node: int, taken: Amount, down: Amount, sign: int, is_filler: bool
) -> None:
    _count_node(room, queue, node, -1)
    for resource in range(RESOURCES):
        room.free[AS_IT_WAS, node, resource] -= sign * taken[resource]
        room.free[WITHOUT_FILLER, node, resource] -= 0 if is_filler else sign * taken[resource]
    add(room.down, node, down, sign)
    _count_node(room, queue, node, 1)


@kernel
def enter(nodes: Nodes, room: Room, lines: Lines, queue: Queue, tally: Tally, job: int) -> None:
    line = lines.line[job]
    if queue.row_of[line] == NONE:
        _open_line(nodes, room, queue, line, lines.place[job])
    row = queue.row_of[line]
    queue.is_waiting[job] = True
    queue.table[row, s.WAITING] += 1
    queue.table[row, s.COUNTED] += lines.is_counted[job]
    queue.table[row, s.HEAD] = min(queue.table[row, s.HEAD], lines.place[job])
    _read_clocks(lines, queue, tally, job, -1)


@kernel
def _open_line(nodes: Nodes, room: Room, queue: Queue, line: int, head: int) -> None:
    table, row = queue.table, queue.rows[0]
    queue.rows[0] += 1
    queue.row_of[line] = row
    queue.fits_since[line] = math.inf
    for column in range(s.COLUMNS):
        table[row, column] = queue.blank[line, column]
    table[row, s.HEAD] = head
    node_set = table[row, s.NODE_SET]
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        free = free_on(room.free, table[row, s.VIEW], node)
        _count_room(table, row, room.resource, free, amount_at(room.down, node), 1)


@kernel
def leave(lines: Lines, queue: Queue, tally: Tally, job: int) -> None:
    table, line = queue.table, lines.line[job]
    row = queue.row_of[line]
    _read_clocks(lines, queue, tally, job, 1)
    fits_since = max(queue.fits_since[line], lines.enter_at[job])
    tally.last_fit_seconds[job] = max(0.0, lines.leave_at[job] - fits_since)
    queue.is_waiting[job] = False
    table[row, s.WAITING] -= 1
    table[row, s.COUNTED] -= lines.is_counted[job]
    if table[row, s.WAITING]:
        while not queue.is_waiting[lines.members[table[row, s.HEAD]]]:
            table[row, s.HEAD] += 1
        return
    queue.rows[0] -= 1
    for column in range(s.COLUMNS):
        table[row, column] = table[queue.rows[0], column]
    queue.row_of[table[row, s.LINE]] = row
    queue.row_of[line] = NONE


@kernel
def _read_clocks(lines: Lines, queue: Queue, tally: Tally, job: int, sign: int) -> None:
    """A job's times are its line's clocks as it leaves, less the same as it entered."""
    for clock in range(CLOCKS):
        tally.seconds[job, clock] += sign * queue.clocks[lines.line[job], clock]
    behind = _sum_until(queue.behind, lines.place[job])
    tally.seconds[job, BEHIND] += sign * behind
    tally.seconds[job, UNEXPLAINED] -= sign * behind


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
