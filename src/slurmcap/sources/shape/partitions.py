"""Partitions, which `scontrol show partition` and slurm.conf describe in the same words."""

from collections.abc import Iterator

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.shape.hosts import add_node_names
from slurmcap.sources.shape.listing import Listing
from slurmcap.sources.shape.other_settings import other_settings
from slurmcap.sources.shape.pairs import read_blocks, starts_a_line
from slurmcap.sources.source import Reader, Source
from slurmcap.units import DAY, HOUR, MINUTE

_NO_LIMIT = "UNLIMITED|INFINITE|NONE|-1"


def partition_records(listing: Listing) -> pl.DataFrame:
    listing.reject(listing.text("partitionname").is_null(), "it has no name")
    add_node_names(listing, listing.text("nodes"))

    def named(key: str) -> pl.Expr:
        return pl.when(listing.text(key).str.to_uppercase() != "ALL").then(listing.names(key))

    return listing.frame.select(
        "node_names",
        partition_name=listing.text("partitionname"),
        is_default=(listing.text("default").str.to_uppercase() == "YES").fill_null(False),
        state=listing.text("state").str.to_uppercase(),
        priority_tier=listing.parsed(cells.count, "prioritytier", "priority"),
        priority_factor=listing.parsed(cells.count, "priorityjobfactor", "priority"),
        preempt_mode=listing.text("preemptmode").str.to_uppercase(),
        grace_seconds=listing.parsed(cells.count, "gracetime").cast(pl.Float64),
        over_subscribe=listing.text("oversubscribe", "shared").str.to_uppercase(),
        qos=listing.text("qos").str.to_lowercase(),
        time_limit_seconds=listing.parsed(_limit_seconds, "maxtime", blank=_NO_LIMIT),
        default_time_limit_seconds=listing.parsed(_limit_seconds, "defaulttime", blank=_NO_LIMIT),
        allowed_accounts=named("allowaccounts"),
        allowed_groups=named("allowgroups"),
        allowed_qos=named("allowqos"),
        denied_accounts=named("denyaccounts"),
        denied_qos=named("denyqos"),
        other_settings=other_settings(listing, "partition"),
    )


def _limit_seconds(cell: pl.Expr) -> pl.Expr:
    """slurm.conf also allows bare minutes, `days-hours` and `days-hours:minutes`."""
    parts = cell.str.extract_groups(r"^([0-9]+)-([0-9]+)(?::([0-9]+))?$")
    days, hours, minutes = (parts.struct[i].cast(pl.Float64) for i in range(3))
    return pl.coalesce(
        days * DAY + hours * HOUR + minutes.fill_null(0) * MINUTE,
        cells.duration_seconds(cell),
        cell.str.extract(r"^([0-9]+)$").cast(pl.Float64) * MINUTE,
    )


def _read(source: Source, _: ReadOptions) -> Iterator[Reading]:
    listing = read_blocks(source, "PartitionName")
    listing.reject(listing.text("totalcpus").is_null(), "it is cut short before TotalCPUs")
    tables = {"partition_records": partition_records(listing)}
    yield listing.reading("scontrol partitions", tables)


def _recognise(source: Source, _: ReadOptions) -> bool:
    return starts_a_line(source, "PartitionName=") and " TotalCPUs=" in source.head


READER = Reader(_recognise, _read)
