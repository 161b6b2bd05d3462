"""Creates the views in sql/views/, in the order that they need, and comments on their columns."""

import hashlib
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter

from slurmcap.assets import asset_dir
from slurmcap.warehouse.statements import Connection, identifier, literal, run

# These are never kept as tables, since they are large and a query needs only a small part.
NEVER_KEPT = frozenset(
    {"attempts", "job_attempts", "jobs", "held_by_resource", "attempt_efficiency"}
)


@dataclass(frozen=True)
class View:
    name: str
    text: str
    comment: str
    reads: Counter[str]  # how often it mentions each table or view
    folder: str


@cache
def catalog() -> dict[str, View]:
    """Every view, after those that it reads."""
    views = {}
    for path in sorted((asset_dir("sql") / "views").rglob("*.sql")):
        text = path.read_text(encoding="utf-8")
        code = re.sub(r"--.*", "", text)
        own = re.findall(r"(\w+) as (?:not materialized |materialized )?\(", code)
        mentions = re.findall(r"\b(?:from|join)\s+(\w+)", code)
        reads = Counter(name for name in mentions if name not in (*own, path.stem))
        comment = text.partition("\n")[0].removeprefix("-- ")
        views[path.stem] = View(path.stem, text, comment, reads, path.parent.name)
    order = TopologicalSorter({name: sorted(view.reads) for name, view in views.items()})
    return {name: views[name] for name in order.static_order() if name in views}


def needed_by(names: Iterable[str]) -> set[str]:
    """These tables and views, and all that they read."""
    needed = set(names)
    for view in reversed(catalog().values()):
        if view.name in needed:
            needed.update(view.reads)
    return needed


def mentioned_repeatedly(names: Collection[str]) -> set[str]:
    """Those of these views that the others mention more than once between them."""
    among = [view for view in catalog().values() if view.name in names]
    return {view.name for view in among if sum(other.reads[view.name] for other in among) > 1}


def stored() -> set[str]:
    """The views that belong to no period, and so are kept in the database's file."""
    own = (v.name for v in catalog().values() if v.folder in ("history", "cluster"))
    return needed_by([*own, "usage"])


@cache
def checksum() -> str:
    """Changes with the text of any view, or the meaning of any column."""
    texts = [view.text for view in catalog().values()]
    return hashlib.sha256(repr((texts, glossary())).encode()).hexdigest()


def create_macros(con: Connection) -> None:
    for path in sorted((asset_dir("sql") / "macros").glob("*.sql")):
        con.execute(path.read_text(encoding="utf-8"))


def create_views(con: Connection, names: Collection[str], *, as_tables: bool = False) -> None:
    """With `as_tables`, each is computed once now, not again for every query that reads it."""
    for view in catalog().values():
        if view.name in names:
            text = view.text
            if as_tables and view.name not in NEVER_KEPT:
                text = text.replace("create or replace view", "create or replace table", 1)
            con.execute(text)


def add_comments(con: Connection) -> None:
    """Comments on whatever lacks one in the connection's own database."""
    statements = []
    for table, column in run(con, "settings/uncommented"):
        if column is None and table in catalog():
            comment = catalog()[table].comment
            statements.append(f"comment on view {identifier(table)} is {literal(comment)}")
        elif meaning := glossary().get((table, column)) or glossary().get(("", column)):
            target = f"{identifier(table)}.{identifier(column)}"
            statements.append(f"comment on column {target} is {literal(meaning)}")
    if statements:
        con.execute(";".join(statements))


@cache
def glossary() -> dict[tuple[str, str], str]:
    """A column's name has one meaning everywhere (table ""), unless its table says otherwise."""
    meanings: dict[tuple[str, str], str] = {}
    for path in sorted((asset_dir("sql") / "columns").glob("*.toml")):
        for key, value in tomllib.loads(path.read_text(encoding="utf-8")).items():
            if isinstance(value, dict):
                meanings |= {(key, column): meaning for column, meaning in value.items()}
            else:
                meanings["", key] = value
    return meanings
