"""A private place for the rows that DuckDB cannot hold in memory."""

import atexit
import glob
import os
import secrets
import shutil
import socket
import tempfile
from functools import cache
from pathlib import Path


def spill_folder() -> Path:
    """A new name, at which DuckDB makes a folder if it needs one. Its files are readable by all."""
    if not _folder_of(os.getpid()).is_dir():
        _folder_of.cache_clear()  # a schedule can outlast the cleaning of /tmp
    return _folder_of(os.getpid()) / secrets.token_hex(8)


@cache
def _folder_of(pid: int) -> Path:
    prefix = f"slurmcap-spill-{socket.gethostname()}-"
    for left in Path(tempfile.gettempdir()).glob(f"{glob.escape(prefix)}*"):
        owner = left.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and _has_ended(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{prefix}{pid}-"))
    atexit.register(_remove, folder, pid)
    return folder


def _remove(folder: Path, pid: int) -> None:
    # A forked child inherits what its parent does at exit.
    if os.getpid() == pid:
        shutil.rmtree(folder, ignore_errors=True)


def _has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False
