"""A checksum of the settings that shape a review, to tell when an archived one is outdated."""

import hashlib
import json
from pathlib import Path
from typing import Any

from slurmcap.config import Config

# These say how the data is fetched, and where and when a review goes, but not what it says.
NOT_IN_A_REVIEW: dict[str, Any] = {
    "archive": True,
    "collect": True,
    "machine": True,
    "mail": True,
    "readable_by": True,
    "schedule": True,
    "statements": True,
    "plan": {"dask"},
    "review": {"notes"},
}


def settings_digest(config: Config, period: str) -> str:
    # Without defaults, so that a setting which a later release adds outdates nothing.
    stated = config.model_dump(exclude=NOT_IN_A_REVIEW, exclude_defaults=True)
    stated = {key: value for key, value in stated.items() if value != {}}
    suites = [_contents(path) for path in config.quality.suites]
    notes = config.review.notes.get(period, ())
    text = json.dumps([stated, notes, suites], sort_keys=True, default=_as_text)
    return hashlib.sha256(text.encode()).hexdigest()


def _contents(path: Path) -> list[bytes]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file.read_bytes() for file in files if file.is_file()]


def _as_text(value: object) -> str:
    """A path's folder depends on where the command was run."""
    return value.name if isinstance(value, Path) else str(value)
