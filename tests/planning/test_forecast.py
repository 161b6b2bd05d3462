from datetime import date, timedelta

import numpy as np
import pytest

from slurmcap.planning.demand.forecast import Setting, forecast
from slurmcap.planning.demand.rules import concurrent_demand
from slurmcap.planning.options.search import Search
from slurmcap.units import money

Q4 = Setting(date(2026, 10, 1))


def year(demands):
    return {date(2026, 1, 1) + timedelta(days=day): own for day, own in enumerate(demands)}


def test_steady_demand_is_carried_on():
    made = forecast(year([100.0] * 365), Q4)
    assert [each.quarter for each in made.quarters] == ["2027Q1", "2027Q2", "2027Q3", "2027Q4"]
    assert [each.expected for each in made.quarters] == pytest.approx([100] * 4)


def test_a_trend_is_followed_and_beats_repeating_the_last_quarter():
    made = forecast(year(100.0 + np.arange(365)), Q4)
    assert made.quarters[0].expected == pytest.approx(100 + 365 + 44.5, rel=0.01)
    assert made.error_share < made.repeat_error_share


def test_the_configs_growth_replaces_the_trend():
    made = forecast(year([100.0] * 365), Setting(Q4.first_day, growth_per_year=0.5))
    assert made.quarters[3].expected == pytest.approx(150, rel=0.01)


def test_the_interval_holds_about_as_often_as_it_says():
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        demands = random.gamma(4, 25, 365 + 90)
        ahead = forecast(year(demands[:365]), Q4).quarters[0]
        held.append(ahead.low <= demands[365:].mean() <= ahead.high)
    assert 0.75 <= np.mean(held) <= 0.95


def test_three_weeks_are_too_few():
    assert not forecast(year([100.0] * 21), Setting(date(2026, 1, 1))).is_available


def test_concurrent_demand_counts_time_and_not_jobs():
    # 2 GPUs all along, 8 more for 10% of the time, and 100 more for 1%.
    jobs = np.array([[0, 10, 50], [100, 10, 1], [2, 8, 100]], dtype=float)
    assert concurrent_demand(*jobs, [(0, 100)]) == 10
    assert concurrent_demand(*jobs, [(0, 100)], 100) == 102


@pytest.mark.parametrize("start", [0, 7, 40])
def test_the_search_finds_the_least_that_is_enough(start):
    for needed in range(42):
        search = Search(0, 40, start, stride=2)
        while search.probe is not None:
            search.learn(search.probe >= needed)
        assert search.least == (needed if needed <= 40 else None)


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (2.75, "$2.75"),
        (385_440, "$385,000"),
        (999_600, "$1 million"),
        (-1_927_200, "−$1.93 million"),
    ],
)
def test_money_has_three_figures(amount, text):
    assert money(amount) == text
