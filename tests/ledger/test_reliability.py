import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import lambertw

from slurmcap.queueing.reliability import (
    checkpoint_interval,
    checkpoint_loss,
    excess_failures,
    poisson_rate,
    spares_needed,
)


@pytest.mark.parametrize(
    ("events", "low", "high"), [(0, 0, 3.689), (1, 0.0253, 5.572), (10, 4.795, 18.39)]
)
def test_intervals_match_the_published_table(events, low, high):
    rate = poisson_rate(events, 2)
    assert (rate.low, rate.high) == approx((low / 2, high / 2), rel=2e-3)


def test_the_chance_of_an_excess_can_be_worked_out():
    # All four failures fall on a given one of ten nodes once in 10,000, and on any once in 1,000.
    records = {str(node): (4 * (node == 0), 90) for node in range(10)}
    assert excess_failures(records, 10, 0.01)["0"].p_value == approx(0.001)
    # A node that was there for most of the time is expected to have most of the failures.
    assert not excess_failures(records | {"0": (4, 900)}, 10, 0.01)


def test_a_very_bad_node_does_not_hide_a_second():
    records = {str(node): (node % 5 == 0, 90) for node in range(50)}
    found = excess_failures(records | {"awful": (300, 90), "bad": (7, 90)}, 52, 0.01)
    assert found.keys() == {"awful", "bad"}
    assert found["bad"].expected == approx(0.2)


@pytest.mark.parametrize("mean", [0.3, 5])
def test_healthy_clusters_are_rarely_accused_and_a_bad_node_is_found(mean):
    rng = np.random.default_rng(1)

    def named(extra):
        days = rng.uniform(30, 90, 200)
        counts = rng.poisson(mean * days / 90)
        records = {str(n): record for n, record in enumerate(zip(counts, days, strict=True))}
        return set(excess_failures(records | extra, 200 + len(extra), 0.01))

    assert sum(bool(named({})) for _ in range(500)) <= 10
    assert sum("bad" in named({"bad": (rng.poisson(4 * mean + 11), 90)}) for _ in range(100)) >= 90


def test_spares_cover_the_binomial_tail():
    # Of ten nodes each out a tenth of the time, at most 2 are out 93.0% of it and at most 3, 98.7%.
    assert [spares_needed(10, 0.1, confidence) for confidence in (0.92, 0.95, 0.99)] == [2, 3, 4]
    assert (spares_needed(10, 0, 0.95), spares_needed(10, 1, 0.95)) == (0, 10)


@pytest.mark.parametrize(("cost", "mttf"), [(22.5, 1e7), (300, 28_800), (600, 3600)])
def test_the_interval_is_the_exact_optimum(cost, mttf):
    exact = mttf * (1 + lambertw(-math.exp(-cost / mttf - 1)).real)
    assert checkpoint_interval(cost, mttf) == approx(exact, rel=2e-3)


def test_the_loss_matches_a_simulated_job():
    lives = np.random.default_rng(2).exponential(7200, 200_000)
    saved = (lives // (900 + 60) * 900).sum()
    assert checkpoint_loss(900, 60, 7200) == approx(1 - saved / lives.sum(), rel=0.01)
