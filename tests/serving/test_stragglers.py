import math
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from pytest import approx  # noqa: PT013


def test_the_slowest_of_exponential_workers_is_exact(answer):
    for gang in answer("stragglers --mean 200ms --workers 2,8,1024,100000")["gangs"]:
        workers = gang["workers"]
        harmonic = sum(1 / n for n in range(1, workers + 1))
        assert gang["mean_seconds"] == approx(0.2 * harmonic, rel=1e-6)
        assert gang["mean_tax"] == approx(harmonic - 1, abs=1e-5)
        for name, share in {"p50": 0.5, "p99": 0.99, "p999": 0.999}.items():
            assert (1 - math.exp(-gang[f"{name}_seconds"] / 0.2)) ** workers == approx(share)


def test_the_slower_of_two_has_its_known_mean(answer):
    def mean(shape):
        return answer(f"stragglers --mean 1s --workers 2 {shape}")["gangs"][1]["mean_seconds"]

    assert mean("--distribution normal --cv 0.1") == approx(1 + 0.1 / math.sqrt(math.pi))
    assert mean("--cv 0.5") == approx(2 * NormalDist().cdf(math.sqrt(math.log(1.25) / 2)))
    assert mean(f"--distribution gamma --cv {0.5**0.5}") == approx(11 / 8)
    assert mean("--cv 0") == approx(1)


def test_measured_times_match_gangs_drawn_at_random(answer):
    random = np.random.default_rng(0)
    seconds = random.lognormal(0, 0.3, 5000).round(5)
    Path("steps.txt").write_text("\n".join(map(str, seconds)))
    _, gang, large = answer("stragglers steps.txt --workers 8,4096")["gangs"]
    slowest = random.choice(seconds, (200_000, 8)).max(axis=1)
    found = [gang["mean_seconds"], gang["p50_seconds"], gang["p99_seconds"]]
    assert found == approx([slowest.mean(), *np.percentile(slowest, [50, 99])], rel=0.01)
    assert gang["lower_bounds"] == ["p999"]
    assert large["lower_bounds"] == ["mean", "p50", "p99", "p999"]


def test_a_small_sample_gives_no_tax_on_a_tail_that_it_cannot_show(answer):
    Path("steps.txt").write_text("\n".join(map(str, range(1, 51))))
    gang = answer("stragglers steps.txt --workers 2")["gangs"][1]
    assert gang["p99_tax"] is None
    assert gang["mean_seconds"] == approx(sum(n * (2 * n - 1) for n in range(1, 51)) / 50**2)


def test_workers_that_slow_down_together_are_pointed_out(cli):
    rows = (f"{step},{rank},{100 + step * 10}" for step in range(50) for rank in range(8))
    Path("steps.csv").write_text("step,rank,step_time_ms\n" + "\n".join(rows))
    said = " ".join(cli("serving", "stragglers", "steps.csv").stdout.split())
    assert "the slowest of 8 took 345 ms" in said
    assert "slow down together" in said


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("stragglers", "Give either a FILE"),
        ("stragglers --mean 1s --workers 0", "not a list of sizes"),
        ("stragglers --mean 1s --distribution gamma", "needs a --cv"),
        ("stragglers --mean 1s --distribution exponential --cv 2", "has a --cv of 1"),
    ],
)
def test_refusals_say_why(refusal, command, words):
    assert words in refusal(command, status=2)
