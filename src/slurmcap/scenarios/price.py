"""What a scenario costs, as a budget has it: once, and by the year. None is a price not given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from slurmcap.analysis.prices import YEAR_HOURS, prices_of
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.cluster.scenario import Scenario
from slurmcap.config import Resource
from slurmcap.config.cost import Cost
from slurmcap.config.scenarios import Hardware
from slurmcap.model import Model
from slurmcap.model.hardware import retired_nodes
from slurmcap.scenarios.entries import node_type


@dataclass(frozen=True)
class Item:
    """Nodes of one type. Where they are retired, the amounts are negative."""

    name: str
    resource: Resource
    nodes: int | None  # None where the pool's nodes are unknown
    size: float  # GPUs, or CPUs
    once: float | None
    per_year: float | None  # to run, or to rent
    watts: float | None
    lead_weeks: float | None
    is_for_sale: bool = False  # its prices are under [[hardware]], and not under [cost]
    is_rented: bool = False


@dataclass(frozen=True)
class Price:
    """A sum is unknown if any of its parts is."""

    items: tuple[Item, ...] = ()

    @property
    def once(self) -> float | None:
        return _total(item.once for item in self.items)

    @property
    def per_year(self) -> float | None:
        return _total(item.per_year for item in self.items)

    @property
    def watts(self) -> float | None:
        return _total(item.watts for item in self.items)

    @property
    def lead_weeks(self) -> float | None:
        """Until the last node has come."""
        weeks = [item.lead_weeks for item in self.items]
        return None if None in weeks else max(filter(None, weeks), default=0.0)


def price_of(
    scenario: Scenario, model: Model, hardware: Sequence[Hardware], costs: Mapping[Resource, Cost]
) -> Price:
    """`costs` has `analysis.prices.cost_of` for each resource."""
    for_sale = {node_type(each, model).name: each for each in hardware}
    items = [
        _bought(for_sale[name], count)
        if name in for_sale
        else _of_pool(model, name, count, count * model.pools[name].node_size, costs)
        for name, count in scenario.add_nodes.items()
    ]
    retired, nodes = set(retired_nodes(model, scenario)), model.cluster.nodes
    for name, pool in model.pools.items():
        if own := list(retired.intersection(pool.nodes)):
            size = float(nodes.capacity[own, PLACES[pool.resource]].sum() * pool.fraction)
            items.append(_of_pool(model, name, -len(own), -min(size, pool.capacity), costs))
    return Price(tuple(items))


def _bought(own: Hardware, count: int) -> Item:
    return Item(
        name=own.name,
        resource="gpu" if own.gpus else "cpu",
        nodes=count,
        size=count * (own.gpus or own.cpus),
        once=_times(count, own.price),
        per_year=_times(count, own.running_per_year),
        watts=_times(count, own.watts),
        lead_weeks=own.lead_weeks,
        is_for_sale=True,
    )


def _of_pool(
    model: Model, name: str, nodes: int, size: float, costs: Mapping[Resource, Cost]
) -> Item:
    """Retiring saves the running cost or the rent. What was paid for the nodes does not return."""
    resource = model.pools[name].resource
    name = name.removeprefix(f"{resource}:")
    own = prices_of(costs.get(resource, Cost()), name)
    hourly = own.gpu_hour if resource == "gpu" else own.cpu_hour
    is_rented = hourly is not None and own.purchase is None and own.running_per_year is None
    return Item(
        name=name,
        resource=resource,
        nodes=None if model.cluster.nodes.is_flat.any() else nodes,
        size=size,
        once=0.0 if is_rented or size < 0 else _times(size, own.purchase),
        per_year=_times(size, _times(YEAR_HOURS, hourly) if is_rented else own.running_per_year),
        watts=_times(size, own.watts),
        lead_weeks=0.0 if size < 0 else own.lead_weeks,
        is_rented=is_rented,
    )


def _times(count: float, each: float | None) -> float | None:
    return None if each is None else count * each


def _total(amounts: Iterable[float | None]) -> float | None:
    parts = list(amounts)
    return None if None in parts else float(sum(filter(None, parts)))
