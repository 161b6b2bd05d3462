from datetime import date, timedelta

import numpy as np
import pytest

from slurmcap.planning.forecast.quarters import forecast
from slurmcap.planning.rules_of_thumb import concurrent_demand
from slurmcap.planning.search import least
from slurmcap.units import money
from slurmcap.warehouse.quarters import Quarter

OCTOBER = date(2026, 10, 1)
NEXT_YEAR = [Quarter(2027, number) for number in (1, 2, 3, 4)]


def up_to_new_year(demands):
    first_day = date(2027, 1, 1) - timedelta(days=len(demands))
    return {first_day + timedelta(days=day): own for day, own in enumerate(demands)}


def forecast_of(demands, **given):
    return forecast(up_to_new_year(demands), OCTOBER, NEXT_YEAR, **given)


def noisy(demands):
    return demands * np.random.default_rng(0).gamma(100, 0.01, len(demands))


def test_steady_demand_is_carried_on():
    made = forecast_of([100.0] * 365)
    assert [each.quarter for each in made.quarters] == ["2027Q1", "2027Q2", "2027Q3", "2027Q4"]
    assert [each.expected for each in made.quarters] == pytest.approx([100] * 4)


def test_a_trend_is_followed_and_beats_repeating_the_last_quarter():
    made = forecast_of(100.0 + np.arange(365))
    assert made.quarters[0].expected == pytest.approx(100 + 365 + 44.5, rel=0.01)
    last = made.past[-1]
    assert abs(last.forecast - last.observed) < abs(last.repeated - last.observed) / 5


def test_the_configs_growth_replaces_the_trend():
    made = forecast_of([100.0] * 365, growth_per_year=0.5)
    assert made.quarters[3].expected == pytest.approx(150, rel=0.01)


def test_the_interval_holds_about_as_often_as_it_says():
    random, held = np.random.default_rng(0), []
    for _ in range(100):
        demands = random.gamma(4, 25, 365 + 90)
        ahead = forecast_of(demands[:365]).quarters[0]
        held.append(ahead.low <= demands[365:].mean() <= ahead.high)
    assert 0.75 <= np.mean(held) <= 0.95


def test_three_weeks_are_too_few():
    assert forecast_of([100.0] * 21) is None


def test_concurrent_demand_counts_time_and_not_jobs():
    # 2 GPUs all along, 8 more for 10% of the time, and 100 more for 1%.
    jobs = np.array([[0, 10, 50], [100, 10, 1], [2, 8, 100]], dtype=float)
    assert concurrent_demand(*jobs, [(0, 100)]) == 10
    assert concurrent_demand(*jobs, [(0, 100)], 100) == 102


def test_seasons_are_followed_where_they_have_proved_better():
    by_quarter = {1: 150, 2: 100, 3: 50, 4: 100}
    days = up_to_new_year([0] * 1095)
    made = forecast_of(noisy(np.array([by_quarter[(day.month + 2) // 3] for day in days])))
    assert made.is_seasonal
    assert [own.expected for own in made.quarters] == pytest.approx([150, 100, 50, 100], rel=0.1)


@pytest.mark.parametrize("growth", [1.0, 1.2])
def test_a_busy_season_at_the_start_of_the_last_year_is_no_falling_trend(growth):
    days = up_to_new_year([0] * 1095)
    demands = [(175 if day.month <= 3 else 100) * growth ** (day.year - 2026) for day in days]
    first, *_, last = forecast_of(noisy(np.array(demands))).quarters[:4]
    assert first.expected == pytest.approx(175 * growth, rel=0.12)
    assert last.expected == pytest.approx(100 * growth, rel=0.08)


def test_one_odd_quarter_a_year_ago_is_no_season():
    days = up_to_new_year([0] * 1095)
    made = forecast_of(
        noisy(np.array([200 if (d.year, d.month) == (2026, 2) else 100 for d in days]))
    )
    assert made.quarters[0].expected == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize(
    ("busy_days", "expected"),
    [
        (range(-49, -35), 100),  # one deadline
        (range(-35, 0), 300),  # a rise that has lasted five weeks
        ([*range(-49, -35), *range(-140, -126)], 100 + 200 * 14 / 92),  # a deadline each quarter
        (range(-14, 0), 100 + 200 * 14 / 92),  # it is too early to tell
    ],
)
def test_a_surge_is_told_from_lasting_demand(busy_days, expected):
    demands = np.full(365, 100.0)
    demands[list(busy_days)] = 300
    assert forecast_of(noisy(demands)).quarters[0].expected == pytest.approx(expected, rel=0.08)


def test_the_search_finds_the_least_that_is_enough():
    assert [least(0, 40, needed.__le__) for needed in range(41)] == list(range(41))
    assert least(0, 40, (11).__le__, step=5) == 15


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
