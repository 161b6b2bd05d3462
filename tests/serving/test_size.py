import math
from pathlib import Path

import ciw
import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from slurmcap.serving import fleet

MMC = "size --rate 12 --service-rate 4"
TOKENS = "--prefill-rate 8000 --decode-rate 40 --concurrency 8"


def test_the_worked_example_takes_six_replicas(answer, cli):
    found = answer(f"{MMC} --target p95=0.1s --price 3")
    assert (found["replicas"], found["utilization"], found["model"]) == (6, 0.5, "M/M/6")
    assert found["cost_per_million"] == approx(416.67, abs=0.005)
    assert "$416.67 a million" in cli("serving", *MMC.split(), "--target=0.1s", "--price=3").stdout


@pytest.mark.parametrize(
    ("replicas", "expected"),
    [
        (4, (0.509434, 0.127358, 0.580319)),
        (5, (0.236152, 0.029519, 0.194056)),
        (6, (0.099143, 0.008262, 0.057045)),
    ],
)
def test_erlang_c_values(answer, replicas, expected):
    found = answer(f"{MMC} --target p95=0.1s --replicas {replicas}")
    keys = ("probability_of_waiting", "mean_wait_seconds", "p95_wait_seconds")
    assert [found[key] for key in keys] == approx(expected, abs=1e-6)
    assert (found["is_met"], found["fewest_replicas"]) == (replicas == 6, 6)
    assert found["cost_per_million"] is None


def test_latency_percentile_is_that_of_the_exact_mmc_response_time(answer):
    found = answer(f"{MMC} --latency p99=1.25s --network 30ms --overhead 10ms")
    assert found["replicas"] == 5
    waiting, drain, seconds = 0.236152, 5 * 4 - 12, found["p99_latency_seconds"] - 0.04
    both = (drain * math.exp(-4 * seconds) - 4 * math.exp(-drain * seconds)) / (drain - 4)
    assert (1 - waiting) * math.exp(-4 * seconds) + waiting * both == approx(0.01, rel=1e-3)
    parts = [0.03, 0.029519, 0.25, 0.01, 0.319519]
    assert list(found["mean_latency"].values()) == approx(parts, abs=1e-6)
    assert list(found["in_flight"].values()) == approx([0.354228, 3, 3.834228], abs=1e-5)


def test_headroom_ends_where_the_target_does(answer):
    # M/M/1: the p95 response time is ln(20)/(mu - lambda).
    room = answer("size --rate 2 --service-rate 10 --latency 1s")["headroom"]
    assert room["max_rate"] == approx(10 - math.log(20), rel=1e-3)
    assert room["one_replica_out"]["p95_wait_seconds"] is None
    room = answer(f"{MMC} --target 0.1s")["headroom"]
    assert room["one_replica_out"]["p95_wait_seconds"] == approx(0.194056, abs=1e-6)
    assert (room["one_replica_out"]["is_met"], room["replicas_with_spare"]) == (False, 7)


def test_flops_give_a_constant_service_time_and_the_pollaczek_khinchine_wait(answer):
    found = answer("size --rate 5 --flops 4e13 --peak-flops 1e15 --efficiency 40% --target 1s")
    assert (found["model"], found["traffic"]["service_seconds"]) == ("M/D/1", approx(0.1))
    assert found["mean_wait_seconds"] == approx(5 * 0.1**2 / (2 * (1 - 0.5)))


def test_a_replica_that_batches_is_that_many_servers(answer):
    found = answer(f"{MMC} --concurrency 3 --target 0.1s")
    assert (found["replicas"], found["p95_wait_seconds"]) == (2, approx(0.057045, abs=1e-6))


def test_the_azure_log_loads_as_it_is(answer, azure):
    found = answer(f"size {TOKENS} --target 0.5s --requests", azure)
    traffic, log = found["traffic"], found["traffic"]["log"]
    assert log["requests"] == 19_366
    measured = [log["rate"], traffic["ca"], log["mean_prompt_tokens"], log["mean_generated_tokens"]]
    assert measured == approx([5.530, 1.094, 1154.7, 211.1], rel=1e-3)
    assert traffic["service_seconds"] == approx(1154.7 / 8000 + 211.1 / 40, rel=1e-3)
    # Its busy minutes need a replica that the hour's average does not.
    assert (found["formula_replicas"], found["replay_replicas"], found["replicas"]) == (5, 6, 6)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_replay_agrees_with_ciw(answer, monkeypatch, is_compiled):
    monkeypatch.setattr(fleet, "_LONG_LOG", 0 if is_compiled else math.inf)
    random = np.random.default_rng(3)
    gaps, services = random.gamma(0.5, 0.2, 2000).round(4), random.gamma(2, 0.12, 2000).round(4)
    rows = (f"{at:.4f},{seconds}" for at, seconds in zip(gaps.cumsum(), services, strict=True))
    Path("log.csv").write_text("arrived_at,service_seconds\n" + "\n".join(rows))
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Sequential([*gaps.tolist(), 1e9])],
        service_distributions=[ciw.dists.Sequential(services.tolist())],
        number_of_servers=[3],
    )
    other = ciw.Simulation(network)
    other.simulate_until_max_time(1e6)
    waits = [record.waiting_time for record in other.get_all_records()]
    found = answer("size --requests log.csv --target 1s --replicas 3")
    assert found["mean_wait_seconds"] == approx(np.mean(waits))
    assert found["p95_wait_seconds"] == approx(np.percentile(waits, 95))


def test_bursty_arrivals_wait_as_the_exact_gm1_queue_says(answer):
    # Gamma gaps of shape 1/4: the chance of waiting solves s = (1 + 4(1 - s)/rho)^(-1/4).
    chance = 0.5
    for _ in range(500):
        chance = (1 + 4 * (1 - chance) / 0.5) ** -0.25
    found = answer("size --rate 2 --service-rate 4 --ca 2 --replicas 1 --target 10s")
    assert found["probability_of_waiting"] == approx(chance, rel=0.02)
    assert found["mean_wait_seconds"] == approx(chance / (4 * (1 - chance)), rel=0.04)
    assert found["formula"]["mean_wait_seconds"] == approx(0.25 * (4 + 1) / 2)


def test_a_rate_plays_the_log_faster(answer):
    Path("log.csv").write_text("time,service_ms\n" + "".join(f"{n},900\n" for n in range(200)))
    assert answer("size --requests log.csv --target 0s")["replicas"] == 1
    assert answer("size --requests log.csv --target 0s --rate 3")["replicas"] == 3


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        (f"{MMC} --target 1s --replicas 2", 1, "grows by 4 requests a second. The target takes 4"),
        (f"{MMC} --target 1s --replicas 3", 1, "Overloaded: the load is 100%"),
        ("size --rate -12 --service-rate 4 --target 1s", 2, "'-12' must be more than 0"),
        ("size --rate nan --service-rate 4 --target 1s", 2, "--rate"),
        (f"{MMC} --latency 0.2s", 1, "749 ms at that percentile (mean 250 ms). Raise --latency"),
        (f"{MMC} --latency 0.3s --cs 0 --network 0.1s", 1, "Raise --latency above 350 ms"),
        (MMC, 2, "Give --target for the wait in the queue or --latency"),
        (f"{MMC} --target p100=1s", 2, "a percentile below 100"),
        (f"{MMC} --target 5", 2, "with a unit"),
        (f"{MMC} --target 1s --service-time 1s", 2, "either --service-rate or --service-time"),
        (f"{MMC} --target 1s --concurrency 0", 2, "--concurrency: Input should be greater"),
        ("size --rate 1 --flops 1e12 --target 1s", 2, "--peak-flops and --efficiency go together"),
        ("size --rate 1e8 --service-rate 1 --target 1s", 1, "Check the units"),
        ("size --rate 1 --service-rate 1e-320 --target 1s", 1, "Check the units"),
        ("size --requests absent.csv --target 1s", 1, "absent.csv: cannot open it"),
    ],
)
def test_refusals_say_why(refusal, command, status, words):
    assert words in refusal(command, status=status)


def test_a_log_of_tokens_asks_for_their_rates(refusal, azure):
    assert "--prefill-rate and --decode-rate" in refusal("size --target 1s --requests", azure)
