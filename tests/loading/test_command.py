"""The command line, from a file to a review."""

import json

import duckdb
import pytest
from click.testing import CliRunner
from loading.database import truth
from sources.job_files import HEADER, row

from slurmcap.cli import main


@pytest.fixture
def slurmcap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **options):
        result = CliRunner().invoke(main, list(map(str, arguments)), **options)
        assert result.exit_code == 0, (result.output, result.exception)
        return result

    return run


def test_standard_input_is_loaded_and_other_tools_can_read_it(slurmcap):
    result = slurmcap("ingest", "-", "--timezone", "Asia/Tokyo", input=HEADER + row(1) + row("x"))
    assert "sacct text, 1 attempt, 1 rejected row" in result.stdout
    assert "read as Asia/Tokyo" in result.stderr
    slurmcap("ingest", "-", "--timezone", "Asia/Tokyo", input=HEADER + row(2))
    with duckdb.connect("slurmcap.duckdb", read_only=True) as con:
        assert con.execute("select sum(gpu_seconds) from jobs").fetchall() == [(14_400,)]


@pytest.mark.parametrize("name", ["slurmctld.log", "jobcomp.txt"])
def test_a_log_alone_gives_a_review(data, slurmcap, tmp_path, name):
    lab = data / "slurm-lab/25.11"
    slurmcap("review", lab / "logs" / name, "--timezone", "UTC", "--out", "out", "--no-plan")
    review = json.loads((tmp_path / "out/review.json").read_text())
    ran = [row for row in truth(lab, "closed")["rows"] if row["ran"]]
    counted = [row for row in ran if row["gpus"] or name == "slurmctld.log"]
    assert review["totals"]["attempts"] == sum(not row["resize_continuation"] for row in counted)
