"""Builds the state that a replay starts from."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, bools, floats, ints
from slurmcap.cluster.limits import DISTINCT_NODES, RUN_MINUTES, Limits, make_limit_use
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import RESOURCES, Nodes, common_nodes
from slurmcap.replay import state
from slurmcap.replay.fair_share import make_fair_share
from slurmcap.replay.heap import make_heaps
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy, Tier
from slurmcap.replay.priority import base_priorities
from slurmcap.replay.schedule import Schedule


def prepare(
    cluster: Cluster,
    jobs: Jobs,
    policy: Policy,
    limits: Limits,
    tiers: Sequence[Tier],
    accounts: tuple[Floats, Ints],
    speeds: Floats,
    log: Schedule,
) -> state.Sim:
    nodes, job_count = cluster.nodes, len(jobs.tier)
    preempts = _who_preempts_whom(tiers)
    preemptor_levels = _levels_of_preemptors(preempts)[jobs.tier]
    priority = base_priorities(nodes, jobs, policy, preemptor_levels)
    association, fair_share = make_fair_share(jobs, *accounts)
    association *= bool(policy.weight_fair_share)
    limits = limits._replace(time_limit_seconds=jobs.time_limit_seconds)
    free = nodes.capacity.copy()
    timeline = _timeline(cluster, jobs, policy)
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
        counters=_counters(timeline.first_backfill_entry),
        timers=make_heaps(ints([job_count])),
        progress=_progress(job_count),
        slot_node=jobs.started_on.copy(),
        up=nodes.capacity.copy(),
        free=free,
        preemptible=np.zeros((len(tiers) * len(nodes.pool), RESOURCES), np.int64),
        groups=_job_groups(nodes, jobs, policy, limits, priority, association),
        timeline=timeline,
        fair_share=fair_share,
        scratch=_scratch(nodes, jobs, len(tiers)),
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


def _counters(first_backfill_entry: int) -> state.Counters:
    fields = np.dtype(list(state.Counters.__annotations__.items()), align=True)
    counters = cast(state.Counters, np.zeros(1, fields).view(np.recarray)[0])
    counters.main_due_at = counters.backfill_due_at = counters.limits_due_at = math.inf
    counters.stopped_at = math.inf
    counters.now = counters.prioritized_at = counters.usage_scaled_at = -math.inf
    counters.next_entry = first_backfill_entry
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
        joined_at=np.zeros(count),
        join_number=ints(0, count),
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


def _job_groups(
    nodes: Nodes, jobs: Jobs, policy: Policy, limits: Limits, priority: Floats, association: Ints
) -> state.JobGroups:
    requests, set_count = jobs.requests, len(nodes.set_first) - 1
    is_blocked = policy.blocks_partitions & (jobs.partition != NONE)
    partition = np.where(is_blocked, set_count + jobs.partition, requests.node_set)
    partition_sets = np.zeros((partition.max() + 1, set_count), np.bool_)
    partition_sets[partition, requests.node_set] = True
    limits_so_far = np.append(
        np.uint64(0),
        np.cumsum(_hash(_hash(limits.charge_limit) ^ limits.charge_asked.view(np.uint64))),
    )
    fingerprint = np.diff(limits_so_far[limits.job_first])
    for column in (
        *requests.total.T,
        requests.nodes,
        requests.node_set,
        requests.reservation,
        jobs.time_limit_seconds,
        jobs.tier,
        partition,
        priority,
        association,
        jobs.user * bool(policy.backfill_jobs_per_user),
    ):
        fingerprint = _hash(fingerprint ^ column.view(np.uint64))
    distinct, of_job = np.unique(fingerprint, return_inverse=True)
    count = len(distinct)
    example = ints(0, count)
    example[of_job] = np.arange(len(of_job))
    node_set = requests.node_set[example]
    return state.JobGroups(
        of_job=ints(of_job),
        ahead=ints(NONE, len(of_job)),
        behind=ints(NONE, len(of_job)),
        head=ints(NONE, count),
        tail=ints(NONE, count),
        cursor=ints(NONE, count),
        node_set=node_set,
        partition=partition[example],
        partition_sets=partition_sets,
        component=ints(connected_components(common_nodes(nodes))[1]),
        base_priority=priority[example],
        association=association[example],
        refused_in=ints(NONE, count),
        planned_in=ints(NONE, count),
        planned_at=np.zeros(count),
        is_set_aside=bools(False, count),
        limited_until=floats(-math.inf, count),
        next_set_aside=ints(NONE, count),
        first_set_aside=ints(NONE, len(limits.cap) + 1),
        order=make_heaps(np.bincount(node_set, minlength=set_count)),
    )


def _hash(values: Ints | NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64. Grouping rows by a 64-bit hash is many times faster than sorting them."""
    bits = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits


def _timeline(cluster: Cluster, jobs: Jobs, policy: Policy) -> state.Timeline:
    node_count, widths = len(cluster.nodes.pool), jobs.requests.nodes
    slots = int(jobs.first_slot[-1])
    first_backfill = slots + 2 * len(cluster.reservations.node)
    plans = min(policy.backfill_depth, policy.backfill_plans)
    count = first_backfill + 2 * min(slots, plans * int(widths.max()))
    job, reservation = ints(NONE, count), ints(NONE, count)
    job[:slots] = np.repeat(np.arange(len(widths)), widths)
    reservation[slots:first_backfill] = np.repeat(cluster.reservations.reservation, 2)
    return state.Timeline(
        first=ints(NONE, node_count),
        reserved_at=floats(math.inf, node_count),
        at=np.empty(count),
        amount=np.empty((count, RESOURCES), np.int64),
        node=np.empty(count, np.int64),
        job=job,
        reservation=reservation,
        next=np.empty(count, np.int64),
        first_reservation_entry=slots,
        first_backfill_entry=first_backfill,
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


def _scratch(nodes: Nodes, jobs: Jobs, tier_count: int) -> state.Scratch:
    count = len(nodes.pool)
    return state.Scratch(
        usable=nodes.capacity.copy(),
        blocked_in=ints(NONE, count),
        closed_in=ints(NONE, len(nodes.set_first) - 1),
        is_chosen=bools(False, count),
        candidates=ints(0, count),
        costs=np.zeros(count),
        smallest=np.zeros(jobs.requests.nodes.max()),
        available=np.zeros((2 * tier_count, 2), np.int64),
        planned=ints(0, len(nodes.set_first) - 1),
        changed_in=ints(0, len(nodes.set_first) - 1),
        skipped=np.empty(len(jobs.tier), np.int64),
        tested=ints(0, jobs.user.max() + 1),
        in_grace=np.empty(len(jobs.tier), np.int64),
        passed_over=np.empty(len(jobs.tier), np.int64),
    )
