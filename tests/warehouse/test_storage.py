"""Whatever happens to a load, the earlier database stays whole."""

import resource
import stat
import subprocess
import sys
import time
import weakref
from pathlib import Path

import duckdb
import polars as pl
import pytest
from histories import job, rows, write_export

import slurmcap
from slurmcap.config import Machine
from slurmcap.locks import locked
from slurmcap.warehouse import storage
from slurmcap.warehouse.statements import append

DATABASE = Path("slurmcap.duckdb")


@pytest.fixture(autouse=True)
def three_jobs(cli):
    cli("ingest", write_export(Path("first.psv"), [job(n, n) for n in (1, 2, 3)]))


def start_load(first, count, **options):
    jobs = [job(n, n * 7) for n in range(first, first + count)]
    file = write_export(Path(f"{first}.psv"), jobs)
    command = [sys.executable, "-m", "slurmcap", "ingest", file]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def attempts():
    return rows("select count(*) as n from attempts")[0]["n"]


def test_loading_a_file_twice_changes_nothing(cli):
    before = DATABASE.read_bytes()
    assert "already loaded" in cli("ingest", "first.psv").stdout
    assert DATABASE.read_bytes() == before


def test_a_load_killed_at_any_stage(cli):
    for stage in ("Reading", "Merging", "Updating"):
        with start_load(100, 5000) as load:
            assert any(line.startswith(stage) for line in load.stderr)
            time.sleep(0.02)
            load.kill()
        assert attempts() in (3, 5003)
    cli("ingest", "100.psv")
    assert attempts() == 5003
    assert not list(Path().glob("slurmcap.duckdb.*"))


@pytest.mark.parametrize("room", [0.5, 1.05])
def test_a_full_disk(room):
    """No room for the copy, and room for the copy but not for the new rows."""
    before = DATABASE.read_bytes()
    most = int(len(before) * room)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    with start_load(100, 40_000, preexec_fn=fill_the_disk) as load:
        message = load.stderr.read()
    assert load.returncode == 1
    assert "The database is as it was" in message
    assert "Traceback" not in message
    assert DATABASE.read_bytes() == before
    assert not list(Path().glob("slurmcap.duckdb.*"))


def test_two_loads_at_once_take_turns():
    with start_load(100, 500) as one, start_load(1000, 500) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert attempts() == 1003


def test_a_load_that_waits_too_long_is_refused(cli, monkeypatch):
    monkeypatch.setattr(storage, "LOCK_WAIT_SECONDS", 0)
    with locked(Path("slurmcap.duckdb.lock").resolve()):
        assert "Another slurmcap" in cli("ingest", "first.psv", status=1).stderr


def test_an_analyst_s_open_connection_does_not_stop_a_load():
    with slurmcap.connect() as ours:
        with start_load(100, 5) as load:
            assert load.wait() == 0
        assert ours.sql("select count(*) from attempts").fetchall() == [(3,)]
    with duckdb.connect(DATABASE, read_only=True) as plain:
        with start_load(200, 5) as load:
            assert load.wait() == 0
        assert plain.sql("select count(*) from attempts").fetchall() == [(8,)]
    assert attempts() == 13


def test_the_database_and_a_loads_copy_of_it_are_private():
    assert stat.S_IMODE(DATABASE.stat().st_mode) == 0o600
    with storage.editing(DATABASE, Machine()):
        [folder] = Path().glob("*.loading-*")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_the_config_can_share_it(cli):
    Path("slurmcap.toml").write_text('readable_by = "group"')
    cli("ingest", "first.psv")
    assert stat.S_IMODE(DATABASE.stat().st_mode) == 0o640


def test_a_load_does_not_keep_the_batches_that_it_has_stored():
    frame = pl.DataFrame({"n": [1, 2]})
    kept = weakref.ref(frame)
    with duckdb.connect() as con:
        con.execute("create table numbers (n bigint); begin")
        append(con, "numbers", frame)
        del frame
        assert kept() is None
        assert con.execute("select sum(n) from numbers").fetchall() == [(3,)]


def test_a_load_renews_the_stored_views_of_another_version(cli):
    with duckdb.connect(DATABASE) as con:
        con.execute("create or replace view jobs as select 1 as old")
        con.execute("update view_versions set views_checksum = 'another'")
    for number in (8, 9):
        cli("ingest", write_export(Path("more.psv"), [job(number, number)]))
    with duckdb.connect(DATABASE, read_only=True) as con:
        assert con.sql("select count(job_id) from jobs").fetchall() == [(5,)]
        meanings = (
            "select bool_and(comment is not null) from duckdb_columns() where table_name = 'jobs'"
        )
        assert con.sql(meanings).fetchall() == [(True,)]
