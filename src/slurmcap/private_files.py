"""Writes files that name users, which must be private and never half written."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from slurmcap.errors import SlurmcapError

Readers = Literal["owner", "group", "everyone"]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path` and keeps any mode that it had."""
    try:
        if path.exists() and not path.is_file():
            yield path
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
        os.close(descriptor)
        draft = Path(name)
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SlurmcapError(
            f"Could not write {path}: {error.strerror}.\n"
            "Choose a place with room that you may write to."
        ) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def share(paths: Iterable[Path], readers: Readers) -> None:
    """Lets these readers, and no others, read these files and folders."""
    allowed = {"owner": 0, "group": 0o050, "everyone": 0o055}[readers]
    # What the group may write is left to the admin, as long as it may read.
    barred = {"owner": 0o077, "group": 0o007, "everyone": 0}[readers]
    for each in paths:
        # Another user's file, or one that a load beside this one has just removed.
        with suppress(PermissionError, FileNotFoundError):
            added = allowed if each.is_dir() else allowed & 0o044
            if each.is_dir() or each.is_file():
                each.chmod(each.stat().st_mode & ~barred | added)
