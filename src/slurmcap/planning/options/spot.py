"""Rented nodes that may be withdrawn, for the work that saves its progress and can wait."""

from collections.abc import Iterator
from dataclasses import replace

from slurmcap.analysis.prices import YEAR_HOURS, prices_of
from slurmcap.planning.hardware import pool_name, usual_node
from slurmcap.planning.option import Node, Option
from slurmcap.planning.options.add_nodes import is_sized
from slurmcap.planning.options.priorities import urgency
from slurmcap.planning.predictions import Goal
from slurmcap.planning.search import cheapest_mix


def propose(goal: Goal, base: Option) -> Iterator[Option]:
    site = goal.situation
    first, *others = urgency(site) or [""]
    patient = {*site.model.preemptible, *others[-1:]} - {first}
    tiers = tuple(
        t.name
        for t in site.config.tiers
        if t.checkpoint and not t.interactive and t.name in patient
    )

    def rented(like: Node) -> Node:
        node = usual_node(site.model, like.name, site.costs)
        hourly = prices_of(site.costs[node.resource], pool_name(node.name)).spot_hour
        per_year = None if hourly is None else hourly * YEAR_HOURS * node.size
        price = replace(node.price, once=0.0, per_year=per_year, lead_weeks=None, is_rented=True)
        return replace(
            node, partitions=like.partitions, serves=like.serves, spot_tiers=tiers, price=price
        )

    if tiers and not base.policies:
        nodes = {
            node.name: rented(node) for node in reversed(site.like_todays) if is_sized(site, node)
        }
        yield cheapest_mix(goal, base, list(nodes.values()))
