"""Adds, removes and sets aside nodes."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Bools, Ints, bools, ints
from slurmcap.cluster.calendar import ABSENT, Outages, make_outages, make_reservations
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import make_nodes, node_sets
from slurmcap.model.change import Change, Split
from slurmcap.model.model import Model, Pool
from slurmcap.model.workload import WORK

# Who may use a node: any job of an undivided pool, one side of a split, or the spot tiers.
SHARED, APART, REST, SPOT = range(4)


def whole_nodes(pool: Pool, amount: float) -> int:
    """How many nodes it takes to add this much, or to remove it."""
    return int(math.copysign(math.ceil(abs(amount) / pool.node_size - 1e-9), amount))


@dataclass
class _Draft:
    """The rows of the cluster as it is being changed. The first are those that it had."""

    cluster: Cluster
    like: list[int]
    capacity: list[Ints]
    use: list[int]
    removed: list[int] = field(default_factory=list)

    @property
    def is_flat(self) -> bool:
        return bool(self.cluster.nodes.is_flat.any())

    def size(self, node: int) -> int:
        return int(self.capacity[node][self.cluster.nodes.resource])

    def unit(self, count: int) -> Ints:
        return ints(np.eye(3)[self.cluster.nodes.resource] * count)

    def grow(self, node: int, count: int, use: int) -> list[int]:
        """Adds copies of a node, or one row of that many GPUs beside a flat pool."""
        sizes = [self.unit(count)] if self.is_flat else [self.capacity[node]] * count
        self.like += [node] * len(sizes)
        self.capacity += sizes
        self.use += [use] * len(sizes)
        return list(range(len(self.like) - len(sizes), len(self.like)))

    def resize(self, pool: Pool, count: int) -> list[int]:
        """Adds or removes so many nodes, and gives those that the pool then has."""
        own = list(pool.nodes)
        if self.is_flat:
            self.capacity[own[0]] = (self.capacity[own[0]] + self.unit(count)).clip(0)
            return own
        if count >= 0:
            return own + self.grow(own[0], count, SHARED)
        self.removed += own[:-count]
        return own[-count:]

    def divide(self, own: list[int], share: float, least: int, most: int) -> None:
        """Sets a share apart, in nodes or a flat pool's GPUs, if both sides' widest jobs fit."""
        total = self.size(own[0]) if self.is_flat else len(own)
        if least + most > total:
            return
        count = min(max(round(share * total), least), total - most)
        if self.is_flat:
            self.capacity[own[0]] = self.unit(total - count)
            own = self.grow(own[0], count, APART) + own
            count = 1
        for place, node in enumerate(own):
            self.use[node] = APART if place < count else REST


def changed_hardware(
    model: Model, cluster: Cluster, jobs: pl.DataFrame, change: Change
) -> tuple[Cluster, pl.DataFrame]:
    """The cluster after the change, and the jobs with their node sets in it."""
    jobs = jobs.with_columns(is_apart=_is_apart(change.split))
    if not (change.add or change.spot or change.split):
        return cluster, jobs
    count = len(cluster.nodes.pool)
    draft = _Draft(cluster, list(range(count)), list(cluster.nodes.capacity), [SHARED] * count)
    for name, pool in model.pools.items():
        if not pool.nodes:
            continue
        own = draft.resize(pool, whole_nodes(pool, change.add.get(name, 0)))
        if spot := whole_nodes(pool, change.spot.get(name, 0)):
            draft.grow(pool.nodes[0], spot, SPOT)
        if change.split and own:
            _split(draft, own, jobs.filter(pool=name), change.split)
    may_use_spot = jobs["tier"].is_in(list(change.spot_tiers)).to_numpy()
    wishes = np.column_stack(
        [jobs["node_set"].to_numpy(), jobs["is_apart"].to_numpy(), may_use_spot]
    )
    distinct, node_set = np.unique(wishes, axis=0, return_inverse=True)
    return _built(draft, _sets(draft, distinct)), jobs.with_columns(node_set=node_set)


def _is_apart(split: Split | None) -> pl.Expr:
    if split and split.job_classes:
        return pl.col("job_class").is_in(list(split.job_classes))
    return pl.col("size") < (split.size if split else 0)


def _split(draft: _Draft, own: list[int], jobs: pl.DataFrame, split: Split) -> None:
    width = pl.col("asks_gpus") + pl.col("asks_cpus") if draft.is_flat else pl.col("asks_nodes")
    sides = (
        jobs.filter("has_run")
        .group_by("is_apart")
        .agg(work=WORK.sum() + 1, widest=width.max())
        .sort("is_apart")
    )
    if sides.height == 2:
        (rest, apart), (most, least) = sides["work"], sides["widest"]
        share = apart / (apart + rest) if split.share is None else split.share
        draft.divide(own, share, max(1, least), max(1, most))


def _sets(draft: _Draft, wishes: Ints) -> Bools:
    use = ints(draft.use)
    allowed = node_sets(draft.cluster.nodes)[wishes[:, 0]][:, draft.like]
    is_apart, may_use_spot = bools(wishes[:, 1:2]), bools(wishes[:, 2:3])
    allowed &= (use != SPOT) | may_use_spot
    own_side = allowed & (use != np.where(is_apart, REST, APART))
    # A partition that lies wholly on the other side is left as it was.
    return bools(np.where(own_side.any(axis=1, keepdims=True), own_side, allowed))


def _built(draft: _Draft, sets: Bools) -> Cluster:
    old, outages, reserved = draft.cluster
    nodes = make_nodes(
        draft.capacity,
        pool=old.pool[draft.like],
        sets=sets,
        is_flat=draft.is_flat,
        resource=old.resource,
    )
    # A removed node stays in the table, for the jobs that were running there at the outset.
    gone = make_outages(nodes, ints(draft.removed), -math.inf, math.inf, kind=ABSENT)
    return Cluster(
        nodes,
        Outages(*(np.concatenate(both) for both in zip(outages, gone, strict=True))),
        make_reservations(
            nodes,
            reserved.node,
            reserved.start_at,
            reserved.end_at,
            reservation=reserved.reservation,
            amount=reserved.amount,
        ),
    )
