"""A database and a config of each released format, which every later version must open whole.

Each holds the same synthetic site: three jobs, a rejected row, and one of each kind of listing.
"""

import gzip
import shutil
from pathlib import Path

import pytest
from histories import HOUR, job, rows, write_export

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
