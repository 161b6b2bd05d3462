"""Each measure, on a history that is small enough to work out on paper."""

import math
from datetime import date

import numpy as np
import pytest
from histories import DAY, HOUR, job, opened, write_export

from slurmcap.analysis.comparison import compare
from slurmcap.analysis.distributions import fit_families, two_humps
from slurmcap.analysis.measures import measure

PROMISED = {"tiers": [{"name": "gpu", "partition": "gpu", "target": "p95=2h"}]}


def measured(tmp_path, jobs, settings=None, **selection):
    with opened(tmp_path, jobs, settings, **selection) as history:
        return measure(history)


def test_waits_run_from_eligibility_and_the_unserved_are_counted_beside_them(tmp_path):
    jobs = [
        job(1, 0, wait=0, run=1),
        job(2, 10, wait=100, held=5000),
        job(3, 20, wait=200),
        job(4, 30, wait=3 * HOUR),
        job(5, 40, wait=5 * HOUR, run=None, state="CANCELLED by 7"),
        job(6, 50, run=None, state="PENDING"),
        job(7, 60, wait=DAY, gpus=0),
    ]
    waits = measured(tmp_path, jobs, PROMISED)[None].waits
    assert (waits.all.count, waits.all.left_queue, waits.all.still_pending) == (4, 1, 1)
    assert waits.all.mean_seconds == (100 + 200 + 10_800) / 4
    assert waits.all.p50_seconds == 150
    assert waits.all.p95_seconds == pytest.approx(200 + 0.85 * 10_600)
    assert waits.all.within_target_share == 3 / 6  # both that never started are past the target
    assert waits.promises["gpu"].is_met is False


def test_a_promise_kept_only_by_dropping_the_unserved_is_missed(tmp_path):
    served = [job(n, n, run=1) for n in range(1, 11)]
    gave_up = [job(n, n, wait=DAY, run=None, state="CANCELLED") for n in range(11, 21)]
    promise = measured(tmp_path, served + gave_up, PROMISED)[None].waits.promises["gpu"]
    assert (promise.is_met, promise.unserved_past_target) == (False, 10)


def test_an_attempt_arrives_in_one_quarter_and_its_use_is_clipped(tmp_path):
    april = 90 * DAY
    jobs = [
        job(1, 0, run=1, gpus=0),
        job(2, april - HOUR, run=3 * HOUR, gpus=2),
        job(3, april - HOUR, held=2 * HOUR, run=HOUR),
        job(4, april + 91 * DAY, run=1, gpus=0),
    ]
    first = measured(tmp_path, jobs, quarter="2026Q1", capacity={None: 4})[None].totals
    second = measured(tmp_path, jobs, quarter="2026Q2", capacity={None: 4})[None].totals
    assert (first.attempts, first.resource_hours) == (1, 2)
    assert (second.attempts, second.resource_hours) == (1, 5)
    assert second.utilization == pytest.approx(5 / (4 * 91 * 24))


def test_a_quarter_is_in_the_site_s_zone_and_fiscal_year(tmp_path):
    jobs = [job(1, 0, run=1), job(2, 31 * DAY + 60, run=1), job(3, 150 * DAY, run=1)]
    settings = {"timezone": "America/New_York", "first_month": 2}
    with opened(tmp_path, jobs, settings, quarter="2027Q1") as history:
        assert history.period.from_at.timestamp() == 1_769_922_000  # 1 February, 05:00 UTC
        assert measure(history)[None].totals.capacity_hours == 89 * 24 - 1  # clocks go forward
        assert measure(history)[None].totals.attempts == 1


def test_idle_hours_count_and_an_array_is_one_submission(tmp_path):
    array = [job(10 + n, 0, run=0, job_id=f"10_{n}") for n in range(4)]
    arrivals = measured(tmp_path, [*array, job(20, 4 * HOUR - 1, run=1)])[None].arrivals
    # The four hours have 4, 0, 0 and 1 tasks, and 1, 0, 0 and 1 submissions.
    assert arrivals.mean_per_hour == pytest.approx(1.25)
    assert arrivals.hourly_cv == pytest.approx(np.std([4, 0, 0, 1]) / 1.25)
    assert arrivals.p95_per_hour == pytest.approx(3.55)
    assert arrivals.interarrival_cv == pytest.approx(math.sqrt(3))
    assert arrivals.per_submission.count == 2
    assert arrivals.per_submission.hourly_cv == pytest.approx(1)


def test_time_between_files_is_no_lull(tmp_path):
    files = [
        write_export(
            tmp_path / f"{first}.psv",
            [job(first + n, first * DAY + n * HOUR, run=0) for n in range(25)],
        )
        for first in (0, 50)
    ]
    arrivals = measured(tmp_path, files)[None].arrivals
    assert arrivals.mean_per_hour == pytest.approx(50 / 48)
    assert arrivals.interarrival_cv == 0


def test_failures_are_kept_apart_and_a_cancellation_is_none(tmp_path):
    hours = {"COMPLETED": 4, "FAILED": 1, "OUT_OF_MEMORY": 1, "NODE_FAIL": 3, "TIMEOUT": 5}
    hours |= {"PREEMPTED": 2, "CANCELLED": 4}
    jobs = [job(n, 0, run=h * HOUR, state=state) for n, (state, h) in enumerate(hours.items(), 1)]
    result = measured(tmp_path, jobs)[None]
    found = {k: (a.attempts, a.hours_share) for k, a in result.failures.all.by_outcome.items()}
    assert found == {
        "completed": (1, 0.2),
        "job_failure": (2, 0.1),
        "cluster_failure": (1, 0.15),
        "timed_out": (1, 0.25),
        "preempted": (1, 0.1),
        "cancelled": (1, 0.2),
    }
    assert result.outcomes == dict.fromkeys(hours, 1)


def test_a_full_pool_is_not_hidden_by_an_idle_one_and_filler_is_not_load(tmp_path):
    jobs = [
        job(1, 0, run=0, gpus=0),
        job(2, 0, run=10 * HOUR, gpus=4, gpu_type="h100"),
        job(3, 0, run=2 * HOUR, gpus=4, gpu_type="a100"),
        job(4, 2 * HOUR, run=8 * HOUR, gpus=4, gpu_type="a100", qos="scavenger"),
    ]
    settings = {"tiers": [{"name": "idle", "qos": "scav*", "filler": True}]}
    result = measured(tmp_path, jobs, settings, capacity={"h100": 4, "a100": 4})
    assert result["h100"].totals.load_utilization == 1
    assert result["a100"].totals.load_utilization == pytest.approx(0.2)
    assert result["a100"].totals.utilization == 1
    assert (result["h100"].usage.verdict, result["a100"].usage.verdict) == ("above", "below")
    assert "idle" not in result[None].waits.promises


def test_dated_capacity(tmp_path):
    jobs = [job(1, 0, run=0), job(2, 0, run=4 * DAY, gpus=2)]
    settings = {"capacity": [{"gpus": 2}, {"gpus": 6, "since": date(2026, 1, 3)}]}
    totals = measured(tmp_path, jobs, settings)[None].totals
    assert (totals.capacity, totals.utilization) == (4, 0.5)


def test_the_formulas_take_a_job_s_size_as_its_gpu_time(tmp_path):
    # One job an hour, by turns 1 GPU and 3 GPUs for an hour, on 4 GPUs: the load is a half.
    # Gaps of 30 and 90 minutes have a CV of 0.5, and so have sizes of 1 and 3 GPU-hours.
    arrivals = [(n // 2) * 2 * HOUR + (n % 2) * HOUR // 2 for n in range(480)]
    jobs = [job(n + 1, at, gpus=1 + 2 * (n % 2)) for n, at in enumerate(arrivals)]
    with opened(tmp_path, jobs, capacity={None: 4}) as history:
        pool = compare(history).pools["all"]
    assert pool.offered_load == pytest.approx(0.5, rel=0.01)
    assert pool.servers == pytest.approx(2, rel=0.01)
    assert pool.predictions.kingman.mean_seconds == pytest.approx(0.25 * HOUR / 2, rel=0.02)
    # M/M/2 at half load waits a third of a run time.
    assert pool.predictions.allen_cunneen.mean_seconds == pytest.approx(HOUR / 3 / 8, rel=0.02)


def test_overload_gets_no_prediction(tmp_path):
    jobs = [job(n, n * HOUR, run=10 * HOUR) for n in range(1, 60)]
    with opened(tmp_path, jobs, capacity={None: 2}) as history:
        comparison = compare(history)
    assert "overload" in comparison.pools["all"].caveats
    assert comparison.predictions.kingman.mean_seconds is None


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("exponential", lambda random: random.exponential(3600, 5000)),
        ("lognormal", lambda random: random.lognormal(7, 1.5, 5000)),
        ("gamma", lambda random: random.gamma(4, 900, 5000)),
        ("Weibull", lambda random: 3600 * random.weibull(0.5, 5000)),
    ],
)
def test_the_family_that_made_a_sample_fits_it_best(family, draw):
    sample = draw(np.random.default_rng(1))
    best = fit_families(sample)[0]
    assert (best.family, best.quality) == (family, "good")
    assert two_humps(sample) is None


def test_two_humps_are_found_and_fit_poorly():
    random = np.random.default_rng(1)
    sample = random.lognormal(np.log(random.choice([60, DAY], 3000)), 0.5)
    assert two_humps(sample) == pytest.approx((60, DAY), rel=0.2)
    assert fit_families(sample)[0].quality == "poor"
