"""One schedule for each mechanism, small enough to work out on paper."""

import math

import numpy as np
import pytest
from replay.streams import AT_ONCE, flat, jobs_of, nodes_of

from slurmcap.cluster.calendar import ABSENT, FAILED, make_outages, make_reservations
from slurmcap.cluster.limits import JOBS, Limit, make_limits
from slurmcap.cluster.model import make_cluster
from slurmcap.replay import EASY, FCFS, Outcome, Tier, replay

PREEMPTS_FIRST = Tier(preempts=(0,))


def starts(*arguments, **options):
    return replay(*arguments, **options).started_at.tolist()


def test_only_backfill_lets_a_short_job_pass():
    jobs = jobs_of((0, 3, 100), (1, 4, 10), (2, 1, 50))
    assert starts(flat(4), jobs, FCFS) == [0, 100, 110]
    assert starts(flat(4), jobs, EASY) == [0, 100, 2]


@pytest.mark.parametrize("policy", [EASY, AT_ONCE])
def test_backfill_goes_by_time_limits_and_not_run_times(policy):
    assert starts(flat(4), jobs_of((0, 3, 100), (1, 4, 10), (2, 1, 5, 500)), policy)[2] == 110


def test_easy_protects_only_the_first_waiting_job():
    jobs = jobs_of((0, 3, 100), (1, 2, 100), (2, 4, 100), (3, 1, 1000))
    assert starts(flat(4), jobs, EASY) == [0, 100, 1003, 3]
    assert starts(flat(4), jobs, AT_ONCE) == [0, 100, 200, 300]


def test_backfill_looks_only_so_deep():
    jobs = jobs_of((0, 3, 100), (1, 4, 10), (1, 4, 10), (2, 1, 5))
    assert starts(flat(4), jobs, AT_ONCE._replace(backfill_depth=3))[3] == 2
    assert starts(flat(4), jobs, AT_ONCE._replace(backfill_depth=2))[3] == 120


def test_a_promise_can_keep_a_whole_node():
    cluster, jobs = make_cluster(nodes_of(8)), jobs_of((0, 6, 100), (1, 4, 10), (2, 1, 500))
    assert starts(cluster, jobs, AT_ONCE)[2] == 2
    assert starts(cluster, jobs, AT_ONCE._replace(plans_whole_nodes=True))[2] == 100


def test_a_coarse_promise_lets_a_longer_job_pass():
    # The ends at 1,000 and 1,050 fall in one batch, from 120 + 480 to 120 + 960.
    jobs = jobs_of((0, 4, 1000), (0, 1, 100), (0, 8, 1050), (1, 8, 10), (2, 1, 1020))
    cluster = make_cluster(nodes_of(8, 8))
    assert starts(cluster, jobs, AT_ONCE)[3:] == [1000, 1010]
    assert starts(cluster, jobs, AT_ONCE._replace(plans_coarsely=True))[3:] == [1022, 2]


def test_free_gpus_on_two_nodes_are_no_use_to_a_one_node_job():
    jobs = jobs_of((0, 5, 100), (0, 5, 200), (1, 4, 10))
    assert starts(make_cluster(nodes_of(8, 8)), jobs, AT_ONCE)[2] == 100
    assert starts(flat(16), jobs, AT_ONCE)[2] == 1


def test_a_job_gets_all_of_its_nodes_at_once():
    jobs = jobs_of((0, 1, 100), (1, 16, 10), nodes=[1, 2])
    assert starts(make_cluster(nodes_of(8, 8)), jobs, AT_ONCE) == [0, 100]


@pytest.mark.parametrize("asked", [{"cpus": 40}, {"memory_mib": 600}])
def test_cpus_or_memory_can_strand_gpus(asked):
    jobs = jobs_of((0, 1, 100), (1, 1, 10), **asked)
    assert starts(make_cluster(nodes_of(8)), jobs, AT_ONCE) == [0, 100]


def test_a_full_pool_holds_back_only_its_own_jobs():
    jobs = jobs_of((0, 8, 100), (1, 8, 10), (2, 8, 10), node_set=[0, 0, 1])
    assert starts(make_cluster(nodes_of(8, 8, pool=[0, 1])), jobs, FCFS) == [0, 100, 2]


@pytest.mark.parametrize(("partition", "start"), [([0, 0, 0], 100), ([0, 0, 1], 2)])
def test_without_backfill_a_full_pool_holds_back_its_whole_partition(partition, start):
    jobs = jobs_of((0, 8, 100), (1, 8, 10), (2, 8, 10), node_set=[0, 0, 1], partition=partition)
    cluster = make_cluster(nodes_of(8, 8, pool=[0, 1]))
    assert starts(cluster, jobs, FCFS._replace(blocks_partitions=True)) == [0, 100, start]


def test_a_node_is_of_no_use_before_it_is_installed():
    nodes = nodes_of(8, 8)
    cluster = make_cluster(nodes, make_outages(nodes, [1], [-math.inf], [40], kind=ABSENT))
    assert starts(cluster, jobs_of((0, 8, 100), (1, 8, 10)), AT_ONCE) == [0, 40]


def test_a_failed_node_requeues_its_job():
    nodes = nodes_of(8)
    cluster = make_cluster(nodes, make_outages(nodes, [0], [30], [50], kind=FAILED))
    schedule = replay(cluster, jobs_of((0, 8, 100)), AT_ONCE)
    assert schedule.outcome.tolist() == [Outcome.NODE_FAIL, Outcome.FINISHED]
    assert schedule.ended_at.tolist() == [30, 150]
    assert schedule.lost_seconds.tolist() == [30, 0]


def test_a_reservation_keeps_out_jobs_that_would_run_into_it():
    nodes = nodes_of(8)
    cluster = make_cluster(nodes, None, make_reservations(nodes, [0], [50], [200]))
    jobs = jobs_of((0, 1, 10, 60), (1, 1, 10), (60, 1, 10), reservation=[-1, -1, 0])
    assert starts(cluster, jobs, AT_ONCE) == [200, 1, 60]


def test_a_capped_job_holds_nobody_back():
    jobs = jobs_of((0, 2, 100), (1, 2, 10), (2, 2, 10))
    limits = make_limits(jobs.requests, [Limit([0, 1], 3)])
    schedule = replay(flat(8), jobs, FCFS, limits=limits)
    assert schedule.started_at.tolist() == [0, 100, 2]
    assert schedule.was_limited.tolist() == [False, True, False]


def test_a_limit_on_jobs_can_be_lifted():
    jobs = jobs_of((0, 2, 100), (1, 2, 10))
    limits = make_limits(jobs.requests, [Limit([0, 1], 1, JOBS, until=40)])
    assert starts(flat(8), jobs, FCFS, limits=limits) == [0, 40]


@pytest.mark.parametrize(
    ("weights", "columns"),
    [
        ({"weight_qos": 1}, {"qos_factor": [0, 0, 1]}),
        ({"weight_partition": 1}, {"partition_factor": [0, 0, 1]}),
        ({"weight_qos": 1}, {"qos_factor": [0, 1, 0], "partition_tier": [0, 0, 1]}),
        ({"weight_size": 1}, {}),
        ({"weight_fair_share": 1, "priority_period_seconds": 1}, {"account": [0, 0, 1]}),
    ],
)
def test_each_factor_can_put_a_later_job_first(weights, columns):
    jobs = jobs_of((0, 4, 100), (1, 3, 10), (2, 4, 10), **columns)
    assert starts(flat(4), jobs, FCFS._replace(**weights)) == [0, 110, 100]


@pytest.mark.parametrize(("arrival", "order"), [(40, [0, 110, 100]), (60, [0, 100, 110])])
def test_age_makes_up_for_a_lower_qos(arrival, order):
    policy = FCFS._replace(
        weight_qos=50, weight_age=100, max_age_seconds=100, priority_period_seconds=1
    )
    jobs = jobs_of((0, 4, 100), (1, 4, 10), (arrival, 4, 10), qos_factor=[0, 0, 1])
    assert starts(flat(4), jobs, policy) == order


def test_a_preempted_job_starts_over_after_its_hold():
    jobs = jobs_of((0, 4, 100), (30, 4, 10), tier=[0, 1])
    policy = AT_ONCE._replace(requeue_hold_seconds=121)
    schedule = replay(flat(4), jobs, policy, tiers=[Tier(), PREEMPTS_FIRST])
    assert schedule.started_at.tolist() == [0, 151, 30]
    assert schedule.wait_seconds.tolist() == [0, 0, 0]
    assert schedule.lost_seconds.tolist() == [30, 0, 0]
    assert schedule.cause.tolist() == [1, -1, -1]


def test_preemption_can_cancel_and_waits_for_the_exempt_time():
    jobs = jobs_of((0, 4, 100), (30, 4, 10), tier=[0, 1])
    tiers = [Tier(requeues=False, exempt_seconds=45), PREEMPTS_FIRST]
    schedule = replay(flat(4), jobs, AT_ONCE, tiers=tiers)
    assert schedule.outcome.tolist() == [Outcome.PREEMPTED, Outcome.FINISHED]
    assert schedule.ended_at.tolist() == [45, 55]


def test_no_more_is_preempted_than_is_needed():
    jobs = jobs_of((0, 1, 100), (1, 3, 100), (30, 3, 10), tier=[0, 0, 1])
    schedule = replay(flat(4), jobs, AT_ONCE, tiers=[Tier(), PREEMPTS_FIRST])
    assert schedule.job[schedule.outcome == Outcome.PREEMPTED].tolist() == [1]


def test_checkpoints_bound_the_loss():
    # By 50 it has written two checkpoints (44 s). The other 60 s of work take 5 + 60 + 2 × 2.
    saving = Tier(checkpoint_seconds=20, checkpoint_cost_seconds=2, restart_cost_seconds=5)
    jobs = jobs_of((0, 4, 100), (50, 4, 10), tier=[0, 1])
    schedule = replay(flat(4), jobs, AT_ONCE, tiers=[saving, PREEMPTS_FIRST])
    assert schedule.ended_at.tolist() == [50, 129, 60]
    assert schedule.lost_seconds.tolist() == [6, 0, 0]
    assert schedule.overhead_seconds.tolist() == [4, 9, 0]


def test_a_job_that_was_running_keeps_its_node():
    jobs = jobs_of((0, 8, 100), (-5, 4, 50), started_at=[math.nan, -2], started_on={1: [1]})
    schedule = replay(make_cluster(nodes_of(8, 4)), jobs, AT_ONCE)
    assert schedule.started_at.tolist() == [0, -2]
    assert schedule.node[schedule.first_node].tolist() == [0, 1]


def test_a_cancelled_job_leaves_the_queue():
    jobs = jobs_of((0, 3, 100), (1, 4, 10), (2, 1, 10), cancelled_at=[math.inf, 40, math.inf])
    schedule = replay(flat(4), jobs, FCFS)
    assert np.array_equal(schedule.started_at, [0, math.nan, 40], equal_nan=True)
    assert schedule.outcome[1] == Outcome.CANCELLED


def test_a_dependent_job_is_eligible_when_the_other_ends():
    schedule = replay(flat(4), jobs_of((0, 1, 100), (1, 1, 10), after=[-1, 0]), FCFS)
    assert schedule.eligible_at.tolist() == schedule.started_at.tolist() == [0, 100]


def test_gpus_are_free_only_after_the_clean_up():
    policy = FCFS._replace(release_seconds=7)
    assert starts(flat(4), jobs_of((0, 4, 100), (1, 4, 10)), policy) == [0, 107]


def test_a_job_that_can_never_fit_is_reported_and_holds_nobody_back():
    schedule = replay(flat(4), jobs_of((0, 5, 10), (1, 1, 10)), FCFS)
    assert schedule.outcome.tolist() == [Outcome.STRANDED, Outcome.FINISHED]


@pytest.mark.parametrize("wrong", [{"tier": 1}, {"node_set": 1}, {"after": 0}, {"user": -1}])
def test_an_index_out_of_range_never_reaches_compiled_code(wrong):
    with pytest.raises(ValueError, match="cannot replay"):
        replay(flat(4), jobs_of((0, 1, 10), **wrong), FCFS)
