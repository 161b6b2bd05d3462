"""Arrivals by hour and weekday, and the formula for working hours and for the rest."""

import numpy as np
import pytest
from histories import DAY, HOUR, job, opened

from slurmcap.analysis.arrivals import measure_arrivals
from slurmcap.analysis.comparison import compare
from slurmcap.plain_data import to_plain

MONDAY = 4 * DAY


def cvs(rate):
    return rate["hourly_cv"], rate["interarrival_cv"]


def test_kth_by_local_hour_and_weekday(data, tmp_path):
    with opened(tmp_path, [data / "swf/KTH-SP2.swf.gz"], quarter="1997Q1") as history:
        arrivals = to_plain(measure_arrivals(history, None))
    hours, days = arrivals["by_hour_of_day"], arrivals["by_weekday"]
    assert cvs(hours[3]) == pytest.approx((2.937, 1.426), rel=0.005)
    assert cvs(hours[14]) == pytest.approx((0.847, 2.027), rel=0.005)
    assert cvs(days[0]) == pytest.approx((1.383, 3.047), rel=0.005)
    assert cvs(days[6]) == pytest.approx((1.797, 2.427), rel=0.005)


def test_each_class_has_its_own_hours_and_gaps(tmp_path):
    # A small job every day at 09:00. Large ones on every other day, at 09:10 and 09:20.
    jobs = [job(day + 1, day * DAY + 9 * HOUR, run=0) for day in range(15)]
    jobs += [
        job(100 + day + n, day * DAY + 9 * HOUR + 600 * (n + 1), run=0, gpus=8)
        for day in range(0, 14, 2)
        for n in (0, 1)
    ]
    with opened(tmp_path, jobs) as history:
        classes = to_plain(measure_arrivals(history, None))["by_class"]
    gaps = [600] * 7 + [2 * DAY - 600] * 6
    assert cvs(classes["small"]["by_hour_of_day"][9]) == pytest.approx((0, 0))
    assert cvs(classes["large"]["by_hour_of_day"][9]) == pytest.approx(
        (1, np.std(gaps) / np.mean(gaps))
    )
    assert cvs(classes["large"]["by_hour_of_day"][10]) == (None, None)
    assert len(classes["large"]["by_weekday"]) == 7


def test_working_hours_can_be_overloaded_in_a_week_that_is_not(tmp_path):
    # On 4 GPUs, a job each hour: 6 GPU-hours in working hours, and by turns 1 and 3 otherwise.
    def one(hour):
        is_working = hour // 24 % 7 < 5 and 8 <= hour % 24 < 18
        run, wait = (6, 600) if is_working else (1 + 2 * (hour % 2), 60)
        return job(hour + 1, MONDAY + hour * HOUR, wait=wait, run=run * HOUR)

    jobs = [job(9000, MONDAY, run=0), *map(one, range(28 * 24))]
    settings = {"timezone": "Asia/Tokyo"}
    with opened(tmp_path, jobs, settings, capacity={None: 4}) as history:
        pool = compare(history).pools["all"]
    working, other = pool.by_hours.working, pool.by_hours.other
    assert pool.offered_load < 1
    assert (working.count, working.mean_seconds, working.interarrival_cv) == (200, 600, 0)
    assert (working.offered_load, working.kingman_seconds) == (1.5, None)
    assert (other.mean_seconds, other.offered_load) == (60, pytest.approx(0.5, rel=0.01))
    # 0.5 / (1 - 0.5) * (0 + 0.25) / 2 * 2 hours / 4
    assert other.kingman_seconds == pytest.approx(225, rel=0.02)
