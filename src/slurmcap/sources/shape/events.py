"""`sacctmgr show event`: what the cluster had registered, and when its nodes were out."""

from collections.abc import Collection

import polars as pl

from slurmcap.sources import cells, gres
from slurmcap.sources.reading import CAPACITY_RECORDS, Reading, ReadOptions, conform
from slurmcap.sources.shape.listing import Listing, listing_reader
from slurmcap.sources.shape.tres import by_gpu_type, stated_gpus, with_gpu_fraction

COMMAND = "sacctmgr -P show event All_Time format=Cluster,NodeName,Start,End,State,TRES,Reason"


def _is_header(keys: Collection[str]) -> bool:
    is_of_jobs_or_reservations = any(key in keys for key in ("jobid", "name"))
    return (
        {"timestart", "timeend"} <= set(keys)
        and any(key in keys for key in ("nodename", "clusternodes", "tres"))
        and not is_of_jobs_or_reservations
    )


def _read(listing: Listing, options: ReadOptions) -> Reading:
    listing.require_whole(("cluster", "nodename", "tres"), COMMAND)
    listing.add_period("timestart", "timeend", options)
    node, tres, reason = listing.text("nodename"), listing.text("tres"), listing.text("reason")
    if not listing.has("nodename"):
        # Only the cluster's own TRES count its nodes.
        is_of_cluster = listing.text("clusternodes").is_not_null() | tres.str.contains(r"\bnode=")
        listing.reject(~is_of_cluster.fill_null(False), "it is a node's event with no NodeName")
    is_outage = pl.any_horizontal(
        node.is_not_null(), listing.text("state").is_not_null(), reason.str.contains("disconnect")
    ).fill_null(False)
    outages = listing.frame.filter(is_outage).select(
        "from_at",
        "to_at",
        cluster=listing.text("cluster"),
        node_name=node,
        state=listing.text("state").str.to_uppercase(),
        reason=reason,
        gpus=stated_gpus(tres),
        gpu_fraction=gres.total(tres).struct["gpu_fraction"],
        cpus=cells.count(cells.tres(tres, "cpu")),
    )
    registered = _registrations(listing, listing.frame.filter(~is_outage))
    tables = {"outage_records": outages, "capacity_records": _capacity(registered)}
    folded = listing.frame.height - outages.height - registered.height
    return listing.reading("sacctmgr events", tables, folded)


def _registrations(listing: Listing, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.select(
        "from_at", "to_at", cluster=listing.text("cluster"), tres=listing.text("tres")
    )
    if unknown := rows["tres"].null_count():
        listing.warnings[f"Without TRES, events give no capacity. Export with: {COMMAND}"] += (
            unknown
        )
    # Without State or Reason, a controller's outage shows only by lying inside a registration.
    end = pl.col("to_at").dt.epoch("s").fill_null(2**62)
    is_inside = end < end.cum_max().shift().over("cluster")
    rows = rows.drop_nulls("tres").sort("from_at", "to_at", nulls_last=True)
    return rows.filter(~is_inside.fill_null(False))


def _capacity(registered: pl.DataFrame) -> pl.DataFrame:
    tres, gpu = pl.col("tres"), pl.lit("gpu")
    # Where later registrations name GPUs, an earlier one that names none had none.
    has_gpus_later = stated_gpus(tres).is_not_null().cum_max(reverse=True).over("cluster")
    gpus = stated_gpus(tres).fill_null(pl.when(has_gpus_later).then(0))
    parts = [
        registered.with_columns(
            resource=pl.lit("cpu"), capacity=cells.count(cells.tres(tres, "cpu"))
        ),
        registered.with_columns(resource=gpu, capacity=gpus),
        by_gpu_type(registered, tres).with_columns(resource=gpu, capacity="typed_gpus"),
    ]
    records = pl.concat(conform(part, CAPACITY_RECORDS) for part in parts)
    return with_gpu_fraction(records.drop_nulls("capacity"))


READER = listing_reader(_is_header, _read)
