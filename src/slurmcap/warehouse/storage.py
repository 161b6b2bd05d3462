"""The database file: its format, and how it is changed without ever being half written."""

import glob
import os
import re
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
from slurmcap.locks import locked
from slurmcap.units import DAY
from slurmcap.warehouse import merging
from slurmcap.warehouse.statements import Connection, insert, literal, run

LOCK_WAIT_SECONDS = 600
_SESSION = "set TimeZone = 'UTC'; set enable_progress_bar = false"
_FOREIGN_WAL = re.compile(r"WAL (checkpoint iteration )?does not match")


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
        if _FOREIGN_WAL.search(str(error)):
            _set_wal_aside(path)
            return attach(con, path, name, read_only=read_only)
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


def _wal(path: Path) -> Path:
    """Where DuckDB keeps a writer's changes until it closes the file, if it ever does."""
    target = path.resolve()
    return target.with_name(f"{target.name}.wal")


def _set_wal_aside(path: Path) -> None:
    """Keeps, under another name, changes to a file that has since been replaced or deleted."""
    wal = _wal(path)
    try:
        wal.rename(f"{wal}.unused-{time.time_ns()}")
    except OSError as error:
        raise SlurmcapError(
            f"{wal} was left by a program that had an earlier {path.name} open for writing, and "
            f"could not be moved: {error.strerror}.\nHave its owner move it away. The database "
            "itself is whole."
        ) from error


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
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _taking_turns(target), _private_folder(target) as folder:
            copy = folder / target.name
            version = _check(path, machine)
            original = identity(target)
            _copy(target, copy, version)
            with duckdb.connect(copy, config=engine_settings(machine)) as con:
                con.execute(_SESSION)
                draft = Draft(con, was_migrated=version > 0 and is_old(version))
                _migrate(con, version)
                yield draft
                con.execute("checkpoint")
            if draft.keep:
                _swap(copy, target, original)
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


@contextmanager
def _taking_turns(target: Path) -> Iterator[None]:
    lock = target.with_name(f"{target.name}.lock")
    with locked(lock, LOCK_WAIT_SECONDS):
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


@contextmanager
def _private_folder(target: Path) -> Iterator[Path]:
    """For the copy and what DuckDB spills beside it, which it would make readable by all."""
    _remove_abandoned(target)
    folder = target.with_name(f"{target.name}.loading-{socket.gethostname()}-{os.getpid()}")
    _remove(folder)
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        _remove(folder)


def _check(path: Path, machine: Machine) -> int:
    """Gives the format version, which is 0 where there is no database yet."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        if _wal(path).exists():
            _set_wal_aside(path)
        return 0
    with duckdb.connect(config=engine_settings(machine)) as con:
        return attach(con, path, "stored", read_only=True)


def _copy(target: Path, copy: Path, version: int) -> None:
    if version:
        shutil.copyfile(target, copy)
        with suppress(FileNotFoundError):
            shutil.copyfile(_wal(target), _wal(copy))


def _migrate(con: Connection, version: int) -> None:
    for number in formats():
        if number > version:
            for script in sorted((asset_dir("sql") / "schema" / str(number)).glob("*.sql")):
                con.execute(script.read_text(encoding="utf-8"))
            insert(con, "schema_versions", [{"version": number}])
    if version and is_old(version):
        # Today's rules may merge the stored records otherwise. A cursor has its own temp tables.
        with con.cursor() as own:
            own.execute(_SESSION)
            merging.merge_all_again(own)
            # A new format can change the columns of a view whose text is the same.
            own.execute("delete from view_versions")


def identity(target: Path) -> list[tuple[int, int]]:
    """It opens the files, which makes NFS ask the server and not its cache."""
    found = []
    for path in (target, _wal(target)):
        with suppress(FileNotFoundError), path.open("rb") as file:
            status = os.fstat(file.fileno())
            found.append((status.st_ino, status.st_mtime_ns))
    return found


def _swap(copy: Path, target: Path, original: list[tuple[int, int]]) -> None:
    # Job history is personal data.
    copy.chmod(0o600)
    if target.exists() and target.stat().st_size:
        shutil.copymode(target, copy)
        # An admin may have given the file to the analysts' group.
        with suppress(PermissionError):
            os.chown(copy, -1, target.stat().st_gid)
    with copy.open("rb") as file:
        os.fsync(file.fileno())
    if identity(target) != original:
        raise TemporaryError(
            f"Another program changed {target} meanwhile. That change was kept, and this load was "
            "not.\nRun this one again."
        )
    copy.replace(target)
    # The copy has taken in what this held.
    _wal(target).unlink(missing_ok=True)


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


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)
