from datetime import date

import numpy as np
import pytest
from ledger.exports import loaded, run, sacct
from pytest import approx  # noqa: PT013
from scipy.signal import lfilter

from slurmcap.analysis.drift import MEASURES, Week, find_trends, measure_drift

APRIL_2027 = (365 + 90) * 24


def flagged(trends):
    return {name: trend.direction for name, trend in trends.items() if trend.direction}


def as_weeks(quarters):
    return {
        str(n): [Week(date.min, float(value)) for value in each] for n, each in enumerate(quarters)
    }


def noise(rng, quarters, carry):
    """Skewed, and with so much of each week's surprise lasting into the next."""
    normal = lfilter([1], [1, -carry], rng.normal(size=13 * quarters + 20))[20:]
    return np.exp(0.3 * normal).reshape(quarters, 13)


@pytest.mark.parametrize(("quarters", "carry"), [(2, 0), (4, 0), (2, 0.5), (4, 0.5)])
def test_a_steady_cluster_is_flagged_at_about_the_stated_rate(quarters, carry):
    rng = np.random.default_rng(5)
    alarms = sum(
        bool(
            flagged(find_trends({m: as_weeks(noise(rng, quarters, carry)) for m in MEASURES}, "0"))
        )
        for _ in range(300)
    )
    assert 0.01 <= alarms / 300 <= 0.08


def test_steady_growth_is_change_and_one_wild_week_is_not():
    growth = np.arange(126, 100, -1.0).reshape(2, 13)[:, ::-1]
    wild = noise(np.random.default_rng(6), 2, 0)
    wild[0, 4] = 1000
    series = {"growth": growth, "wild": wild, "same": np.ones((2, 13)), "nil": np.zeros((2, 13))}
    trends = find_trends({name: as_weeks(each) for name, each in series.items()}, "0")
    assert flagged(trends) == {"growth": "up"}
    assert "nil" not in trends


def random_jobs(is_changed):
    """Five quarters. The first is unlike the rest, but too long ago to count."""
    rng = np.random.default_rng(7)
    for number, hour in enumerate(np.sort(rng.uniform(0, APRIL_2027, 2600)), start=1):
        is_late = is_changed and hour >= 365 * 24
        state = "FAILED" if rng.random() < (0.4 if is_late else 0.1) else "COMPLETED"
        wait, gpus = rng.exponential(0.2 if is_late else 1), 64 if hour < 89 * 24 else 2
        yield run(number, hour + wait, rng.exponential(3), wait=wait, gpus=gpus, state=state)


@pytest.mark.parametrize(
    ("is_changed", "expected"),
    [(False, {}), (True, {"p95_queued_seconds": "down", "job_failure_share": "up"})],
)
def test_a_planted_change_is_flagged_and_nothing_else(tmp_path, is_changed, expected):
    with loaded(tmp_path, sacct(random_jobs(is_changed), APRIL_2027), quarter="2027Q1") as history:
        drift = measure_drift(history)
    assert flagged(drift.by_measure) == expected
    assert drift.earlier_quarters == ["2026Q4", "2026Q3", "2026Q2"]
    assert drift.by_measure["mean_size"].earlier_mean == 2


def test_a_week_worked_out_on_paper(tmp_path):
    jobs = [run(1, 1, 2, gpus=3, nodes=2), run(2, 3, 4, wait=2, state="FAILED")]
    with loaded(tmp_path, sacct(jobs, 17 * 24), quarter="2026Q1") as history:
        rows = history.frame("weekly_measures", "week", "measure", "value").rows()
        assert measure_drift(history).by_measure == {}
    assert {name: value for week, name, value in rows if week.day == 1} == approx(
        {"demand_hours": 10, "arrivals": 2, "hourly_cv": 167**0.5, "mean_size": 2}
        | {"p50_run_seconds": 3 * 3600, "multi_node_share": 0.6, "p95_queued_seconds": 6840}
        | {"job_failure_share": 0.5, "cluster_failure_share": 0}
    )
    # An empty week counts, and one that is only partly covered does not.
    later = {(week.day, name, value) for week, name, value in rows if week.day > 1}
    assert later == {(8, "demand_hours", 0), (8, "arrivals", 0)}
