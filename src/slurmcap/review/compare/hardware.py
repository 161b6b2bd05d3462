"""Sentences about the nodes that a scenario adds and retires."""

from collections.abc import Iterator, Sequence

from slurmcap.cluster.scenario import NodeType
from slurmcap.phrases import UNIT, listed, sentence
from slurmcap.scenarios.price import Item, Price
from slurmcap.units import counted, money, number


def nodes_in_words(item: Item) -> str:
    size = counted(abs(item.size), UNIT[item.resource])
    verb = "added" if item.size > 0 else "retired"
    if item.nodes is None:
        return f"{size} of {item.name} {'is' if abs(item.size) == 1 else 'are'} {verb}"
    nodes = counted(abs(item.nodes), f"{item.name} node")
    return f"{nodes} ({size}) {'is' if abs(item.nodes) == 1 else 'are'} {verb}"


def cost_in_words(price: Price, currency: str) -> list[str]:
    if not price.items:
        return []
    parts = [f"costs {money(price.once, currency)} once"] if price.once else []
    if yearly := price.per_year:
        verb = "saves " if yearly < 0 else "" if parts else "costs "
        kinds = {"rent" if item.is_rented else "running costs" for item in price.items}
        parts.append(f"{verb}{money(abs(yearly), currency)} a year in {listed(sorted(kinds))}")
    lines = [f"It {', and '.join(parts)}."] if parts else []
    parts = []
    if price.watts:
        parts.append(
            f"it draws {kilowatts(abs(price.watts))} {'more' if price.watts > 0 else 'less'}"
        )
    if price.lead_weeks:
        parts.append(f"delivery takes {counted(price.lead_weeks, 'week')}")
    lines += [sentence(f"{', and '.join(parts)}.")] if parts else []
    lines = [" ".join(lines)] if lines else []
    lines += filter(None, map(_missing_prices, price.items))
    if any(item.nodes is None and item.size > 0 for item in price.items):
        lines.append(
            "The cluster's nodes are not known, so `add_nodes` counts single GPUs or CPUs of a "
            "pool. Load the output of `scontrol show node` to add whole nodes."
        )
    return lines


def kilowatts(watts: float) -> str:
    return f"{number(watts / 1000)} kW"


def speeds_in_words(kinds: Sequence[NodeType]) -> Iterator[str]:
    for kind in kinds:
        if kind.speed:
            speeds = [f"{times:g}× as fast as {pool}" for pool, times in kind.speed.items()]
            yield (
                f"By the site's own figures, {kind.name} runs a job {listed(speeds, len(speeds))}. "
                "Against anything else its speed is taken as 1."
            )
        else:
            yield f"No speed is given for {kind.name}, so it is taken as 1: no faster than today's."


def _missing_prices(item: Item) -> str | None:
    once, where = ("price", "[[hardware]]") if item.is_for_sale else ("purchase", "[[cost.pools]]")
    amounts = {once: item.once, "running_per_year": item.per_year}
    keys = [f"`{key}`" for key, amount in amounts.items() if amount is None]
    if not keys:
        return None
    what = {once: "price", "running_per_year": "running cost"}
    unknown = " or ".join(what[key] for key, amount in amounts.items() if amount is None)
    return f"No {unknown} is given for {item.name}. Set {listed(keys)} under {where}."
