"""What the serving readers share: columns of numbers and durations."""

import re
from collections.abc import Sequence

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.numbers import with_decimal_points
from slurmcap.sources.source import Source
from slurmcap.units import counted, parse_duration

# The end of a column's name, where it gives the unit.
UNIT = r"(?:_(?:in_)?(?P<unit>ns|us|ms|millis|milliseconds|s|secs?|seconds))?"
_UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "millis": 1e-3, "milliseconds": 1e-3}
# Beyond this share, the rows that are left are no fair sample of the file.
MOST_UNREADABLE = 0.1


def find_column(names: Sequence[str], *patterns: str) -> str | None:
    """The first name to match a pattern, trying the patterns in order."""
    return next((n for pattern in patterns for n in names if re.fullmatch(pattern, n)), None)


def unit_seconds(name: str) -> float | None:
    """The unit that a column's name states, if it states one."""
    found = re.fullmatch(rf".*?{UNIT}", name)
    return _UNIT_SECONDS.get(found["unit"], 1) if found and found["unit"] else None


def read_numbers(column: pl.Series, delimiter: str, is_whole: bool = False) -> pl.Series:
    """Null where a cell is not a finite number of 0 or more."""
    numbers = with_decimal_points(column, delimiter, is_whole).cast(pl.Float64, strict=False)
    return numbers.set(~(numbers.is_finite() & (numbers >= 0)).fill_null(False), None)


def read_seconds(column: pl.Series, delimiter: str) -> pl.Series:
    """In the unit of the cell (`120ms`), else of the column's name, else in seconds."""
    seconds = read_numbers(column, delimiter) * (unit_seconds(column.name) or 1)
    spelled = {cell: _duration(cell) for cell in column.filter(seconds.is_null()).drop_nulls()}
    if not spelled:
        return seconds
    return seconds.fill_null(column.replace_strict(spelled, default=None, return_dtype=pl.Float64))


def _duration(cell: str) -> float | None:
    try:
        return parse_duration(cell)
    except ValueError:
        return None


def check_rejected(rejected: pl.DataFrame, kept: int, source: Source) -> list[str]:
    """A warning about the rows that could not be read, or a refusal if they are many."""
    if rejected.is_empty():
        return []
    line, reason, text = rejected.sort("line").row(0)
    rows = counted(rejected.height, "row")
    first = f'the first is line {line} ({reason}): "{text[:80]}"'
    if rejected.height > max(1, MOST_UNREADABLE * (kept + rejected.height)):
        raise SlurmcapError(f"{rows} could not be read; {first}. Correct or remove them.")
    return [f"{source.name}: left out {rows} that could not be read; {first}."]
