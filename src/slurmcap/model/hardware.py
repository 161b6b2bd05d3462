"""Adds, retires and sets aside nodes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.cluster import hostlist
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, bools, ints
from slurmcap.cluster.calendar import ABSENT, Outages, make_outages, make_reservations
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import RESOURCES, make_nodes, node_sets
from slurmcap.cluster.scenario import NodeType, Scenario, Split
from slurmcap.errors import SlurmcapError
from slurmcap.model.model import Model, Pool
from slurmcap.model.node_choice import node_choice
from slurmcap.model.workload import WORK

# Who may use a node: any job of an undivided pool, one side of a split, the spot tiers,
# or short jobs.
SHARED, APART, REST, SPOT, SHORT = range(5)


def whole_nodes(pool: Pool, amount: float) -> int:
    """How many nodes it takes to add this much, or to remove it."""
    return int(math.copysign(math.ceil(abs(amount) / pool.node_size - 1e-9), amount))


def named_nodes(text: str) -> list[str]:
    try:
        return hostlist.expand(text) or [text]
    except ValueError as error:
        raise SlurmcapError(f"{error}.\nName a pool, or nodes as in gpu[01-04].") from None


@dataclass
class _Draft:
    """The rows of the cluster as it is being changed. The first are those that it had."""

    model: Model
    like: list[int]  # the row that it was or is a copy of; NONE for one of a new type
    capacity: list[Ints]
    pool: list[int]
    use: list[int]
    removed: list[int] = field(default_factory=list)
    types: dict[int, NodeType] = field(default_factory=dict)  # by row, where it is new

    @property
    def is_flat(self) -> bool:
        return bool(self.model.cluster.nodes.is_flat.any())

    def size(self, node: int) -> int:
        """Of a flat pool, which has only the one resource."""
        return int(self.capacity[node].sum())

    def unit(self, node: int, count: int) -> Ints:
        resource = list(self.model.pools.values())[self.pool[node]].resource
        return ints(np.eye(RESOURCES)[PLACES[resource]] * count)

    def append(self, sizes: list[Ints], like: int, pool: int, use: int) -> list[int]:
        self.like += [like] * len(sizes)
        self.capacity += sizes
        self.pool += [pool] * len(sizes)
        self.use += [use] * len(sizes)
        return list(range(len(self.like) - len(sizes), len(self.like)))

    def grow(self, node: int, count: int, use: int) -> list[int]:
        """Adds copies of a node, or one row of that many GPUs beside a flat pool."""
        sizes = [self.unit(node, count)] if self.is_flat else [self.capacity[node]] * count
        return self.append(sizes, node, self.pool[node], use)

    def install(self, kind: NodeType, count: int) -> None:
        """Adds nodes of a new type, in the pool of its name."""
        size = kind.gpus or kind.cpus
        pool = Pool(0.0, size, 1.0, (), "gpu" if kind.gpus else "cpu")
        pools = self.model.pools | {kind.name: pool}
        self.model = replace(self.model, pools=pools)
        whole = ints([kind.gpus, 0 if self.is_flat and kind.gpus else kind.cpus, 0]) * count
        sizes = [whole] if self.is_flat else [ints([kind.gpus, kind.cpus, kind.memory_mib])] * count
        rows = self.append(sizes, NONE, list(pools).index(kind.name), SHARED)
        self.types |= dict.fromkeys(rows, kind)

    def resize(self, pool: Pool, count: int) -> list[int]:
        """Adds or removes so many nodes, and gives those that the pool then has."""
        own = [node for node in pool.nodes if node not in self.removed]
        if self.is_flat and own:
            self.capacity[own[0]] = (self.capacity[own[0]] + self.unit(own[0], count)).clip(0)
            return own
        if count >= 0:
            return own + self.grow(pool.nodes[0], count, SHARED)
        self.removed += own[:-count]
        return own[-count:]

    def divide(self, own: list[int], share: float, least: int, most: int) -> None:
        """Sets a share apart, in nodes or a flat pool's GPUs, if both sides' widest jobs fit."""
        total = self.size(own[0]) if self.is_flat else len(own)
        if least + most > total:
            return
        count = min(max(round(share * total), least), total - most)
        for node in own:
            self.use[node] = REST
        self.set_aside(own, count, APART)

    def set_aside(self, own: list[int], count: int, use: int) -> None:
        """The first nodes, or so many of a flat pool's GPUs."""
        if self.is_flat:
            self.capacity[own[0]] = self.unit(own[0], max(0, self.size(own[0]) - count))
            self.grow(own[0], count, use)
        else:
            for node in own[:count]:
                self.use[node] = use


def changed_hardware(
    model: Model, jobs: pl.DataFrame, scenario: Scenario
) -> tuple[Model, pl.DataFrame]:
    """The model with the scenario's nodes and pools, and the jobs with their node sets there."""
    jobs = jobs.with_columns(is_apart=_is_apart(scenario.split))
    changes = scenario.add_nodes, scenario.copies, scenario.retire, scenario.spot_nodes
    short = scenario.short_jobs
    if not (any(changes) or scenario.split or short):
        return model, jobs
    nodes, count = model.cluster.nodes, len(model.node_names)
    draft = _Draft(
        model, list(range(count)), list(nodes.capacity), nodes.pool.tolist(), [SHARED] * count
    )
    retired, added = retired_nodes(model, scenario), dict(scenario.add_nodes)
    draft.removed += retired
    for kind in scenario.node_types:
        if bought := added.pop(kind.name, 0):
            draft.install(kind, bought)
    for name, pool in model.pools.items():
        if not pool.nodes:
            continue
        own = draft.resize(pool, added.get(name, 0))
        for row in filter(pool.nodes.__contains__, scenario.copies):
            own += draft.grow(row, scenario.copies[row], SHARED)
        if spot := scenario.spot_nodes.get(name):
            draft.grow(pool.nodes[0], spot, SPOT)
        if scenario.split and own:
            _split(draft, own, jobs.filter(pool=name), scenario.split)
        if short and own and (kept := dict(short.nodes).get(name)):
            draft.set_aside(own, kept, SHORT)

    jobs = _moved_off(jobs, draft.removed, model.from_at)
    had = node_sets(nodes)
    allowed, choice = node_choice(
        jobs, had, ints(draft.like), ints(draft.capacity), retired, draft.types
    )
    may_use_spot = jobs["tier"].is_in(list(scenario.spot_tiers)).to_numpy()
    is_short = jobs["time_limit_seconds"].to_numpy() <= (short.longest_seconds if short else -1)
    wishes = np.column_stack([choice, jobs["is_apart"].to_numpy(), may_use_spot, is_short])
    distinct, node_set = np.unique(wishes, axis=0, return_inverse=True)
    cluster = _built(draft, _sets(draft, allowed[distinct[:, 0]], distinct))
    return replace(draft.model, cluster=cluster), jobs.with_columns(node_set=node_set)


def node_speeds(model: Model, scenario: Scenario) -> Floats:
    """(the pool that a job really ran in, node), for a model that has the scenario's nodes."""
    pools, names = model.cluster.nodes.pool, list(model.pools)
    speeds = np.ones((len(names), len(pools)))
    for kind in scenario.node_types:
        if scenario.add_nodes.get(kind.name):
            own = [[kind.speed.get(name, 1.0)] for name in names]
            speeds[:, pools == names.index(kind.name)] = own
    return speeds


def retired_nodes(model: Model, scenario: Scenario) -> list[int]:
    hosts = {
        host for text in scenario.retire if text not in model.pools for host in named_nodes(text)
    }
    pools = [place for place, name in enumerate(model.pools) if name in scenario.retire]
    pairs = zip(model.node_names, model.cluster.nodes.pool, strict=True)
    return [row for row, (name, pool) in enumerate(pairs) if name in hosts or pool in pools]


def _moved_off(jobs: pl.DataFrame, nodes: list[int], from_at: float) -> pl.DataFrame:
    """What was running on these nodes as the period began queues for the rest of its run."""
    was_there = pl.col("started_on").list.eval(pl.element().is_in(nodes)).list.any()
    moved = pl.when(was_there.fill_null(False))
    left = (pl.col("started_at") + pl.col("run_seconds") - from_at).clip(0)
    return jobs.with_columns(
        moved.then(None).otherwise(pl.col("started_at")).alias("started_at"),
        moved.then(None).otherwise(pl.col("started_on")).alias("started_on"),
        eligible_at=moved.then(from_at).otherwise("eligible_at"),
        run_seconds=moved.then(left).otherwise("run_seconds"),
    ).sort("eligible_at", maintain_order=True)


def _is_apart(split: Split | None) -> pl.Expr:
    if split and split.job_classes:
        return pl.col("job_class").is_in(list(split.job_classes))
    if split is None:
        return pl.lit(False)
    return (pl.col("size") < split.size) & (pl.col("resource") == split.resource)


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


def _sets(draft: _Draft, allowed: Bools, wishes: Ints) -> Bools:
    use = ints(draft.use)
    is_apart, may_use_spot, is_short = (bools(wishes[:, [place]]) for place in (1, 2, 3))
    allowed &= ((use != SPOT) | may_use_spot) & ((use != SHORT) | is_short)
    own_side = allowed & (use != np.where(is_apart, REST, APART))
    # A partition that lies wholly on the other side is left as it was.
    return bools(np.where(own_side.any(axis=1, keepdims=True), own_side, allowed))


def _built(draft: _Draft, sets: Bools) -> Cluster:
    old, outages, reserved = draft.model.cluster
    nodes = make_nodes(
        draft.capacity,
        pool=draft.pool,
        sets=sets,
        is_flat=draft.is_flat,
        resource=old.resource,
    )
    # A removed node stays in the table, as outages and reservations name nodes by their rows.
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
