"""The fitted replay and the plan, against what real schedulers did."""

import csv
import gzip
import json
from functools import cache
from statistics import geometric_mean

import numpy as np
import pytest
from histories import run_cli
from planning.planted import ONE_THREAD, plan


@cache
def ask(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def loaded(folder, *files):
    (folder / "site.toml").write_text(f'timezone = "UTC"\n{ONE_THREAD}')
    options = ("--db", folder / "db", "--config", folder / "site.toml")
    run_cli("ingest", *files, *options)
    return options


@pytest.fixture(scope="module", params=["", "sacct.psv"], ids=["all files", "sacct alone"])
def export(request, data):
    return data / "what-if" / "32gpu" / request.param


@pytest.fixture(scope="module")
def base(export, tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("base"), export)


@pytest.fixture(scope="module")
def kth(data, tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("kth"), data / "swf" / "KTH-SP2.swf.gz")


@pytest.fixture(scope="module")
def gaia(data, tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("gaia"), data / "swf" / "UniLu-Gaia.swf.gz")


def real_waits(data, run, qos=None):
    with (data / "what-if" / run / "sacct.psv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="|") if qos in (None, row["QOS"])]
    return [int(row["Start"]) - int(row["Eligible"]) for row in rows]


def close_to(seconds):
    return pytest.approx(seconds, rel=0.2, abs=3)


@pytest.mark.parametrize("gpus", [32, 40, 48])
def test_more_gpus_do_what_they_did_on_real_slurm(data, base, gpus):
    real = real_waits(data, f"{gpus}gpu")
    # With nothing added the prediction is the record itself, so there the replay is on trial.
    side = "unchanged" if gpus == 32 else "predicted"
    predicted = ask("simulate", "--add", max(gpus, 40) - 32, *base)[side]["all"]
    assert predicted["mean_seconds"] == close_to(np.mean(real))
    assert predicted["p95_seconds"] == close_to(np.percentile(real, 95))


def test_preemption_does_what_it_did_on_real_slurm(data, base):
    predicted = ask("simulate", "--preempt", *base)["predicted"]
    assert predicted["all"]["mean_seconds"] == close_to(np.mean(real_waits(data, "32gpu-preempt")))
    for qos in ("deadline", "normal"):
        real = np.percentile(real_waits(data, "32gpu-preempt", qos), 95)
        assert predicted["by_tier"][qos]["p95_seconds"] == close_to(real)


def test_the_replay_sizes_the_cluster_as_real_slurm_needed(data, export, base):
    needed = next(n for n in (32, 40, 48) if np.percentile(real_waits(data, f"{n}gpu"), 95) <= 60)
    # From sacct alone the size would be a guess, which buys nothing.
    size = [] if export.is_dir() else ["--capacity", 32]
    assert plan("--target", "p95=60s", *size, *base)["sizing"]["replay"] == needed


def test_gaia_is_not_advised_to_buy(gaia):
    found = plan(*gaia)
    assert found["verdict"] != "buy"
    assert all(option["annual_cost"] is None for option in found["options"])
    assert not any("besteffort jobs first" in option["title"] for option in found["options"])


def test_on_kth_and_gaia_backtests_miss_the_mean_by_less_than_repeating_a_quarter(kth, gaia):
    pairs = [(kth, "1996Q4", "1997Q1"), (kth, "1997Q1", "1997Q2"), (kth, "1997Q2", "1997Q3")]
    replayed, repeated = [], []
    for site, seen, unseen in [*pairs, (gaia, "2014Q2", "2014Q3")]:
        found = ask("backtest", "--fit", seen, "--predict", unseen, *site)
        observed, predicted = (found[k]["all"]["mean_seconds"] for k in ("observed", "predicted"))
        earlier = found["fitted_period"]["mean_seconds"]
        replayed.append(max(observed / predicted, predicted / observed))
        repeated.append(max(observed / earlier, earlier / observed))
    assert geometric_mean(replayed) < geometric_mean(repeated)


def test_the_predicted_quarters_starts_do_not_change_the_prediction(data, kth, tmp_path):
    lines = gzip.decompress((data / "swf" / "KTH-SP2.swf.gz").read_bytes()).decode().splitlines()
    [began] = (int(line.split(":")[1]) for line in lines if line.startswith("; UnixStartTime"))
    first, end = (
        np.datetime64(day, "s").astype(int) - began for day in ("1997-04-02", "1997-06-29")
    )
    for place, cells in enumerate(line.split() for line in lines):
        if cells and cells[0] != ";" and first < int(cells[1]) < end and int(cells[2]) >= 0:
            lines[place] = " ".join([*cells[:2], str(place % 500), *cells[3:]])
    (tmp_path / "KTH-SP2.swf").write_text("\n".join(lines) + "\n")
    real, changed = (
        ask("backtest", "--fit", "1997Q1", "--predict", "1997Q2", *site)
        for site in (kth, loaded(tmp_path, tmp_path / "KTH-SP2.swf"))
    )
    assert changed["observed"] != real["observed"]
    assert changed["predicted"] == real["predicted"]


@pytest.mark.parametrize("trace", ["KTH-SP2", "SDSC-SP2"])
def test_easy_matches_an_independent_simulator(data, trace, tmp_path):
    site = loaded(tmp_path, data / "swf" / "easy-reference" / f"{trace}.swf.gz")
    found = ask("simulate", "--policy", "easy", "--quarter", "all", *site)
    observed, predicted = (found[k]["all"]["mean_seconds"] for k in ("observed", "predicted"))
    assert predicted == pytest.approx(observed, rel=0.004)
