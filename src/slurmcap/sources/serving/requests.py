"""A CSV with one row for each request, such as Azure's public LLM traces."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import ReadOptions
from slurmcap.sources.serving.files import (
    UNIT,
    check_rejected,
    find_column,
    read_numbers,
    read_seconds,
    unit_seconds,
)
from slurmcap.sources.source import opened
from slurmcap.sources.table import Header, TextRows, find_header, read_table, reject
from slurmcap.sources.times import Clock

_TIME = (
    rf"(?:time_?stamp|arrived_?at|arrival(?:_?time)?|received_?at){UNIT}",
    rf"(?:date_?time|created(?:_?at)?|start(?:ed)?_?(?:time|at)|time|ts){UNIT}",
)
_COLUMNS = {
    "prompt_tokens": r"(?:num_?)?(?:context|prompt|input|prefill|request)_?(?:tokens|len|length)",
    "generated_tokens": (
        r"(?:num_?)?(?:generated|completion|output|decode|response)_?(?:tokens|len|length)"
    ),
    # Not `latency` or `duration`: those include the wait, which would then be counted twice.
    "service_seconds": rf"(?:service|compute|inference)(?:_?time)?{UNIT}",
}
_NUMBER = r"^[0-9][0-9.,' ]*(?:[eE][-+]?[0-9]+)?$"
_FIRST_EPOCH_SECONDS = 1e9


@dataclass(frozen=True)
class RequestLog:
    """`arrival_seconds` from the first request, in order, and those of `_COLUMNS` that it has."""

    frame: pl.DataFrame
    warnings: list[str]


def read_requests(path: Path, options: ReadOptions) -> RequestLog:
    with opened(path) as source:
        header = find_header(source, lambda names: find_column(names, *_TIME) is not None)
        if not header:
            raise SlurmcapError(
                "it has no column of arrival times. A request log is a CSV with a header such as "
                "TIMESTAMP,ContextTokens,GeneratedTokens."
            )
        clock, frames, rejected = Clock(options), [], []
        for batch in read_table(source, header):
            frame, unreadable = _read_batch(batch, header, clock)
            frames.append(frame)
            rejected += [batch.rejected, unreadable]
        frame = pl.concat(frames).sort("arrival_seconds", maintain_order=True)
        warnings = check_rejected(pl.concat(rejected), frame.height, source)
        if frame["arrival_seconds"].n_unique() < 2:
            raise SlurmcapError(
                "it needs requests at two different times, at least, to show a rate. "
                "Export a longer stretch, with seconds in the times."
            )
        return RequestLog(_from_first(frame), warnings)


def _read_batch(batch: TextRows, header: Header, clock: Clock) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows, time = batch.frame, find_column(header.names, *_TIME)
    assert time
    columns = {"arrival_seconds": _read_times(rows[time], header.delimiter, clock)}
    for ours, pattern in _COLUMNS.items():
        if theirs := find_column(header.names, pattern):
            columns[ours] = (
                read_seconds(rows[theirs], header.delimiter)
                if ours == "service_seconds"
                else read_numbers(rows[theirs], header.delimiter, is_whole=True)
            )
    rows = rows.select("line", "text").with_columns(**columns)
    is_timed = pl.col("arrival_seconds").is_not_null()
    # A request whose size is missing still arrived, so it is kept.
    return rows.filter(is_timed).drop("line", "text"), reject(rows.filter(~is_timed), "no time")


def _read_times(column: pl.Series, delimiter: str, clock: Clock) -> pl.Series:
    """Dates, times since 1970 in any unit, or a count from the start of the trace."""
    if column.head(100).str.contains(_NUMBER).any():
        numbers = read_numbers(column, delimiter)
        typical = numbers.median()
        if isinstance(typical, float) and (unit := unit_seconds(column.name)):
            return numbers * unit
        if isinstance(typical, float) and typical < _FIRST_EPOCH_SECONDS:
            _refuse_spreadsheet_days(numbers)
            return numbers
    return clock.read({"at": column}, Counter())["at"].dt.epoch("us") / 1e6


def _refuse_spreadsheet_days(numbers: pl.Series) -> None:
    known = numbers.drop_nulls().to_numpy()
    if 40_000 < known.min() <= known.max() < min(60_000, known.min() + 32):
        raise SlurmcapError(
            f"times such as {known[0]} could be seconds or a spreadsheet's days. "
            "Save them as dates and times, or name the column arrival_seconds."
        )


def _from_first(frame: pl.DataFrame) -> pl.DataFrame:
    seconds = pl.col("arrival_seconds")
    return frame.with_columns((seconds - seconds.min()).round(6))
