"""A replay whose queue grows without end, unlike the real one, predicts nothing and says so."""

import json
import re

import pytest
from histories import DAY, HOUR, job, opened, run_cli, write_export
from planning.planted import plan

from slurmcap.cluster.scenario import Scenario
from slurmcap.model import predict
from slurmcap.model.fitting import fit


def overloaded(days, **asked):
    """Jobs that never wait and keep 10 GPUs or cores busy, where the config says 2."""
    return [job(10_000 + number, 600 * number, 0, 6000, **asked) for number in range(days * 144)]


def without_nodes(lines):
    return [line.replace("|n-1|", "||") for line in lines]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overloaded")
    (folder / "site.toml").write_text('timezone = "UTC"\n[[capacity]]\ngpus = 2')
    options = ["--db", folder / "db", "--config", folder / "site.toml"]
    run_cli("ingest", write_export(folder / "jobs.psv", without_nodes(overloaded(20))), *options)
    return options


def words(text):
    return " ".join(text.split())


def test_simulate_stops_early_and_shows_the_recorded_waits(site):
    text = words(run_cli("simulate", "--add", 1, *site).stdout)
    # Left to run, it would have reached 2,300.
    assert "failed its check: its queue grew past 504 jobs" in text
    assert re.search("All jobs 2,880 0 s / 0 s – 0 s / 0 s", text)


def test_backtest_predicts_from_the_record_alone(site):
    days = ("--from", "2026-01-11", "--to", "2026-01-20")
    text = words(run_cli("backtest", *days, *site).stdout)
    assert "failed its check" in text
    found = json.loads(run_cli("backtest", *days, "--json", *site).stdout)
    assert found["predicted"]["all"]["count"] == 1440
    assert found["predicted"]["all"]["mean_seconds"] < 60


def test_the_review_says_so(site, tmp_path):
    run_cli("review", *site, "--no-plan", "--out", tmp_path)
    page = words((tmp_path / "review.html").read_text())
    assert "The replay could not follow the record" in page
    assert "failed its check" in page


def test_the_plan_gives_no_advice(site):
    found = plan(*site)
    assert (found["verdict"], found["options"]) == ("no_advice", [])
    assert "failed its check" in found["recommendation"]


def test_a_queue_of_cpu_jobs_that_runs_away_leaves_the_gpu_jobs_their_what_if(tmp_path):
    on_gpus = [job(n + 1, n // 2 * DAY, n % 2 * HOUR) for n in range(20)]
    lines = without_nodes(on_gpus + overloaded(10, gpus=0, partition="cpu"))
    sizes = {"capacity": [{"gpus": 1, "cpus": 2}]}
    with opened(tmp_path, lines, sizes) as history:
        fitted = fit(history.of("gpu"))
    assert (fitted.check.has_failed, fitted.check.failed_resources) == (False, ("cpu",))
    [pool] = fitted.observed.of(resource="gpu").capacity
    found = predict(fitted.model, fitted.workload, Scenario(add_nodes={pool: 1})).by("resource")
    assert found["gpu"].mean_seconds < 60
    assert found["cpu"] == fitted.observed.of(resource="cpu").stats()
