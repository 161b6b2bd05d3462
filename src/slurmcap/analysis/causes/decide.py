"""Decides why each group is waiting, for an interval in which nothing changes."""

import math

from slurmcap.analysis.causes import state as s
from slurmcap.analysis.causes.job_groups import LIMIT_THROUGHOUT, LIMIT_WHEN_IT_FITS, JobGroups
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
from slurmcap.analysis.causes.node_state import (
    WITHOUT_FILLER,
    NodeState,
    free_on,
    holds,
    less,
    most_free,
    unreserved,
)
from slurmcap.analysis.causes.state import Queue, WaitTotals
from slurmcap.analysis.causes.updates import NOTHING, add_from, need_of
from slurmcap.cluster.arrays import NONE, Ints
from slurmcap.cluster.fit import amount_at
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.limits import LimitUse, blocking_limit
from slurmcap.cluster.model import Cluster


@kernel
def find_obstacles(node_state: NodeState, queue: Queue) -> None:
    """Sets each group's CAUSE from the nodes alone. UNEXPLAINED stands for "it fits"."""
    table, parts = queue.table, node_state.parts
    for row in range(queue.rows[0]):
        if _fits(table, row, s.FITTING):
            table[row, s.CAUSE] = UNEXPLAINED
        elif _fits(table, row, s.FITTING_IF_UP):
            table[row, s.CAUSE] = DOWN
        else:
            free = most_free(parts.first, parts.free, table[row, s.VIEW], table[row, s.REACH])
            table[row, s.CAUSE] = FULL if free < table[row, s.WIDTH] else FRAGMENTED


@kernel
def _fits(table: Ints, row: int, column: int) -> bool:
    return bool(
        table[row, column] >= table[row, s.NODES]
        and table[row, column + 1] >= table[row, s.LARGER_NODES]
    )


@kernel
def check_reservations(
    cluster: Cluster,
    own: Ints,
    node_state: NodeState,
    groups: JobGroups,
    queue: Queue,
    now: float,
    next_at: float,
) -> None:
    """`next_at` is when the next reservation begins, or the past if one is in force."""
    table = queue.table
    for row in range(queue.rows[0]):
        job, cause = table[row, s.JOB], table[row, s.CAUSE]
        horizon = groups.horizon_seconds[job]
        is_near = next_at <= now + horizon or own[job] != NONE
        if is_near and (cause in (UNEXPLAINED, DOWN)):
            # Maintenance is both a reservation and an outage, and then counts as the reservation.
            is_repaired = cause == DOWN
            if not _fits_unreserved(
                cluster, node_state, table, row, now, horizon, own[job], is_repaired
            ):
                table[row, s.CAUSE] = RESERVED


@kernel
def _fits_unreserved(
    cluster: Cluster,
    node_state: NodeState,
    table: Ints,
    row: int,
    now: float,
    horizon: float,
    own: int,
    is_repaired: bool,
) -> bool:
    nodes, node_set = cluster.nodes, table[row, s.NODE_SET]
    need, larger = need_of(table, row, 0), need_of(table, row, 1)
    missing, missing_larger = table[row, s.NODES], table[row, s.LARGER_NODES]
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        down = NOTHING if is_repaired else amount_at(node_state.down, node)
        free = less(free_on(node_state.free, table[row, s.VIEW], node), down)
        if holds(free, need):
            free = unreserved(
                cluster.reservations, node_state.known_at, free, node, now, horizon, own
            )
            missing -= holds(free, need)
            missing_larger -= holds(free, larger)
            if missing <= 0 and missing_larger <= 0:
                return True
    return False


@kernel
def run_clocks(
    limits: LimitUse,
    node_state: NodeState,
    queue: Queue,
    totals: WaitTotals,
    now: float,
    seconds: float,
) -> None:
    """Puts limits before the other causes, and counts the interval."""
    table, parts = queue.table, node_state.parts
    for row in range(queue.rows[0]):
        group, cause, unlisted = (
            table[row, s.GROUP],
            table[row, s.CAUSE],
            table[row, s.UNLISTED_LIMIT],
        )
        is_fit = cause == UNEXPLAINED
        is_short = cause == FULL and table[row, s.WIDTH] > most_free(
            parts.first, parts.free, WITHOUT_FILLER, table[row, s.REACH]
        )
        limit = blocking_limit(limits, table[row, s.JOB], now)
        if (
            limit != NONE
            or unlisted == LIMIT_THROUGHOUT
            or (is_fit and unlisted == LIMIT_WHEN_IT_FITS)
        ):
            cause = table[row, s.CAUSE] = LIMIT
            queue.clocks[group, FULL_ANYWAY] += seconds * is_short
            if limit != NONE:
                queue.last_limit[group] = limit
                counted, resource = seconds * table[row, s.COUNTED], table[row, s.RESOURCE]
                totals.limit_seconds[limit, resource, 0] += counted
                totals.limit_seconds[limit, resource, 1] += counted * is_short
        elif cause == FULL and not is_short:
            queue.clocks[group, FULL_OF_FILLER] += seconds
        queue.clocks[group, cause] += seconds
        is_free = cause == UNEXPLAINED
        queue.fits_since[group] = min(queue.fits_since[group], now) if is_free else math.inf


@kernel
def find_blockers(groups: JobGroups, queue: Queue) -> None:
    """Notes the jobs that others may be kept behind. Slurm passes over one held by a limit."""
    table, earliest, highest = queue.table, queue.earliest, queue.highest
    for node_set in range(earliest.shape[1]):
        for kind in range(2):
            earliest[kind, node_set] = highest[kind, node_set] = NONE
    for row in range(queue.rows[0]):
        if table[row, s.CAN_BLOCK] and LIMIT < table[row, s.CAUSE] < BEHIND:
            at = table[row, s.IS_FILLER], table[row, s.NODE_SET]
            job = groups.members[table[row, s.HEAD]]
            if earliest[at] == NONE or job < earliest[at]:
                earliest[at] = job
            if highest[at] == NONE or table[row, s.BAND] > groups.band[highest[at]]:
                highest[at] = job


@kernel
def blocker_of(
    node_state: NodeState, groups: JobGroups, queue: Queue, row: int
) -> tuple[int, bool]:
    """A job that cannot start and shares nodes with the group, and whether it outranks the group.

    If none does, it is the earliest. Filler is in nobody's way but its own.
    """
    table, first = queue.table, NONE
    for node_set in range(node_state.overlaps.shape[1]):
        if node_state.overlaps[table[row, s.NODE_SET], node_set]:
            for kind in range(1 + table[row, s.IS_FILLER]):
                job = queue.earliest[kind, node_set]
                if job != NONE:
                    if groups.band[queue.highest[kind, node_set]] > table[row, s.BAND]:
                        return queue.highest[kind, node_set], True
                    first = job if first == NONE else min(first, job)
    return first, False


@kernel
def count_behind(node_state: NodeState, groups: JobGroups, queue: Queue, seconds: float) -> None:
    """Of a group that fits, the jobs that arrived after a blocker are behind it."""
    table = queue.table
    for row in range(queue.rows[0]):
        if table[row, s.CAUSE] != UNEXPLAINED:
            continue
        blocker, is_higher = blocker_of(node_state, groups, queue, row)
        group, head = table[row, s.GROUP], table[row, s.HEAD]
        if is_higher or NONE < blocker < groups.members[head]:
            queue.clocks[group, BEHIND] += seconds
            queue.clocks[group, UNEXPLAINED] -= seconds
        elif blocker != NONE:
            end = groups.first[group + 1]
            add_from(queue.behind, _first_after(groups.members, head, end, blocker), seconds)
            add_from(queue.behind, end, -seconds)


@kernel
def _first_after(members: Ints, low: int, high: int, job: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if members[middle] > job else (middle + 1, high)
    return low
