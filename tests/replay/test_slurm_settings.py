"""Settings from Slurm's pages on limits, priority and preemption, each worked out on paper."""

import math

import pytest
from replay.streams import AT_ONCE, flat, jobs_of, nodes_of

from slurmcap.cluster.calendar import FAILED, make_outages
from slurmcap.cluster.limits import NODES, RUN_MINUTES, Limit, limits_from_charges, make_limits
from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, make_nodes
from slurmcap.replay import EASY, FCFS, Outcome, Tier, replay

FAIR_SHARE = FCFS._replace(weight_fair_share=1, priority_period_seconds=1)
WITH_GRACE = [Tier(grace_seconds=20), Tier(preempts=(0,))]


def starts(*arguments, **options):
    return replay(*arguments, **options).started_at.tolist()


def test_a_limit_on_nodes_counts_a_shared_node_once():
    jobs = jobs_of((0, 4, 100), (1, 4, 200), (2, 4, 10))
    limits = make_limits(jobs.requests, [Limit([0, 1, 2], 1, NODES)])
    assert starts(make_cluster(nodes_of(8, 8)), jobs, FCFS, limits=limits) == [0, 1, 100]
    assert starts(flat(16), jobs, FCFS, limits=limits) == [0, 100, 300]


def test_at_its_limit_of_nodes_a_job_takes_what_a_neighbour_leaves():
    # The empty first node would be Slurm's choice, were there no limit.
    jobs = jobs_of((0, 8, 5), (0, 4, 100), (0, 4, 50), (10, 4, 10))
    limits = make_limits(jobs.requests, [Limit([1, 3], 1, NODES)])
    schedule = replay(make_cluster(nodes_of(8, 8)), jobs, FCFS, limits=limits)
    assert schedule.started_at[3] == 50
    assert schedule.node[schedule.first_node].tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(("seconds", "start"), [(3600, 1500), (700, 700)])
def test_run_minutes_come_back_as_a_job_runs_and_when_it_ends(seconds, start):
    # Of 200 GPU-minutes each job asks 120. The first is down to 80 after 20 minutes, but not when
    # Slurm looks at 1,200 s, as it began at 1 s. The next look is five minutes later.
    jobs = jobs_of((1, 2, seconds - 1, 3600), (2, 2, 10, 3600))
    limits = limits_from_charges(2, [0, 1], [0, 0], [2, 2], cap=[200], kind=RUN_MINUTES)
    assert starts(flat(8), jobs, FCFS, limits=limits) == [1, start]


def test_a_short_job_passes_a_long_one_that_lacks_run_minutes():
    jobs = jobs_of((0, 1, 10, 7200), (1, 1, 10, 60))
    limits = limits_from_charges(2, [0, 1], [0, 0], [1, 1], cap=[100], kind=RUN_MINUTES)
    schedule = replay(flat(8), jobs, FCFS, limits=limits)
    assert schedule.outcome.tolist() == [Outcome.STRANDED, Outcome.FINISHED]


def test_a_job_counts_towards_a_limit_that_is_overridden_for_it():
    jobs = jobs_of((0, 4, 100), (1, 1, 10))
    limits = limits_from_charges(2, [0, 1], [0, 0], [4, 1], asked=[0, 1], cap=[2])
    assert starts(flat(8), jobs, FCFS, limits=limits) == [0, 100]


def test_a_preemptor_waits_out_the_grace_time_and_keeps_its_place():
    jobs = jobs_of((0, 4, 100), (30, 3, 10), (31, 1, 5), tier=[0, 1, 0])
    schedule = replay(flat(4), jobs, AT_ONCE, tiers=WITH_GRACE)
    assert schedule.started_at.tolist() == [0, 60, 50, 50]
    assert (schedule.ended_at[0], schedule.outcome[0]) == (50, Outcome.PREEMPTED)
    assert (schedule.lost_seconds[0], schedule.cause[0]) == (50, 1)


def test_a_job_that_ends_within_its_grace_time_loses_nothing():
    jobs = jobs_of((0, 4, 40), (30, 4, 10), tier=[0, 1])
    schedule = replay(flat(4), jobs, AT_ONCE, tiers=WITH_GRACE)
    assert schedule.started_at.tolist() == [0, 40]
    assert schedule.outcome.tolist() == [Outcome.FINISHED] * 2


def test_a_second_preemptor_shares_the_first_ones_grace_time():
    jobs = jobs_of((0, 4, 100), (30, 2, 10), (40, 2, 10), tier=[0, 1, 1])
    assert starts(flat(4), jobs, AT_ONCE, tiers=WITH_GRACE) == [0, 60, 50, 50]


@pytest.mark.parametrize(("points", "order"), [(9, [0, 100, 110]), (11, [0, 110, 100])])
def test_a_fixed_priority_is_weighed_against_the_other_factors(points, order):
    jobs = jobs_of(
        (0, 4, 100), (1, 4, 10), (2, 4, 10), qos_factor=[0, 1, 0], fixed_priority=[0, 0, points]
    )
    assert starts(flat(4), jobs, FCFS._replace(weight_qos=10)) == order


@pytest.mark.parametrize(("rate", "last"), [(3, [110, 100]), (0.5, [100, 110])])
def test_fair_share_counts_what_is_billed(rate, last):
    rows, account = [(0, 3, 100), (0, 1, 100), (1, 4, 10), (2, 4, 10)], [0, 1, 0, 1]
    jobs = jobs_of(*rows, account=account, usage_rate=[rate, 1, 1, 1])
    assert starts(flat(4), jobs, FAIR_SHARE)[2:] == last


@pytest.mark.parametrize(("parents", "last"), [(-1, [100, 110]), ([3, 3, -1, -1], [110, 100])])
def test_an_account_answers_for_its_departments_usage(parents, last):
    jobs = jobs_of((0, 3, 100), (0, 1, 100), (1, 4, 10), (2, 4, 10), account=[0, 2, 1, 2])
    tree = {"account_shares": [1] * 4, "account_parents": parents}
    assert starts(flat(4), jobs, FAIR_SHARE, **tree)[2:] == last


@pytest.mark.parametrize(("half_life", "first"), [(math.inf, 1), (1000, 1), (100, 0), (1, 0)])
def test_old_usage_decays(half_life, first):
    # 400 GPU-seconds, 1,000 s before the other account's 40: one half-life is too few, ten enough.
    rows = (0, 4, 100), (1090, 4, 10), (1091, 4, 10), (1091, 4, 10)
    policy = FAIR_SHARE._replace(half_life_seconds=half_life)
    assert starts(flat(4), jobs_of(*rows, account=[0, 1, 0, 1]), policy)[2 + first] == 1100


@pytest.mark.parametrize(("most", "depth", "last"), [(0, 3, [120, 120]), (1, 3, [120, 2])])
def test_backfill_tries_only_so_many_of_one_users_jobs(most, depth, last):
    rows = (0, 3, 100), (1, 4, 10), (1, 4, 10), (1, 1, 500), (2, 1, 5)
    policy = AT_ONCE._replace(backfill_jobs_per_user=most, backfill_depth=depth)
    assert starts(flat(4), jobs_of(*rows, user=[0, 1, 1, 1, 2]), policy)[3:] == last


@pytest.mark.parametrize(("apart_seconds", "start"), [(0, 50), (1, 140)])
def test_backfill_looks_past_the_rest_of_a_job_array(apart_seconds, start):
    tasks = [(1 + task * apart_seconds, 4, 10) for task in range(4)]
    policy = AT_ONCE._replace(backfill_depth=3, backfill_array_tasks=2)
    assert starts(flat(4), jobs_of((0, 3, 100), *tasks, (50, 1, 5)), policy)[-1] == start


def test_cpu_jobs_take_the_cores_of_a_gpu_node_and_are_backfilled():
    cluster = make_cluster(make_nodes(amounts([4], 16)))
    jobs = jobs_of((0, 0, 100), (1, 4, 10), (2, 0, 50), cpus=[12, 8, 4])
    assert starts(cluster, jobs, AT_ONCE) == [0, 100, 2]


def test_a_failure_in_a_flat_pool_of_either_resource_ends_only_what_no_longer_fits():
    nodes = make_nodes(amounts([4, 0], [0, 16]), pool=[0, 1], is_flat=True)
    outages = make_outages(nodes, [1], [10], [20], kind=FAILED, amount=amounts(cpus=8))
    jobs = jobs_of((0, 4, 50), (0, 0, 50), (0, 0, 60), cpus=[0, 8, 8], node_set=[0, 1, 1])
    schedule = replay(make_cluster(nodes, outages), jobs, FCFS)
    assert (schedule.outcome == Outcome.NODE_FAIL).sum() == 1


def test_a_job_runs_at_the_speed_of_its_slowest_node():
    jobs = jobs_of((0, 16, 120), (0, 8, 120), (0, 8, 120), nodes=[2, 1, 1], speed_row=[0, 0, -1])
    schedule = replay(make_cluster(nodes_of(8, 8)), jobs, FCFS, speeds=[[4, 2]])
    assert schedule.run_seconds.tolist() == [60, 30, 120]


@pytest.mark.parametrize(("most", "stopped_at"), [(2, 3), (3, math.inf)])
def test_the_replay_stops_when_its_queue_runs_away(most, stopped_at):
    jobs = jobs_of(*((at, 4, 100) for at in range(4)))
    schedule = replay(flat(4), jobs, EASY, most_queued=most)
    assert schedule.stopped_at == stopped_at
    unfinished = [Outcome.RUNNING] + [Outcome.PENDING] * 3
    assert schedule.outcome.tolist() == (unfinished if most == 2 else [Outcome.FINISHED] * 4)
