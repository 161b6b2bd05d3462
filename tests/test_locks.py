"""One holder at a time, with flock and on mounts that refuse it."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

from slurmcap import locks
from slurmcap.errors import SlurmcapError, TemporaryError

LEASE_SECONDS = 0.6
HOLDER = f"""
import socket, sys, pathlib
socket.gethostname = lambda: sys.argv[2]
from slurmcap import locks
locks.LEASE_SECONDS = {LEASE_SECONDS}
with locks.locked(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def short_lease(monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", LEASE_SECONDS)


def refuse_flock(monkeypatch, name):
    def refuse(*_):
        raise OSError(getattr(errno, name), name)

    monkeypatch.setattr(fcntl, "flock", refuse)


@pytest.mark.parametrize("refusal", [None, "ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_second_holder_is_kept_out_until_the_first_is_done(tmp_path, monkeypatch, refusal):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 60)
    monkeypatch.setattr(locks, "_WAIT_IN_LEASES", 0)
    if refusal:
        refuse_flock(monkeypatch, refusal)
    path = tmp_path / "new" / ".lock"
    refused = pytest.raises(TemporaryError, match="Another slurmcap")
    with locks.locked(path), refused, locks.locked(path, 0):
        pass
    with locks.locked(path, 0):
        pass
    assert [each.name for each in path.parent.iterdir()] == [".lock"]


def test_a_holder_killed_on_another_host_is_outlived(tmp_path, monkeypatch):
    path = tmp_path / ".lock"
    command = [sys.executable, "-c", HOLDER, str(path), "login2"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        holder.kill()
    assert "login2" in (tmp_path / ".lock.lease").read_text()
    refuse_flock(monkeypatch, "ENOLCK")
    with locks.locked(path, 30):
        assert "login2" not in (tmp_path / ".lock.lease").read_text()


def test_a_lease_that_a_crash_left_empty_is_outlived(tmp_path):
    lease = tmp_path / ".lock.lease"
    lease.touch()
    os.utime(lease, (0, 0))
    with locks.locked(tmp_path / ".lock", 0):
        assert str(os.getpid()) in lease.read_text()


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    refused = pytest.raises(SlurmcapError, match=r"Cannot write to .*file")
    with refused, locks.locked(tmp_path / "file" / ".lock"):
        pass
