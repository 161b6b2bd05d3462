"""sacct's text in every layout, and its columns saved again as CSV or Parquet."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from slurmcap.sources import parquet
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.sacct import delimited, fields, fixed
from slurmcap.sources.sacct.layout import (
    Layout,
    check_fields,
    field_names,
    guess_layout,
    is_sacct_header,
    parse_header,
)
from slurmcap.sources.sacct.records import read_rows
from slurmcap.sources.source import Reader, Source, UnrecognisedFile, with_last
from slurmcap.sources.table import MAX_TITLE_LINES, TextRows, is_total, numbered_chunks


def _recognise(source: Source, options: ReadOptions) -> bool:
    if source.is_parquet:
        return is_sacct_header(parquet.column_names(source), options)
    return _first_layout(source, options) is not None


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    warnings: Counter[str] = Counter()
    if source.is_parquet:
        names = field_names(parquet.column_names(source))
        check_fields(names)
        rows = parquet.read_parquet(source, [name * (name in fields.READ) for name in names])
        return read_rows(rows, "sacct columns in Parquet", ",", options, warnings)
    found = _first_layout(source, options)
    assert found
    layout, first_line = found
    rows = _rows(source, layout, first_line, options, warnings)
    return read_rows(rows, "sacct text", layout.delimiter, options, warnings)


def _has_given_fields(source: Source, options: ReadOptions) -> bool:
    return bool(options.fields) and not source.is_parquet


def _refuse_given_fields(source: Source, options: ReadOptions) -> Iterator[Reading]:
    first = source.head.strip().partition("\n")[0]
    raise UnrecognisedFile(
        f"its lines do not fit the {len(options.fields)} names in --fields; the first has "
        f"{first.count('|') + 1} fields between pipes. Give the list that followed sacct's -o, in "
        "the same order."
    )


READER = Reader(_recognise, _read)
WRONG_FIELDS_READER = Reader(_has_given_fields, _refuse_given_fields)


def _first_layout(source: Source, options: ReadOptions) -> tuple[Layout, int] | None:
    """The layout at the top of the file, and the first line that is not a title."""
    lines = source.head.split("\n")
    headerless = guess_layout(lines, options)
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        if layout := parse_header(line, "".join(lines[index + 1 : index + 2]), options):
            return layout, source.first_line + index
        if headerless and line.count(headerless.delimiter) >= len(headerless.names) - 1:
            break
    return (headerless, source.first_line) if headerless else None


def _rows(
    source: Source, layout: Layout, first_line: int, options: ReadOptions, warnings: Counter[str]
) -> Iterator[TextRows]:
    """Exports joined with `cat` each have their own header, and may differ in layout."""

    def split(lines: pl.DataFrame, is_last: bool) -> tuple[TextRows, pl.DataFrame]:
        if layout.extents:
            return fixed.split_rows(lines, layout, is_last, warnings)
        return delimited.split_rows(lines, chunk, layout, is_last, warnings)

    check_fields(layout.names)
    lines = pl.DataFrame(schema={"line": pl.Int64, "text": pl.String})
    for chunk, is_last in with_last(numbered_chunks(source)):
        is_data = (pl.col("line") >= first_line) & ~is_total(pl.col("text"))
        lines = pl.concat([lines, chunk.lines.filter(is_data)])
        # A fixed-width header is known by the line after it.
        undecided = lines.clear() if is_last else lines.tail(1)
        for line, following in _headers(lines, options):
            first_line = line + (2 if following.extents else 1)
            if following == layout:
                lines = lines.filter(~pl.col("line").is_between(line, first_line - 1))
                continue
            yield split(lines.filter(pl.col("line") < line), is_last=True)[0]
            layout, lines = following, lines.filter(pl.col("line") >= first_line)
            check_fields(layout.names)
        undecided = undecided.filter(pl.col("line") >= first_line)
        rows, held = split(lines.head(lines.height - undecided.height), is_last)
        lines = pl.concat([held, undecided])
        yield rows


def _headers(lines: pl.DataFrame, options: ReadOptions) -> Iterator[tuple[int, Layout]]:
    text = pl.col("text")
    candidates = (
        lines.with_columns(next_text=text.shift(-1, fill_value=""))
        .filter(text.str.contains(r"(?i-u)job[ _]?id"))
        .filter(~text.str.contains("[0-9]{2}"))
    )
    known: dict[tuple[str, str], Layout | None] = {}
    for line, header, next_text in candidates.iter_rows():
        key = (header, next_text if next_text.lstrip().startswith("-") else "")
        if key not in known:
            known[key] = parse_header(*key, options)
        if layout := known[key]:
            yield line, layout
