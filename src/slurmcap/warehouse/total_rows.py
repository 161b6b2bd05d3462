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
    *("gpu_type", "hour_of_day", "weekday"),
)
_ADDING = {"sum", "avg", "mean"}


def refuse_double_counting(con: Connection, text: str, parameters: Mapping[str, str]) -> None:
    """Runs each SELECT with one more result: whether its sums would mix two kinds of row."""
    tree = _parse(con, text)
    if tree["error"] or not any(map(_adds, parts := list(_parts(tree)))):
        return
    ctes = {each["key"].lower(): each for part in parts for each in part.get("map", ())}
    for select in (part for part in parts if part.get("type") == "SELECT_NODE"):
        is_summed = any(
            _adds(p) and p["class"] == "FUNCTION" for p in _parts(select["select_list"])
        )
        alone = {"statements": [{"node": select | {"cte_map": {"map": list(ctes.values())}}}]}
        for table in _parts(select["from_table"], with_subqueries=False):
            name = table.get("table_name", "").lower()
            if name in ctes or not _has_total_rows(name):
                continue
            kinds = {
                column: f"{identifier(table['alias'] or name)}.{column}"
                for column in con.table(name).columns
                if column in (*_BREAKDOWNS, "counted_by")
                # Rows that are summed further on can still be told apart there.
                and (is_summed or not re.search(rf"(?i)\b{column}\b", text))
            }
            if kinds and (mixed := _mixed(con, tree | alone, kinds, is_summed, parameters)):
                raise SlurmcapError(
                    f"This query would count the same jobs more than once: {name} also has rows of "
                    f"totals, which {mixed[0]} tells apart.\n"
                    f"Add {_choice(mixed[0])}, or group by it."
                )


def _has_total_rows(name: str) -> bool:
    """A view says so in its first line."""
    return name in catalog() and bool(
        re.search(r"(?i)null (stands for|is) all|and again for", catalog()[name].comment)
    )


def _mixed(
    con: Connection, tree: Any, kinds: dict[str, str], is_summed: bool, values: Mapping[str, str]
) -> list[str]:
    over = "" if is_summed else "over ()"
    tests = ", ".join(
        f"count(distinct {kind}{' is null' * (column in _BREAKDOWNS)}) {over} > 1"
        for column, kind in kinds.items()
    )
    tested = json.loads(json.dumps(tree))
    added = _parse(con, f"select {tests}")["statements"][0]["node"]["select_list"]
    tested["statements"][0]["node"]["select_list"] += added
    try:
        [(text,)] = con.execute("select json_deserialize_sql(?)", [json.dumps(tested)]).fetchall()
        rows = con.execute(text, {k: v for k, v in values.items() if f"${k}" in text}).fetchall()
    except duckdb.Error:  # It cannot run alone, or the query is about to say what is wrong with it.
        return []
    return [c for i, c in enumerate(kinds, start=-len(kinds)) if any(row[i] for row in rows)]


def _choice(column: str) -> str:
    if column == "counted_by":
        return "a condition on counted_by"
    return f"`where {column} is null` for the totals, or `where {column} is not null`"


def _parse(con: Connection, text: str) -> Any:
    [(tree,)] = con.execute("select json_serialize_sql(?)", [text]).fetchall()
    return json.loads(tree)


def _adds(part: Mapping[str, Any]) -> bool:
    return part.get("function_name", "").lower() in _ADDING


def _parts(tree: Any, *, with_subqueries: bool = True) -> Iterator[dict[str, Any]]:
    """Every node, but for those of a subquery that stands for a value."""
    if isinstance(tree, dict) and tree.get("class" if with_subqueries else "type") != "SUBQUERY":
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for each in tree:
            yield from _parts(each, with_subqueries=with_subqueries)
