"""Hardware for sale in the place of an old pool, which saves that pool's running cost."""

from collections.abc import Iterator
from dataclasses import replace

from slurmcap.planning.hardware import pool_name, usual_node
from slurmcap.planning.option import Option
from slurmcap.planning.options.add_nodes import in_time
from slurmcap.planning.predictions import Goal
from slurmcap.planning.search import cheapest_mix

MOST_POOLS = 2


def propose(goal: Goal, base: Option) -> Iterator[Option]:
    site = goal.situation
    nodes = [node for node in in_time(goal, base) if node.for_sale and node.annual_cost]
    if not nodes or not site.allows("retire_nodes"):
        return

    def running(pool: str) -> float:
        """In a year, for one of its GPUs or CPUs."""
        old = usual_node(site.model, pool, site.costs)
        return (old.price.per_year or 0) / old.size

    def saving(pool: str) -> float:
        """For the work that the fastest new node would take over."""
        return running(pool) * max(n.for_sale.speed.get(pool, 1) for n in nodes if n.for_sale)

    pools = [
        pool
        for pool in site.loads
        if any(pool in node.serves for node in nodes) and pool not in site.condo_pools
        if running(pool)
        if not site.missing[site.model.pools[pool].resource].overturns("retire", pool_name(pool))
    ]
    costs = {}
    for pool in sorted(pools, key=saving, reverse=True)[:MOST_POOLS]:
        mix = cheapest_mix(goal, replace(base, retired_pools=(pool,)), nodes)
        if any(pool in node.serves for node in mix.added) and goal.is_met(mix):
            new = sum((node.annual_cost or 0) * count for node, count in mix.added.items())
            costs[mix] = new - running(pool) * site.capacity(pool)
    yield from sorted(costs, key=costs.__getitem__)[:1]
