import math
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from histories import DAY, HOUR, START

from slurmcap.planning import odds, thresholds
from slurmcap.warehouse.quarters import Quarter


def test_the_chance_agrees_with_the_range():
    own = odds.estimate(10 * HOUR, 10 * HOUR, 1, 0)
    low, high = own.range_seconds
    assert [own.chance_over(at) for at in (low, 10 * HOUR, high)] == pytest.approx([0.9, 0.5, 0.1])


def test_the_chances_are_those_of_laplaces_distribution():
    drawn = np.random.default_rng(0).laplace(size=400_000)
    drawn /= drawn.std()
    for deviations in (-3, -0.5, 1):
        chance = odds.chance_for(deviations)
        assert chance == pytest.approx((drawn < deviations).mean(), abs=0.002)
        assert odds.deviations_for(chance) == pytest.approx(deviations)


def test_a_year_ahead_is_twice_as_unsure_as_next_quarter():
    next_quarter, in_a_year = (odds.estimate(HOUR, HOUR, 1, ahead).deviation for ahead in (0, 3))
    assert in_a_year == pytest.approx(2 * next_quarter)


def test_the_schedulers_own_delay_is_no_risk():
    assert odds.estimate(30, 30, 1, 3).chance_over(45) < 0.001


def quarters_of(*hours):
    """A job each hour from New Year on, which waits so long in each quarter."""
    at = np.arange(0, 91 * len(hours) * DAY, HOUR)
    quarter = np.searchsorted(np.cumsum([90, 91, 92]) * DAY, at, "right")
    waits = np.array(hours)[quarter.clip(0, len(hours) - 1)] * HOUR
    return pl.DataFrame({"eligible_at": START.timestamp() + at, "wait_seconds": waits})


def test_a_past_quarter_is_predicted_without_seeing_it():
    tests = odds.past_tests(quarters_of(2, 2, 20), Quarter(2026, 3), ZoneInfo("UTC"))
    assert [(own.quarter, own.is_in_range) for own in tests] == [
        ("2026Q2", True),
        ("2026Q3", False),
    ]
    assert tests[1].predicted.seconds == pytest.approx(2 * HOUR)


def test_a_quarter_that_ends_calmly_is_pulled_towards_its_second_half():
    start = START.timestamp()
    found = odds.pull(quarters_of(4, 2), start, start + 180 * DAY)
    assert math.log(found) == pytest.approx(thresholds.LATE_WEIGHT * math.log(1 / 2), abs=1e-3)
