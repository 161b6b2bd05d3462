"""Keeps a command's output from taking the place of a file that slurmcap did not write.

A file may be written over if it is empty, if it is an earlier output of the same kind, or if it is
a query's result that nobody has changed since.
"""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slurmcap import private_files
from slurmcap.errors import SlurmcapError

_HEAD_BYTES = 65_536
_MOST_PARSED_BYTES = 64 * 2**20
_SIGNATURES = {
    "statement": rb'name="generator" content="slurmcap statements"',
    "charges": rb"\A\W*cluster,period,first_day,last_day,department,account,",
    "page": rb"""Content-Security-Policy" content="default-src 'none'; img-src data:""",
    "mail": rb"(?m)^Auto-Submitted: auto-generated\r?$",
}


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "slurmcap"


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, for a page, a mail, review.json, charges.csv or a config."""
    with private_files.replacing(path) as draft:
        yield draft
        if _has_content(path) and kind_of(path) not in {kind_of(draft)} - {None}:
            raise _refusal(path)


@contextmanager
def replacing_result(path: Path, loaded_checksums: Collection[str]) -> Iterator[Path]:
    """A query's result can hold anything, so its checksum is noted to know it by next time."""
    note = state_folder() / "results" / hashlib.sha256(bytes(path.resolve())).hexdigest()
    with private_files.replacing(path) as draft:
        yield draft
        if _has_content(path) and (old := checksum(path)) != _read_note(note):
            # Another account or machine may have run the same query.
            names = column_names(path)
            if old in loaded_checksums or not names or names != column_names(draft):
                raise _refusal(path)
    if path.is_file():
        with suppress(OSError):
            for folder in (state_folder(), note.parent):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            note.write_text(checksum(path), encoding="utf-8")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def column_names(path: Path) -> list[str]:
    """Of a result in any form that `slurmcap sql` writes. Of another file, nothing of use."""
    head = _head(path)
    if head.startswith(b"PAR1"):
        import duckdb

        with suppress(duckdb.Error), duckdb.connect() as con:
            return list(con.read_parquet(str(path)).columns)
    line = head.partition(b"\n")[0].decode("utf-8-sig", "replace")
    if line.startswith("[{"):
        with suppress(ValueError):
            return list(json.loads(line[1:].rstrip(",]")))
    return re.findall(r"[^,\s]+", line)


def kind_of(path: Path) -> str | None:
    for kind, signature in _SIGNATURES.items():
        if re.search(signature, _head(path)):
            return kind
    if path.stat().st_size > _MOST_PARSED_BYTES:
        return None
    with suppress(ValueError, TypeError):
        if {"cluster", "period", "is_synthetic"} <= set(json.loads(path.read_bytes())):
            return "review"
    with suppress(ValueError):
        tomllib.loads(path.read_text(encoding="utf-8"))
        return "config"
    # A config that no longer parses is one reason to write it afresh.
    return "config" if path.suffix == ".toml" else None


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _read_note(note: Path) -> str | None:
    with suppress(OSError):
        return note.read_text(encoding="utf-8")
    return None


def _refusal(path: Path) -> SlurmcapError:
    return SlurmcapError(
        f"{path} exists, and is not an earlier output of this command. It was left alone.\n"
        "Write to another place, or remove that file first."
    )
