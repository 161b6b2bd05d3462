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
    """Lets others read these files and folders. It takes no permission away."""
    added = {"owner": 0, "group": 0o050, "everyone": 0o055}[readers]
    if not added:
        return
    for each in paths:
        # Another user's file, or one that a load beside this one has just removed.
        with suppress(PermissionError, FileNotFoundError):
            each.chmod(each.stat().st_mode | added & (0o055 if each.is_dir() else 0o044))
