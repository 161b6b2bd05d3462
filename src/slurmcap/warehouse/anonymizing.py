"""Shows a connection and a config with aliases, so that nothing made from them can name anyone.

Whatever reads meaning from a name, such as the config's rules, has seen the real ones by then.
"""

import glob
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import TypeVar

from slurmcap.cluster import hostlist
from slurmcap.config import Config
from slurmcap.config.values import Section
from slurmcap.warehouse import views
from slurmcap.warehouse.aliases import Aliases
from slurmcap.warehouse.statements import Connection, append, identifier, literal, run

# These are worked out from the real names, and every other view from the aliases.
FROM_REAL_NAMES = (
    "attempts",
    "coverage",
    "node_outages",
    "outage_kinds",
    "account_departments",
    "condos",
)

# What a text column holds, by `column` or `table.column`. Any other holds labels, so that a new
# column is safe until someone says otherwise.
_COLUMNS = {
    "user": "user user_name allowed_users",
    "account": "account parent_account allowed_accounts denied_accounts allowed_groups "
    "owner_accounts",
    "department": "department",
    "reservation": "reservation",
    "file": "path file",
    "job_name": "name",
    "cluster": "cluster",
    "host": "node_name node_names failed_node",
    "host_list": "node_list",
    "prose": "outage_records.reason node_outages.reason outage_kinds.reason text",
    "message": "reason detail warnings",
    "keyword": "attempt_id attempt_key capacity_source event exit_code file_id flags format kind "
    "origin outage_kind over_subscribe period.label preempt_mode resource scope setting sha256 "
    "measured_resource source state stated_timezone timezone value limit_name other_settings",
}
_KIND_OF = {column: kind for kind, columns in _COLUMNS.items() for column in columns.split()}
_EACH_VALUE = {"text": "{}", "list": "unnest({})", "gpus_by_type": "unnest({}).gpu_type"}

Part = TypeVar("Part", bound=Section)


@dataclass(frozen=True)
class _Column:
    database: str
    table: str
    name: str
    shape: str

    @property
    def kind(self) -> str:
        return _KIND_OF.get(f"{self.table}.{self.name}") or _KIND_OF.get(self.name, "label")

    @property
    def source(self) -> str:
        return f"{self.database}.main.{identifier(self.table)}"


def read_aliases(con: Connection, config: Config, owned: Iterable[str] = ()) -> Aliases:
    """`owned` are the condos' partitions, which are mostly named after their owners."""
    groups = [("group", name) for name in owned]
    aliases = Aliases([*run(con, "settings/names_to_hide"), *_names_in(config), *groups])
    # First, so that a cluster has one alias whatever else is asked for.
    clusters = sorted(name for (name,) in con.table("clusters").select("cluster").fetchall())
    aliases.reserve(clusters)
    for cluster in clusters:
        aliases.in_label(cluster)
    return aliases


def anonymize(con: Connection, config: Config) -> tuple[Aliases, Config]:
    """Call it once the config's tables are filled. Gives the config as it reads with aliases."""
    views.create_views(con, views.needed_by(FROM_REAL_NAMES) - {"condos"})
    views.create_views(con, ["condos"], as_tables=True)  # or each of its columns would compute it
    owned = con.table("condos").select("unnest(partition_names) as name").order("md5(name)")
    aliases = read_aliases(con, config, [name for (name,) in owned.fetchall()])
    listed = run(con, "settings/text_columns", views=list(FROM_REAL_NAMES))
    columns = [_Column(*row) for row in listed]
    values = {each: _values(con, each) for each in columns}
    by_kind: dict[str, set[str]] = defaultdict(set)
    for column, own in values.items():
        by_kind[column.kind] |= own
    changes = _changes(aliases, by_kind)
    _switch_to_aliases(con, changes, values)
    pools = by_kind["label"] | {each.pool for each in config.plan.projects if each.pool}
    return aliases, _with_aliases(config, aliases, pools)


def _names_in(config: Config) -> Iterator[tuple[str, str]]:
    yield from (("group", group.name) for group in config.groups)
    yield from (("group", condo.name) for condo in config.condos if not condo.shared)
    rules = (*config.tiers, *config.classes, *config.pools, *config.rates)
    patterns = [("user", each) for rule in rules for each in rule.user]
    patterns += [("account", a) for rule in rules for a in rule.account]
    patterns += [("account", a) for each in config.review.exclude for a in each.account]
    patterns += [("account", a) for group in config.groups for a in group.accounts]
    patterns += [("account", a) for condo in config.condos for a in condo.accounts]
    for kind, pattern in patterns:
        if (name := pattern.strip("*?-_")) and glob.escape(name) == name:
            yield kind, name


def _values(con: Connection, column: _Column) -> set[str]:
    if column.kind in ("keyword", "job_name"):
        return set()
    value = _EACH_VALUE[column.shape].format(identifier(column.name))
    distinct = con.sql(f"select distinct {value} as value from {column.source}")
    # Job ids are by far the most, and mere numbers name nobody.
    wanted = r"not regexp_full_match(value, '[\d_+]*')" if column.kind == "label" else "value != ''"
    return {value for (value,) in distinct.filter(wanted).fetchall()}


def _changes(aliases: Aliases, values: dict[str, set[str]]) -> dict[str, dict[str, str]]:
    """For each kind of column, the values that change and what they become."""
    lists = {text: _hosts(text) for text in values["host_list"]}
    hosts = values["host"].union(*lists.values())
    aliases.reserve(values["label"] | hosts)
    aliases.keep_order(hosts)
    hidden_hosts = {host: aliases.in_label(host) for host in hosts}

    def in_host_list(text: str) -> str:
        # Host by host, since cs[01-04] holds the name cs03.
        hidden = [hidden_hosts[host] for host in lists[text]]
        return text if hidden == lists[text] else ",".join(hidden)

    def department(name: str) -> str:
        return aliases.of("account" if name in values["account"] else "group", name)

    # Sentences come last, as they may quote any label.
    ways: dict[str, Callable[[str], str]] = {
        **{kind: partial(aliases.of, kind) for kind in ("user", "account", "reservation", "file")},
        **dict.fromkeys(("cluster", "label", "host"), aliases.in_label),
        "department": department,
        "host_list": in_host_list,
        "prose": aliases.in_prose,
        "message": aliases.in_message,
    }
    return {
        kind: {old: new for old in sorted(values[kind]) if (new := hide(old)) != old}
        for kind, hide in ways.items()
    }


def _hosts(text: str) -> list[str]:
    try:
        return hostlist.expand(text)
    except ValueError:
        return [text]


def _switch_to_aliases(
    con: Connection, changes: dict[str, dict[str, str]], values: dict[_Column, set[str]]
) -> None:
    import polars as pl

    sources = {column.table: column.source for column in values}
    for column in values:
        # The views of real names look for their tables in their own database first.
        if column.database == "stored":
            view = f"memory.main.{identifier(column.table)}"
            con.execute(f"create view if not exists {view} as from {column.source}")
    tables = "select table_name from duckdb_tables() where database_name = ?"
    for database in ("memory", "stored"):
        for (table,) in con.execute(tables, [database]).fetchall():
            sources.setdefault(table, f"{database}.main.{identifier(table)}")

    run(con, "settings/alias_lookup")
    views.create_macros(con)
    rows = [(kind, *pair) for kind, own in changes.items() for pair in own.items()]
    schema = dict.fromkeys(("kind", "original", "alias"), pl.String)
    append(con, "aliases", pl.DataFrame(rows, schema, orient="row"))
    for table, source in sources.items():
        replaced = ", ".join(
            f"{_alias_of(column)} as {identifier(column.name)}"
            for column, own in values.items()
            if column.table == table
            and (column.kind == "job_name" or not own.isdisjoint(changes.get(column.kind, ())))
        )
        chosen = f"* replace ({replaced})" if replaced else "*"
        con.execute(f"create view {identifier(table)} as select {chosen} from {source} as named")


def _alias_of(column: _Column) -> str:
    if column.kind == "job_name":
        return "'job'"
    return f"aliased_{column.shape}({literal(column.kind)}, named.{identifier(column.name)})"


def _with_aliases(config: Config, aliases: Aliases, pools: Iterable[str]) -> Config:
    def changed(part: Part, **fields: object) -> Part:
        return part.model_copy(update=fields)

    def hidden(parts: Iterable[Part], **ways: Callable[[str], str]) -> tuple[Part, ...]:
        return tuple(
            changed(
                part, **{key: (v := getattr(part, key)) and way(v) for key, way in ways.items()}
            )
            for part in parts
        )

    def matching(patterns: Iterable[str]) -> tuple[str, ...]:
        fits = (p for p in pools for each in patterns if fnmatchcase(p.lower(), each.lower()))
        return tuple(glob.escape(aliases.in_label(pool)) for pool in sorted(set(fits)))

    label, prose, review = aliases.in_label, aliases.in_prose, config.review
    prices = tuple(changed(each, pool=matching(each.pool)) for each in config.cost.pools)
    return changed(
        config,
        tiers=hidden(config.tiers, name=label),
        classes=hidden(config.classes, name=label),
        pools=hidden(config.pools, name=label),
        groups=hidden(config.groups, name=label),
        condos=hidden(config.condos, name=label),
        capacity=hidden(config.capacity, pool=label),
        serving=hidden(config.serving, name=label, pool=label, tier=label),
        cost=changed(config.cost, pools=prices),
        plan=changed(config.plan, projects=hidden(config.plan.projects, name=prose, pool=label)),
        review=changed(
            review,
            notes={period: tuple(map(prose, own)) for period, own in review.notes.items()},
            exclude=hidden(review.exclude, reason=prose),
        ),
    )
