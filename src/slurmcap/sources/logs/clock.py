"""Turns the times that a log's lines start with into instants."""

from datetime import datetime

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.reading import INSTANT

_WALL = pl.Datetime("us")
# A leap year, so that a time without a year can be 29 February.
_STAND_IN_YEAR = 2000
_HALF_YEAR = pl.duration(days=183)
# Threads write slightly out of order, so only a longer step back means that the clocks changed.
_STEP_BACK = pl.duration(minutes=2)


def with_clock(lines: pl.DataFrame) -> pl.DataFrame:
    """Replaces `own` and `outer` by `exact` or `wall`, for a time with or without an offset.

    Of a line's two times, the one that leaves less to be guessed is taken.
    """
    times = [_parse(lines[name]) for name in ("own", "outer") if lines[name].count()]

    def first_known(name: str, dtype: pl.DataType) -> pl.Expr:
        return pl.coalesce(*(each[name] for each in times), pl.lit(None, dtype))

    exact = first_known("exact", INSTANT)
    dated, undated = first_known("dated", _WALL), first_known("undated", _WALL)
    return lines.with_columns(
        exact=exact,
        wall=pl.when(exact.is_null()).then(pl.coalesce(dated, undated)),
        lacks_year=exact.is_null() & dated.is_null() & undated.is_not_null(),
    ).drop("own", "outer")


def _parse(stamps: pl.Series) -> pl.DataFrame:
    stamp = pl.first()
    # journalctl -o short-full names the zone. A name such as CST is too ambiguous to go by.
    iso = (
        stamp.str.replace(r" (?:UTC|GMT)$", "Z")
        .str.replace(r"^[A-Z][a-z]{2} ", "")
        .str.replace(r" [A-Z]+$", "")
        .str.replace(r" ([+-])", "$1")
        .str.replace(" ", "T", literal=True)
    )
    micros_since_1970 = stamp.str.replace(".", "", literal=True).cast(pl.Int64, strict=False)
    # LogTimeFormat=thread_id does not pad its microseconds with zeros.
    micros = stamp.str.extract(r"\.([0-9]{1,6})$").cast(pl.Int64).fill_null(0)
    yearless = pl.format(f"{_STAND_IN_YEAR} {{}}", stamp.str.extract(r"^([A-Z][^.-]*)(?:\.|$)"))

    def read(text: pl.Expr, form: str) -> pl.Expr:
        return text.str.to_datetime(form, time_unit="us", strict=False, cache=False)

    return (
        stamps.to_frame()
        .with_columns(iso=iso)
        .select(
            exact=pl.coalesce(
                read(pl.col("iso"), "%Y-%m-%dT%H:%M:%S%.f%#z").cast(INSTANT),
                micros_since_1970.cast(INSTANT),
            ),
            dated=read(pl.col("iso"), "%Y-%m-%dT%H:%M:%S%.f"),
            undated=read(yearless.str.replace_all(" +", " "), "%Y %b %d %H:%M:%S")
            + pl.duration(microseconds=micros),
        )
    )


def is_repeated_hour(zone: str) -> pl.Expr:
    return (cells.localise(pl.col("wall"), zone) != _second_pass(zone)).fill_null(False)


def _second_pass(zone: str) -> pl.Expr:
    local = pl.col("wall").dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


def oldest_first(lines: pl.DataFrame) -> pl.DataFrame:
    """Undoes journalctl --reverse, since the order of lines settles what their times cannot."""
    steps = pl.coalesce(pl.col("exact").dt.epoch(), pl.col("wall").dt.epoch()).diff().sign()
    return lines.reverse() if lines.select(steps.sum() < -1).item() else lines


def with_years(lines: pl.DataFrame, written_at: datetime) -> pl.DataFrame:
    """Gives years to times without one: from the lines that have one, else from the file's date.

    A line is taken to be within half a year of the one before it, forwards or backwards.
    """
    wall, lacks_year = pl.col("wall"), pl.col("lacks_year")
    moment = pl.coalesce(wall, pl.col("exact").dt.replace_time_zone(None))
    step = _in_year(moment, pl.lit(_STAND_IN_YEAR)).diff()
    new_year = (step < -_HALF_YEAR).cast(pl.Int64) - (step > _HALF_YEAR).cast(pl.Int64)
    years_on = new_year.fill_null(0).cum_sum()
    latest = lines.select(moment.filter(years_on == years_on.max()).max()).item()
    # Two days' slack covers any difference between this machine's zone and the log's.
    is_last_year = (latest - written_at.replace(year=_STAND_IN_YEAR, tzinfo=None)).days >= 2
    first_year = pl.coalesce(
        pl.when(~lacks_year).then(moment.dt.year() - years_on).forward_fill().backward_fill(),
        written_at.year - is_last_year - years_on.max(),
    )
    dated = _in_year(wall, first_year + years_on)
    return lines.with_columns(wall=pl.when(lacks_year).then(dated).otherwise(wall))


def _in_year(moment: pl.Expr, year: pl.Expr) -> pl.Expr:
    return moment.dt.offset_by(pl.format("{}y", year - moment.dt.year()))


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
