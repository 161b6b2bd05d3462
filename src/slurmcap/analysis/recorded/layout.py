"""What the two ways of laying out a cluster, by node and by pool, have in common."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import read_table
from slurmcap.cluster.arrays import Floats, Ints, floats
from slurmcap.cluster.nodes import Nodes, Requests
from slurmcap.config import Resource
from slurmcap.warehouse.history import History

Pool = tuple[Resource, str]


class NodeInterval(NamedTuple):
    """An interval in which so much of a node was missing."""

    node: int
    start_at: float
    end_at: float
    amount: Ints


@dataclass(frozen=True)
class Layout:
    nodes: Nodes
    node_names: list[str]
    pools: list[Pool]
    absences: list[NodeInterval]
    hosts: dict[str, list[tuple[int, Ints]]]  # each host's rows of `nodes`, and its size in each
    requests: Requests
    ran_on: Ints
    has_inferred_nodes: bool = False


@dataclass(frozen=True)
class Capacity:
    """The view `capacity`, with its first and last stretch carried on for ever."""

    edges: Floats  # stretch s is from edges[s] to edges[s + 1]
    amounts: dict[str, Floats]  # by pool, one for each stretch
    sources: dict[str, list[str]]

    def stretch(self, at: int) -> tuple[float, float]:
        return self.edges[at], self.edges[at + 1]


def read_capacity(history: History) -> Capacity:
    rows = read_table(history, "capacity").sort("pool", "from_at")
    starts = np.unique(rows["from_at"].to_numpy())
    by_pool = {str(pool): own for (pool,), own in rows.group_by("pool", maintain_order=True)}
    return Capacity(
        edges=floats([-np.inf, *starts[1:], np.inf]),
        amounts={pool: floats(own["capacity"].fill_null(0)) for pool, own in by_pool.items()},
        sources={pool: own["capacity_source"].to_list() for pool, own in by_pool.items()},
    )


def read_node_sizes(history: History) -> pl.DataFrame:
    """The most that each node had of each kind of hardware, and when in the period it was there."""
    period = history.period
    from_at, to_at = pl.col("from_at").min(), pl.col("to_at").max()
    return (
        read_table(history, "node_capacity")
        .group_by("node_name", "hardware_pool")
        .agg(
            pl.col("size", "is_listed").max(),
            since=pl.when(from_at > period.from_at.timestamp()).then(from_at),
            until=pl.when(to_at < period.to_at.timestamp()).then(to_at),
        )
        .sort("node_name", "hardware_pool")
    )


def resources_of(history: History, attempts: pl.DataFrame) -> list[Resource]:
    """The history's own, then the other if any attempt asks for it."""
    return list(dict.fromkeys([history.period.resource, *attempts["resource"].unique()]))


def partitions_of(partition_name: str | None) -> list[str]:
    """A job that has not started can name several."""
    return (partition_name or "").split(",")
