"""Whole reviews of synthetic sites whose exports cannot support every verdict."""

import json
import shutil
from pathlib import Path

import pytest
from histories import HOUR, job, write_export

TARGET = '\n[[tiers]]\nname = "all"\nqos = "normal"\ntarget = "p95=2h"\n'


@pytest.fixture
def loaded(cli, data):
    def load(name, config=""):
        shutil.copytree(data / name, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
        Path().chmod(0o700)
        with Path("slurmcap.toml").open("a") as file:
            file.write(config)
        files = [*Path().glob("exports"), *Path().glob("*.gz"), *Path().glob("[sn]*.conf")]
        cli("ingest", *files)

    return load


@pytest.fixture
def review(cli):
    return lambda *options: json.loads(cli("review", "--json", *options).stdout)


@pytest.mark.parametrize(
    ("name", "to_export"),
    [
        ("one-partition", "no job of partition gpu"),
        ("no-duplicates", "--duplicates"),
    ],
)
def test_understated_use_sizes_nothing(loaded, review, name, to_export):
    loaded(f"defaults/{name}")
    found = review()
    assert to_export in found["memo"]["headline"]
    assert "at least" in found["findings"]["usage"]["headline"]
    made = found["plan"]
    assert (made["verdict"], made["options"], made["sizing"]["replay"]) == ("no_advice", [], None)


@pytest.mark.parametrize("options", [["--no-plan"], []])
def test_holds_break_no_promise(loaded, review, options):
    loaded("defaults/no-eligible")
    found = review(*options)
    assert "Eligible" in found["memo"]["headline"]
    promise = found["waits"]["promises"]["all"]
    assert (promise["is_met"], promise["weeks_missed"]) == (None, 0)
    assert ">Missed<" not in Path("review.html").read_text()


def test_a_guessed_size_buys_nothing(loaded, review):
    loaded("defaults/unknown-size")
    found = review()
    assert "scontrol show node" in found["memo"]["headline"]
    assert found["totals"]["utilization"] is None
    assert "hours" not in found["ledger"]
    assert found["predictions"]["kingman"]["mean_seconds"] is None
    assert found["plan"]["recommended"] is None
    assert {(*o["capacity_change"], o["utilization"]) for o in found["plan"]["options"]} == {
        (None,)
    }


def test_with_no_config_there_is_no_promise_price_or_order(loaded, review):
    loaded("defaults/newer-listing")
    Path("slurmcap.toml").unlink()
    found = review()
    # Served in order of arrival, these jobs' p95 is 12 hours on today's 8 GPUs, and 0 on 12.
    assert found["memo"]["headline"].endswith("95% within 2 hours would take 1 more node (4 GPUs).")
    assert found["waits"]["promises"] == {}
    page = Path("review.html").read_text()
    assert not any(text in page for text in ("$", "Promises kept", "Recommended"))


def test_a_waiting_array_breaks_the_promise_and_the_plan_agrees(loaded, review):
    loaded("sites/waiting-array", TARGET)
    found = review()
    assert found["waits"]["all"]["still_pending"] == 2000
    assert found["waits"]["promises"]["all"]["is_met"] is False
    assert "healthy" not in found["findings"]["causes"]["headline"]
    assert not any(option["meets_targets"] for option in found["plan"]["options"])


def test_a_log_alone_gives_a_review(loaded, review, cli):
    loaded("sites/log-only")
    found = review()
    assert found["waits"]["all"]["p95_seconds"] == 30
    assert found["plan"]["verdict"] == "no_advice"
    assert "sacct" in found["memo"]["headline"]
    assert "AllocTRES" in cli("simulate", "--add", 8, status=1).stderr


@pytest.mark.parametrize(
    "jobs",
    [
        [job(1, 0)],
        [job(n, n * 20 * HOUR, run=None, state="PENDING") for n in range(1, 100)],
        [job(n, n * 20 * HOUR, run=0) for n in range(1, 100)],
    ],
    ids=["one job", "none started", "none took any time"],
)
def test_a_thin_history_gets_no_advice(cli, review, jobs):
    cli("ingest", write_export(Path("jobs.psv"), jobs))
    assert review()["plan"]["recommended"] is None
