"""Fewer nodes, where they would stand idle even if demand is high for a year."""

import math
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from slurmcap.planning import thresholds
from slurmcap.planning.hardware import pool_name, usual_node
from slurmcap.planning.odds import YEAR
from slurmcap.planning.option import Node, Option
from slurmcap.planning.predictions import Goal
from slurmcap.planning.search import FINEST_SHARE, least
from slurmcap.planning.situation import Situation


def propose(goal: Goal, base: Option) -> Iterator[Option]:
    site = goal.situation
    if not goal.is_met(base) or any(site.on_order):
        return
    growth = _cautious_growth(site)
    cautious = replace(goal, predict=lambda own: goal.predictions.in_year(own, growth))
    for pool, most in idle_pools(site).items():
        node = usual_node(site.model, pool, site.costs)
        if not site.missing[node.resource].overturns("retire", pool_name(pool)):
            smaller = fewest(cautious, base, node, most, FINEST_SHARE)
            retired = -dict(smaller.nodes).get(node, 0) * node.size
            base = (
                smaller if retired >= thresholds.LEAST_RETIRED_SHARE * site.capacity(pool) else base
            )
    yield base


def fewest(goal: Goal, option: Option, node: Node, most: int, finest_share: float) -> Option:
    """Without as many of that node as can go, up to `most`."""
    step = math.ceil(finest_share * goal.situation.capacity(node.name) / node.size)
    count = least(-most, 0, lambda count: goal.is_met(option.plus({node: count})), step)
    return option.plus({node: count})


def can_spare(site: Situation, pool: str, need: float) -> int:
    """The nodes beyond that need, and those that are to go. The widest job must still fit."""
    size = site.model.pools[pool].node_size
    serving = sum(count for node, count in site.serving.items() if node.name == pool)
    changes = (sum(n.size * c for n, c in own.items() if n.name == pool) for own in site.on_order)
    left = site.capacity(pool) + min(0, *changes)
    return max(0, int((left - max(need, site.loads[pool].widest, size)) / size + 1e-9) - serving)


def pools_that_missed(site: Situation) -> set[str]:
    waits = site.observed.attempts.with_columns(tasks=pl.lit(1))
    return {
        str(pool)
        for resource, promises in site.judge.promises.items()
        for _, pool in promises.missed(waits.filter(resource=resource), "pool")
    }


def idle_pools(site: Situation) -> dict[str, int]:
    """The most nodes that each could lose: none of a condo, or while its jobs miss a target."""
    if site.covered_seconds < thresholds.LEAST_RETIRING_SECONDS:
        return {}
    missing = pools_that_missed(site)
    judged = {promise.resource for promise in site.recorded}
    growth, found = _cautious_growth(site), {}
    for pool, load in site.loads.items():
        own = site.model.pools[pool]
        spare = can_spare(site, pool, load.mean * growth[pool] / thresholds.RETIRING_UTILIZATION)
        is_free = pool not in {*missing, *site.condo_pools} and not site.is_outgrown(pool)
        if (
            is_free
            and own.resource in judged
            and spare * own.node_size >= thresholds.LEAST_RETIRED_SHARE * own.capacity
        ):
            found[pool] = spare
    return found


def _cautious_growth(site: Situation) -> dict[str, float]:
    if not site.forecasts:
        return dict.fromkeys(site.loads, thresholds.RETIRING_GROWTH_WITHOUT_FORECAST)
    return {
        pool: max(
            thresholds.RETIRING_GROWTH, *(site.growth(pool, n, is_busy=True) for n in range(YEAR))
        )
        for pool in site.loads
    }
