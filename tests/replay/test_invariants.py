"""What must hold of every schedule, with all the mechanisms at work together."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from replay.streams import AT_ONCE, flat

from slurmcap.cluster.calendar import DOWN, FAILED, make_outages, make_reservations
from slurmcap.cluster.fit import share
from slurmcap.cluster.limits import NODES as COUNTS_NODES
from slurmcap.cluster.limits import Limit, make_limits
from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import GPU, amounts, flat_requests, make_nodes, make_requests
from slurmcap.replay import EASY, FCFS, Outcome, Policy, Tier, make_jobs, replay

COUNT, NODES, USERS, USER_CAP, NODE_CAP = 80, 5, 3, 20, 3
SLURM = Policy(release_seconds=2, weight_qos=9, weight_age=5, weight_fair_share=3, weight_size=1)
SEEDS = st.integers(0, 2**32)


@st.composite
def replays(draw):
    rng = np.random.default_rng(draw(SEEDS))
    sets = [[1, 1, 1, 1, 1], [1, 1, 1, 0, 0], [0, 0, 1, 1, 1]]
    nodes = make_nodes(amounts(rng.choice([4, 8], NODES), 32, 100), sets=sets)
    at = rng.integers(0, 2000, (2, 3))
    cluster = make_cluster(
        nodes,
        make_outages(nodes, [0, 2, 4], at[0], at[0] + 200, kind=[DOWN, FAILED, FAILED]),
        make_reservations(nodes, [1, 2, 3], at[1], at[1] + 300),
    )
    width, seconds = rng.choice([1, 1, 2, 3], COUNT), rng.integers(0, 300, COUNT)
    asked = [rng.integers(1, most * width + 1) for most in (4, 20, 60)]
    arrivals = rng.integers(0, 2000, COUNT)
    jobs = make_jobs(
        make_requests(amounts(*asked), nodes=width, node_set=rng.integers(3, size=COUNT)),
        arrivals,
        seconds,
        seconds + rng.integers(1, 500, COUNT),
        cancelled_at=np.where(rng.random(COUNT) < 0.1, arrivals + 100, math.inf),
        after=np.where(rng.random(COUNT) < 0.1, np.arange(COUNT) - 1, -1),
        tier=rng.integers(3, size=COUNT),
        partition=rng.integers(-1, 2, COUNT),
        qos_factor=rng.random(COUNT),
        user=rng.integers(USERS, size=COUNT),
    )
    caps = [Limit(np.flatnonzero(jobs.user == user), USER_CAP) for user in range(USERS)]
    caps.append(Limit(np.flatnonzero(jobs.user == 0), NODE_CAP, COUNTS_NODES))
    lowest = Tier(
        exempt_seconds=draw(st.sampled_from([0, 30])),
        grace_seconds=draw(st.sampled_from([0, 20])),
        requeues=draw(st.booleans()),
        checkpoint_seconds=draw(st.sampled_from([25, math.inf])),
        checkpoint_cost_seconds=2,
        restart_cost_seconds=3,
    )
    tiers = [lowest, Tier(preempts=(0,)), Tier(preempts=(0, 1))]
    policy = draw(
        st.sampled_from([FCFS, EASY, AT_ONCE, SLURM, SLURM._replace(backfill_jobs_per_user=2)])
    )
    schedule = replay(cluster, jobs, policy, limits=make_limits(jobs.requests, caps), tiers=tiers)
    return SimpleNamespace(cluster=cluster, jobs=jobs, schedule=schedule)


def holdings(case):
    """(start, end, node, amount) for each node of each attempt that ran."""
    schedule, requests = case.schedule, case.jobs.requests
    return [
        (
            schedule.started_at[row],
            schedule.ended_at[row],
            schedule.node[schedule.first_node[row] + rank],
            np.array(share(requests, schedule.job[row], rank)),
        )
        for row in np.flatnonzero(schedule.run_seconds > 0)
        for rank in range(requests.nodes[schedule.job[row]])
    ]


@given(replays())
def test_no_node_is_over_allocated(case):
    start, end, node, amount = map(np.array, zip(*holdings(case), strict=True))
    for at, on in zip(start, node, strict=True):
        in_use = amount[(node == on) & (start <= at) & (at < end)].sum(axis=0)
        assert (in_use <= case.cluster.nodes.capacity[on]).all()


@given(replays())
def test_nothing_runs_on_a_failed_or_reserved_node(case):
    outages, reserved = case.cluster.outages, case.cluster.reservations
    for start, end, node, _ in holdings(case):
        assert not (
            (outages.node == node)
            & (outages.kind == FAILED)
            & (outages.start_at < end)
            & (start < outages.end_at)
        ).any()
        is_open = (reserved.start_at <= start) & (start < reserved.end_at)
        assert not (is_open & (reserved.node == node)).any()


@given(replays())
def test_no_job_starts_before_it_is_eligible(case):
    schedule, jobs = case.schedule, case.jobs
    assert not (schedule.started_at < schedule.eligible_at).any()
    assert not (schedule.eligible_at < jobs.eligible_at[schedule.job]).any()
    for job in np.flatnonzero(jobs.after >= 0):
        other_ended_at = schedule.ended_at[schedule.job == jobs.after[job]].max()
        assert not (schedule.started_at[schedule.job == job] < other_ended_at).any()


@given(replays())
def test_no_limit_is_broken(case):
    schedule = case.schedule
    gpus, user = case.jobs.requests.total[schedule.job, GPU], case.jobs.user[schedule.job]
    for at, own in zip(schedule.started_at, user, strict=True):
        is_running = (schedule.started_at <= at) & (at < schedule.ended_at)
        assert gpus[is_running & (user == own)].sum() <= USER_CAP
        widths = case.jobs.requests.nodes[schedule.job]
        rows = np.flatnonzero(is_running & (user == 0))
        on = {
            node
            for row in rows
            for node in schedule.node[schedule.first_node[row] :][: widths[row]]
        }
        assert len(on) <= NODE_CAP


@given(replays())
def test_no_work_is_created_or_dropped(case):
    schedule = case.schedule
    useful = np.nan_to_num(schedule.run_seconds) - schedule.lost_seconds - schedule.overhead_seconds
    done = np.bincount(schedule.job, useful, COUNT)
    finishes = np.bincount(schedule.job, schedule.outcome == Outcome.FINISHED, COUNT)
    assert set(schedule.job) == set(range(COUNT))
    assert Outcome.STRANDED not in schedule.outcome
    assert finishes.max() == 1
    assert done[finishes == 1] == pytest.approx(case.jobs.run_seconds[finishes == 1], abs=1e-6)
    assert (done <= case.jobs.run_seconds + 1e-6).all()


@settings(max_examples=100)
@given(SEEDS, st.sampled_from([FCFS, EASY]))
def test_the_short_cut_for_flat_pools_agrees_with_the_engine(seed, policy):
    rng = np.random.default_rng(seed)
    at, seconds, limits = rng.integers([[0], [0], [1]], [[200], [30], [40]], (3, COUNT))
    jobs = make_jobs(flat_requests(rng.integers(1, 9, COUNT)), at, seconds, limits)
    short_cut, engine = (replay(flat(8), jobs, policy, until=until) for until in (math.inf, 1e9))
    assert np.array_equal(short_cut.started_at, engine.started_at)
