"""The archive's own small JSON files, and the locks that let one process at a time change them."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.private_files import write_text

Record = TypeVar("Record")


def read_record(path: Path, kind: type[Record]) -> Record | None:
    """A damaged record is an error, since taking it for a missing one would send mail again."""
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError) as error:
        raise SlurmcapError(
            f"{path}: {getattr(error, 'strerror', 'damaged')}.\n"
            "Restore it, or delete it to forget what it said had been mailed."
        ) from error


def write_record(path: Path, record: object) -> None:
    write_text(path, TypeAdapter(type(record)).dump_json(record, indent=1).decode() + "\n")


@contextmanager
def locked(archive: Path, name: str, wait_seconds: float = 900) -> Iterator[None]:
    """The system drops the lock of a process that is killed."""
    try:
        archive.mkdir(0o700, parents=True, exist_ok=True)
        lock = (archive / f".{name}.lock").open("a")
    except OSError as error:
        raise SlurmcapError(
            f"Cannot write to {archive}: {error.strerror}.\n"
            "Set `archive` in the config to a folder of your own."
        ) from error
    with lock:
        deadline = time.monotonic() + wait_seconds
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise TemporaryError(
                        f"Another slurmcap holds {lock.name}.\nWait for it to finish."
                    ) from None
                time.sleep(0.2)
        yield
