"""No command writes over a file of the user's, or mixes into one."""

from pathlib import Path

import duckdb
import pytest
from histories import job, rows, write_export

from slurmcap import own_files
from slurmcap.errors import SlurmcapError
from slurmcap.review.templates import environment

DATABASE = Path("slurmcap.duckdb")
WAL = Path("slurmcap.duckdb.wal")


@pytest.fixture
def loaded(cli):
    Path("table.csv").write_text("submitted_at,run_seconds,gpus\n2026-03-02 09:00:00,60,1\n")
    cli("ingest", write_export(Path("jobs.psv"), [job(1, 1)]), "table.csv")


def contents():
    return {path: path.read_bytes() for path in Path().glob("[!.]*")}


def test_the_users_files_and_database_are_left_alone(cli, loaded):
    Path("slurmcap.toml").write_text('timezone = "UTC"\n')
    before = contents()
    query = "select submitted_at, run_seconds, gpus from attempts"
    for name in ("jobs.psv", "table.csv", "slurmcap.toml"):
        refusal = cli("sql", query, "--format", "csv", "--out", name, status=1)
        assert "left alone" in refusal.stderr
    assert "other files" in cli("demo", "--out", ".", status=1).stderr
    assert "not the demo's" in cli("demo", "--db", DATABASE, status=1).stderr
    assert contents() == before


def test_a_result_is_refreshed(cli, loaded, monkeypatch):
    for query in ("select 1 as a", "select 2 as b"):
        cli("sql", query, "--format", "csv", "--out", "out.csv")
    monkeypatch.setenv("XDG_STATE_HOME", ".another-account")
    cli("sql", "select 3 as b", "--format", "csv", "--out", "out.csv")
    assert Path("out.csv").read_text() == "b\n3\n"


def test_only_a_file_of_the_same_kind_is_written_over(tmp_path):
    page = environment().loader.get_source(environment(), "review.html.j2")[0]
    review = '{"cluster": "a", "period": "all", "is_synthetic": false}'
    for text, theirs in [(page, "<!doctype html>"), (review, '{"a": 1}'), ("a = 1", "JobID|User")]:
        path = tmp_path / "file"
        path.write_text(theirs)
        with pytest.raises(SlurmcapError, match="left alone"):
            own_files.write_text(path, text)
        assert path.read_text() == theirs
        path.write_text(text)
        own_files.write_text(path, text + "\n")
        assert path.read_text() == text + "\n"


def write_and_get_killed():
    with duckdb.connect(DATABASE) as con:
        con.execute("pragma disable_checkpoint_on_shutdown; create table mine as from records")
    return WAL.read_bytes()


def test_a_killed_analysts_changes_survive_a_load(cli, loaded):
    changes = write_and_get_killed()
    cli("ingest", write_export(Path("more.psv"), [job(2, 2)]), "jobs.psv", "--replace")
    counts = "select (select count(*) from attempts) as ours, count(*) as theirs from mine"
    assert rows(counts) == [{"ours": 3, "theirs": 2}]
    assert not WAL.exists()

    # As when a load swapped the file while the analyst had it open.
    WAL.write_bytes(changes)
    assert rows(counts) == [{"ours": 3, "theirs": 2}]
    assert [kept.read_bytes() for kept in Path().glob("*.wal.unused-*")] == [changes]
