"""Writes a query's result as a table, CSV, JSON or Parquet."""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import duckdb

from slurmcap.cli.output import plain, print_table, warn
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import replacing_result
from slurmcap.plain_data import spreadsheet_cell, to_plain
from slurmcap.warehouse.period import Period
from slurmcap.warehouse.queries import Result, named_queries, only_resource
from slurmcap.warehouse.statements import Connection, run

# A table is aligned, so it has to be held whole. The other formats stream.
MOST_TABLE_ROWS = 100_000


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException as error:
        raise SlurmcapError(
            "Queries cannot open other files here.\n"
            "To join your own data, open the history in Python with `slurmcap.connect()`."
        ) from error
    except duckdb.Error as error:
        hint = "`show tables` lists the tables, and `describe attempts` one table's columns."
        is_about_names = isinstance(error, duckdb.CatalogException | duckdb.BinderException)
        raise SlurmcapError(f"{error}\n{hint}" if is_about_names else str(error)) from error


def write(result: Result, form: str, out: Path | None = None) -> None:
    if out is None:
        if form == "parquet":
            _parquet(result, sys.stdout.buffer)
        else:
            _TEXT_WRITERS[form](result)
        return
    loaded = dict(run(result.con, "load/checksums"))
    with replacing_result(out, loaded.values()) as draft:
        if form == "parquet":
            with draft.open("wb") as binary:
                _parquet(result, binary)
        else:
            with draft.open("w", encoding="utf-8", newline="") as text, redirect_stdout(text):
                _TEXT_WRITERS[form](result)


def print_first(result: Result, most: int = MOST_TABLE_ROWS) -> None:
    names, remaining = result.stream()
    rows = list(islice(remaining, most))
    is_numeric = [
        any(type(to_plain(row[index])) in (int, float) for row in rows[:1000])
        for index in range(len(names))
    ]
    print_table(names, [[_shown(cell) for cell in row] for row in rows], is_numeric)
    if next(remaining, None) is not None:
        warn(f'These are the first {most:,} rows. For all: slurmcap sql "QUERY" --format csv')


def _shown(cell: object) -> str:
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    value = to_plain(cell)
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) >= 10 else f"{value:.4g}"
    return "NULL" if value is None else str(value)


def _csv(result: Result) -> None:
    is_terminal = sys.stdout.isatty()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    names, rows = result.stream()
    writer.writerow(names)
    for row in rows:
        cells = (spreadsheet_cell(to_plain(cell)) for cell in row)
        writer.writerow(plain(c) if is_terminal and isinstance(c, str) else c for c in cells)


def _json(result: Result) -> None:
    columns, rows = result.stream()
    names = _distinct(columns)
    sys.stdout.write("[")
    for index, row in enumerate(rows):
        record = json.dumps(dict(zip(names, to_plain(row), strict=True)))
        sys.stdout.write(f",\n {record}" if index else record)
    sys.stdout.write("]\n")


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the second."""
    counts = (names[:index].count(name) for index, name in enumerate(names))
    return [f"{name}_{n}" if n else name for name, n in zip(names, counts, strict=True)]


def _parquet(result: Result, file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    batches = result.relation().to_arrow_reader()
    with pq.ParquetWriter(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


_TEXT_WRITERS: dict[str, Callable[[Result], None]] = {
    "table": print_first,
    "csv": _csv,
    "json": _json,
}


def describe_period(con: Connection, period: Period) -> str:
    held = {"gpu": "hold the GPU jobs only", "cpu": "count every job by its CPUs"}
    text = f"Period: {period.label} of cluster {period.cluster}, in {period.timezone}."
    if only := only_resource(con):
        text += f" Its views {held[only]}; --resource both has each kind of job apart."
    return text


def print_named_queries() -> None:
    rows = [[query.name, query.question, query.usage] for query in named_queries().values()]
    print_table(["Query", "Answers", "Parameters"], rows, [False] * 3)
