"""What the two ways of laying out a cluster, by node and by pool, have in common."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import read_table
from slurmcap.cluster.arrays import Floats, Ints, floats
from slurmcap.cluster.nodes import CPU, GPU, Nodes, Requests
from slurmcap.warehouse.history import History


class Gap(NamedTuple):
    """An interval in which so much of a node was missing."""

    node: int
    start_at: float
    end_at: float
    amount: Ints


@dataclass(frozen=True)
class Layout:
    nodes: Nodes
    node_names: list[str]
    pool_names: list[str]
    absences: list[Gap]
    hosts: dict[str, tuple[int, Ints]]  # each known host's row of `nodes`, and its own size
    attempts: pl.DataFrame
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


def measured_resource(history: History) -> tuple[int, str]:
    """Its place in an amount, and its column."""
    return (GPU, "gpus") if history.period.resource == "gpu" else (CPU, "cpus")


def partitions_of(partition_name: str | None) -> list[str]:
    """A job that has not started can name several."""
    return (partition_name or "").split(",")
