"""How the plan names hardware, money, quarters and promises to a reader with no glossary."""

import math
import re
from collections.abc import Mapping
from datetime import date, timedelta

from slurmcap import units
from slurmcap.phrases import UNIT, listed
from slurmcap.planning.choice import Weighed
from slurmcap.planning.hardware import pool_name
from slurmcap.planning.money import Money, node_counts
from slurmcap.planning.option import Node, Option
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.units import counted, money


def months(site: Situation, ahead: int) -> str:
    """`April to June 2027`."""
    first, last = (
        site.quarters[ahead].first_day,
        site.quarters[ahead].shifted(1).first_day - timedelta(days=1),
    )
    return f"{first:%B}{f' {first.year}' * (first.year != last.year)} to {last:%B %Y}"


def start(site: Situation, ahead: int) -> str:
    return f"{site.quarters[ahead].first_day:%B %Y}"


def end(site: Situation, ahead: int) -> str:
    return f"{site.quarters[ahead].shifted(1).first_day - timedelta(days=1):%B %Y}"


def roughly(amount: float) -> float:
    return float(f"{amount:.2g}")


def chance(probability: float) -> str:
    text = units.chance(probability)
    return f"about {text}" if text[0].isdigit() else text


def wait(seconds: float) -> str:
    """A predicted wait, to no more figures than it is known."""
    if not math.isfinite(seconds):
        return "for ever"
    for unit, name, least in (
        (units.DAY, "day", 3),
        (units.HOUR, "hour", 2),
        (units.MINUTE, "minute", 2),
    ):
        if seconds >= least * unit:
            return counted(round(seconds / unit), name)
    return counted(round(seconds), "second")


def promised(seconds: float) -> str:
    """A target, in full and exactly."""
    for unit, name, least in (
        (units.DAY, "day", 3),
        (units.HOUR, "hour", 1),
        (units.MINUTE, "minute", 1),
    ):
        if seconds >= least * unit and not seconds % unit:
            return counted(seconds / unit, name)
    return counted(seconds, "second")


def model_name(pool: str) -> str:
    """`A100`, as its maker writes it, where Slurm has `a100`."""
    name = pool_name(pool)
    return name.upper() if re.fullmatch(r"[a-z]{1,3}\d{1,4}[a-z]?", name) else name


def jobs(site: Situation, promise: Promise) -> str:
    """`“urgent” GPU jobs that ask for h100`."""
    tier = "" if promise.name == "all" else f"“{promise.name}” "
    unit = f"{UNIT[promise.resource]} " * (len(site.resources) > 1)
    where = f" on the {model_name(promise.pool)} nodes" * bool(promise.pool)
    return f"{tier + unit or 'all '}jobs{where}"


def hardware(site: Situation, counts: Mapping[Node, float], more: str = "") -> str:
    """`2 h100 nodes (16 GPUs)`."""
    parts = []
    for node, count in counts.items():
        unit, size = UNIT[node.resource], abs(count) * node.size
        is_named = node.for_sale or len(site.pools_of(node.resource)) > 1
        kind = f"{model_name(node.price.name)} " * bool(
            is_named and node.price.name not in ("all", "cpu", "gpu")
        )
        kind = kind or f"{unit} " * (len(site.resources) > 1 and node.price.nodes is not None)
        is_twin = sum(own.name == node.name for own in site.like_todays) > 1 and node.like >= 0
        where = (
            f" for the {listed(node.partitions)} partition{'s' * (len(node.partitions) > 1)}"
            * is_twin
        )
        if node.price.nodes is None or count % 1:
            parts.append(counted(size, f"{more}{kind}{unit}") + where)
        else:
            parts.append(
                f"{counted(abs(count), f'{more}{kind}node')} ({counted(size, unit)}){where}"
            )
    return listed(parts, most=len(parts))


def change_of_hardware(site: Situation, option: Option, order_by: date | None = None) -> str:
    counts = node_counts(site, option)
    retired = hardware(site, {node: count for node, count in counts.items() if count < 0})
    if not option.added:
        return retired and f"retire {retired}"
    if spot := next((node.spot_tiers for node in option.added if node.spot_tiers), None):
        return f"rent {hardware(site, option.added)} at the spot price, for {listed(spot)} jobs"
    rented = {node: count for node, count in option.added.items() if node.price.is_rented}
    bought = {node: count for node, count in option.added.items() if node not in rented}
    text = f"{'order' if order_by else 'add'} {hardware(site, bought or rented)}"
    text += f" by {units.long_date(order_by)}" if order_by else ""
    text += f" to replace {retired}" * bool(retired)
    return text + f", and rent {hardware(site, rented)}" * bool(bought and rented)


def action(site: Situation, option: Option) -> str:
    """`add 2 h100 nodes (16 GPUs), and double the limit of 8 GPUs for each user`."""
    parts = [change_of_hardware(site, option), *(policy.title for policy in option.policies)]
    return ", and ".join(filter(None, parts)) or "do nothing"


def price(site: Situation, option: Option, own: Money) -> str:
    """`$360,000 once, and $29,000 a year to run`, as far as the prices are known."""
    currency = site.config.cost.currency
    kinds = {"rent" if node.price.is_rented else "run" for node in option.added}
    purpose = " and ".join(sorted(kinds, reverse=True))
    parts = [f"{money(own.once, currency)} once"] * bool(own.once)
    if own.running:
        is_net = own.running < 0 or option.retired_pools
        net = f" {'less' if own.running < 0 else 'more'} than today" * bool(is_net)
        parts.append(f"{money(abs(own.running), currency)} a year{net} to {purpose or 'run'}")
    if own.once and own.running is None:
        parts.append("a running cost that is not known")
    return ", and ".join(parts) if own.once is not None else ""


def with_price(what: str, site: Situation, own: Weighed) -> str:
    cost = price(site, own.option, own.money)
    return f"{what}: {cost}" if cost else what
