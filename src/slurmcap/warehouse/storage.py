"""The database file: its format, and how it is changed without ever being half written."""

import errno
import fcntl
import glob
import os
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from slurmcap.assets import asset_dir
from slurmcap.config import Machine
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.units import DAY
from slurmcap.warehouse.statements import Connection, insert, literal, run

LOCK_WAIT_SECONDS = 600
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def engine_settings(machine: Machine) -> dict[str, Any]:
    return {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        # So that analysts who still have DuckDB 1.4 can open the file.
        "storage_compatibility_version": "v1.4.0",
        "threads": min(machine.threads, os.cpu_count() or 1),
        "memory_limit": f"{machine.memory_gib}GiB",
    }


def formats() -> list[int]:
    """In order. Each has a folder in sql/schema/, with what it adds to the one before."""
    return sorted(int(folder.name) for folder in (asset_dir("sql") / "schema").glob("[0-9]*"))


def attach(con: Connection, path: Path, name: str, *, read_only: bool) -> int:
    """Attaches a database that slurmcap wrote, and gives its format version."""
    mode = "read_only" if read_only else "read_write"
    try:
        con.execute(f"attach {literal(str(path))} as {name} (type duckdb, {mode})")
        [(version,)] = con.execute(f"select max(version) from {name}.schema_versions").fetchall()
        [(size,)] = run(con, "settings/stored_bytes", database=name)
    except duckdb.Error as error:
        raise _unusable(path, str(error).splitlines()[0]) from error
    # DuckDB would notice a lost tail only once a query reached it.
    if path.stat().st_size < size:
        raise _unusable(path, "cut short")
    if version > formats()[-1]:
        raise SlurmcapError(
            f"{path} has format {version}, from a newer slurmcap; this one reads up to "
            f"{formats()[-1]}. It was left untouched.\nUpgrade slurmcap, or name another --db."
        )
    return int(version)


def _unusable(path: Path, cause: str) -> SlurmcapError:
    if "lock" in cause.lower() and "block" not in cause.lower():
        return TemporaryError(
            f"Another program has {path} open for writing: {cause}\n"
            "Close it, and open the history read-only next time."
        )
    if not os.access(path, os.R_OK):
        return SlurmcapError(f"You may not read {path}.\nAsk its owner, or name another --db.")
    return SlurmcapError(
        f"{path} is damaged, or is not a slurmcap database. It was left untouched.\n"
        "Name another --db, or move it away and ingest the exports again."
    )


class Draft:
    """A private copy of the database, which replaces it only if `keep` is set."""

    def __init__(self, con: Connection, was_migrated: bool) -> None:
        self.con = con
        self.keep = was_migrated


@contextmanager
def editing(path: Path, machine: Machine) -> Iterator[Draft]:
    """Changes a copy and swaps it in.

    DuckDB's locks would make a load fail whenever an analyst has the file open. This way readers
    keep the old data, and a load that dies leaves nothing but a stray copy for the next to remove.
    """
    target = path.resolve()
    copy = target.with_name(f"{target.name}.loading-{socket.gethostname()}-{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _exclusive(target.with_name(f"{target.name}.lock")):
            try:
                _remove_abandoned(target)
                original = _identity(target)
                version = _copy(path, copy, machine)
                with duckdb.connect(copy, config=engine_settings(machine)) as con:
                    con.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
                    draft = Draft(con, was_migrated=version > 0 and is_old(version))
                    _migrate(con, version)
                    yield draft
                    con.execute("checkpoint")
                if draft.keep:
                    _swap(copy, target, original)
            finally:
                _remove(copy)
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise SlurmcapError(
            f"The load ran out of memory, with a cap of {machine.memory_gib:g} GiB. The database "
            "is as it was.\nRaise memory_gib or lower threads under [machine] in the config, or "
            "load fewer files at once."
        ) from error
    except (
        OSError,
        duckdb.IOException,
        duckdb.FatalException,
        duckdb.TransactionException,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise SlurmcapError(
            f"Could not write {path}: {cause}. The database is as it was.\n"
            "A load needs to write in that folder, with room for a second copy of the database."
        ) from error


def is_old(version: int) -> bool:
    return version < formats()[-1]


def _copy(path: Path, copy: Path, machine: Machine) -> int:
    """Gives the format version, which is 0 where there is no database yet."""
    _remove(copy)
    # Job history is personal data, and DuckDB would create the file readable by all.
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        duckdb.connect(copy, config=engine_settings(machine)).close()
        copy.chmod(0o600)
        return 0
    with duckdb.connect(config=engine_settings(machine)) as con:
        version = attach(con, path, "stored", read_only=True)
    copy.touch(0o600)
    shutil.copyfile(path, copy)
    shutil.copymode(path, copy)
    # An admin may have given the file to the analysts' group.
    with suppress(PermissionError):
        os.chown(copy, -1, path.stat().st_gid)
    return version


def _migrate(con: Connection, version: int) -> None:
    for number in formats():
        if number > version:
            for script in sorted((asset_dir("sql") / "schema" / str(number)).glob("*.sql")):
                con.execute(script.read_text(encoding="utf-8"))
            insert(con, "schema_versions", [{"version": number}])


def _identity(path: Path) -> tuple[int, int] | None:
    """It opens the file, which makes NFS ask the server and not its cache."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        return None
    return status.st_ino, status.st_mtime_ns


def _swap(copy: Path, target: Path, original: tuple[int, int] | None) -> None:
    with copy.open("rb") as file:
        os.fsync(file.fileno())
    # On some NFS and Lustre mounts a lock holds on one host only, or not at all.
    if _identity(target) != original:
        raise TemporaryError(
            f"Another load changed {target} meanwhile, as its file system does not lock across "
            "hosts. That load was kept, and this one was not.\nRun this one again."
        )
    copy.replace(target)


def _remove_abandoned(target: Path) -> None:
    """The copies of loads that were killed. Another host's is given a day to finish."""
    for copy in target.parent.glob(f"{glob.escape(target.name)}.loading-*[0-9]"):
        host, _, pid = copy.name.removeprefix(f"{target.name}.loading-").rpartition("-")
        with suppress(FileNotFoundError):
            is_dead = host == socket.gethostname() and pid.isdecimal() and not _is_alive(int(pid))
            if is_dead or time.time() - copy.stat().st_mtime > DAY:
                _remove(copy)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _remove(copy: Path) -> None:
    copy.unlink(missing_ok=True)
    copy.with_name(f"{copy.name}.wal").unlink(missing_ok=True)
    shutil.rmtree(copy.with_name(f"{copy.name}.tmp"), ignore_errors=True)


@contextmanager
def _exclusive(lock: Path) -> Iterator[None]:
    """Takes turns with other loads. The system drops the lock of a process that is killed."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        with lock.open("a") as file:
            if _try_lock(file.fileno(), lock):
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return
        if time.monotonic() > deadline:
            raise TemporaryError(
                f"Another load has held {lock} for {LOCK_WAIT_SECONDS} seconds.\n"
                "Try again when it has finished."
            )
        time.sleep(0.2)


def _try_lock(descriptor: int, lock: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file after we opened it.
        return os.fstat(descriptor).st_ino == lock.stat().st_ino
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        return True  # `_swap` still keeps two loads apart
