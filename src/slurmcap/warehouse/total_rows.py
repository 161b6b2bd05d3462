"""Refuses a query that would add total rows to the rows that they total, or GPUs to CPUs."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb

from slurmcap.errors import SlurmcapError
from slurmcap.warehouse.statements import Connection, identifier
from slurmcap.warehouse.views import catalog, needed_by

# In a view that has totals, NULL in one of these stands for all of its values.
_BREAKDOWNS = (
    *("pool", "hardware_pool", "tier", "job_class", "partition_name", "is_filler"),
    *("gpu_type", "hour_of_day", "weekday"),
)
_ADDING = {"sum", "avg", "mean"}
# The columns that are in GPUs on some rows and in CPUs on others.
_IN_RESOURCE = re.compile(r"(?i)(\w*_)?(size|capacity|in_use|demand)|(?![cg]pu_hours)\w+_hours")


def refuse_double_counting(con: Connection, text: str, parameters: Mapping[str, str]) -> None:
    """Runs each SELECT with one more result: whether its sums would mix two kinds of row."""
    tree = _parse(con, text)
    if tree["error"] or not any(map(_adds, parts := list(_parts(tree)))):
        return
    ctes = {each["key"].lower(): each for part in parts for each in part.get("map", ())}
    added = [each for part in parts if _adds(part) for each in _parts(part)]
    adds_amounts = any(_IN_RESOURCE.fullmatch(e.get("column_names", [""])[-1]) for e in added)
    for select in (part for part in parts if part.get("type") == "SELECT_NODE"):
        is_summed = any(
            _adds(p) and p["class"] == "FUNCTION" for p in _parts(select["select_list"])
        )
        alone = {"statements": [{"node": select | {"cte_map": {"map": list(ctes.values())}}}]}
        for table in _parts(select["from_table"], with_subqueries=False):
            name = table.get("table_name", "").lower()
            if name in ctes or name not in catalog():
                continue
            told_apart_by = {*_BREAKDOWNS, "counted_by"} if _has_total_rows(name) else set()
            if adds_amounts and "period" in needed_by([name]):
                told_apart_by.add("resource")
            kinds = {
                column: f"{identifier(table['alias'] or name)}.{column}"
                for column in con.table(name).columns
                if column in told_apart_by
                # Rows that are summed further on can still be told apart there.
                and (is_summed or not re.search(rf"(?i)\b{column}\b", text))
            }
            if kinds and (mixed := _mixed(con, tree | alone, kinds, is_summed, parameters)):
                raise SlurmcapError(_refusal(name, mixed[0]))


def _has_total_rows(name: str) -> bool:
    """A view says so in its first line."""
    return bool(re.search(r"(?i)null (stands for|is) all|and again for", catalog()[name].comment))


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


def _refusal(view: str, column: str) -> str:
    if column == "resource":
        return (
            f"This query would add GPUs to CPUs: {view} has rows of both.\n"
            "Add `where resource = 'gpu'` or `where resource = 'cpu'`, or group by resource."
        )
    choice = f"`where {column} is null` for the totals, or `where {column} is not null`"
    return (
        f"This query would count the same jobs more than once: {view} also has rows of totals, "
        f"which {column} tells apart.\n"
        f"Add {'a condition on counted_by' if column == 'counted_by' else choice}, or group by it."
    )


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
