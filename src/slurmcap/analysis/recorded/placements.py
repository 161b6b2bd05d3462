"""Where each attempt ran, and what that shows about the nodes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import whole
from slurmcap.cluster import hostlist
from slurmcap.cluster.arrays import Floats, Ints, floats, ints
from slurmcap.cluster.nodes import RESOURCES, amounts
from slurmcap.units import MINUTE


@dataclass(frozen=True)
class Placements:
    """One row for each attempt and node that it ran on, by attempt."""

    job: Ints
    node: Ints
    share: Ints  # (row, resource): the attempt's total shared evenly, rounded down
    is_alone: Ints  # 1 where this was its only node, so that the share is certain
    start_at: Floats
    end_at: Floats
    from_at: float  # from when the data would show any use of a node


def list_hosts(attempts: pl.DataFrame) -> pl.DataFrame:
    """One row for each attempt that ran (`job`) and `node_name`, with how many `hosts` it had."""
    ran = attempts.with_row_index("job").filter("has_run").select("job", "node_list").drop_nulls()
    lists = ran["node_list"].unique().to_list()
    expanded = pl.DataFrame(
        {"node_list": lists, "node_name": [_expand(text) for text in lists]},
        schema={"node_list": pl.String, "node_name": pl.List(pl.String)},
    )
    return (
        ran.join(expanded, on="node_list", maintain_order="left")
        .select("job", "node_name", hosts=pl.col("node_name").list.len())
        .filter(pl.col("hosts") > 0)
        .explode("node_name")
    )


def _expand(text: str) -> list[str]:
    try:
        return hostlist.expand(text)
    except ValueError:  # sacct cut the list short.
        return []


def totals(frame: pl.DataFrame) -> Ints:
    """What each attempt held, or each node has."""
    return amounts(*(whole(frame[name]) for name in ("gpu_parts", "cpus", "memory_mib")))


def place(attempts: pl.DataFrame, hosts: pl.DataFrame, from_at: float) -> Placements:
    job, count = ints(hosts["job"].to_numpy()), ints(hosts["hosts"].to_numpy())
    return Placements(
        job=job,
        node=ints(hosts["node"].to_numpy()),
        share=totals(attempts)[job] // count[:, None],
        is_alone=ints(count == 1),
        start_at=floats(attempts["used_from_at"].to_numpy())[job],
        end_at=floats(attempts["used_until_at"].to_numpy())[job],
        from_at=from_at,
    )


def seen_sizes(placed: Placements, pool: Ints, resource: Ints) -> Ints:
    """The most that each node is known to have held at once.

    An uneven split would inflate the nodes that took the smaller shares, so the shares of jobs on
    several nodes are added up only where a pool's peak cannot be explained without them.
    """
    count = len(pool)
    certain = placed.share * placed.is_alone[:, None]
    own = np.arange(len(certain)), resource[placed.node]
    certain[own] = np.maximum(certain[own], placed.share[own] > 0)
    sizes = _peaks(placed, placed.node, certain, count)
    np.maximum.at(sizes, placed.node, placed.share)
    if placed.is_alone.all():
        return sizes
    pool_peaks = _peaks(placed, pool[placed.node], placed.share, pool.max() + 1)
    is_short = (
        np.bincount(pool, sizes[np.arange(count), resource])[pool] < pool_peaks[pool, resource]
    )
    if is_short.any():
        evenly = _peaks(placed, placed.node, placed.share, count)
        sizes = np.where(is_short[:, None], np.maximum(sizes, evenly), sizes)
    return sizes


def _peaks(placed: Placements, group: Ints, share: Ints, count: int) -> Ints:
    # A job's End can be written a little after its successor's Start.
    end_at = placed.end_at - np.minimum(MINUTE, (placed.end_at - placed.start_at) / 10)
    groups = np.tile(group, 2)
    order = np.lexsort((np.concatenate([end_at, placed.start_at]), groups))
    peaks = np.zeros((RESOURCES, count), np.int64)
    for peak, own in zip(peaks, share.T, strict=True):
        np.maximum.at(peak, groups[order], np.cumsum(np.concatenate([-own, own])[order]))
    return ints(peaks.T)
