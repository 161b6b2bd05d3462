"""The formulas, against published values and a queue worked out from its balance equations."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurmcap.queueing.formulas import (
    Queue,
    allen_cunneen,
    erlang_c,
    kingman,
    pollaczek_khinchine,
    priority_factors,
)

HOUR = 3600


@pytest.mark.parametrize(
    ("ca", "queue_length", "kingman_hours", "allen_cunneen_hours"),
    [(0, 0, 0, 0), (1, 7.03125, 0.46875, 0.253433), (2, 28.125, 1.875, 1.013733)],
)
def test_64_gpus_at_15_jobs_an_hour(cli, ca, queue_length, kingman_hours, allen_cunneen_hours):
    options = f"--gpus 64 --jobs-per-hour 15 --runtime 4h --ca {ca} --cs 0 --json"
    result = json.loads(cli("model", *options.split()).stdout)
    assert result["utilization"] == pytest.approx(0.9375)
    assert result["probability_of_waiting"] == pytest.approx(0.506866, abs=1e-6)
    assert result["kingman"]["queue_length"] == pytest.approx(queue_length)
    assert result["kingman"]["mean_seconds"] == pytest.approx(kingman_hours * HOUR)
    assert result["kingman"]["p95_seconds"] == pytest.approx(kingman_hours * HOUR * math.log(20))
    assert result["allen_cunneen"]["mean_seconds"] / HOUR == pytest.approx(
        allen_cunneen_hours, abs=1e-6
    )


@pytest.mark.parametrize(("rate", "says"), [(10, "without limit"), (12, "2 jobs an hour")])
def test_overload_has_no_steady_state(cli, rate, says):
    options = ["model", "--gpus", 40, "--jobs-per-hour", rate, "--runtime", "4h"]
    assert says in cli(*options).stdout
    assert json.loads(cli(*options, "--json").stdout)["kingman"]["mean_seconds"] is None


def test_erlang_c_does_not_overflow():
    assert erlang_c(10_000, 9900) == pytest.approx(0.222777, abs=1e-6)


@pytest.mark.parametrize(
    ("servers", "waiting", "mean", "p95"),
    [
        (4, 0.509434, 0.127358, 0.580319),
        (5, 0.236152, 0.029519, 0.194056),
        (6, 0.099143, 0.008262, 0.057045),
    ],
)
def test_mmc(servers, waiting, mean, p95):
    queue = Queue(servers, 12, 1 / 4)
    wait = allen_cunneen(queue)
    found = (queue.probability_of_waiting, wait.mean_seconds, wait.p95_seconds)
    assert found == pytest.approx((waiting, mean, p95), abs=1e-6)


@given(st.integers(1, 40), st.floats(0.05, 0.98))
def test_erlang_c_agrees_with_the_balance_equations(servers, utilization):
    load = servers * utilization
    busy = load**servers / math.factorial(servers) / (1 - utilization)
    idle = sum(load**k / math.factorial(k) for k in range(servers))
    assert erlang_c(servers, load) == pytest.approx(busy / (busy + idle))


def test_pollaczek_khinchine_is_rate_times_second_moment():
    # Run times of 1 or 3, equally likely: a mean of 2, a second moment of 5 and a CV of 0.5.
    assert pollaczek_khinchine(0.4, 2, 0.5) == pytest.approx(0.4 * 5 / (2 * (1 - 0.8)))


def test_cobham():
    in_arrival_order = kingman(Queue(1, 0.8, 1)).mean_seconds
    assert in_arrival_order == pytest.approx(4)
    waits = [in_arrival_order * factor for factor in priority_factors([0.4, 0.4])]
    assert waits == pytest.approx([4 / 3, 20 / 3])


@pytest.mark.parametrize(
    "wrong", ["--gpus 0", "--jobs-per-hour -1", "--jobs-per-hour nan", "--runtime 4", "--ca -1"]
)
def test_nonsense_is_wrong_usage(cli, wrong):
    good = ["--gpus", 4, "--jobs-per-hour", 1, "--runtime", "1h"]
    assert wrong.split()[0] in cli("model", *good, *wrong.split(), status=2).stderr
