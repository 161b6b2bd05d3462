"""Decides why each line is waiting, for a stretch of time in which nothing changes."""

import math

from slurmcap.analysis.causes import state as s
from slurmcap.analysis.causes.moves import NOTHING, add_from, need_of
from slurmcap.analysis.causes.names import (
    BEHIND,
    DOWN,
    FRAGMENTED,
    FULL,
    FULL_ANYWAY,
    FULL_OF_FILLER,
    LIMIT,
    RESERVED,
    UNEXPLAINED,
)
from slurmcap.analysis.causes.queues import LIMIT_THROUGHOUT, LIMIT_WHEN_IT_FITS, Lines
from slurmcap.analysis.causes.room import (
    WITHOUT_FILLER,
    Room,
    free_on,
    holds,
    less,
    most_free,
    unreserved,
)
from slurmcap.analysis.causes.state import Queue, Tally
from slurmcap.cluster.arrays import NONE, Ints
from slurmcap.cluster.fit import amount_at
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.limits import Limits, blocking_limit
from slurmcap.cluster.model import Cluster


@kernel
def find_obstacles(room: Room, queue: Queue) -> None:
    """Sets each line's CAUSE from the nodes alone. UNEXPLAINED stands for "it fits"."""
    table = queue.table
    for row in range(queue.rows[0]):
        if _has_room(table, row, s.ROOM):
            table[row, s.CAUSE] = UNEXPLAINED
        elif _has_room(table, row, s.REPAIRED_ROOM):
            table[row, s.CAUSE] = DOWN
        else:
            view, node_set = table[row, s.VIEW], table[row, s.NODE_SET]
            free = most_free(room.part_first, room.part_free, view, node_set)
            table[row, s.CAUSE] = FULL if free < table[row, s.WIDTH] else FRAGMENTED


@kernel
def _has_room(table: Ints, row: int, column: int) -> bool:
    return bool(
        table[row, column] >= table[row, s.NODES]
        and table[row, column + 1] >= table[row, s.LARGER_NODES]
    )


@kernel
def mind_reservations(
    cluster: Cluster, own: Ints, room: Room, lines: Lines, queue: Queue, now: float, next_at: float
) -> None:
    """`next_at` is when the next reservation begins, or the past if one is in force."""
    table = queue.table
    for row in range(queue.rows[0]):
        job, cause = table[row, s.JOB], table[row, s.CAUSE]
        horizon = lines.horizon_seconds[job]
        is_near = next_at <= now + horizon or own[job] != NONE
        if is_near and (cause in (UNEXPLAINED, DOWN)):
            # Maintenance is both a reservation and an outage, and then counts as the reservation.
            is_repaired = cause == DOWN
            if not _fits_unreserved(cluster, room, table, row, now, horizon, own[job], is_repaired):
                table[row, s.CAUSE] = RESERVED


@kernel
def _fits_unreserved(
    cluster: Cluster,
    room: Room,
    table: Ints,
    row: int,
    now: float,
    horizon: float,
    own: int,
    is_repaired: bool,
) -> bool:
    nodes, node_set = cluster.nodes, table[row, s.NODE_SET]
    need, larger = need_of(table, row, room.resource, 0), need_of(table, row, room.resource, 1)
    missing, missing_larger = table[row, s.NODES], table[row, s.LARGER_NODES]
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        down = NOTHING if is_repaired else amount_at(room.down, node)
        free = less(free_on(room.free, table[row, s.VIEW], node), down)
        if holds(free, need):
            free = unreserved(cluster.reservations, room.known_at, free, node, now, horizon, own)
            missing -= holds(free, need)
            missing_larger -= holds(free, larger)
            if missing <= 0 and missing_larger <= 0:
                return True
    return False


@kernel
def run_clocks(
    limits: Limits, room: Room, queue: Queue, tally: Tally, now: float, seconds: float
) -> None:
    """Puts limits before the other causes, and counts the stretch."""
    table = queue.table
    for row in range(queue.rows[0]):
        line, cause, unseen = table[row, s.LINE], table[row, s.CAUSE], table[row, s.UNSEEN_LIMIT]
        is_fit = cause == UNEXPLAINED
        is_short = cause == FULL and table[row, s.WIDTH] > most_free(
            room.part_first, room.part_free, WITHOUT_FILLER, table[row, s.NODE_SET]
        )
        limit = blocking_limit(limits, queue.limit_used, table[row, s.JOB], now)
        if limit != NONE or unseen == LIMIT_THROUGHOUT or (is_fit and unseen == LIMIT_WHEN_IT_FITS):
            cause = table[row, s.CAUSE] = LIMIT
            queue.clocks[line, FULL_ANYWAY] += seconds * is_short
            if limit != NONE:
                tally.limit_seconds[limit, 0] += seconds * table[row, s.COUNTED]
                tally.limit_seconds[limit, 1] += seconds * table[row, s.COUNTED] * is_short
        elif cause == FULL and not is_short:
            queue.clocks[line, FULL_OF_FILLER] += seconds
        queue.clocks[line, cause] += seconds
        is_free = cause == UNEXPLAINED
        queue.fits_since[line] = min(queue.fits_since[line], now) if is_free else math.inf


@kernel
def find_blockers(lines: Lines, queue: Queue) -> None:
    """Notes the jobs that others may be kept behind. Slurm passes over one held by a limit."""
    table, earliest, highest = queue.table, queue.earliest, queue.highest
    for node_set in range(earliest.shape[1]):
        for kind in range(2):
            earliest[kind, node_set] = highest[kind, node_set] = NONE
    for row in range(queue.rows[0]):
        if table[row, s.CAN_BLOCK] and LIMIT < table[row, s.CAUSE] < BEHIND:
            at = table[row, s.IS_FILLER], table[row, s.NODE_SET]
            job = lines.members[table[row, s.HEAD]]
            if earliest[at] == NONE or job < earliest[at]:
                earliest[at] = job
            if highest[at] == NONE or table[row, s.BAND] > lines.band[highest[at]]:
                highest[at] = job


@kernel
def blocker_of(room: Room, lines: Lines, queue: Queue, row: int) -> tuple[int, bool]:
    """A job that cannot start and shares nodes with the line, and whether it outranks the line.

    If none does, it is the earliest. Filler is in nobody's way but its own.
    """
    table, first = queue.table, NONE
    for node_set in range(room.overlaps.shape[1]):
        if room.overlaps[table[row, s.NODE_SET], node_set]:
            for kind in range(1 + table[row, s.IS_FILLER]):
                job = queue.earliest[kind, node_set]
                if job != NONE:
                    if lines.band[queue.highest[kind, node_set]] > table[row, s.BAND]:
                        return queue.highest[kind, node_set], True
                    first = job if first == NONE else min(first, job)
    return first, False


@kernel
def count_behind(room: Room, lines: Lines, queue: Queue, seconds: float) -> None:
    """Of a line that fits, the jobs that arrived after a blocker are behind it."""
    table = queue.table
    for row in range(queue.rows[0]):
        if table[row, s.CAUSE] != UNEXPLAINED:
            continue
        blocker, is_higher = blocker_of(room, lines, queue, row)
        line, head = table[row, s.LINE], table[row, s.HEAD]
        if is_higher or NONE < blocker < lines.members[head]:
            queue.clocks[line, BEHIND] += seconds
            queue.clocks[line, UNEXPLAINED] -= seconds
        elif blocker != NONE:
            end = lines.first[line + 1]
            add_from(queue.behind, _first_after(lines.members, head, end, blocker), seconds)
            add_from(queue.behind, end, -seconds)


@kernel
def _first_after(members: Ints, low: int, high: int, job: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if members[middle] > job else (middle + 1, high)
    return low
