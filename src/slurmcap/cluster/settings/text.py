"""Values as Slurm writes them."""

import math
import re
from typing import Any

from slurmcap.cluster.settings.fields import Conf
from slurmcap.cluster.settings.rows import Setting, Value
from slurmcap.units import DAY, HOUR, MINUTE

_TIME = re.compile(r"(?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?")
_NUMBER = re.compile(r"-?\d{1,12}(?:\.\d+)?")
_TIMES = (
    "MaxTime",
    "MaxWall",
    "PriorityMaxAge",
    "PriorityDecayHalfLife",
    "PriorityCalcPeriod",
    "PreemptExemptTime",
)


def parse_seconds(text: str) -> float | None:
    """`minutes`, `minutes:seconds`, `hours:minutes:seconds` or `days-hours[:minutes[:seconds]]`."""
    found = _TIME.fullmatch(text.strip())
    if not found:
        return None
    days, *clock = found.groups()
    units = (HOUR, MINUTE, 1) if days or clock[2] else (MINUTE, 1, 0)
    parts = (int(part or 0) * unit for part, unit in zip(clock, units, strict=True))
    return float(int(days or 0) * DAY + sum(parts))


def parse_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text.strip()) else None


def parse_entries(text: str) -> dict[str, str]:
    """A list such as `bf_continue,bf_window=60`, in lower case."""
    entries = (entry.strip().partition("=") for entry in text.lower().split(","))
    return {name: value for name, _, value in entries if name}


def parse_conf(name: str, text: str) -> Value | None:
    """The value of a field of `Conf`. None if it cannot be read."""
    default: Any = Conf._field_defaults[name]
    text = text.strip().lower()
    if isinstance(default, tuple):
        return tuple(sorted(set(parse_entries(text)) - {"none"}))
    if isinstance(default, bool):
        return text in ("yes", "true", "1")
    if isinstance(default, str):
        return text or None
    if name in _TIMES:
        return parse_seconds(text)
    number = parse_number(text)
    return number * MINUTE if number and name == "bf_window" else number


def as_written(row: Setting) -> str:
    """`MaxTRESPerUser=gres/gpu=4`."""
    value = row.value
    if isinstance(value, tuple):
        text = ",".join(value)
    elif isinstance(value, bool):
        text = "YES" if value else "NO"
    elif isinstance(value, str):
        text = value
    elif math.isinf(value) or (value < 0 and row.name in _TIMES):
        text = "-1"
    elif row.name in _TIMES:
        minutes, seconds = divmod(round(value), 60)
        text = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    else:
        text = f"{value / MINUTE if row.name == 'bf_window' else value:.12g}"
    return "=".join(filter(None, (row.name, row.tres, text)))
