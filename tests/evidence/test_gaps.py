"""Each gap in an export overturns what it could, and nothing more."""

import numpy as np
import polars as pl
import pytest
from histories import DAY, HOUR, job, opened, stamp, write_export

from slurmcap.analysis.causes import explain
from slurmcap.analysis.evidence import DoubtfulMiss, find_missing_evidence
from slurmcap.analysis.measures import measure
from slurmcap.analysis.recorded import read_recorded
from slurmcap.analysis.targets import achieved_seconds, promises_of
from slurmcap.analysis.waits import measure_waits, read_tiers

PROMISED = {"tiers": [{"name": "all", "qos": "normal", "target": "p95=1h"}]}
NODES = "ClusterName=test\nGresTypes=gpu\nNodeName=n-[1-10] CPUs=8 Gres=gpu:4\n"
MAIN = "PartitionName=gpu Nodes=n-[1-10] Default=YES State=UP\n"


def missing(folder, jobs, settings=PROMISED, **selection):
    with opened(folder, jobs, settings, **selection) as history:
        recorded = read_recorded(history)
        return find_missing_evidence(history, recorded, explain(history, recorded))


def without_eligible(folder, jobs):
    path = write_export(folder / "jobs.psv", jobs)
    pl.read_csv(path, separator="|").drop("Eligible").write_csv(path, separator="|")
    return [path]


def held_jobs(every):
    return [job(n, n * DAY // 2, held=5 * HOUR * (n % every == 0)) for n in range(1, 61)]


def test_waiting_beside_free_nodes_may_be_a_hold(tmp_path):
    found = missing(tmp_path, without_eligible(tmp_path, held_jobs(3)), capacity={None: 8})
    assert [(gap.kind, gap.jobs) for gap in found.overturns("missed")] == [("holds", 20)]
    assert DoubtfulMiss("all") in found.doubtful_misses


def test_a_promise_that_is_kept_with_the_holds_is_kept(tmp_path):
    found = missing(tmp_path, without_eligible(tmp_path, held_jobs(30)), capacity={None: 8})
    assert [gap.overturns for gap in found.gaps] == [("unreachable",)]
    assert all(miss.week for miss in found.doubtful_misses)


def test_waiting_on_a_full_cluster_counts_without_eligible(tmp_path):
    queue = [job(n + 1, n, wait=n * HOUR - n) for n in range(30)]
    assert not missing(tmp_path, without_eligible(tmp_path, queue), capacity={None: 1}).gaps


def test_a_site_s_own_table_is_taken_at_its_word(tmp_path):
    lines = [f"{stamp(n * DAY)},{stamp(n * DAY + 5 * HOUR)},60,1" for n in range(30)]
    path = tmp_path / "jobs.csv"
    path.write_text("\n".join(["submitted_at,started_at,run_seconds,gpus", *lines]))
    assert not missing(tmp_path, [path], {}, capacity={None: 8}).gaps


def requeued(numbers, *, with_earlier=False):
    """A job every two hours, of which these were preempted after nine and submitted again."""
    jobs = [job(n, n * 2 * HOUR, run=9 * HOUR) for n in range(1, 101) if n not in numbers]
    jobs += [job(n, (n * 2 + 9) * HOUR, held=121) for n in numbers]
    earlier = [job(n, n * 2 * HOUR, run=9 * HOUR, state="PREEMPTED") for n in numbers]
    return jobs + earlier * with_earlier


@pytest.mark.parametrize(
    ("jobs", "count", "is_large"),
    [
        (requeued([50]), 1, False),
        (requeued(range(10, 90, 4)), 20, True),
        (requeued(range(10, 90, 4), with_earlier=True), 0, False),
        # The ids start again, and an array's tasks get theirs long after their submission.
        (
            [job(n % 50 + 1, n * HOUR, held=121) for n in range(20, 70)]
            + [
                job(100 + n, 80 * HOUR + 1, held=n * HOUR, job_id=f"100_{n}")
                for n in range(0, 20, 2)
            ]
            + [job(100 + n, (80 + n) * HOUR, held=121) for n in range(1, 20, 2)],
            0,
            False,
        ),
    ],
    ids=["one", "many", "with duplicates", "other disorder"],
)
def test_submit_times_out_of_order_show_missing_attempts(tmp_path, jobs, count, is_large):
    found = missing(tmp_path, jobs, capacity={None: 16})
    assert sum(gap.jobs for gap in found.overturns("retire")) == count
    assert bool(found.overturns("advice")) == is_large


@pytest.mark.parametrize(
    ("other", "id_step", "overturns"),
    [
        ("Nodes=n-[1-10] State=UP", 3, {"retire", "advice"}),
        ("Nodes=n-[1-10] State=UP", 1, {"retire"}),
        ("Nodes=n-1 State=UP", 3, {"retire"}),
        ("Nodes=n-[1-10] State=INACTIVE", 3, set()),
    ],
    ids=["left out", "merely unused", "small", "closed"],
)
def test_a_partition_with_no_job(tmp_path, other, id_step, overturns):
    (tmp_path / "slurm.conf").write_text(f"{NODES}{MAIN}PartitionName=other {other}\n")
    jobs = write_export(tmp_path / "jobs.psv", [job(n * id_step, n * HOUR) for n in range(1, 50)])
    found = missing(tmp_path, [jobs, tmp_path / "slurm.conf"])
    assert {own for own in ("retire", "advice") if found.overturns(own)} == overturns


def test_a_guessed_size_gives_no_utilization_in_any_view(tmp_path):
    with opened(tmp_path, [job(n, n * HOUR) for n in range(1, 200)]) as history:
        totals = measure(history)[None].totals
        assert (totals.utilization, totals.load_utilization) == (None, None)
        assert totals.resource_hours == 199
        shares = {
            "utilization_over_time": "utilization",
            "weekly_load": "load_utilization",
            "ledger": "capacity_share",
        }
        for view, column in shares.items():
            assert set(history.frame(view)[column]) == {None}


def test_shards_of_unknown_size_give_no_utilization_and_no_advice(tmp_path):
    jobs = [job(n, n * HOUR).replace("gres/gpu=1", "gres/shard=2") for n in range(1, 30)]
    jobs.append(job(30, 30 * HOUR))
    with opened(tmp_path, jobs, PROMISED, capacity={None: 8}) as history:
        recorded = read_recorded(history)
        found = find_missing_evidence(history, recorded, explain(history, recorded))
        assert history.frame("totals")["utilization"].is_null().all()
    assert [(gap.kind, gap.jobs) for gap in found.overturns("advice")] == [("gpu_shares", 29)]


def test_every_task_that_queued_past_the_target_counts_against_it(tmp_path):
    served = [job(n, n * HOUR, wait=n) for n in range(1, 41)]
    served += [job(60 + day, day * DAY, qos="free") for day in range(4, 21, 4)]
    unserved = [
        job(50, 8 * DAY, run=None, state="PENDING", job_id="50_[1-3000000]"),
        job(51, 9 * DAY, wait=60, run=None, state="CANCELLED", job_id="51_[1-500]"),
    ]
    with opened(tmp_path, served + unserved, PROMISED) as history:
        waits = measure_waits(history, None)
        record = history.frame("period_attempts").filter("is_arrival")
        missed = promises_of(read_tiers(history)).missed(record, "week")
    assert (waits.all.still_pending, waits.all.left_queue) == (3_000_000, 500)
    assert list(waits.promises) == ["all"]  # Nobody promised the other tier anything.
    promise, weeks = waits.promises["all"], waits.weekly_by_tier["all"]
    assert (promise.is_met, promise.unserved_past_target) == (False, 3_000_000)
    assert promise.achieved_seconds == 12 * DAY + HOUR  # until the export's last moment
    assert [(week.count, week.is_met) for week in weeks] == [(40, True), (0, False)]
    assert missed == {("all", weeks[1].week)}


def test_the_weighted_percentile_is_numpy_s_of_the_repeated_waits(tmp_path):
    random = np.random.default_rng(0)
    query = """select weighted_percentile(s, up_to, total, $percent) from (
        select s, sum(n) over (order by s) as up_to, sum(n) over () as total
        from (select unnest($seconds) as s, unnest($tasks) as n))"""
    with opened(tmp_path, [job(1, 0)]) as history:
        for count in range(1, 30):
            seconds, tasks = random.integers(0, 20, count) * 1.0, random.integers(1, 9, count)
            percent = float(random.choice([50, 95, 99.9]))
            true = pytest.approx(np.percentile(seconds.repeat(tasks), percent))
            given = {"percent": percent, "seconds": seconds.tolist(), "tasks": tasks.tolist()}
            assert history.con.execute(query, given).fetchall()[0][0] == true
            assert achieved_seconds(seconds, percent, tasks) == true
