"""More nodes: the cheapest mix, with its margin, a wider one or none, or cut to the budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from slurmcap.planning.hardware import pool_name
from slurmcap.planning.option import Node, Option
from slurmcap.planning.predictions import Goal, side_by_side
from slurmcap.planning.search import cheapest_mix, trimmed, useful
from slurmcap.planning.situation import Situation


def can_be_bought(site: Situation) -> list[Node]:
    return [node for node in site.on_sale if site.allows("add_nodes") and is_sized(site, node)]


def is_sized(site: Situation, node: Node) -> bool:
    """Nothing is bought for a pool whose size is a guess, or whose use is understated."""
    return not any(site.missing[node.resource].overturns("buy", pool_name(p)) for p in node.serves)


def in_time(goal: Goal, base: Option) -> list[Node]:
    """Without the nodes that would come after the need for them has passed."""
    predictions = goal.predictions

    def is_needed(node: Node) -> bool:
        year = predictions.year_of(base.plus({node: 1}))
        then = replace(
            goal, predict=lambda own: predictions.estimates(predictions.outcome(own, year), year)
        )
        return any(promise.resource == node.resource for promise in then.at_risk(base))

    return list(filter(is_needed, useful(goal, can_be_bought(goal.situation), base)))


def propose(goal: Goal, base: Option) -> Iterator[Option]:
    nodes, budget = in_time(goal, base), goal.situation.config.plan.budget
    mix = cheapest_mix(goal, base, nodes)
    yield mix
    if budget is not None and _price(mix) > budget:
        yield replace(_within(goal, base, nodes, budget), suffix="_within_budget")
    elif mix.added and not base.policies and not goal.situation.is_question:
        yield replace(_with_margin(goal, mix), suffix="_with_margin")
        as_likely_as_not = replace(goal, risk=0.5).only(goal.promises - goal.at_risk(mix).keys())
        bare = reduce(partial(trimmed, as_likely_as_not), mix.added, mix)
        yield replace(bare, suffix="_without_margin")


def _price(option: Option) -> float:
    return sum((node.price.once or 0) * count for node, count in option.added.items())


def _with_margin(goal: Goal, mix: Option) -> Option:
    """With so much more that the top of the forecast's range would fill it no further."""
    site, predictions, year = goal.situation, goal.predictions, goal.predictions.year_of(mix)
    growths = predictions.growth(year), predictions.growth(year, is_busy=True)
    more: dict[Node, int] = {}
    for node in mix.added:
        pools = [pool for pool in node.serves if pool in site.loads]
        usual, busy = (sum(site.loads[p].mean * own[p] for p in pools) for own in growths)
        # Kinds that serve the same jobs share the margin.
        alike = {own: n for own, n in mix.added.items() if own.serves == node.serves}
        size = site.capacity(*pools) + sum(own.size * own.speed * n for own, n in alike.items())
        extra = size * (busy / usual - 1) / len(alike) if usual else 0
        more[node] = math.ceil(extra / (node.size * node.speed) - 1e-9)
    return mix.plus(more)


def _within(goal: Goal, base: Option, nodes: Sequence[Node], budget: float) -> Option:
    """The mix with the lowest price, with less of every kind or of one; or all on one kind."""
    nodes = [node for node in nodes if node.price.once is not None]
    mix = cheapest_mix(goal, base, nodes, lambda node: (node.price.once or 0) + 1e-6 * node.size)
    share, over = min(1, budget / (_price(mix) or 1)), max(0, _price(mix) - budget)
    cut = {
        node: int(count * share) if node.price.once else count for node, count in mix.added.items()
    }
    rented = {node: count for node, count in cut.items() if not node.price.once}
    single = ({**rented, node: int(budget // once)} for node in nodes if (once := node.price.once))
    mixes = [base.plus(own) for own in (cut, *single)]
    mixes += [
        mix.plus({node: -math.ceil(over / once)})
        for node, count in mix.added.items()
        if (once := node.price.once) and once * count >= over
    ]
    shortfalls = side_by_side(goal.shortfall, mixes)
    best = min(zip(mixes, shortfalls, strict=True), key=lambda own: (own[1], _price(own[0])))[0]
    # A budget can be far more than one kind of node can usefully take.
    kept, wanted = goal.only(goal.promises - goal.at_risk(best).keys()), useful(goal, nodes, best)
    for node in best.added:
        best = best if node in wanted else trimmed(kept, best, node)
    return best
