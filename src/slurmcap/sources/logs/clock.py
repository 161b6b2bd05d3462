"""The timestamp that starts each line of slurmctld.log, in every LogTimeFormat and in syslog."""

from datetime import datetime

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.reading import INSTANT

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_YEARLESS = rf"(?:{'|'.join(_MONTHS)}) +\d\d? \d\d:\d\d:\d\d(?:\. *\d+)?"
# Groups: the timestamp, then the message.
LINE = (
    rf"^\[?({_ISO}|{_YEARLESS})(?:[^\]\[]*\]| \S+ slurmctld(?:\[\d+\])?:)"
    r" *(?:slurmctld: )?(.*?)\s*$"
)
# A leap year, so that a time without a year can be 29 February.
_STAND_IN_YEAR = 2000
# Threads write slightly out of order, so only a longer step back means that the clocks changed.
_STEP_BACK = pl.duration(minutes=2)


def with_clock(lines: pl.DataFrame) -> pl.DataFrame:
    """Adds `message`, and `exact` or `wall` for a time with or without an offset."""
    stamp = pl.col("stamp")
    parts = pl.col("text").str.extract_groups(LINE)
    lines = lines.with_columns(stamp=parts.struct[0], message=parts.struct[1])
    iso = stamp.str.replace(" ", "T", literal=True)
    yearless = stamp.str.extract(r"^([A-Z][^.]*)").str.replace(" +", " ")
    # LogTimeFormat=thread_id does not pad its microseconds with zeros.
    micros = stamp.str.extract(r"\. *([0-9]{1,6})$").cast(pl.Int64).fill_null(0)
    undated = pl.format(f"{_STAND_IN_YEAR} {{}}", yearless).str.to_datetime(
        "%Y %b %d %H:%M:%S", time_unit="us", strict=False
    )
    return lines.with_columns(
        exact=iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False).cast(
            INSTANT
        ),
        wall=pl.coalesce(
            iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False),
            undated + pl.duration(microseconds=micros),
        ),
        lacks_year=yearless.is_not_null(),
    ).drop("stamp")


def is_repeated_hour(zone: str) -> pl.Expr:
    return (cells.localise(pl.col("wall"), zone) != _second_pass(zone)).fill_null(False)


def _second_pass(zone: str) -> pl.Expr:
    local = pl.col("wall").dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


def with_years(lines: pl.DataFrame, written_at: datetime) -> pl.DataFrame:
    """Gives years to times without one, counting back from when the file was last written."""
    wall, lacks_year = pl.col("wall"), pl.col("lacks_year")
    last = lines.filter(lacks_year)["wall"].drop_nulls()[-1]
    # Two days' slack covers any difference between this machine's zone and the log's.
    is_last_year = (last - written_at.replace(year=_STAND_IN_YEAR, tzinfo=None)).days >= 2
    month = pl.when(lacks_year).then(wall.dt.month().cast(pl.Int64)).forward_fill()
    new_years = (month.diff() <= -6).fill_null(False).cast(pl.Int64).cum_sum()
    year = written_at.year - is_last_year - (new_years.max() - new_years)
    dated = wall.dt.offset_by(pl.format("{}y", year - _STAND_IN_YEAR))
    return lines.with_columns(wall=pl.when(lacks_year).then(dated).otherwise(wall))


def with_instants(lines: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Adds `happened_at`. In autumn's repeated hour, the order of the lines tells which pass."""
    wall = pl.col("wall")
    repeated = pl.when(is_repeated_hour(zone)).then(wall)
    has_stepped_back = (repeated < repeated.cum_max() - _STEP_BACK).fill_null(False).cum_max()
    local = (
        pl.when(has_stepped_back.over(wall.dt.date()))
        .then(_second_pass(zone))
        .otherwise(cells.localise(wall, zone))
    )
    return lines.with_columns(happened_at=pl.coalesce("exact", local))
