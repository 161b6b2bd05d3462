"""Analysts' own SQL, and the named queries in sql/queries/."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from slurmcap.assets import asset_dir
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.warehouse import settings, views
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.names import unmatched_parameters
from slurmcap.warehouse.period import Period, Selection, clusters
from slurmcap.warehouse.statements import Connection, run, sql_text
from slurmcap.warehouse.total_rows import refuse_double_counting


@dataclass(frozen=True)
class NamedQuery:
    name: str
    question: str
    text: str
    defaults: Mapping[str, str | None]  # None where the parameter must be given

    @property
    def usage(self) -> str:
        pairs = self.defaults.items()
        return " ".join(f"{key}=…" if value is None else f"[{key}={value}]" for key, value in pairs)


@dataclass(frozen=True)
class Result:
    """A statement that has not run yet."""

    con: Connection
    text: str
    parameters: Mapping[str, object]

    def stream(self) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        """The columns and rows. A relation's iter_rows would first read them all into memory."""
        cursor = self.con.execute(self.text, dict(self.parameters))
        names = [column[0] for column in cursor.description]
        return names, chain.from_iterable(iter(lambda: cursor.fetchmany(2048), []))

    def relation(self) -> duckdb.DuckDBPyRelation:
        return self.con.sql(self.text, params=dict(self.parameters) or None)


@cache
def named_queries() -> dict[str, NamedQuery]:
    """A file starts with its question, then `-- $name = default` for each parameter."""
    queries = {}
    for path in sorted((asset_dir("sql") / "queries").glob("*.sql")):
        text = path.read_text(encoding="utf-8")
        found = re.finditer(r"^-- \$(\w+)(?: = ?(.*))?$", text, re.MULTILINE)
        question = text.partition("\n")[0].removeprefix("-- ")
        queries[path.stem] = NamedQuery(path.stem, question, text, {m[1]: m[2] for m in found})
    return queries


def open_for_queries(
    path: Path,
    config: Config,
    selection: Selection,
    only_for: str | None = None,
    *,
    with_both: bool = False,
) -> tuple[Connection, Period | None]:
    """A connection with the views, or with just those that one query reads, which is quicker.

    The period is None if no view that depends on it is in use. Unless both resources are asked
    for, it holds the main one, as a query that ignores `resource` would add GPUs to CPUs.
    """
    con = attach_history(path, config)
    needed = views.needed_by(views.catalog() if only_for is None else _names_in(only_for))
    is_for_period = bool(needed & {"period", "stated_capacity"})
    if is_for_period and not (with_both or selection.resource or config.resource):
        own = (each for each in clusters(con) if selection.cluster in (None, each.cluster))
        selection = replace(selection, resource=next((each.resource for each in own), None))
    if only_for is None:
        return con, settings.apply_all(con, config, selection, views.catalog())
    settings.apply_rules(con, config, selection)
    period = None
    if is_for_period:
        period = settings.apply_period(con, config, selection)
    settings.make_views(con, needed)
    return con, period


def names_resource(query: str) -> bool:
    return "resource" in _names_in(query)


def only_resource(con: Connection) -> str | None:
    """The one resource that the views measure, if the cluster has had jobs with GPUs."""
    return next((resource for (resource,) in run(con, "settings/only_resource")), None)


def forbid_files(con: Connection) -> None:
    """The database is attached read-only, but COPY or ATTACH could still overwrite its file."""
    con.execute("set enable_external_access = false; set lock_configuration = true")


def describe(con: Connection, table: str | None = None) -> Result:
    return Result(con, sql_text("settings/described"), {"table": table})


def vocabulary(con: Connection) -> list[str]:
    return [*(word for (word,) in run(con, "settings/vocabulary")), *named_queries()]


def resolve(query: str, parameters: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The SQL that a query's name stands for, with the defaults filled in."""
    named = named_queries().get(query.strip().rstrip(";").replace("-", "_"))
    if named is None:
        return query, dict(parameters)
    defaults = {key: value for key, value in named.defaults.items() if value is not None}
    return named.text, defaults | dict(parameters)


def warnings(con: Connection, text: str, parameters: Mapping[str, str]) -> list[str]:
    """Only a named query's parameters have a known meaning."""
    is_named = any(text == named.text for named in named_queries().values())
    return list(unmatched_parameters(con, parameters)) if is_named else []


def ask(con: Connection, text: str, parameters: Mapping[str, str]) -> Result:
    """Runs one read-only statement."""
    statements = con.extract_statements(text)
    if len(statements) != 1:
        raise SlurmcapError("Give exactly one SQL statement, or the name of a query from --list.")
    [statement] = statements
    if statement.type.name not in _READING and not re.search(r"\bpivot\b", text, re.IGNORECASE):
        raise SlurmcapError(
            "`slurmcap sql` only reads, and this statement would change something.\n"
            "Use `slurmcap ingest` to load data, or --format parquet to save a result."
        )
    wanted = set(statement.named_parameters)
    if missing := sorted(wanted - set(parameters)):
        raise SlurmcapError(f"The query needs ${missing[0]}.\nAdd --param {missing[0]}=VALUE.")
    if unused := sorted(set(parameters) - wanted):
        takes = ", ".join(sorted(wanted)) or "none"
        raise SlurmcapError(f"The query has no parameter {unused[0]!r}.\nIt takes: {takes}.")
    refuse_double_counting(con, text, parameters)
    return Result(con, text, parameters)


# A PIVOT is several statements to DuckDB, so it is let through by its keyword. That is safe, since
# this list only makes for a clear message: the read-only attachment does the guarding.
_READING = {"SELECT", "EXPLAIN", "PRAGMA", "CALL"}


def _names_in(text: str) -> set[str]:
    # Only query() and query_table() can name a view inside a string.
    if not re.search(r"\bquery(_table)?\s*\(", text, re.IGNORECASE):
        text = re.sub(r"""--.*|/\*(?s:.*?)\*/|'[^']*'|("[^"]*")""", r" \1 ", text)
    return set(re.findall(r"\w+", text.lower()))
