"""What an option costs: once, by the year, and as one figure to compare options by."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from slurmcap.analysis.prices import YEAR_HOURS, hourly_rate
from slurmcap.planning.hardware import pool_name, usual_node
from slurmcap.planning.option import Node, Option
from slurmcap.planning.situation import Situation
from slurmcap.planning.trial import Outcome
from slurmcap.units import HOUR


@dataclass(frozen=True)
class Money:
    """Against doing nothing. None is a price that nobody gave."""

    once: float | None
    running: float | None  # a year, to run or to rent
    annual: float | None  # the price over its life, and the running cost as far as it is known
    lost_work: float  # a year: what the hours that are lost to preemption cost to provide
    hardware: float  # as a share of today's, which stands in for money where there are no prices


def node_counts(site: Situation, option: Option) -> dict[Node, float]:
    """With those of a retired pool, which need not be a whole number of its usual node."""
    retired = (usual_node(site.model, pool, site.costs) for pool in option.retired_pools)
    return dict(option.nodes) | {node: -site.capacity(node.name) / node.size for node in retired}


def money_of(site: Situation, option: Option, outcome: Outcome, today: Outcome) -> Money:
    """Retiring saves the running cost or the rent. What was paid for the nodes does not return."""
    counts = node_counts(site, option)

    def total(
        added: Callable[[Node], float | None], retired: Callable[[Node], float | None]
    ) -> float | None:
        each = [(added if count > 0 else retired)(node) for node, count in counts.items()]
        return known_sum(
            None if own is None else own * n for own, n in zip(each, counts.values(), strict=True)
        )

    def running(node: Node) -> float | None:
        return node.price.per_year

    more_lost = {
        p: own - today.lost_hours.get(p, 0)
        for p, own in outcome.lost_hours.items()
        if p in site.loads
    }
    per_year = YEAR_HOURS * HOUR / site.covered_seconds
    return Money(
        once=total(lambda node: node.price.once, lambda _: 0),
        running=total(running, running),
        annual=total(lambda node: node.annual_cost, running),
        lost_work=sum(
            max(0, hours) * per_year * _hour_price(site, p) for p, hours in more_lost.items()
        )
        if option.policies
        else 0,
        hardware=sum(
            n.size * count / site.capacity(*site.pools_of(n.resource))
            for n, count in counts.items()
        ),
    )


def known_sum(amounts: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    parts = list(amounts)
    return None if None in parts else sum(filter(None, parts), 0.0)


def _hour_price(site: Situation, pool: str) -> float:
    """The pool's own, or else that of the cheapest hardware for sale that its jobs could use."""
    resource = site.model.pools[pool].resource
    listed = (
        node.annual_cost / (node.size * node.speed * YEAR_HOURS)
        for node in site.for_sale
        if node.annual_cost and pool in node.serves
    )
    return hourly_rate(site.costs[resource], pool_name(pool), resource) or min(listed, default=0)
