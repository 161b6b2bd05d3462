"""Builds the state that a replay starts from."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, bools, floats, ints
from slurmcap.cluster.limits import DISTINCT_NODES, RUN_MINUTES, Limits, make_limit_use
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import RESOURCES, Nodes
from slurmcap.replay import state
from slurmcap.replay.fair_share import make_fair_share
from slurmcap.replay.groups import make_groups
from slurmcap.replay.heap import make_heaps
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy, Tier
from slurmcap.replay.priority import base_priorities
from slurmcap.replay.schedule import Schedule

FIRST_ENTRIES = 8  # the room for each node in the timeline, which grows as needed


def prepare(
    cluster: Cluster,
    jobs: Jobs,
    policy: Policy,
    limits: Limits,
    tiers: Sequence[Tier],
    accounts: tuple[Floats, Ints],
    speeds: Floats,
    log: Schedule,
    entries: int,
) -> state.Sim:
    nodes, job_count = cluster.nodes, len(jobs.tier)
    preempts = _who_preempts_whom(tiers)
    preemptor_levels = _levels_of_preemptors(preempts)[jobs.tier]
    priority = base_priorities(nodes, jobs, policy, preemptor_levels)
    association, fair_share = make_fair_share(jobs, *accounts)
    association *= bool(policy.weight_fair_share)
    limits = limits._replace(time_limit_seconds=jobs.time_limit_seconds)
    free = nodes.capacity.copy()
    groups = make_groups(cluster, jobs, policy, limits, priority, association)
    known_events = _known_events(cluster, jobs, policy, limits)
    return state.Sim(
        nodes=nodes,
        outages=cluster.outages,
        reservations=cluster.reservations,
        requests=jobs.requests,
        jobs=jobs,
        limit_use=make_limit_use(limits, nodes, jobs.requests, free),
        node_limits=np.flatnonzero(limits.kind == DISTINCT_NODES),
        run_minute_limits=np.flatnonzero(limits.kind == RUN_MINUTES),
        speeds=speeds,
        policy=policy,
        tiers=_tiers(tiers, preempts, jobs, preemptor_levels),
        known_events=known_events,
        counters=_counters(len(nodes.pool)),
        timers=make_heaps(ints([job_count])),
        progress=_progress(job_count),
        slot_node=jobs.started_on.copy(),
        up=nodes.capacity.copy(),
        free=free,
        preemptible=np.zeros((len(tiers) * len(nodes.pool), RESOURCES), np.int64),
        groups=groups,
        timeline=_timeline(len(nodes.pool), entries),
        fair_share=fair_share,
        scratch=_scratch(nodes, jobs, policy, len(tiers), groups),
        log=log,
    )


def empty_log(attempts: int, attempt_nodes: int) -> Schedule:
    return Schedule(
        job=np.empty(attempts, np.int64),
        eligible_at=np.empty(attempts),
        started_at=np.empty(attempts),
        ended_at=np.empty(attempts),
        outcome=np.empty(attempts, np.int64),
        cause=np.empty(attempts, np.int64),
        lost_seconds=np.empty(attempts),
        overhead_seconds=np.empty(attempts),
        is_backfilled=np.empty(attempts, np.bool_),
        was_limited=np.empty(attempts, np.bool_),
        first_node=np.empty(attempts, np.int64),
        node=np.empty(attempt_nodes, np.int64),
    )


def _counters(node_count: int) -> state.Counters:
    fields = np.dtype(list(state.Counters.__annotations__.items()), align=True)
    counters = cast(state.Counters, np.zeros(1, fields).view(np.recarray)[0])
    counters.main_due_at = counters.backfill_due_at = counters.limits_due_at = math.inf
    counters.stopped_at = math.inf
    counters.now = counters.prioritized_at = counters.usage_scaled_at = -math.inf
    counters.entries, counters.planned_shape = FIRST_ENTRIES * node_count, NONE
    return counters


def _known_events(
    cluster: Cluster, jobs: Jobs, policy: Policy, limits: Limits
) -> state.KnownEvents:
    outages, reservations = cluster.outages, cluster.reservations
    is_outage = outages.start_at < outages.end_at
    is_reserved = reservations.start_at < reservations.end_at
    was_running = ~np.isnan(jobs.started_at)
    events = [
        (state.OUTAGE_ENDS, outages.end_at, is_outage),
        (
            state.RESERVATION_ANNOUNCED,
            reservations.start_at - min(policy.reservation_notice_seconds, 1e18),
            is_reserved,
        ),
        (state.RESERVATION_STARTS, reservations.start_at, is_reserved),
        (state.RESERVATION_ENDS, reservations.end_at, is_reserved),
        (state.LIMIT_CHANGES, limits.until, limits.since < limits.until),
        (state.ALREADY_RUNNING, jobs.started_at, was_running),
        (state.OUTAGE_STARTS, outages.start_at, is_outage),
        (state.ARRIVES, jobs.eligible_at, ~was_running),
        (state.CANCELLED, jobs.cancelled_at, np.isfinite(jobs.cancelled_at)),
    ]
    subjects = [np.flatnonzero(happens & (at < math.inf)) for _, at, happens in events]
    times = np.concatenate([at[rows] for (_, at, _), rows in zip(events, subjects, strict=True)])
    kinds = np.repeat([kind for kind, _, _ in events], [len(rows) for rows in subjects])
    order = np.argsort(times, kind="stable")
    return state.KnownEvents(
        at=np.append(times[order], math.inf),
        kind=ints(kinds[order]),
        subject=ints(np.concatenate(subjects)[order]),
    )


def _progress(count: int) -> state.Progress:
    return state.Progress(
        stage=ints(state.UNSEEN, count),
        eligible_at=floats(math.nan, count),
        started_at=np.zeros(count),
        ends_at=np.zeros(count),
        speed=np.ones(count),
        preempted_by=ints(NONE, count),
        saved_seconds=np.zeros(count),
        is_backfilled=bools(False, count),
        was_limited=bools(False, count),
        first_dependent=ints(NONE, count),
        next_dependent=ints(NONE, count),
    )


def _timeline(node_count: int, entries: int) -> state.Timeline:
    first = np.arange(node_count) * FIRST_ENTRIES
    return state.Timeline(
        first=first,
        end=first.copy(),
        room_end=first + FIRST_ENTRIES,
        reserved_at=floats(math.inf, node_count),
        at=np.empty(entries),
        amount=np.empty((entries, RESOURCES), np.int64),
        owner=np.empty(entries, np.int64),
    )


def _who_preempts_whom(tiers: Sequence[Tier]) -> Bools:
    preempts = np.zeros((len(tiers), len(tiers)), np.bool_)
    for index, tier in enumerate(tiers):
        preempts[index, list(tier.preempts)] = True
    return preempts


def _levels_of_preemptors(preempts: Bools) -> Ints:
    """For each tier, the longest chain of tiers that ends by preempting it."""
    levels = ints(0, len(preempts))
    for _ in preempts:
        levels = np.where(preempts, levels[:, None] + 1, 0).max(axis=0)
    if levels.max() >= len(preempts):
        raise ValueError("tiers must not preempt each other in a circle")
    return levels


def _tiers(
    tiers: Sequence[Tier], preempts: Bools, jobs: Jobs, preemptor_levels: Ints
) -> state.Tiers:
    preemptee_order = np.zeros(len(jobs.tier))
    # Slurm's order: the lowest QOS or partition, then the fewest nodes, then the oldest job.
    preemptible = np.flatnonzero(preemptor_levels)
    keys = (
        jobs.eligible_at,
        jobs.requests.nodes,
        jobs.qos_factor,
        jobs.partition_tier,
        -preemptor_levels,
    )
    preemptee_order[preemptible[np.lexsort([key[preemptible] for key in keys])]] = np.arange(
        len(preemptible)
    )
    return state.Tiers(
        preempts=preempts,
        can_preempt=bools(preempts.any(axis=1)),
        can_be_preempted=bools(preempts.any(axis=0)),
        preemptee_order=preemptee_order,
        exempt_seconds=floats([tier.exempt_seconds for tier in tiers]),
        grace_seconds=floats([tier.grace_seconds for tier in tiers]),
        requeues=bools([tier.requeues for tier in tiers]),
        checkpoint_seconds=floats([tier.checkpoint_seconds for tier in tiers]),
        checkpoint_cost_seconds=floats([tier.checkpoint_cost_seconds for tier in tiers]),
        restart_cost_seconds=floats([tier.restart_cost_seconds for tier in tiers]),
    )


def _scratch(
    nodes: Nodes, jobs: Jobs, policy: Policy, tier_count: int, groups: state.JobGroups
) -> state.Scratch:
    count, depth = len(nodes.pool), min(policy.backfill_depth, len(jobs.tier))
    return state.Scratch(
        usable=nodes.capacity.copy(),
        blocked_in=ints(NONE, count),
        closed_in=ints(NONE, len(nodes.set_first) - 1),
        is_chosen=bools(False, count),
        candidates=ints(0, count),
        costs=np.zeros(count),
        smallest=np.zeros(jobs.requests.nodes.max()),
        available=np.zeros((2 * tier_count * (len(nodes.set_first) - 1), 3), np.int64),
        changed_in=ints(0, len(nodes.set_first) - 1),
        in_grace=np.empty(len(jobs.tier), np.int64),
        visited=np.empty(len(groups.head), np.int64),
        tested=ints(0, jobs.user.max() + 1),
        passed_shape=np.empty(depth, np.int64),
        passed_limit=np.empty(depth),
        not_before=np.empty(depth),
        shape_refused_in=ints(NONE, len(groups.shape_job)),
        shape_refused_limit=np.zeros(len(groups.shape_job)),
        planned_nodes=ints(0, count),
        last_plan=ints(0, count),
        gap_number=ints(NONE, count),
        gap_opens_at=np.zeros(count),
        gap_lasts_until=np.zeros(count),
        longest_before=np.zeros(count),
    )
