"""What other users of the machine can read."""

import os
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from histories import job, write_export

from slurmcap.config import Config
from slurmcap.pipeline import Site

SPILLING = "select count(*) from (select md5(range::varchar) from range(2e9::bigint) group by all)"


@pytest.mark.parametrize("back", [{"readable_by": "owner"}, {}])
def test_going_back_to_owner_makes_everything_private(tmp_path, back):
    db, archive = tmp_path / "db", tmp_path / "archive"
    page = archive / "reviews/c/2026Q1/review.html"
    page.parent.mkdir(parents=True)
    for file in (db, page):
        file.touch(0o600)

    def modes(**settings):
        Site(db, Config(archive=archive, **settings)).share()
        return [stat.S_IMODE(each.stat().st_mode) for each in (db, page, page.parent, archive)]

    assert modes(readable_by="everyone") == [0o644, 0o644, 0o755, 0o755]
    assert modes(readable_by="group") == [0o640, 0o640, 0o750, 0o750]
    assert modes(**back) == [0o600, 0o600, 0o700, 0o700]


def test_spilled_rows_are_private_and_outlive_neither_a_stop_nor_a_kill(cli, tmp_path):
    cli("ingest", write_export(Path("jobs.psv"), [job(1, 0), job(2, 9)]))
    Path("slurmcap.toml").write_text("machine = {memory_gib = 0.25, threads = 1}")
    temporary = tmp_path / "tmp"
    beyond_any_pid = 2**22 + 1
    (temporary / f"slurmcap-spill-{socket.gethostname()}-{beyond_any_pid}-x").mkdir(parents=True)
    command = [sys.executable, "-m", "slurmcap", "sql", SPILLING]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as query:
        try:
            while query.poll() is None and not list(temporary.glob("*/*/duckdb_temp*")):
                time.sleep(0.1)
            modes = [stat.S_IMODE(each.stat().st_mode) for each in temporary.iterdir()]
        finally:
            query.terminate()
    assert modes == [0o700]
    assert query.returncode == 143
    assert list(temporary.iterdir()) == []
