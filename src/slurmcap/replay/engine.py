"""The event loop."""

import math

import numpy as np

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.calendar import FAILED
from slurmcap.cluster.fit import add, amount_at, has_room
from slurmcap.cluster.jit import compiled, kernel
from slurmcap.replay import lifecycle, queue, state, timeline
from slurmcap.replay.backfill import backfill_pass
from slurmcap.replay.main_pass import main_pass
from slurmcap.replay.placement import place
from slurmcap.replay.schedule import Outcome
from slurmcap.replay.state import Sim

NODE_FAIL, RUNNING, PENDING = int(Outcome.NODE_FAIL), int(Outcome.RUNNING), int(Outcome.PENDING)

# Slurm records whole seconds, so ticks on whole seconds would always meet events with no delay.
# These fractions of an interval keep them apart from events, and from each other.
MAIN_PHASE, BACKFILL_PHASE = 0.5, 0.382
ROUNDING_SECONDS = 1e-5


@compiled
def run(sim: Sim, until: float, most_queued: float) -> None:
    counters, known_events = sim.counters, sim.known_events
    item = 0
    while True:
        timer_at = sim.timers.key[0] if sim.timers.size[0] else math.inf
        pass_at = min(counters.main_due_at, counters.backfill_due_at)
        now = min(min(timer_at, known_events.at[item]), min(counters.limits_due_at, pass_at))
        if now > counters.now and counters.queued > most_queued:
            until = counters.stopped_at = counters.now
        if now > until or now == math.inf or counters.entries > len(sim.timeline.at):
            break
        counters.now = now
        # Everything that happens in one moment happens before the scheduler looks.
        if now == timer_at:
            lifecycle.on_timer(sim, sim.timers.items[0])
            counters.has_changed = True
        elif now == known_events.at[item]:
            _on_known_event(sim, known_events.kind[item], known_events.subject[item])
            item += 1
        elif now == counters.limits_due_at:
            counters.limits_due_at, counters.has_changed = math.inf, True
            queue.put_back_all(sim, sim.run_minute_limits)
        elif now == counters.main_due_at:
            counters.main_due_at = math.inf
            main_pass(sim)
        else:
            counters.backfill_due_at = math.inf
            backfill_pass(sim)
        _schedule_passes(sim)
    _record_unfinished(sim, until)


@kernel
def _schedule_passes(sim: Sim) -> None:
    """Schedules both passes after a change, and cancels them when no job is waiting."""
    counters, policy = sim.counters, sim.policy
    if not counters.ranked_groups:
        counters.main_due_at = counters.backfill_due_at = math.inf
    elif counters.has_changed:
        if counters.main_due_at == math.inf:
            counters.main_due_at = _next_tick(
                counters.now, policy.main_interval_seconds, MAIN_PHASE
            )
        if counters.backfill_due_at == math.inf and policy.backfill_depth:
            interval = policy.backfill_interval_seconds
            counters.backfill_due_at = _next_tick(counters.now, interval, BACKFILL_PHASE)
    counters.has_changed = False


@kernel
def _next_tick(now: float, interval: float, phase: float) -> float:
    """What happens at the very moment of a tick, give or take rounding, has missed it."""
    if not interval:
        return now
    return float((np.floor((now + ROUNDING_SECONDS) / interval - phase) + 1 + phase) * interval)


@kernel
def _on_known_event(sim: Sim, kind: int, subject: int) -> None:
    if kind == state.ARRIVES:
        if sim.progress.stage[subject] == state.UNSEEN:
            lifecycle.arrive(sim, subject)
        return
    sim.counters.has_changed = True
    for component in range(len(sim.scratch.changed_in)):
        sim.scratch.changed_in[component] = sim.counters.pass_number
    if kind == state.CANCELLED:
        # A running job's own timer has ended it by now.
        if sim.progress.stage[subject] < state.RUNNING:
            lifecycle.end_attempt(sim, subject, lifecycle.CANCELLED, NONE)
    elif kind == state.ALREADY_RUNNING:
        _resume(sim, subject)
    elif kind == state.LIMIT_CHANGES:
        queue.put_back(sim, subject)
    else:
        if kind in (state.OUTAGE_STARTS, state.OUTAGE_ENDS):
            _on_outage(sim, subject, kind == state.OUTAGE_STARTS)
        else:
            _on_reservation(sim, subject, kind)
        queue.put_back(sim, len(sim.limit_use.held))
        queue.put_back_all(sim, sim.node_limits)


@kernel
def _resume(sim: Sim, job: int) -> None:
    """Starts a job that was already running, on its own nodes if they are known."""
    sim.counters.pass_number += 1
    sim.progress.eligible_at[job] = sim.jobs.eligible_at[job]
    if sim.jobs.started_on[sim.jobs.first_slot[job]] != NONE or place(sim, job, False):
        lifecycle.occupy(sim, job, sim.counters.now)
    else:
        queue.join(sim, job)


@kernel
def _on_outage(sim: Sim, row: int, is_starting: bool) -> None:
    node, amount = sim.outages.node[row], amount_at(sim.outages.amount, row)
    sign = -1 if is_starting else 1
    add(sim.up, node, amount, sign)
    add(sim.free, node, amount, sign)
    if is_starting and sim.outages.kind[row] == FAILED:
        job = _job_on_failed_node(sim, node)
        while job != NONE:
            lifecycle.end_attempt(sim, job, NODE_FAIL, node)
            job = _job_on_failed_node(sim, node)


@kernel
def _job_on_failed_node(sim: Sim, node: int) -> int:
    """A job to end on a failed node: all of them, or in a flat pool until the rest fit."""
    if sim.nodes.is_flat[node] and has_room(sim.free, node, (0, 0, 0)):
        return NONE
    for entry in range(sim.timeline.first[node], sim.timeline.end[node]):
        if timeline.running_job(sim, entry) != NONE:
            return timeline.running_job(sim, entry)
    return NONE


@kernel
def _on_reservation(sim: Sim, row: int, kind: int) -> None:
    reservations = sim.reservations
    node, amount = reservations.node[row], amount_at(reservations.amount, row)
    owner = timeline.RESERVED - row
    if kind == state.RESERVATION_ANNOUNCED:
        sim.counters.known_reservations += 1
        timeline.insert(sim, owner, node, reservations.start_at[row], amount, -1)
        timeline.insert(sim, owner, node, reservations.end_at[row], amount, 1)
    elif kind == state.RESERVATION_STARTS:
        add(sim.free, node, amount, -1)
        timeline.erase(sim.timeline, node, owner, sim.counters.now)
    else:
        sim.counters.known_reservations -= 1
        add(sim.free, node, amount, 1)
        timeline.erase(sim.timeline, node, owner, math.inf)


@kernel
def _record_unfinished(sim: Sim, until: float) -> None:
    progress = sim.progress
    for job in range(len(progress.stage)):
        if progress.stage[job] == state.QUEUED:
            queue.leave(sim, job)
        if progress.stage[job] <= state.RUNNING:
            has_started = progress.stage[job] == state.RUNNING and progress.started_at[job] <= until
            lifecycle.record(sim, job, RUNNING if has_started else PENDING, NONE, until)
