"""Refuses a query that would add a view's total rows to the rows that they total."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb

from slurmcap.errors import SlurmcapError
from slurmcap.warehouse.statements import Connection, identifier
from slurmcap.warehouse.views import catalog

# In a view that has totals, NULL in one of these stands for all of its values.
_BREAKDOWNS = (
    *("pool", "hardware_pool", "tier", "job_class", "partition_name", "is_filler"),
    *("hour_of_day", "weekday"),
)
_ADDING = {"sum", "avg", "mean"}


def refuse_double_counting(con: Connection, text: str, parameters: Mapping[str, str]) -> None:
    """Runs the query with one more result: whether any of its sums mixes two kinds of row."""
    tree = _parse(con, text)
    if tree["error"] or (select := tree["statements"][0]["node"])["type"] != "SELECT_NODE":
        return
    if not any(_adds(part) for part in _parts(select["select_list"])):
        return
    own_names = {each["key"].lower() for each in select["cte_map"]["map"]}
    for table in _parts(select["from_table"]):
        name = table.get("table_name", "").lower()
        if name in own_names or not _has_total_rows(name):
            continue
        columns = [c for c in con.table(name).columns if c in (*_BREAKDOWNS, "counted_by")]
        if mixed := _mixed(con, tree, table["alias"] or name, columns, parameters):
            raise SlurmcapError(
                f"This query would count the same jobs more than once: {name} also has rows of "
                f"totals, which {mixed[0]} tells apart.\nAdd {_choice(mixed[0])}, or group by it."
            )


def _has_total_rows(name: str) -> bool:
    """A view says so in its first line."""
    return name in catalog() and bool(
        re.search(r"(?i)null (stands for|is) all", catalog()[name].comment)
    )


def _mixed(
    con: Connection, tree: Any, table: str, columns: list[str], parameters: Mapping[str, str]
) -> list[str]:
    kinds = (
        f"{identifier(table)}.{column}" + (" is null" if column in _BREAKDOWNS else "")
        for column in columns
    )
    tests = _parse(con, "select " + ", ".join(f"count(distinct {kind}) > 1" for kind in kinds))
    tested = json.loads(json.dumps(tree))
    select = tested["statements"][0]["node"]
    select["select_list"] += tests["statements"][0]["node"]["select_list"]
    [(text,)] = con.execute("select json_deserialize_sql(?)", [json.dumps(tested)]).fetchall()
    try:
        rows = con.execute(text, dict(parameters)).fetchall()
    except duckdb.Error:  # The query itself is about to say what is wrong with it.
        return []
    return [c for i, c in enumerate(columns, start=-len(columns)) if any(row[i] for row in rows)]


def _choice(column: str) -> str:
    if column == "counted_by":
        return "a condition on counted_by"
    return f"`where {column} is null` for the totals, or `where {column} is not null`"


def _parse(con: Connection, text: str) -> Any:
    [(tree,)] = con.execute("select json_serialize_sql(?)", [text]).fetchall()
    return json.loads(tree)


def _adds(part: Mapping[str, Any]) -> bool:
    return part.get("class") == "FUNCTION" and part["function_name"].lower() in _ADDING


def _parts(tree: Any) -> Iterator[dict[str, Any]]:
    """Every node, but for those of subqueries."""
    if isinstance(tree, dict) and tree.get("type") != "SUBQUERY":
        yield tree
        yield from _parts(list(tree.values()))
    elif isinstance(tree, list):
        for each in tree:
            yield from _parts(each)
