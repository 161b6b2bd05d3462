"""Lists of hosts in a listing's cells."""

import polars as pl

from slurmcap.cluster.hostlist import MAX_HOSTS, expand
from slurmcap.errors import SlurmcapError
from slurmcap.sources.shape.listing import Listing

# Each list is bounded by itself; this bounds a file of many.
MAX_HOSTS_IN_FILE = 1_000_000


def add_node_names(listing: Listing, hosts: pl.Expr) -> None:
    """Adds `node_names`, and rejects the rows whose list is malformed. No list gives null."""
    expanded: list[list[str] | None] = []
    total = 0
    for text in listing.frame.select(hosts).to_series():
        try:
            names = None if text is None else expand(text)
        except ValueError:
            names = None
        expanded.append(names)
        total += len(names or ())
        if total > MAX_HOSTS_IN_FILE:
            raise SlurmcapError(
                f"it names over {MAX_HOSTS_IN_FILE:,} nodes. Check that it is the file you meant."
            )
    listing.frame = listing.frame.with_columns(
        node_names=pl.Series(expanded, dtype=pl.List(pl.String))
    )
    reason = f"its list of nodes is malformed, or names over {MAX_HOSTS:,}"
    listing.reject(hosts.is_not_null() & pl.col("node_names").is_null(), reason)
