"""What the readers of job records share: typing cells with a count of failures, and batching."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells, repeated_hour
from slurmcap.sources.numbers import with_decimal_points
from slurmcap.sources.reading import RECORDS, REJECTED_ROWS, Origin, Reading, conform
from slurmcap.sources.source import with_last
from slurmcap.sources.table import TextRows, reject
from slurmcap.sources.times import Clock, is_no_time

Parser = Callable[[pl.Expr], pl.Expr]

LIVE_STATES = ("PENDING", "RUNNING", "SUSPENDED")
MAX_HELD_ROWS = 1_000_000
MAX_COUNT = 2**32
MAX_SECONDS = 100 * 366 * 86_400

_NO_VALUE = ("", "-", "n/a", "#n/a", "na", "nan", "null", "none", "(null)", "unknown", "invalid")
_NO_LIMIT = ("unlimited", "partition_limit", "infinite", "inf")
_GUESSED = (
    "Times fall in the hour that repeats when the clocks go back, and nothing tells which of the "
    "two is meant, so the first was taken. Export with TZ=UTC to avoid this."
)


@dataclass
class Batch:
    """Records in the columns of RECORDS, with the `_later` times that a Clock adds.

    `is_end_unstated` marks a file with no column for the end, where a null does not mean running.
    """

    records: pl.DataFrame
    steps: int = 0
    folded: int = 0
    rejected: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=REJECTED_ROWS))
    warnings: Counter[str] = field(default_factory=Counter)


class Columns:
    """Text columns, typed on request. A column that the file lacks reads as null."""

    def __init__(self, frame: pl.DataFrame, delimiter: str, warnings: Counter[str]) -> None:
        self.frame = frame
        self._delimiter = delimiter
        self._warnings = warnings
        self._stripped: dict[str, pl.Series] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.frame.columns

    def raw(self, name: str) -> pl.Series:
        if name in self:
            return self.frame[name]
        return pl.Series(name, dtype=pl.String).extend_constant(None, self.frame.height)

    def text(self, name: str, *blanks: str) -> pl.Expr:
        if name not in self:
            return pl.lit(None, pl.String)
        if name not in self._stripped:
            self._stripped[name] = self.frame[name].str.strip_chars()
        return cells.text(pl.lit(self._stripped[name]), *blanks)

    def parse(self, name: str, parser: Parser) -> pl.Expr:
        """Parses each distinct cell once, since most columns have few."""
        if name not in self:
            return pl.lit(None)
        distinct = self.frame[name].drop_nulls().unique()
        return self._parse(self.frame[name], distinct, distinct.str.strip_chars(), parser)

    def number(self, name: str, parser: Parser, most: float, is_whole: bool = False) -> pl.Expr:
        """A plain number, or else what `parser` makes of the cell."""
        if name not in self:
            return pl.lit(None, pl.Float64)
        column = self.frame[name]
        plain = column.cast(pl.UInt32, strict=False).cast(pl.Float64)
        if plain.null_count() == column.null_count() and (plain <= most).all():
            return pl.lit(plain)

        def parse(cell: pl.Expr) -> pl.Expr:
            number = pl.coalesce(cell.cast(pl.Float64, strict=False), parser(cell))
            return pl.when(number.is_between(0, most)).then(number)

        distinct = column.drop_nulls().unique()
        tidy = with_decimal_points(distinct.str.strip_chars(), self._delimiter, is_whole)
        return self._parse(column, distinct, tidy, parse)

    def count(self, name: str) -> pl.Expr:
        return self.number(name, cells.count, MAX_COUNT, is_whole=True).round().cast(pl.Int64)

    def times(self, clock: Clock, names: Mapping[str, str]) -> pl.DataFrame:
        """The four times of a record, from the columns that `names` gives for them."""
        texts = {ours: self.raw(theirs) for ours, theirs in names.items()}
        times = clock.read(texts, self._warnings)
        for ours, column in texts.items():
            unread = column.filter(times[ours].is_null())
            if ours != "submitted_at":
                self._warn(column.name, ~is_no_time(unread))
        return times

    def _parse(
        self, column: pl.Series, distinct: pl.Series, tidy: pl.Series, parser: Parser
    ) -> pl.Expr:
        values = tidy.to_frame().select(parser(pl.first())).to_series()
        if values.has_nulls():
            failed = values.is_null() & ~tidy.str.to_lowercase().is_in(_NO_VALUE + _NO_LIMIT)
            self._warn(column.name, column.is_in(distinct.filter(failed).implode()))
        return pl.lit(_spread(column, distinct, values))

    def _warn(self, name: str, is_unreadable: pl.Series) -> None:
        warning = f"Cells in the column {name} could not be read, and count as unknown."
        self._warnings[warning] += int(is_unreadable.sum())


def map_distinct(column: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The parsed column, at the cost of parsing each distinct cell once."""
    distinct = column.drop_nulls().unique()
    return _spread(column, distinct, parse(distinct))


def _spread(column: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    places = distinct.to_frame("cell").with_row_index("place")
    found = column.to_frame("cell").join(places, on="cell", how="left", maintain_order="left")
    return values.gather(found["place"])


def is_blank(cell: pl.Expr) -> pl.Expr:
    """Whether the cell is one of the ways of saying that there is no value."""
    return cell.str.to_lowercase().is_in(_NO_VALUE)


def seconds_between(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    return (end - start).dt.total_microseconds() / 1e6


def as_duration(seconds: pl.Expr) -> pl.Expr:
    return pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64, strict=False))


def reject_undated(columns: Columns, submitted: pl.Series, name: str) -> pl.DataFrame:
    """The rows with no readable submit time, without which a record has no identity."""
    return reject(columns.frame.filter(submitted.is_null()), f"no readable time in {name}")


def keep_together(batches: Iterator[TextRows], key: pl.Expr) -> Iterator[TextRows]:
    """The same rows, cut only where `key` changes."""
    held = None
    for batch, is_last in with_last(batches):
        frame = batch.frame
        if held is not None and held.columns == frame.columns:
            frame = pl.concat([held, frame])
        elif held is not None:
            yield TextRows(held, batch.rejected.clear())
        cut = frame.height if is_last else _start_of_last_run(frame, key)
        held = frame.slice(cut)
        yield TextRows(frame.head(cut), batch.rejected)


def _start_of_last_run(frame: pl.DataFrame, key: pl.Expr) -> int:
    for size in (1000, MAX_HELD_ROWS):
        tail = frame.tail(size)
        others = tail.select(key.ne_missing(key.last())).to_series().arg_true()
        if not others.is_empty():
            return frame.height - tail.height + int(others[-1]) + 1
    return 0 if frame.height < MAX_HELD_ROWS else frame.height


def as_readings(
    batches: Iterator[Batch], format_name: str, origin: Origin, clock: Clock
) -> Iterator[Reading]:
    """Finishes each batch. Records in a repeated hour wait for the last, to be settled together."""
    ambiguous: list[pl.DataFrame] = []
    has_records, first_rejected = False, None
    for batch, is_last in with_last(batches):
        records = _with_composed_accents(conform(batch.records, _UNFINISHED))
        if (held := records.filter(repeated_hour.IS_AMBIGUOUS)).height:
            ambiguous.append(held)
            records = records.filter(~repeated_hour.IS_AMBIGUOUS)
        if is_last and ambiguous:
            settled, guesses = repeated_hour.resolve(pl.concat(ambiguous))
            records = pl.concat([records, settled]).sort("line")
            batch.warnings[_GUESSED] += guesses
        has_records |= records.height + batch.folded > 0
        if first_rejected is None and batch.rejected.height:
            first_rejected = batch.rejected.sort("line").row(0, named=True)
        if is_last and first_rejected and not has_records:
            raise SlurmcapError(
                f"none of its rows could be read as {format_name}. Line {first_rejected['line']} "
                f"has {first_rejected['reason']}: {first_rejected['text'][:120]!r}. Check that the "
                "columns are as named, and that times look like 2026-03-02T09:00:00, in the years "
                "1980 to 2099."
            )
        yield Reading(
            format_name,
            origin,
            {"records": conform(_fill_from_other_times(records), RECORDS)},
            rows=records.height + batch.steps + batch.folded + batch.rejected.height,
            steps=batch.steps,
            folded=batch.folded,
            rejected=batch.rejected.sort("line"),
            warnings=+batch.warnings,
            timezone=clock.zone_used,
        )


_UNFINISHED = pl.Schema(
    {
        **RECORDS,
        **{f"{name}_later": RECORDS[name] for name in repeated_hour.TIMES},
        "is_end_unstated": pl.Boolean(),
    }
)


def _with_composed_accents(records: pl.DataFrame) -> pl.DataFrame:
    """macOS stores an accent apart from its letter, which would make one name into two."""
    names = records.select("name", "user_name", "account", "partition_name", "qos", "stated_tier")
    return records.with_columns(
        column.str.normalize("NFC")
        for column in names
        if column.str.len_bytes().sum() != column.str.len_chars().sum()
    )


def _fill_from_other_times(records: pl.DataFrame) -> pl.DataFrame:
    """Any two of start, end and run time give the third."""
    start, end, run = pl.col("started_at"), pl.col("ended_at"), pl.col("run_seconds")
    suspended = pl.col("suspended_seconds").fill_null(0)
    held = as_duration(run + suspended)
    between = seconds_between(start, end) - suspended
    is_over = ~pl.col("state").is_in(LIVE_STATES).fill_null(False)
    return records.with_columns(
        started_at=pl.when("has_run").then(start.fill_null(end - held)),
        ended_at=end.fill_null(
            pl.when(pl.col("has_run") & is_over & pl.col("is_end_unstated")).then(start + held)
        ),
        run_seconds=pl.when("has_run").then(run.fill_null(pl.when(between >= 0).then(between))),
    )
