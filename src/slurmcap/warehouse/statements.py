"""Runs the files in sql/, and moves frames in and out of DuckDB."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from slurmcap.assets import asset_dir

if TYPE_CHECKING:
    import polars as pl
    from _typeshed import DataclassInstance

Connection = duckdb.DuckDBPyConnection
Row = TypeVar("Row", bound="DataclassInstance")


def sql_text(name: str) -> str:
    """The content of sql/NAME.sql."""
    return (asset_dir("sql") / f"{name}.sql").read_text(encoding="utf-8")


def run(con: Connection, name: str, **parameters: object) -> list[tuple[Any, ...]]:
    """Runs each statement of sql/NAME.sql with the parameters it names; returns the last's rows."""
    rows: list[tuple[Any, ...]] = []
    for statement in con.extract_statements(sql_text(name)):
        own = {key: parameters[key] for key in statement.named_parameters}
        rows = con.execute(statement.query, own).fetchall()
    return rows


def fetch_dicts(con: Connection, view: str) -> list[dict[str, Any]]:
    relation = con.table(view)
    names = relation.columns
    return [dict(zip(names, row, strict=True)) for row in relation.fetchall()]


def as_rows(records: Sequence[Mapping[str, Any]], row_type: type[Row]) -> list[Row]:
    """Fills each field from the column of its name, and sorts, as a view's order is arbitrary."""
    names = [field.name for field in fields(row_type) if records and field.name in records[0]]
    ordered = sorted(records, key=lambda row: [(row[name] is None, row[name]) for name in names])
    return [row_type(**{name: row[name] for name in names}) for row in ordered]


def fetch(con: Connection, view: str, row_type: type[Row], **where: object) -> list[Row]:
    """A small view's rows as dataclasses."""
    return as_rows([r for r in fetch_dicts(con, view) if where.items() <= r.items()], row_type)


class _ArrowStream:
    """A frame as DuckDB can read it in place. Given the frame itself, it would import pyarrow."""

    def __init__(self, frame: "pl.DataFrame") -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def append(con: Connection, table: str, rows: "pl.DataFrame") -> None:
    """Inserts by column name."""
    stream = _ArrowStream(rows)
    con.register("incoming", stream)
    try:
        con.execute(f"insert into {identifier(table)} by name from incoming")
    finally:
        con.unregister("incoming")
        # DuckDB holds on to the stream until the transaction ends, which would keep every batch.
        del stream.__arrow_c_stream__


def insert(con: Connection, table: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Inserts a few rows by column name, without the cost of importing pyarrow."""
    for row in rows:
        columns, marks = ", ".join(map(identifier, row)), ", ".join("?" * len(row))
        con.execute(
            f"insert into {identifier(table)} ({columns}) values ({marks})", list(row.values())
        )


def identifier(name: str) -> str:
    """For the statements in which SQL allows no parameter."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For the statements in which SQL allows no parameter."""
    return "'" + text.replace("'", "''") + "'"
