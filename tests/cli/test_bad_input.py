"""Bad input gets its cause and a way out in a few lines, and leaves the database as it was."""

import gzip
import random
from pathlib import Path

import duckdb
import pytest
from histories import DAY, job, write_export

JOBS = [job(n, n * DAY) for n in range(1, 9)]
FILES = {
    "empty.psv": (b"", "empty"),
    "blank.psv": (b"\n\n  \n", "empty"),
    "binary.psv": (random.Random(1).randbytes(4000), "binary"),
    "no-submit.psv": (b"JobID|User|State|Start|End\n1|a|COMPLETED|Unknown|Unknown\n", "Submit"),
    "no-submit.csv": (b"runtime_seconds,gpus_needed\n60,1\n", "submitted_at"),
    "cut.psv.gz": (gzip.compress("\n".join(JOBS).encode())[:-20], "cut.psv.gz"),
}


@pytest.fixture
def refusal(cli):
    cli("ingest", write_export(Path("jobs.psv"), JOBS), "--timezone", "UTC")
    database = Path("slurmcap.duckdb")

    def refuse(*arguments, status=1):
        before = database.read_bytes()
        result = cli(*arguments, status=status)
        assert database.read_bytes() == before
        assert not result.stdout
        assert not list(Path().glob("slurmcap.duckdb.*"))
        assert len(result.stderr) < 900
        return result.stderr

    return refuse


def test_an_unusable_file_undoes_the_whole_load(refusal):
    write_export(Path("good.psv"), [job(50, 0)])
    for name, (content, cause) in FILES.items():
        Path(name).write_bytes(content)
        *_, first, way_out = refusal("ingest", "good.psv", name).splitlines()
        assert name in first
        assert cause in first + way_out
    assert "no such file" in refusal("ingest", "good.psv", "typo.psv")


def test_a_period_with_no_data_says_where_there_is_some(refusal):
    assert "--quarter 2026Q1" in refusal("review", "--quarter", "2019Q2")
    write_export(Path("more.psv"), [job(50, 0)])
    assert "2019Q2" in refusal("review", "more.psv", "--quarter", "2019Q2")
    assert not Path("review.html").exists()


def test_wrong_options(refusal):
    assert "2026Q3" in refusal("review", "--quarter", "third", status=2)
    assert "after" in refusal("review", "--from", "2026-02-01", "--to", "2026-01-01", status=2)
    assert "Europe/Berlin" in refusal("ingest", "jobs.psv", "--timezone", "Europe/Berln", status=2)
    assert "Its pools are: all" in refusal("review", "--capacity", "h10=8")
    assert "from: test" in refusal("review", "--cluster", "tset")


def test_a_wrong_config_names_the_key(refusal):
    for text, says in {
        'timezon = "UTC"': "unknown key `timezon`. Did you mean `timezone`?",
        "[cost]\ngpu_hours = 3": "Did you mean `gpu_hour`?",
        "[cost]\ngpu_hour = -3": "`cost.gpu_hour`",
        '[[tiers]]\nname = "a"\ntarget = "2h"': 'write it as "p95=2h"',
        '[tiers]\nname = "a"': "[[tiers]]",
        "timezone = “UTC”": "straight double quotes",
    }.items():
        Path("slurmcap.toml").write_text(text)
        assert says in refusal("review", "jobs.psv")


def test_a_database_that_is_damaged_or_newer_is_refused_untouched(refusal):
    database = Path("slurmcap.duckdb")
    whole = database.read_bytes()
    with duckdb.connect(database) as con:
        con.execute("insert into schema_versions values (999)")
    assert "Upgrade slurmcap" in refusal("ingest", "jobs.psv")
    assert "Upgrade slurmcap" in refusal("sql", "from attempts")
    for damaged in (b"not a database", whole[: len(whole) // 2], whole[:20_000]):
        database.write_bytes(damaged)
        for command in (("ingest", "jobs.psv"), ("sql", "from attempts"), ("review",)):
            assert "ingest the exports again" in refusal(*command)


def test_there_is_no_database_yet(cli):
    assert "slurmcap ingest" in cli("sql", "select 1", status=1).stderr
    assert "slurmcap ingest" in cli("review", status=1).stderr
    Path("empty.csv").touch()
    cli("ingest", "empty.csv", status=1)
    assert list(Path().iterdir()) == [Path("empty.csv")]
