"""Slurm's configuration: `scontrol show config`, and slurm.conf with its nodes and partitions."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.shape.hosts import add_node_names
from slurmcap.sources.shape.listing import Line, Listing, Row, numbered
from slurmcap.sources.shape.nodes import node_records
from slurmcap.sources.shape.pairs import listing_of, pairs, starts_a_line
from slurmcap.sources.shape.partitions import partition_records
from slurmcap.sources.source import Reader, Source

_SETTING = re.compile(r"\s*([A-Za-z][\w\[\]]*)\s*=\s*(.*?)\s*")
_UNSET = ("", "(null)", "(null type)", "N/A")
_NOT_SETTINGS = ("nodename", "partitionname", "nodeset", "downnodes", "frontendname")
_INCLUDE = re.compile(r'(?i)include\s+(?:\S*/)?"?([^\s"]+)')
_SECRET = re.compile(r"pass|token|secret")
_CONF_LINE = (
    r"(?:ClusterName|SlurmctldHost|ControlMachine)\s*=\s*\S+\s*(?:#|$)"
    r"|NodeName=.*\b(?:CPUs|Procs|Gres|RealMemory|Sockets|CoresPerSocket)="
    r"|PartitionName=.*\bNodes="
)


def parse_settings(text: str) -> dict[str, str | None]:
    """The `Key = value` lines by lower-case key, without any that could hold a password."""
    settings: dict[str, str | None] = {}
    for line in text.split("\n"):
        if found := _SETTING.fullmatch(line):
            key, value = found[1].lower(), found[2].strip('"')
            if key not in _NOT_SETTINGS and not _SECRET.search(key):
                settings.setdefault(key, None if value in _UNSET else value)
    return settings


def _setting_records(settings: Mapping[str, str | None]) -> pl.DataFrame:
    return pl.DataFrame(
        {"setting": list(settings), "value": list(settings.values())},
        schema={"setting": pl.String, "value": pl.String},
    )


def _in_cluster(
    tables: dict[str, pl.DataFrame], settings: Mapping[str, str | None]
) -> dict[str, pl.DataFrame]:
    # Accounting knows a cluster by its name in lower case.
    cluster = pl.lit(settings.get("clustername"), pl.String).str.to_lowercase()
    return {name: frame.with_columns(cluster=cluster) for name, frame in tables.items()}


def _read_scontrol(source: Source, _: ReadOptions) -> Iterator[Reading]:
    settings = parse_settings("\n".join(text for _, text in numbered(source, source.text())))
    tables = _in_cluster({"setting_records": _setting_records(settings)}, settings)
    yield Reading("scontrol config", "cluster", tables, rows=len(settings))


def _read_conf(source: Source, _: ReadOptions) -> Iterator[Reading]:
    lines = _conf_lines(numbered(source, source.text()))
    # Where slurm.conf sets a key twice, Slurm takes the last.
    settings = parse_settings("\n".join(text for _, text in reversed(lines)))
    includes = [found[1] for _, text in lines if (found := _INCLUDE.match(text))]
    if includes:
        settings["include"] = ",".join(includes)
    nodes = listing_of(_entries(lines, "nodename"))
    add_node_names(nodes, nodes.text("nodename"))
    partitions = listing_of(_with_node_sets(_entries(lines, "partitionname"), lines, nodes))
    tables = {
        "setting_records": _setting_records(settings),
        "partition_records": partition_records(partitions),
    }
    tables["node_records"] = _in_partitions(_conf_nodes(nodes), tables["partition_records"])
    rejected = pl.concat([nodes.rejected, partitions.rejected]).sort("line")
    yield Reading(
        "slurm.conf",
        "cluster",
        _in_cluster(tables, settings),
        rows=len(settings) + nodes.frame.height + partitions.frame.height + rejected.height,
        rejected=rejected,
        warnings=nodes.warnings
        + partitions.warnings
        + Counter({"Include lines are not followed. Load those files too.": len(includes)}),
    )


def _conf_lines(lines: list[Line]) -> list[Line]:
    """Without comments, and with each line that ends in a backslash joined to the next."""
    joined: list[Line] = []
    for number, line in lines:
        text = re.sub(r"(?<!\\)#.*", "", line).rstrip()
        if joined and joined[-1][1].endswith("\\"):
            joined[-1] = (joined[-1][0], joined[-1][1][:-1] + text)
        elif text:
            joined.append((number, text.lstrip()))
    return joined


def _entries(lines: list[Line], key: str) -> list[Row]:
    """The lines that start with this key, each filled in from the DEFAULT lines above it."""
    defaults: dict[str, str] = {}
    rows: list[Row] = []
    for number, text in lines:
        if re.match(rf"(?i){key}\s*=", text):
            values = defaults | pairs(re.sub(r"\s*=\s*", "=", text, count=1))
            if values[key].upper() == "DEFAULT":
                defaults = values
            else:
                rows.append((number, text, values))
    return rows


def _with_node_sets(partitions: list[Row], lines: list[Line], nodes: Listing) -> list[Row]:
    """The partitions, with `ALL` and the names of node sets replaced by their nodes."""
    defined = nodes.frame.select(hosts=nodes.text("nodename"), features=_features(nodes)).rows()
    sets = {"ALL": ",".join(hosts for hosts, _ in defined if hosts)}
    for _, _, values in _entries(lines, "nodeset"):
        having = [hosts for hosts, features in defined if values.get("feature") in (features or ())]
        sets[values["nodeset"]] = ",".join([values.get("nodes", ""), *having])

    def resolved(hosts: str) -> str:
        terms = hosts.split(",")
        return ",".join(sets.get("ALL" if t.upper() == "ALL" else t, t) for t in terms)

    return [
        (number, text, {**values, "nodes": resolved(values.get("nodes", ""))})
        for number, text, values in partitions
    ]


def _features(nodes: Listing) -> pl.Expr:
    return nodes.names("features", "feature")


def _conf_nodes(nodes: Listing) -> pl.DataFrame:
    def factor(*keys: str) -> pl.Expr:
        return nodes.parsed(cells.count, *keys).fill_null(1)

    on_boards = factor("boards") * nodes.parsed(cells.count, "socketsperboard")
    sockets = pl.coalesce(on_boards, factor("sockets"))
    threads = sockets * factor("corespersocket") * factor("threadspercore")
    return node_records(
        nodes,
        gres_list=nodes.text("gres").fill_null(""),
        cpus=pl.coalesce(nodes.parsed(cells.count, "cpus", "procs"), threads),
        memory_mib=nodes.parsed(cells.size_mib, "realmemory"),
        partition_names=nodes.names(),
        features=_features(nodes),
    )


def _in_partitions(nodes: pl.DataFrame, partitions: pl.DataFrame) -> pl.DataFrame:
    members = (
        partitions.select("partition_name", node_name="node_names")
        .explode("node_name")
        .group_by("node_name")
        .agg(partition_names=pl.col("partition_name").sort())
    )
    joined = nodes.drop("partition_names").join(members, "node_name", "left", maintain_order="left")
    return joined.select(nodes.columns)


def _is_scontrol(source: Source, _: ReadOptions) -> bool:
    # `sacctmgr show config` starts alike, but has nothing on scheduling.
    return starts_a_line(source, r"ClusterName\s+= ") and starts_a_line(
        source, r"SLURM_VERSION\s+=|Configuration data as of "
    )


READERS = (
    Reader(_is_scontrol, _read_scontrol),
    Reader(lambda source, _: starts_a_line(source, _CONF_LINE), _read_conf),
)
