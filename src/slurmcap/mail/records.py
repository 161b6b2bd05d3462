"""The archive's own files."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from slurmcap.errors import SlurmcapError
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


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SlurmcapError(
            f"{path}: {error.strerror}.\nRestore it, or delete its folder to forget that it was "
            "mailed, and write it again."
        ) from error


def write_record(path: Path, record: object) -> None:
    write_text(path, TypeAdapter(type(record)).dump_json(record, indent=1).decode() + "\n")
