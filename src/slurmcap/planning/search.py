"""Finds the cheapest mix of nodes that meets a goal, in few replays."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from slurmcap.planning.option import Node, Option
from slurmcap.planning.predictions import Goal, side_by_side
from slurmcap.planning.situation import Situation

# No replay tells capacities apart more finely than this share of them.
FINEST_SHARE = 0.01
MOST_KINDS = 6  # of node, for one resource
MOST_EXCHANGES = 3
# Nobody buys more than so many times what they have, whatever one flood of jobs asked for.
MOST_TIMES_TODAY = 16

Cost = Callable[[Node], float]


def least(lowest: int, enough: int, is_enough: Callable[[int], bool], step: int = 1) -> int:
    """The first of `lowest`, `lowest + step` and so on that is enough, given one that is."""
    counts = [*range(lowest, enough, step), enough]
    return counts[bisect_left(counts, True, hi=len(counts) - 1, key=is_enough)]


def useful(goal: Goal, nodes: Sequence[Node], base: Option) -> list[Node]:
    """Those that the jobs at risk could use."""
    site = goal.situation
    jobs = site.jobs_of(*goal.at_risk(base)).select("resource", "pool", "partition_name").unique()
    found = [
        node
        for node in nodes
        if any(
            resource == node.resource
            and pool in node.serves
            and (not partition or not {*node.partitions}.isdisjoint(partition.split(",")))
            for resource, pool, partition in jobs.rows()
        )
    ]
    return [n for r in site.resources for n in [n for n in found if n.resource == r][:MOST_KINDS]]


def with_ample(site: Situation, base: Option, nodes: Sequence[Node]) -> Option:
    return base.plus({node: _ample(site, node) for node in nodes})


def cheapest_mix(
    goal: Goal, base: Option, nodes: Sequence[Node], cost: Cost | None = None
) -> Option:
    """`base` with nodes for each promise that nodes can keep. The others may still be missed."""
    site, nodes = goal.situation, useful(goal, nodes, base)
    if not nodes:
        return base
    reachable = goal.promises - goal.at_risk(with_ample(site, base, nodes)).keys()
    for place, resource in enumerate(site.resources, start=1):
        so_far = goal.only([p for p in reachable if p.resource in site.resources[:place]])
        own = [node for node in useful(so_far, nodes, base) if node.resource == resource]
        if own:
            base = _for_one_resource(so_far, base, own, cost or _cost_among(own))
    return base


def trimmed(goal: Goal, option: Option, node: Node) -> Option:
    """With as few of that node as still meet the goal."""

    def is_enough(count: int) -> bool:
        return goal.is_met(option.with_count(node, count))

    count, step = option.added.get(node, 0), _count_for(goal.situation, node, FINEST_SHARE)
    return option.with_count(
        node, 0 if not count or is_enough(0) else least(min(step, count), count, is_enough, step)
    )


def _cost_among(nodes: Sequence[Node]) -> Cost:
    """By the year. Without prices, it is the least hardware that is cheapest."""
    known = [own / node.size for node in nodes if (own := node.annual_cost) is not None]
    # An unknown price must not win for being unknown.
    dearest = 2 * max(known, default=0) or 1
    return lambda node: (
        dearest * node.size if node.annual_cost is None else node.annual_cost + 1e-6 * node.size
    )


def _for_one_resource(goal: Goal, base: Option, nodes: list[Node], cost: Cost) -> Option:
    """Starts from plenty of every kind, and then does without the dearest as far as it can."""
    site = goal.situation
    # Where the site gives lead times, a kind without one is taken to be no longer on sale.
    has_lead = any(node.price.lead_weeks is not None for node in nodes)
    on_sale = [node for node in nodes if node.price.lead_weeks is not None or not has_lead]

    def with_share(share: float) -> Option:
        return base.plus({n: min(_count_for(site, n, share), _ample(site, n)) for n in nodes})

    shares = (2.0**power for power in range(-3, 9))
    share = next((own for own in shares if goal.is_met(with_share(own))), None)
    if share is None:
        return base
    # Enough that the cheapest kind might do alone.
    option = next(own for own in map(with_share, (share * len(nodes), share)) if goal.is_met(own))
    best_first = sorted(nodes, key=lambda n: (n not in on_sale, cost(n) / (n.size * n.speed)))
    for node in reversed(best_first):
        option = trimmed(goal, option, node)

    for _ in range(MOST_EXCHANGES):
        others = list(_exchanges(option, nodes, on_sale, cost))
        met = [
            own
            for own, is_met in zip(others, side_by_side(goal.is_met, others), strict=True)
            if is_met
        ]
        if not met:
            break
        option = min(met, key=lambda own: sum(cost(n) * own.added.get(n, 0) for n in nodes))
        for node in sorted(nodes, key=cost, reverse=True):
            option = trimmed(goal, option, node)
    return option


def _exchanges(
    option: Option, nodes: list[Node], on_sale: list[Node], cost: Cost
) -> Iterator[Option]:
    """The cheaper mixes next to this one. Nodes are whole, so a dearer kind can make one."""
    for old in filter(option.added.get, nodes):
        for new in on_sale:
            fewer = math.floor(cost(new) / cost(old)) + 1
            more = math.ceil(fewer * cost(old) / cost(new)) - 1
            is_like = more * new.size * new.speed > 0.6 * fewer * old.size * old.speed
            if new != old and fewer <= option.added[old] and (is_like or fewer == 1):
                yield option.plus({old: -fewer, new: more})


def _count_for(site: Situation, node: Node, share: float) -> int:
    """So many add that share to the capacity of the jobs that can use them."""
    return max(1, math.ceil(share * site.capacity(*node.serves) / (node.size * node.speed) - 1e-9))


def _ample(site: Situation, node: Node) -> int:
    """Twice what the busiest moment asks for, which allows for jobs that do not pack well."""
    pools = [pool for pool in node.serves if pool in site.loads]
    growth = max(
        [1, *(site.growth(p, n, is_busy=True) for p in pools for n in range(len(site.quarters)))]
    )
    peak = sum(max(site.loads[pool].peak, site.loads[pool].widest) for pool in pools)
    most = growth * min(2 * peak, MOST_TIMES_TODAY * site.capacity(*pools))
    return max(1, math.ceil(most / (node.size * min(1, node.speed))))
