"""A database and a config of each released format, which every later version must open whole.

Each holds the same synthetic site: three jobs, a rejected row, and one of each kind of listing.
"""

import csv
import gzip
import shutil
from pathlib import Path

import pytest
from histories import HOUR, job, rows, write_export

from slurmcap.analysis.departments import measure_departments
from slurmcap.config import Config
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

HERE = Path(__file__).parent


def unpack(source, folder):
    data = gzip.decompress((source / "slurmcap.duckdb.gz").read_bytes())
    (folder / "slurmcap.duckdb").write_bytes(data)
    shutil.copy(source / "slurmcap.toml", folder)
    return folder


@pytest.fixture(scope="module", params=sorted(HERE.glob("[0-9]*")), ids=lambda each: each.name)
def source(request):
    return request.param


@pytest.fixture(scope="module")
def read_folder(source, tmp_path_factory):
    """The tests that only read share a copy, which the first of them brings up to date."""
    return unpack(source, tmp_path_factory.mktemp("stored"))


@pytest.fixture
def stored(read_folder, monkeypatch):
    monkeypatch.chdir(read_folder)


def values(query):
    return [tuple(row.values()) for row in rows(query)]


def test_the_jobs_are_whole_and_follow_the_configs_rules(stored):
    query = "select job_id, user_name, tier, state, wait_seconds, gpu_seconds from attempts"
    assert values(f"{query} order by 1") == [
        ("1", "ann", "ordinary", "COMPLETED", 0, 8 * 2 * HOUR),
        ("2", "bo", "urgent", "FAILED", 6600, 4 * HOUR),
        ("3", "cy", "ordinary", "CANCELLED", None, 0),
    ]
    assert values("select line from rejected_rows") == [(5,)]


@pytest.mark.parametrize(
    ("view", "count"),
    [
        *[("nodes", 2), ("node_outages", 1), ("reservations", 1), ("qos", 2), ("associations", 1)],
        *[("partitions", 1), ("events", 2), ("monitored_gpu_use", 1), ("reported_usage", 1)],
    ],
)
def test_the_listings_are_whole(stored, view, count):
    assert values(f"select count(*) from {view}") == [(count,)]


def test_its_pools_are_worked_out_again(stored):
    assert values("select distinct resource from attempts") == [("gpu",)]
    assert values("select distinct spans_pools from partition_pools") == [(False,)]


def test_more_can_be_loaded(cli, source):
    unpack(source, Path())
    more = write_export(Path("more.psv"), [job(9, HOUR).replace("|test|", "|synthetic|")])
    cli("ingest", more, "--timezone", "UTC")
    assert values("select count(*) from attempts") == [(4,)]


def test_billing_hours_that_format_3_did_not_store_are_unknown_until_loaded_again(cli):
    unpack(HERE / "3", Path())
    Path("slurmcap.toml").write_text('timezone = "Europe/Berlin"\n')
    stored = rows("select job_id, account, submitted_at, started_at, ended_at from attempts")
    ran = [each for each in stored if each["started_at"]]

    def load(*jobs):
        lines = ["|".join([*(str(v) for v in j.values()), "billing=5,cpu=1"]) for j in jobs]
        Path("new.psv").write_text(
            "\n".join(["JobID|Account|Submit|Start|End|AllocTRES", *lines, ""])
        )
        cli("ingest", "new.psv")

    def stated():
        cli("statements", "--year", 2026, "--out", "out")
        found = csv.DictReader(Path("out/charges.csv").read_text("utf-8-sig").splitlines())
        return [(row["billing_hours"], row["charge"]) for row in found]

    assert values("select sum(billing_hours) from usage") == [(None,)]
    hour = [f"2026-03-20T{at}:00:00" for at in (10, 10, 11)]
    load(dict(enumerate(["9", ran[0]["account"], *hour])))
    assert set(stated()) == {("", "")}  # and not the 5 of the one new job
    with open_period(Path("slurmcap.duckdb"), Config(), Selection()) as history:
        found = measure_departments(history)
    assert (found.has_unread_billing, found.period.all.billing_hours) == (True, None)

    with Path("slurmcap.toml").open("a") as config:
        config.write("[[rates]]\nbilling_hour = 2\n")
    assert "2 attempts of 2026 would go" in cli("statements", "--year", 2026, status=1).stderr
    load(*ran)
    assert sum(float(charge) for _, charge in stated()) == (2 + 1 + 1) * 5 * 2


def test_billing_hours_that_format_4_stored_are_kept(cli):
    unpack(HERE / "4", Path())
    assert values("select sum(billing_hours) from usage") == [(9 * 2 + 5 * 1,)]
