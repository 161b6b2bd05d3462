"""One pass over the recorded schedule, from each event to the next."""

import numpy as np

from slurmcap.analysis.causes import decide, updates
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
from slurmcap.analysis.causes.job_groups import JobGroups, JobTraits, group_jobs
from slurmcap.analysis.causes.names import BEHIND, LIMIT, UNEXPLAINED
from slurmcap.analysis.causes.node_state import (
    AS_IT_WAS,
    NodeState,
    count_in_parts,
    empty_node_state,
    most_free,
)
from slurmcap.analysis.causes.state import Queue, WaitTotals, empty_queue, empty_totals
from slurmcap.analysis.causes.updates import NOTHING
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.calendar import ABSENT
from slurmcap.cluster.fit import add, amount_at, share
from slurmcap.cluster.jit import compiled, kernel
from slurmcap.cluster.limits import Limits, LimitUse, blocking_limit, charge, make_limit_use
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import Requests
from slurmcap.cluster.reference import by_reference


def sweep(recorded: Recorded, traits: JobTraits, limits: Limits, watched: int = NONE) -> WaitTotals:
    """Each attempt's waiting by cause, from the period's start on, and one attempt's in detail."""
    cluster, requests = recorded.cluster, recorded.requests
    groups = group_jobs(recorded, traits, limits)
    events = list_events(recorded, groups, np.unique([limits.since, limits.until]))
    node_state = empty_node_state(recorded)
    queue = empty_queue(recorded, groups, traits)
    totals = empty_totals(len(groups.group), len(limits.cap), len(events.at) * (watched != NONE))
    if len(groups.members):
        placed = recorded.first_slot, recorded.ran_on
        reserved_at = _next_reservation(cluster, events.at)
        use = make_limit_use(limits, cluster.nodes, requests, node_state.free[AS_IT_WAS])
        _sweep(
            cluster,
            requests,
            placed,
            by_reference(use),
            groups,
            events,
            reserved_at,
            node_state,
            queue,
            totals,
            watched,
        )
    # Clocks that count fractions of a second are read with a rounding error.
    np.round(totals.seconds, 6, out=totals.seconds)
    return totals._replace(seconds=totals.seconds.clip(0))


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
    limits: LimitUse,
    groups: JobGroups,
    events: Events,
    reserved_at: Floats,
    node_state: NodeState,
    queue: Queue,
    totals: WaitTotals,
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
            updates.enter(cluster.nodes, node_state, groups, queue, totals, row)
        elif kind == LEAVE:
            updates.leave(groups, queue, totals, row)
        elif kind == RUN:
            charge(limits, row, sign, now, placed[1], placed[0][row])
            _run(requests, placed, node_state, queue, row, sign, groups.is_filler[row])
        elif kind in (OUTAGE, RESERVATION):
            _close(cluster, node_state, queue, kind, row, sign)
        if not queue.rows[0] or events.at[event + 1] == now:
            continue
        seconds = events.at[event + 1] - now
        decide.find_obstacles(node_state, queue)
        if len(cluster.reservations.node):
            own = requests.reservation
            decide.check_reservations(
                cluster, own, node_state, groups, queue, now, reserved_at[event]
            )
        decide.run_clocks(limits, node_state, queue, totals, now, seconds)
        decide.find_blockers(groups, queue)
        decide.count_behind(node_state, groups, queue, seconds)
        if watched != NONE and queue.is_waiting[watched]:
            _trace(limits, node_state, groups, queue, totals, watched, event, now)


@kernel
def _run(
    requests: Requests,
    placed: tuple[Ints, Ints],
    node_state: NodeState,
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
            updates.change_node(node_state, queue, node, taken, NOTHING, sign, is_filler)


@kernel
def _close(
    cluster: Cluster, node_state: NodeState, queue: Queue, kind: int, row: int, sign: int
) -> None:
    if kind == RESERVATION:
        node = cluster.reservations.node[row]
        count_in_parts(node_state, node, -1)
        add(node_state.reserved, node, amount_at(cluster.reservations.amount, row), sign)
        count_in_parts(node_state, node, 1)
        return
    amount = amount_at(cluster.outages.amount, row)
    taken, down = (amount, NOTHING) if cluster.outages.kind[row] == ABSENT else (NOTHING, amount)
    updates.change_node(node_state, queue, cluster.outages.node[row], taken, down, sign, False)


@kernel
def _trace(
    limits: LimitUse,
    node_state: NodeState,
    groups: JobGroups,
    queue: Queue,
    totals: WaitTotals,
    job: int,
    event: int,
    now: float,
) -> None:
    table, row = queue.table, queue.row_of[groups.group[job]]
    cause, obstacle = table[row, s.CAUSE], NONE
    if cause == LIMIT:
        obstacle = blocking_limit(limits, job, now)
    elif cause == UNEXPLAINED:
        blocker, is_higher = decide.blocker_of(node_state, groups, queue, row)
        if is_higher or NONE < blocker < job:
            cause, obstacle = BEHIND, blocker
    totals.trace_at[event] = now
    totals.trace[event, 0] = cause
    totals.trace[event, 1] = obstacle
    totals.trace[event, 2] = most_free(
        node_state.parts.first, node_state.parts.free, table[row, s.VIEW], table[row, s.REACH]
    )
