"""One pass over the recorded schedule, from each event to the next."""

import numpy as np

from slurmcap.analysis.causes import judge, moves
from slurmcap.analysis.causes import state as s
from slurmcap.analysis.causes.events import (
    ENTER,
    LEAVE,
    OUTAGE,
    RESERVATION,
    RUN,
    Events,
    list_events,
)
from slurmcap.analysis.causes.moves import NOTHING
from slurmcap.analysis.causes.names import BEHIND, LIMIT, UNEXPLAINED
from slurmcap.analysis.causes.queues import Lines, Standing, form_lines
from slurmcap.analysis.causes.room import Room, count_in_parts, empty_room, most_free
from slurmcap.analysis.causes.state import Queue, Tally, empty_queue, empty_tally
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.calendar import ABSENT
from slurmcap.cluster.fit import amount_at, share
from slurmcap.cluster.jit import compiled, kernel
from slurmcap.cluster.limits import Limits, blocking_limit, charge
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import Requests


def sweep(recorded: Recorded, standing: Standing, limits: Limits, watched: int = NONE) -> Tally:
    """Each attempt's waiting by cause, from the period's start on, and one attempt's in detail."""
    cluster, requests = recorded.cluster, recorded.requests
    lines = form_lines(recorded, standing, limits)
    events = list_events(recorded, lines, np.unique([limits.since, limits.until]))
    room = empty_room(recorded)
    queue = empty_queue(
        lines, standing, requests, room.resource, len(room.is_member), len(limits.cap)
    )
    tally = empty_tally(len(lines.line), len(limits.cap), len(events.at) * (watched != NONE))
    if len(lines.members):
        placed = recorded.first_slot, recorded.ran_on
        reserved_at = _next_reservation(cluster, events.at)
        _sweep(
            cluster,
            requests,
            placed,
            limits,
            lines,
            events,
            reserved_at,
            room,
            queue,
            tally,
            watched,
        )
    # Clocks that count fractions of a second are read with a rounding error.
    np.round(tally.seconds, 6, out=tally.seconds)
    return tally._replace(seconds=tally.seconds.clip(0))


def _next_reservation(cluster: Cluster, at: Floats) -> Floats:
    """For each moment, the earliest start among the reservations that have not ended."""
    reservations = cluster.reservations
    order = np.argsort(reservations.end_at)
    starts = np.minimum.accumulate(np.append(reservations.start_at[order], np.inf)[::-1])[::-1]
    return starts[np.searchsorted(reservations.end_at[order], at, side="right")]


@compiled
def _sweep(
    cluster: Cluster,
    requests: Requests,
    placed: tuple[Ints, Ints],
    limits: Limits,
    lines: Lines,
    events: Events,
    reserved_at: Floats,
    room: Room,
    queue: Queue,
    tally: Tally,
    watched: int,
) -> None:
    for event in range(len(events.at)):
        now, kind, row, sign = (
            events.at[event],
            events.kind[event],
            events.row[event],
            events.sign[event],
        )
        if kind == ENTER:
            moves.enter(cluster.nodes, room, lines, queue, tally, row)
        elif kind == LEAVE:
            moves.leave(lines, queue, tally, row)
        elif kind == RUN:
            charge(limits, queue.limit_used, row, sign)
            _run(requests, placed, room, queue, row, sign, lines.is_filler[row])
        elif kind in (OUTAGE, RESERVATION):
            _close(cluster, room, queue, kind, row, sign)
        if not queue.rows[0] or events.at[event + 1] == now:
            continue
        seconds = events.at[event + 1] - now
        judge.find_obstacles(room, queue)
        if len(cluster.reservations.node):
            own = requests.reservation
            judge.mind_reservations(cluster, own, room, lines, queue, now, reserved_at[event])
        judge.run_clocks(limits, room, queue, tally, now, seconds)
        judge.find_blockers(lines, queue)
        judge.count_behind(room, lines, queue, seconds)
        if watched != NONE and queue.is_waiting[watched]:
            _trace(limits, room, lines, queue, tally, watched, event, now)


@kernel
def _run(
    requests: Requests,
    placed: tuple[Ints, Ints],
    room: Room,
    queue: Queue,
    job: int,
    sign: int,
    is_filler: bool,
) -> None:
    first_slot, ran_on = placed
    for rank in range(requests.nodes[job]):
        node = ran_on[first_slot[job] + rank]
        if node != NONE:
            taken = share(requests, job, rank)
            moves.change_node(room, queue, node, taken, NOTHING, sign, is_filler)


@kernel
def _close(cluster: Cluster, room: Room, queue: Queue, kind: int, row: int, sign: int) -> None:
    if kind == RESERVATION:
        node = cluster.reservations.node[row]
        count_in_parts(room, node, -1)
        room.reserved[node] += sign * cluster.reservations.amount[row, room.resource]
        count_in_parts(room, node, 1)
        return
    amount = amount_at(cluster.outages.amount, row)
    taken, down = (amount, NOTHING) if cluster.outages.kind[row] == ABSENT else (NOTHING, amount)
    moves.change_node(room, queue, cluster.outages.node[row], taken, down, sign, False)


@kernel
def _trace(
    limits: Limits,
    room: Room,
    lines: Lines,
    queue: Queue,
    tally: Tally,
    job: int,
    event: int,
    now: float,
) -> None:
    table, row = queue.table, queue.row_of[lines.line[job]]
    cause, obstacle = table[row, s.CAUSE], NONE
    if cause == LIMIT:
        obstacle = blocking_limit(limits, queue.limit_used, job, now)
    elif cause == UNEXPLAINED:
        blocker, is_higher = judge.blocker_of(room, lines, queue, row)
        if is_higher or NONE < blocker < job:
            cause, obstacle = BEHIND, blocker
    tally.trace_at[event] = now
    tally.trace[event, 0] = cause
    tally.trace[event, 1] = obstacle
    tally.trace[event, 2] = most_free(
        room.part_first, room.part_free, table[row, s.VIEW], table[row, s.NODE_SET]
    )
