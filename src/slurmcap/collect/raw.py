"""The folder of raw exports. Its file names are the only record of what has been fetched."""

import gzip
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from slurmcap.collect.windows import Window
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.locks import locked
from slurmcap.sources.reading import Stamp
from slurmcap.sources.stamp import format_stamp
from slurmcap.units import DAY

_MOMENT = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"\.?([a-z0-9-]+)_(\d{8}T\d{6}Z)(?:_(\d{8}T\d{6}Z))?\.(?:txt\.gz|empty)")


@dataclass(frozen=True, order=True)
class Saved:
    window: Window  # a snapshot's starts and ends when it was taken
    path: Path

    @property
    def is_empty(self) -> bool:
        return self.path.suffix == ".empty"


def raw_folder(config: Config) -> Path:
    return config.archive / "raw"


class RawFiles:
    """One cluster's files. Hidden ones are slurmcap's own notes, which a load passes over."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Where a command's output waits to be checked, and then to be compressed.
        self.scratch, self.partial = (folder / f".{secrets.token_hex(8)}.tmp" for _ in range(2))

    def saved(self, kind: str) -> list[Saved]:
        """Oldest first."""
        names = ((_NAME.fullmatch(path.name), path) for path in self._folder.iterdir())
        return sorted(
            Saved((_parse(name[2]), _parse(name[3] or name[2])), path)
            for name, path in names
            if name and name[1] == kind
        )

    def keep(self, kind: str, stamp: Stamp, asked: Window | None = None) -> Path:
        """Stamps and compresses the scratch file. It appears whole or not at all."""
        path = self._folder / f"{_stem(kind, asked or (stamp.taken_at,))}.txt.gz"
        with self.scratch.open("rb") as output, open(self.partial, "wb", opener=_private) as file:
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                packed.write(format_stamp(stamp).encode())
                shutil.copyfileobj(output, packed)
            file.flush()
            os.fsync(file.fileno())
        return self.partial.replace(path)

    def note_empty(self, kind: str, asked: Window) -> None:
        """A hidden file, whose name is all that it says."""
        (self._folder / f".{_stem(kind, asked)}.empty").touch(0o600)


@contextmanager
def open_raw_files(config: Config, cluster: str) -> Iterator[RawFiles]:
    """The cluster's folder, for one collection at a time. Exports name users, so it is private."""
    folder = raw_folder(config) / cluster
    try:
        for each in (config.archive, folder.parent, folder):
            each.mkdir(0o700, parents=True, exist_ok=True)
        with locked(folder / ".lock", wait_seconds=0):
            _remove_abandoned(folder)
            files = RawFiles(folder)
            files.scratch.touch(0o600)
            try:
                yield files
            finally:
                files.scratch.unlink(missing_ok=True)
                files.partial.unlink(missing_ok=True)
    except OSError as error:
        raise SlurmcapError(
            f"Cannot write to {folder}: {error.strerror}.\nFree some space, or set `archive` in "
            "the config to a folder of your own. Then run it again: it resumes where it stopped."
        ) from error


def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob(".*.tmp"):
        if time.time() - path.stat().st_mtime > DAY:
            path.unlink(missing_ok=True)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _stem(kind: str, moments: tuple[datetime, ...]) -> str:
    return "_".join([kind, *(moment.strftime(_MOMENT) for moment in moments)])


def _parse(text: str) -> datetime:
    return datetime.strptime(text, _MOMENT).replace(tzinfo=UTC)
