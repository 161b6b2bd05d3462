"""A CSV as people save it, read as text columns: any usual delimiter, quotes, a title on top."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from slurmcap.sources.reading import REJECTED_ROWS
from slurmcap.sources.source import Source, with_last

DELIMITERS = (",", ";", "\t", "|")
MAX_TITLE_LINES = 50
MAX_RECORD_LINES = 1000
MAX_REJECTED_CHARACTERS = 2000
_DATE_OR_EPOCH = r"[0-9][-/][0-9]{1,2}[-/][0-9]|[0-9]\.[0-9]{1,2}\.[0-9]|\b1[0-9]{9}(?:[0-9]{3})*\b"
_CLOCK_TIME = re.compile(r"[0-9]:[0-9]{2}:[0-9]{2}")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # as `plain_name` gives them
    delimiter: str
    line: int  # the file's own line number; data starts on the next


@dataclass(frozen=True)
class TextRows:
    """A batch of rows: `line`, its `text`, then each column as text, null where it is empty."""

    frame: pl.DataFrame
    rejected: pl.DataFrame

    @property
    def count(self) -> int:
        return self.frame.height + self.rejected.height

    def rejected_with(self, rows: pl.DataFrame, reason: str | pl.Expr) -> pl.DataFrame:
        return pl.concat([self.rejected, reject(rows, reason)]).sort("line")


@dataclass(frozen=True)
class Chunk:
    data: bytes
    lines: pl.DataFrame  # the same, as `line` and `text`


def plain_name(name: str) -> str:
    """`Submitted At` and `submitted-at` are both `submitted_at`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def find_header(source: Source, is_header: Callable[[Sequence[str]], bool]) -> Header | None:
    """The first line near the top whose plain names satisfy `is_header`."""
    for index, line in enumerate(source.head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]):
        if _CLOCK_TIME.search(line):  # a row of data, which can be slow to take apart
            continue
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            names = tuple(map(plain_name, split_line(line, delimiter)))
            if is_header(names):
                return Header(names, delimiter, source.first_line + index)
    return None


def read_table(source: Source, header: Header) -> Iterator[TextRows]:
    """The rows below the header, in one batch or more. Of columns with one name, the first."""
    lines = pl.DataFrame(schema={"line": pl.Int64, "text": pl.String})
    for batch, is_last in with_last(numbered_lines(source)):
        lines = pl.concat([lines, batch.filter(pl.col("line") > header.line)])
        if lines["text"].str.contains('"', literal=True).any():
            rows, lines = split_quoted(lines, header, is_last)
        else:
            rows = lines.with_columns(cells=pl.col("text").str.split(header.delimiter))
            lines = lines.clear()
        yield as_columns(rows, header)


def read_whole_table(source: Source, header: Header) -> TextRows:
    batches = list(read_table(source, header))
    return TextRows(pl.concat(b.frame for b in batches), pl.concat(b.rejected for b in batches))


def numbered_lines(source: Source) -> Iterator[pl.DataFrame]:
    """The file's lines in batches, as `line` and `text`."""
    return (chunk.lines for chunk in numbered_chunks(source))


def numbered_chunks(source: Source) -> Iterator[Chunk]:
    first = source.first_line
    for data in source.chunks():
        padded, extra_lines = for_polars(data)
        lines = pl.read_lines(padded, name="text").slice(extra_lines)
        yield Chunk(data, lines.select(line=pl.int_range(pl.len()) + first, text="text"))
        first += lines.height


def for_polars(data: bytes) -> tuple[bytes, int]:
    """The text, and the lines added above it: polars takes a start such as `x^` for zlib's."""
    return (b"-\n" + data, 1) if data.startswith(b"x") else (data, 0)


def reject(rows: pl.DataFrame, reason: str | pl.Expr) -> pl.DataFrame:
    """Rows that have a `line` and a `text`, in the form of REJECTED_ROWS."""
    return rows.with_columns(
        reason=pl.lit(reason) if isinstance(reason, str) else reason,
        text=pl.col("text").str.slice(0, MAX_REJECTED_CHARACTERS),
    ).select(pl.col(name).cast(dtype) for name, dtype in REJECTED_ROWS.items())


def is_total(text: pl.Expr) -> pl.Expr:
    """Whether the line is a sum that someone added: a label and numbers, with no date."""
    is_sum = text.str.contains(r"^[\s,;|\"]*(?i:(?:grand |sub)?totals?|sum)\b[^\p{L}]*$")
    has_date = pl.when(is_sum).then(text).str.contains(_DATE_OR_EPOCH)
    return has_date.not_().fill_null(False)


def split_line(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return line.split(delimiter)


def split_quoted(
    lines: pl.DataFrame, header: Header, is_last: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows, and the lines held back because their row may end in the next batch."""
    numbers, texts = lines["line"].to_list(), lines["text"].to_list()
    rows, at = [], 0
    while at < len(texts) - (0 if is_last else MAX_RECORD_LINES):
        cells, used = _next_row(texts, at, header)
        rows.append((numbers[at], "\n".join(texts[at : at + used]), cells))
        at += used
    schema = pl.Schema({"line": pl.Int64(), "text": pl.String(), "cells": pl.List(pl.String)})
    return pl.DataFrame(rows, schema=schema, orient="row"), lines.slice(at)


def _next_row(texts: list[str], at: int, header: Header) -> tuple[list[str], int]:
    """A row's cells and its number of lines. A stray quote is text, and swallows nothing."""
    unquoted = texts[at].split(header.delimiter)
    if '"' not in texts[at]:
        return unquoted, 1
    following = (texts[i] + "\n" for i in range(at, min(at + MAX_RECORD_LINES, len(texts))))
    reader = csv.reader(following, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return unquoted, 1
    if len(cells) != len(header.names) and reader.line_num > 1:
        return unquoted, 1
    return cells, reader.line_num


def as_columns(rows: pl.DataFrame, header: Header) -> TextRows:
    """Rows of `line`, `text` and `cells` under the header's names, but for blanks and totals."""
    cells = pl.col("cells")
    width = max(index for index, name in enumerate(header.names) if name) + 1
    first = next(index for index, name in enumerate(header.names) if name)
    rows = rows.filter(pl.col("text").str.contains(r'[^\s,;|"]'), ~is_total(pl.col("text")))
    # Files joined with `cat` repeat the header.
    first_cell = cells.list.get(first, null_on_oob=True).str.to_lowercase()
    starts_as_header = first_cell.str.replace_all(r"[\W_]+", "") == header.names[first].replace(
        "_", ""
    )
    repeats = [
        line
        for line, row in rows.filter(starts_as_header).select("line", "cells").iter_rows()
        if tuple(map(plain_name, row)) == header.names
    ]
    rows = rows.filter(~pl.col("line").is_in(repeats))
    spare = cells.list.slice(len(header.names)).list.join("").str.strip_chars()
    fits = (cells.list.len() >= width) & (spare == "")
    reason = pl.format(f"{{}} cells where the header has {width}", cells.list.len())
    columns = {
        name: cells.list.get(header.names.index(name)).str.strip_chars().replace("", None)
        for name in header.names
        if name and name not in ("line", "text")
    }
    return TextRows(
        rows.filter(fits).select("line", "text", **columns), reject(rows.filter(~fits), reason)
    )
