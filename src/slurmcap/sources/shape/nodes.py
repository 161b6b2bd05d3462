"""Nodes, from `scontrol show node` and sinfo."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells, gres
from slurmcap.sources.reading import NODE_RECORDS, Reading, ReadOptions, conform
from slurmcap.sources.shape.hosts import add_node_names
from slurmcap.sources.shape.listing import Listing, listing_reader
from slurmcap.sources.shape.pairs import read_blocks, starts_a_line
from slurmcap.sources.source import Reader, Source

COMMAND = "scontrol show node"

_SINFO_HOSTS = ("nodelist", "hostnames")
_SINFO_FACTS = {"partition", "gres", "cpus", "memory", "availfeatures"}
_SINFO_OTHERS = re.compile(
    r"avail.*|timelimit|nodes.*|state.*|gresused|reason|sct|tmpdisk|weight|activefeatures|cpu.*"
    r"|freemem|sockets|cores|threads|jobsize|root|oversubs.*|groups|timestamp|nodeaddr"
)
_OF_JOBS = re.compile(r"^job(?!size)|submit|start|end$|elapsed|runtime|duration|account|qos|^id$")


def node_records(
    listing: Listing,
    *,
    gres_list: pl.Expr,
    cpus: pl.Expr,
    memory_mib: pl.Expr,
    partition_names: pl.Expr,
    features: pl.Expr,
) -> pl.DataFrame:
    """A row for each of the listing's `node_names`, however many of its rows name that node."""
    total = gres.total(gres_list)
    nodes = (
        # Slurm defines FUTURE nodes ahead of time. They are not there yet.
        listing.frame.filter(~listing.text("state").str.contains("(?i)futu?r").fill_null(False))
        .select(
            node_name="node_names",
            gpu_type=total.struct["gpu_type"],
            gpus=total.struct["gpus"],
            gpu_fraction=total.struct["gpu_fraction"],
            gpus_by_type=gres.by_type(gres_list),
            cpus=cpus,
            memory_mib=memory_mib,
            partition_names=partition_names,
            features=features,
        )
        .explode("node_name")
        .drop_nulls("node_name")
    )
    partitions = pl.col("partition_names")
    nodes = nodes.group_by("node_name", maintain_order=True).agg(
        pl.exclude("partition_names").drop_nulls().last(),
        partition_names=partitions.explode().drop_nulls().unique().sort(),
        knows_partitions=partitions.is_not_null().any(),
    )
    nodes = nodes.with_columns(pl.when("knows_partitions").then(partitions))
    return conform(nodes, NODE_RECORDS).with_columns(nodes["gpus_by_type"])


def _read_scontrol(source: Source, _: ReadOptions) -> Iterator[Reading]:
    listing = read_blocks(source, "NodeName")
    listing.reject(listing.text("realmemory").is_null(), "it is cut short before RealMemory")
    add_node_names(listing, listing.text("nodename"))
    nodes = node_records(
        listing,
        gres_list=_gres_list(listing),
        cpus=listing.parsed(cells.count, "cpuefctv", "cputot"),
        memory_mib=listing.parsed(cells.size_mib, "realmemory"),
        partition_names=listing.names("partitions"),
        features=listing.names("availablefeatures", "features"),
    )
    folded = listing.frame.height - nodes.height
    yield listing.reading("scontrol nodes", {"node_records": nodes}, max(folded, 0))


def _is_sinfo_header(keys: Collection[str]) -> bool:
    known = [
        key for key in keys if key in {*_SINFO_HOSTS, *_SINFO_FACTS} or _SINFO_OTHERS.match(key)
    ]
    return (
        2 * len(known) > len(keys)
        and any(key in keys for key in _SINFO_HOSTS)
        and not _SINFO_FACTS.isdisjoint(keys)
        and not any(_OF_JOBS.search(key) for key in keys)
    )


def _read_sinfo(listing: Listing, _: ReadOptions) -> Reading:
    listing.require_whole({*_SINFO_HOSTS, *_SINFO_FACTS}, COMMAND)
    _refuse_cut_gres(listing)
    add_node_names(listing, listing.text(*_SINFO_HOSTS))
    nodes = node_records(
        listing,
        gres_list=_gres_list(listing),
        # `64+` is the least of several nodes that share the line.
        cpus=listing.amount(cells.count, "cpus", blank=r"\d+\+"),
        memory_mib=listing.amount(cells.size_mib, "memory", blank=r"\d+\+"),
        partition_names=listing.names("partition").list.eval(pl.element().str.strip_suffix("*")),
        features=listing.names("availfeatures"),
    )
    folded = listing.frame.height - nodes.height
    return listing.reading("sinfo", {"node_records": nodes}, max(folded, 0))


def _gres_list(listing: Listing) -> pl.Expr:
    """An empty cell means no GPUs, and an absent column that they are unknown."""
    return listing.text("gres").fill_null("") if listing.has("gres") else listing.text()


def _refuse_cut_gres(listing: Listing) -> None:
    """sinfo cuts a cell without marking it, and `gpu:nvidia_a1` would pass for one GPU."""
    text = listing.text("gres")
    is_whole = text.str.contains(r"^(?:[^,(]+:\d+[KMGTP]?(?:\([^)]*\))?(?:,|$))+$")
    cut = listing.frame.filter(text.str.contains("gpu") & ~is_whole)
    if cut.height:
        raise SlurmcapError(
            f"sinfo cut GRES short on line {cut['line'][0]} ({cut['gres'][0]!r}), so GPUs may be "
            f"missing.\nExport again with: {COMMAND}"
        )


def _is_scontrol(source: Source, _: ReadOptions) -> bool:
    return starts_a_line(source, "NodeName=") and " CPUTot=" in source.head


READERS = (
    Reader(_is_scontrol, _read_scontrol),
    listing_reader(_is_sinfo_header, _read_sinfo),
)
