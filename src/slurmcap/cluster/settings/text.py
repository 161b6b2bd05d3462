"""Values as Slurm writes them."""

import math
import re
from typing import Any

from slurmcap.cluster.settings.fields import ALWAYS_TRACKED, BACKFILL, Conf
from slurmcap.cluster.settings.rows import Setting, Value
from slurmcap.units import DAY, HOUR, MINUTE

_TIME = re.compile(r"(?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?")
_NUMBER = re.compile(r"-?\d{1,12}(?:\.\d+)?")
TIMES = (
    "MaxTime",
    "MaxWall",
    "PriorityMaxAge",
    "PriorityDecayHalfLife",
    "PriorityCalcPeriod",
    "PreemptExemptTime",
)
# What each word of AccountingStorageEnforce turns on, beside `associations`.
_ENFORCED = {
    "1": (),
    "2": ("limits",),
    "safe": ("safe", "limits"),
    "all": ("limits", "qos", "safe", "wckeys"),
    **{word: (word,) for word in ("associations", "limits", "qos", "wckeys")},
}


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
        return tuple(sorted(parse_list(name, text)))
    if isinstance(default, bool):
        return text in ("yes", "true", "1")
    if isinstance(default, str):
        return text or None
    if name in TIMES:
        return parse_seconds(text)
    number = parse_number(text)
    return number * MINUTE if number and name == "bf_window" else number


def parse_list(name: str, text: str) -> set[str]:
    """The same for slurm.conf's text as for what scontrol makes of it."""
    entries = {entry.strip() for entry in text.lower().split(",")} - {"", "none"}
    if name == "AccountingStorageEnforce":
        implied = (("associations", *_ENFORCED[word]) for word in entries & set(_ENFORCED))
        return (entries - set(_ENFORCED)).union(*implied)
    apart = {"AccountingStorageTRES": ALWAYS_TRACKED, "SchedulerParameters": BACKFILL}
    return {each for each in entries if each.partition("=")[0] not in apart.get(name, ())}


def as_written(row: Setting) -> str:
    """`MaxTRESPerUser=gres/gpu=4`."""
    return "=".join(filter(None, (row.name, row.tres, value_text(row.name, row.value))))


def value_text(name: str, value: Value) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if isinstance(value, str):
        return value
    if math.isinf(value) or (value < 0 and name in TIMES):
        return "-1"
    if name in TIMES:
        days, rest = divmod(round(value), DAY)
        clock = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:{rest % MINUTE:02}"
        return f"{days}-{clock}" if days else clock
    return f"{value / MINUTE if name == 'bf_window' else value:.12g}"
