"""`sacctmgr show reservation`, which has the past ones, and `scontrol show reservation`."""

from collections.abc import Collection, Iterator

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.shape.hosts import add_node_names
from slurmcap.sources.shape.listing import Listing, listing_reader
from slurmcap.sources.shape.pairs import read_blocks, starts_a_line
from slurmcap.sources.shape.tres import stated_gpus
from slurmcap.sources.source import Reader, Source

COMMAND = (
    "sacctmgr -P show reservation Start=2000-01-01 "
    "format=Cluster,Name,Start,End,NodeName,Flags,TRES"
)


def _is_header(keys: Collection[str]) -> bool:
    return {"name", "timestart", "timeend"} <= set(keys) and "jobid" not in keys


def _read_sacctmgr(listing: Listing, options: ReadOptions) -> Reading:
    listing.require_whole(("cluster", "name", "nodename", "flags", "tres"), COMMAND)
    listing.add_period("timestart", "timeend", options)
    if not listing.has("nodename") and listing.frame.height:
        warning = f"Without NodeName, a reservation cannot be placed. Export with: {COMMAND}"
        listing.warnings[warning] += listing.frame.height
    return _reading(listing, "sacctmgr")


def _read_scontrol(source: Source, options: ReadOptions) -> Iterator[Reading]:
    listing = read_blocks(source, "ReservationName")
    # scontrol does not quote a name that has spaces.
    name = pl.col("text").str.extract(r"^ReservationName=(.*?)\s+StartTime=")
    listing.frame = listing.frame.with_columns(reservationname=name)
    listing.add_period("starttime", "endtime", options)
    yield _reading(listing, "scontrol")


def _reading(listing: Listing, command: str) -> Reading:
    name, tres = listing.text("name", "reservationname"), listing.text("tres")
    listing.reject(name.is_null(), "it has no name")
    add_node_names(listing, listing.text("nodes", "nodename"))
    reservations = listing.frame.select(
        "from_at",
        "to_at",
        "node_names",
        cluster=listing.text("cluster"),
        source=pl.lit(command),
        reservation=name,
        partition_name=listing.text("partitionname"),
        flags=listing.names("flags").list.eval(pl.element().str.to_uppercase()),
        allowed_users=listing.names("users"),
        allowed_accounts=listing.names("accounts"),
        gpus=stated_gpus(tres),
        cpus=cells.count(cells.tres(tres, "cpu")),
        names_cores=listing.text("coreids").is_not_null(),
    )
    tables = {"reservation_records": reservations}
    return listing.reading(f"{command} reservations", tables)


READERS = (
    listing_reader(_is_header, _read_sacctmgr),
    Reader(
        lambda source, _: starts_a_line(source, r"ReservationName=.* StartTime="), _read_scontrol
    ),
)
