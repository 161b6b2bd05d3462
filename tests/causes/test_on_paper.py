"""One small schedule for each cause, and for each way in which one could be mistaken."""

from causes.paper import explained, job, nodes, outage, qos, reservation
from histories import DAY, HOUR

from slurmcap.analysis.causes.verdict import HEALTHY, HELD_BACK, SHORT

FILLER = {
    "tiers": [
        {"name": "work", "qos": "normal", "target": "p95=2h"},
        {"name": "idle", "qos": "low", "filler": True},
    ]
}


def test_a_limit_comes_first_and_says_when_the_pool_was_full_anyway(tmp_path):
    jobs = [job(1, 0, 0, 100, 4), job(2, 0, 0, 40, 4, user="bob"), job(3, 10, 100, 200, 2)]
    found = explained(tmp_path, jobs, nodes("n1"), qos("normal|1||gres/gpu=4"))
    assert found.causes(3) == {"limit": 90}
    [limit] = found.waiting.overall.limits
    assert (limit.name, limit.is_inferred) == ("4 GPUs for each user in QOS normal", False)
    assert limit.full_anyway_share == 30 / 90


def test_a_listed_limit_holds_only_since_it_was_last_broken(tmp_path):
    jobs = [
        job(1, 0, 0, 100, 4),
        job(2, 0, 50, 100, 4),
        job(3, 200, 200, 300, 4),
        job(4, 200, 300, 400, 4),
    ]
    found = explained(tmp_path, jobs, nodes("n1"), qos("normal|1||gres/gpu=4"))
    assert (found.causes(2), found.causes(4)) == ({"unexplained": 50}, {"limit": 100})


def test_a_reservation_is_in_the_way_from_when_the_time_limit_reaches_it(tmp_path):
    jobs = [job(1, 0, 1000, 1100, 8, minutes=5), job(2, 450, 600, 700, 8, reservation="course")]
    found = explained(tmp_path, jobs, nodes("n1"), reservation("n1", 500, 1000))
    assert found.causes(1) == {"unexplained": 200, "reserved": 700, "full": 100}
    assert found.causes(2) == {"reserved": 50, "behind": 100}


def test_a_reservation_that_a_job_ran_into_had_not_been_made_yet(tmp_path):
    found = explained(tmp_path, [job(1, 0, 30, 60, 8)], nodes("n1"), reservation("n1", 500, 1000))
    assert found.causes(1) == {"unexplained": 30}


def test_down_only_while_the_missing_node_would_have_made_room(tmp_path):
    jobs = [job(1, 0, 0, 50, 8), job(2, 10, 80, 200, 16, "n[1-2]")]
    found = explained(tmp_path, jobs, nodes("n1", "n2"), outage("n2", 0, 80))
    assert found.causes(2) == {"full": 40, "down": 30}


def test_full_although_another_pool_is_idle(tmp_path):
    h100 = {"kind": "h100", "partition": "h"}
    jobs = [job(1, 0, 0, 100, 8, **h100), job(2, 10, 100, 200, 1, **h100)]
    jobs.append(job(3, 0, 0, 5, 8, "n2", kind="a100", partition="a"))
    found = explained(tmp_path, jobs)
    assert found.causes(2) == {"full": 90}
    assert found.waiting.pools["h100"].all.shares["full"] == 1


def test_fragmented_by_shape_and_by_cpus(tmp_path):
    jobs = [job(1, 0, 0, 100, 4), job(2, 0, 0, 100, 4, "n2"), job(3, 10, 100, 200, 8)]
    jobs += [job(4, 100, 100, 160, 0, "n2", cpus=16), job(5, 120, 160, 200, 1, "n2")]
    found = explained(tmp_path, jobs, nodes("n1", "n2"))
    assert (found.causes(3), found.causes(5)) == ({"fragmented": 90}, {"fragmented": 40})


def test_without_node_lists_fragmentation_cannot_be_seen(tmp_path):
    jobs = [job(1, 0, 0, 100, 8, ""), job(2, 10, 100, 200, 8, ""), job(3, 20, 200, 300, 9, "")]
    found = explained(tmp_path, jobs, capacity={None: 16})
    assert (found.causes(2), found.causes(3)) == ({"unexplained": 90}, {"full": 180})
    assert not found.waiting.overall.is_by_node


def test_behind_an_earlier_or_higher_job_but_not_a_later_one(tmp_path):
    jobs = [job(1, 0, 0, 100, 4), job(2, 5, None, 90, 1), job(3, 10, None, 60, 8)]
    jobs += [job(4, 20, None, 70, 1), job(5, 80, 100, 200, 8, priority=9)]
    found = explained(tmp_path, jobs, nodes("n1"))
    assert found.causes(2) == {"unexplained": 75, "behind": 10}
    assert found.causes(4) == {"behind": 40, "unexplained": 10}


def test_a_higher_priority_tier_outranks_a_higher_priority(tmp_path):
    tiers = ["ClusterName=test", "NodeName=n1 CPUs=16 Gres=gpu:8"]
    tiers += [
        "PartitionName=gpu Nodes=n1 PriorityTier=1",
        "PartitionName=top Nodes=n1 PriorityTier=2",
    ]
    jobs = [job(1, 0, 0, 100, 4), job(2, 5, None, 90, 1, priority=9)]
    jobs.append(job(3, 10, 100, 200, 8, partition="top"))
    assert explained(tmp_path, jobs, tiers).causes(2) == {"unexplained": 5, "behind": 80}


def test_a_wait_is_followed_past_the_end_of_its_quarter(tmp_path):
    end = 90 * DAY
    jobs = [job(1, end - 50, end - 50, end + 10, 8), job(2, end - 40, end + 99, end + 200, 8)]
    jobs.append(job(3, end + 5, end + 10, end + 99, 8))
    found = explained(tmp_path, jobs, quarter="2026Q1")
    assert found.causes(2) == {"full": 139}
    assert found.waiting.overall.all.waited_hours == 139 / HOUR


def test_capacity_that_grew_is_not_counted_before_its_date(tmp_path):
    grown = {"capacity": [{"gpus": 8}, {"gpus": 16, "since": "2026-01-02"}]}
    jobs = [job(1, 0, 0, 2 * DAY, 8), job(2, 0, DAY + 7, 2 * DAY, 8, "n2")]
    assert explained(tmp_path, jobs, settings=grown).causes(2) == {"full": DAY, "unexplained": 7}


def test_an_uneven_split_does_not_inflate_a_node(tmp_path):
    jobs = [job(1, 0, 0, 100, 10, "n[1-2]"), job(2, 0, 0, 100, 6, "n2")]
    jobs += [job(3, 100, 100, 200, 8), job(4, 100, 100, 200, 8, "n2"), job(5, 10, 200, 300, 1)]
    found = explained(tmp_path, jobs)
    assert found.recorded.cluster.nodes.capacity[:, 0].tolist() == [8, 8]
    assert found.causes(5) == {"full": 190}


def test_filler_is_free_to_a_job_that_can_preempt_it(tmp_path):
    jobs = [
        job(1, 0, 0, 40, 8, qos="low"),
        job(2, 10, 40, 200, 8),
        job(3, 0, 200, 300, 8, qos="low"),
    ]
    found = explained(tmp_path, jobs, qos("normal|9|low|", "low|1||"), settings=FILLER)
    assert (found.causes(2), found.causes(3)) == ({"unexplained": 30}, {"full": 200})
    assert found.waiting.overall.all.shares["full"] == 0
    assert found.verdict.verdict == HEALTHY


def test_filler_that_cannot_be_preempted_is_policy_not_shortage(tmp_path):
    jobs = [job(1, 0, 0, DAY, 8, qos="low"), job(2, 0, DAY, 2 * DAY, 8)]
    found = explained(tmp_path, jobs, settings=FILLER)
    assert found.causes(2) == {"full": DAY}
    assert (found.verdict.verdict, found.verdict.other_cause) == (HELD_BACK, "filler")


def test_a_shortage_that_one_user_makes_is_said_to_be_so(tmp_path):
    jobs = [job(n + 1, 0, n * DAY, (n + 1) * DAY, 8, user="hog") for n in range(4)]
    jobs += [job(n, n * DAY, n * DAY, n * DAY + 9, 1) for n in range(5, 9)]
    verdict = explained(tmp_path, jobs).verdict
    assert (verdict.verdict, verdict.shortage_share) == (SHORT, 1)
    assert (verdict.deciding_user, verdict.verdict_without_user) == ("hog", HEALTHY)


def test_jobs_that_could_never_start_make_no_shortage_and_block_nobody(tmp_path):
    jobs = [job(1, 0, None, DAY, 64), job(2, 5, 10, 99, 8)]
    jobs.append(job(3, 0, None, DAY, 1, reason="QOSMaxWallDurationPerJobLimit"))
    found = explained(tmp_path, jobs)
    assert [found.causes(n) for n in (1, 2, 3)] == [
        {"full": DAY},
        {"unexplained": 5},
        {"limit": DAY},
    ]
    assert found.verdict.verdict == HEALTHY


def test_a_limit_that_only_reason_shows_counts_while_the_job_fits(tmp_path):
    jobs = [job(1, 0, 0, 30, 8), job(2, 0, 100, 200, 8, reason="AssocGrpGRESMinutes")]
    found = explained(tmp_path, jobs)
    assert (found.causes(2), found.limits) == ({"full": 30, "limit": 70}, [])
    assert found.waiting.overall.unnamed_limit_share == 0.7
