"""The kinds of node that a site could add, and those that it has on order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from slurmcap.analysis.prices import prices_of
from slurmcap.analysis.recorded.layout import partitions_of
from slurmcap.cluster.nodes import node_sets
from slurmcap.cluster.scenario import Scenario
from slurmcap.config import Resource
from slurmcap.config.cost import Cost
from slurmcap.config.history import Capacity
from slurmcap.config.scenarios import Hardware
from slurmcap.errors import SlurmcapError
from slurmcap.model import WORK, Model
from slurmcap.planning.option import Node
from slurmcap.planning.thresholds import USUAL_LIFE_YEARS
from slurmcap.scenarios.entries import node_type
from slurmcap.scenarios.price import price_of

Costs = Mapping[Resource, Cost]


def pool_name(key: str) -> str:
    """As the site knows it. The model has `cpu:all` where both resources have a pool `all`."""
    return key.removeprefix("cpu:").removeprefix("gpu:")


def usual_node(model: Model, pool: str, costs: Costs) -> Node:
    [price] = price_of(Scenario(add_nodes={pool: 1}), model, (), costs).items
    life_years = prices_of(costs[price.resource], pool_name(pool)).life_years
    return Node(pool, (), price=price, life_years=life_years, serves=(pool,))


def nodes_like_todays(model: Model, jobs: pl.DataFrame, costs: Costs) -> list[Node]:
    """One for each pool and set of partitions that `jobs` use, those with most waiting first."""
    members, nodes = node_sets(model.cluster.nodes), model.cluster.nodes
    uses = jobs.group_by("node_set", "resource", "partition_name", "pool").agg(
        pl.col("wait_seconds").sum()
    )
    kinds: dict[tuple[str, tuple[str, ...]], tuple[float, Node]] = {}
    for name, pool in model.pools.items():
        own = uses.filter(resource=pool.resource)
        if not pool.capacity or own.is_empty():
            continue
        usual, may_use = usual_node(model, name, costs), members[own["node_set"].to_numpy()]
        # Of nodes that the same jobs may use, the pool lists the most usual first.
        rows = {may_use[:, row].tobytes(): row for row in reversed(pool.nodes)}
        for row in sorted(
            rows.values(), key=lambda row: (-may_use[:, row].sum(), pool.nodes.index(row))
        ):
            served = own.filter(may_use[:, row])
            partitions = tuple(
                sorted({p for n in served["partition_name"] for p in partitions_of(n)})
            )
            if served.height and (name, partitions) not in kinds:
                serves = tuple(sorted(set(served["pool"])))
                node = replace(usual, partitions=partitions, serves=serves)
                if not nodes.is_flat.any():
                    node = _copy_of(node, row, model)
                kinds[name, partitions] = round(served["wait_seconds"].sum()), node
    return [node for _, node in sorted(kinds.values(), key=lambda each: -each[0])]


def _copy_of(node: Node, row: int, model: Model) -> Node:
    """Prices are for one GPU or CPU, and the nodes of a pool can differ in size."""
    pool, price = model.pools[node.name], node.price
    size = float(model.cluster.nodes.capacity[row, int(pool.resource == "cpu")] * pool.fraction)
    once, per_year = (
        None if own is None else own * size / price.size for own in (price.once, price.per_year)
    )
    return replace(node, like=row, price=replace(price, size=size, once=once, per_year=per_year))


def nodes_for_sale(
    model: Model, jobs: pl.DataFrame, hardware: Sequence[Hardware], costs: Costs
) -> Iterator[Node]:
    """Those that some of `jobs` could use. One that names no partition joins all of theirs."""
    for each in hardware:
        kind = node_type(each, model)
        [price] = price_of(Scenario(add_nodes={kind.name: 1}), model, hardware, costs).items
        used = {p for name in jobs["partition_name"].unique() for p in partitions_of(name)}
        known = {p for own in model.kinds for p in partitions_of(own.partition_name)}
        partitions = tuple(sorted(known.intersection(each.partitions or used)))
        served = jobs.filter(resource=price.resource)
        if each.partitions:
            names = pl.col("partition_name").cast(pl.String).str.split(",")
            served = served.filter(names.list.set_intersection(list(partitions)).list.len() > 0)
        work = dict(served.group_by("pool").agg(WORK.sum() + 1).sort("pool").rows())
        speed = {pool: times for pool, times in each.speed.items() if pool in model.pools}
        if work:
            yield Node(
                kind.name,
                tuple(
                    sorted(
                        {p for name in served["partition_name"] for p in partitions_of(name)}
                        & {*partitions}
                    )
                ),
                price=price,
                life_years=each.life_years or costs[price.resource].life_years or USUAL_LIFE_YEARS,
                for_sale=replace(kind, partitions=partitions, speed=speed),
                serves=tuple(work),
                speed=round(
                    sum(work.values()) / sum(own / speed.get(p, 1) for p, own in work.items()), 6
                ),
            )


def on_order(
    entries: Sequence[Capacity], day: date, model: Model, nodes: Sequence[Node], costs: Costs
) -> dict[Node, int]:
    """The nodes by which these entries of the config differ from today's, on that day.

    They are taken to be of the first of `nodes` that has the entry's name.
    """
    changes: dict[tuple[Resource, str | None], tuple[Node, int]] = {}
    for entry in sorted(entries, key=lambda entry: entry.since or date.min):
        amounts: dict[Resource, float | None] = {"gpu": entry.gpus, "cpu": entry.cpus}
        found = {
            r: own for r in amounts if amounts[r] is not None and (own := _named(entry, r, nodes))
        }
        if not found:
            names = sorted({pool_name(node.price.name) for node in nodes})
            raise SlurmcapError(
                f"The config's [[capacity]] from {entry.since} is for hardware that is not known.\n"
                f"Set its `pool` to one of: {', '.join(names)}; or list it under [[hardware]]."
            )
        for resource, node in found.items() if (entry.since or date.min) <= day else ():
            pools = (p for n, p in model.pools.items() if entry.pool in (None, pool_name(n)))
            more = (amounts[resource] or 0) - sum(
                p.capacity for p in pools if p.resource == resource
            )
            if more < 0 and node.name in model.pools:
                node, more = (
                    usual_node(model, node.name, costs),
                    max(more, -model.pools[node.name].capacity),
                )
            changes[resource, entry.pool] = (
                node,
                int(more / node.size + (1e-9 if more > 0 else -1e-9)),
            )
    return {node: count for node, count in changes.values() if count}


def _named(entry: Capacity, resource: Resource, nodes: Sequence[Node]) -> Node | None:
    def names(node: Node) -> tuple[str | None, ...]:
        return None, node.price.name, node.for_sale.gpu_type if node.for_sale else None

    return next((n for n in nodes if n.resource == resource and entry.pool in names(n)), None)
