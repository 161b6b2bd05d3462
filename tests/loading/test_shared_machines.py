"""File systems that do not lock, and a cap on memory."""

from contextlib import nullcontext

import pytest
from sources.job_files import HEADER, row

from slurmcap.config import Machine
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.warehouse import storage


def test_without_locks_no_load_overwrites_another(db, monkeypatch):
    monkeypatch.setattr(storage, "locked", lambda *_: nullcontext())
    db.ingest(HEADER + row(1))

    def overtaken():
        with storage.editing(db.path, Machine()) as draft:
            draft.keep = True
            monkeypatch.setattr(storage.socket, "gethostname", lambda: "login2")
            db.ingest(HEADER + row(2))

    with pytest.raises(TemporaryError, match="Run this one again"):
        overtaken()
    assert db.rows("select count(*) from attempts") == [(2,)]


def test_running_out_of_memory_names_the_setting(db):
    refusal = pytest.raises(SlurmcapError, match=r"0\.25 GiB(?s:.*)memory_gib")
    with refusal, storage.editing(db.path, Machine(memory_gib=0.25)) as draft:
        draft.con.execute("set max_temp_directory_size = '0B'")
        draft.con.execute("select list(range) from range(100000000)").fetchall()
