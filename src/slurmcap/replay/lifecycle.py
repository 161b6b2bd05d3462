"""A job's way from arrival to its end, and the record of each attempt."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import add, share
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.limits import charge
from slurmcap.replay import heap, queue, timeline
from slurmcap.replay.checkpoint import saved_and_overhead, seconds_to_finish, work_left
from slurmcap.replay.fair_share import count_usage
from slurmcap.replay.schedule import Outcome
from slurmcap.replay.state import DELAYED, DONE, HELD, QUEUED, RELEASING, RUNNING, Sim

FINISHED, CANCELLED = int(Outcome.FINISHED), int(Outcome.CANCELLED)
PREEMPTED = int(Outcome.PREEMPTED)


@kernel
def arrive(sim: Sim, job: int) -> None:
    progress, after = sim.progress, sim.jobs.after[job]
    if after == NONE or progress.stage[after] >= RELEASING:
        progress.eligible_at[job] = sim.counters.now
        queue.join(sim, job)
        sim.counters.has_changed = True
    else:
        progress.stage[job] = HELD
        progress.next_dependent[job] = progress.first_dependent[after]
        progress.first_dependent[after] = job


@kernel
def _admit(sim: Sim, job: int, eligible_at: float) -> None:
    sim.progress.stage[job] = DELAYED
    sim.progress.eligible_at[job] = eligible_at
    set_timer(sim, job, eligible_at)


@kernel
def set_timer(sim: Sim, job: int, at: float) -> None:
    heap.put(sim.timers, 0, job, at, job)


@kernel
def occupy(sim: Sim, job: int, start_at: float) -> None:
    """Gives a job the nodes in its slots from now on. It starts to run at `start_at`."""
    progress, tier = sim.progress, sim.jobs.tier[job]
    _note_change(sim, job)
    progress.stage[job] = RUNNING
    progress.started_at[job] = start_at
    if sim.jobs.speed_row[job] != NONE:
        progress.speed[job] = _slowest_speed(sim, job)
    ends_at = min(start_at + seconds_to_finish(sim, job), sim.jobs.cancelled_at[job])
    progress.ends_at[job] = ends_at
    hold_nodes(sim, job, start_at + sim.jobs.time_limit_seconds[job])
    _count_preemptible(sim, job, 1)
    charge(sim.limit_use, job, 1, start_at, sim.slot_node, sim.jobs.first_slot[job])
    if len(sim.node_limits):
        # Its owner's other jobs may now share its nodes.
        queue.put_back_for(sim, job)
    count_usage(sim, job, 1)
    # Others may be waiting for the moment when they can preempt it.
    preemptible_at = start_at + sim.tiers.exempt_seconds[tier]
    wakes_others = sim.tiers.can_be_preempted[tier] and sim.counters.now < preemptible_at < ends_at
    set_timer(sim, job, preemptible_at if wakes_others else ends_at)


@kernel
def _slowest_speed(sim: Sim, job: int) -> float:
    speed = math.inf
    for slot in range(sim.jobs.first_slot[job], sim.jobs.first_slot[job + 1]):
        speed = min(speed, sim.speeds[sim.jobs.speed_row[job], sim.slot_node[slot]])
    return speed


@kernel
def _note_change(sim: Sim, job: int) -> None:
    sim.scratch.changed_in[sim.groups.component[sim.requests.node_set[job]]] = (
        sim.counters.pass_number
    )


@kernel
def hold_nodes(sim: Sim, job: int, expected_until: float) -> None:
    first_slot = sim.jobs.first_slot[job]
    for rank in range(sim.requests.nodes[job]):
        slot, need = first_slot + rank, share(sim.requests, job, rank)
        add(sim.free, sim.slot_node[slot], need, -1)
        timeline.insert(sim, job, sim.slot_node[slot], expected_until, need, 1)


@kernel
def free_nodes(sim: Sim, job: int) -> None:
    first_slot = sim.jobs.first_slot[job]
    for rank in range(sim.requests.nodes[job]):
        slot = first_slot + rank
        add(sim.free, sim.slot_node[slot], share(sim.requests, job, rank), 1)
        timeline.erase(sim.timeline, sim.slot_node[slot], job, math.inf)
        if len(sim.node_limits) and not sim.nodes.is_flat[sim.slot_node[slot]]:
            _offer_to_neighbours(sim, sim.slot_node[slot])


@kernel
def _offer_to_neighbours(sim: Sim, node: int) -> None:
    """Those who are at their limit of nodes may take the room on a node that they are on."""
    for entry in range(sim.timeline.first[node], sim.timeline.end[node]):
        if timeline.running_job(sim, entry) != NONE:
            queue.put_back_for(sim, sim.timeline.owner[entry])


@kernel
def _count_preemptible(sim: Sim, job: int, sign: int) -> None:
    """Counts a job that starts (sign 1) or stops (sign -1) for each tier that may preempt it."""
    own = sim.jobs.tier[job]
    for tier in range(len(sim.tiers.can_preempt) if sim.tiers.can_be_preempted[own] else 0):
        for rank in range(sim.requests.nodes[job] if sim.tiers.preempts[tier, own] else 0):
            row = tier * len(sim.free) + sim.slot_node[sim.jobs.first_slot[job] + rank]
            add(sim.preemptible, row, share(sim.requests, job, rank), sign)


@kernel
def on_timer(sim: Sim, job: int) -> None:
    progress, now = sim.progress, sim.counters.now
    heap.remove(sim.timers, 0, job)
    if progress.stage[job] == DELAYED:
        queue.join(sim, job)
        return
    _note_change(sim, job)
    if progress.stage[job] == RELEASING:
        progress.stage[job] = DONE
        free_nodes(sim, job)
    elif now < progress.ends_at[job]:
        set_timer(sim, job, progress.ends_at[job])
    elif now >= progress.started_at[job] + seconds_to_finish(sim, job):
        end_attempt(sim, job, FINISHED, NONE)
    elif now >= sim.jobs.cancelled_at[job]:
        end_attempt(sim, job, CANCELLED, NONE)
    else:
        end_attempt(sim, job, PREEMPTED, progress.preempted_by[job])


@kernel
def end_attempt(sim: Sim, job: int, outcome: int, cause: int) -> None:
    """Ends the job's attempt, whatever stage it is at, and requeues it if that is due."""
    progress, now = sim.progress, sim.counters.now
    stage = progress.stage[job]
    _note_change(sim, job)
    heap.remove(sim.timers, 0, job)
    if stage == QUEUED:
        queue.leave(sim, job)
    record(sim, job, outcome, cause, now)
    if stage == RUNNING:
        _stop_running(sim, job)
    was_in_grace, progress.preempted_by[job] = progress.preempted_by[job] != NONE, NONE
    if cause != NONE and sim.tiers.requeues[sim.jobs.tier[job]]:
        _admit(sim, job, now + sim.policy.requeue_hold_seconds)
        return
    progress.stage[job] = DONE
    if stage == RUNNING and cause == NONE and sim.policy.release_seconds and not was_in_grace:
        progress.stage[job] = RELEASING
        hold_nodes(sim, job, now + sim.policy.release_seconds)
        set_timer(sim, job, now + sim.policy.release_seconds)
    dependent = progress.first_dependent[job]
    while dependent != NONE:
        if progress.stage[dependent] == HELD and now < sim.jobs.cancelled_at[dependent]:
            _admit(sim, dependent, now)
        dependent = progress.next_dependent[dependent]


@kernel
def _stop_running(sim: Sim, job: int) -> None:
    free_nodes(sim, job)
    _count_preemptible(sim, job, -1)
    charge(sim.limit_use, job, -1, sim.counters.now, sim.slot_node, sim.jobs.first_slot[job])
    queue.put_back_for(sim, job)
    count_usage(sim, job, -1)


@kernel
def record(sim: Sim, job: int, outcome: int, cause: int, now: float) -> None:
    """Logs an attempt, and keeps its checkpoints. A full log only counts what it cannot hold."""
    log, progress, counters = sim.log, sim.progress, sim.counters
    has_started = progress.stage[job] == RUNNING and progress.started_at[job] <= now
    lost = overhead = 0.0
    if has_started:
        run_seconds = now - progress.started_at[job]
        saved, overhead = saved_and_overhead(sim, job, run_seconds)
        if outcome == FINISHED:
            overhead = seconds_to_finish(sim, job) - work_left(sim, job)
        elif cause != NONE:
            lost = run_seconds - saved - overhead
            progress.saved_seconds[job] += saved * progress.speed[job]
    row, first_node = counters.attempts, counters.attempt_nodes
    counters.attempts += 1
    counters.attempt_nodes += sim.requests.nodes[job] if has_started else 0
    if counters.attempts > len(log.job) or counters.attempt_nodes > len(log.node):
        return
    log.job[row], log.outcome[row], log.cause[row] = job, outcome, cause
    log.eligible_at[row] = (
        progress.eligible_at[job] if progress.eligible_at[job] <= now else math.nan
    )
    log.started_at[row] = progress.started_at[job] if has_started else math.nan
    log.ended_at[row] = now
    log.lost_seconds[row], log.overhead_seconds[row] = lost, overhead
    log.is_backfilled[row] = has_started and progress.is_backfilled[job]
    log.was_limited[row] = progress.was_limited[job]
    progress.was_limited[job] = False
    log.first_node[row] = first_node if has_started else NONE
    for rank in range(counters.attempt_nodes - first_node):
        log.node[first_node + rank] = sim.slot_node[sim.jobs.first_slot[job] + rank]
