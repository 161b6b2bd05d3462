"""What the plan assumes: prices, hardware on order, and the jobs that decide nothing."""

import polars as pl

from slurmcap.analysis.prices import YEAR_HOURS
from slurmcap.phrases import UNIT, listed, sentence
from slurmcap.planning.option import Node
from slurmcap.planning.planner import Advice
from slurmcap.planning.situation import Situation
from slurmcap.planning.thresholds import FEWEST_JOBS
from slurmcap.quality.results import Quality
from slurmcap.review.advice import words
from slurmcap.serving.demand import Serving
from slurmcap.units import counted, money, percent

# With less of it, interactive work is the odd shell on a batch cluster.
NOTED_INTERACTIVE_SHARE = 0.05


def prices(site: Situation) -> dict[str, float | None]:
    return {
        node.name: node.annual_cost and round(node.annual_cost / node.size, 2)
        for node in sorted(site.on_sale)
    }


def price_assumptions(site: Situation) -> list[str]:
    """Of what could be bought. Kinds that cost the same share a line."""
    kinds: dict[str, list[str]] = {}
    for node in sorted(site.on_sale):
        kinds.setdefault(_price(site, node), []).append(node.price.name)
    return [
        text if len(kinds) == 1 and not site.for_sale else f"{listed(sorted(set(own)))}: {text}"
        for text, own in kinds.items()
    ]


def _price(site: Situation, node: Node) -> str:
    price, currency = node.price, site.config.cost.currency
    each, per = ("node", 1) if node.for_sale else (UNIT[node.resource], node.size)
    if node.annual_cost is None:
        key = (
            "`price` under [[hardware]]"
            if node.for_sale
            else f"`{node.resource}_hour` or `purchase` under [cost]"
        )
        return f"No price is set, so there are no money figures. Set {key}."
    if price.is_rented:
        hourly = money((price.per_year or 0) / per / YEAR_HOURS, currency)
        return f"Rented at {hourly} a {each}-hour, around the clock."
    running = "a running cost that is not known"
    if price.per_year is not None:
        running = f"{money(price.per_year / per, currency)} a year to run"
    once, life = money((price.once or 0) / per, currency), counted(node.life_years or 0, "year")
    text = f"{once} a {each}, taken to last {life}, and {running}."
    if price.lead_weeks:
        text += f" It takes {counted(price.lead_weeks, 'week')} to arrive."
    if node.for_sale and node.for_sale.speed:
        return f"{text} Its speed is the site's own figure."
    return f"{text} It is taken to be no faster than today's nodes." if node.for_sale else text


def failed_checks(quality: Quality) -> list[str]:
    """Rules of the config that match no job, and outages that do not count as demand."""
    checks = (c for c in quality.failed if c.suite == "config" or "outage" in c.check)
    return [f"{c.problem}{': ' * bool(c.examples)}{'; '.join(c.examples[:2])}." for c in checks]


def notes(advice: Advice, serving: Serving | None) -> list[str]:
    site = advice.goal.situation
    lines = [
        _on_order(site),
        _not_on_sale(site),
        _interactive(site),
        _filler(advice),
        *_unjudged(site),
    ]
    if site.serving:
        hardware = words.hardware(site, site.serving)
        lines.append(f"For serving that does not run as Slurm jobs, it sets aside {hardware}.")
    if serving and (failed := [name for name, own in serving.workloads.items() if own.problem]):
        lines.append(f"The plan leaves out {listed(failed)}, which could not be sized for serving.")
    if ruled_out := site.config.plan.rule_out:
        lines.append(
            f"The config rules out {listed([f'`{name}`' for name in ruled_out], most=99)}."
        )
    return [line for line in lines if line]


def _on_order(site: Situation) -> str:
    last = site.on_order[-1]
    more, fewer = ({node: n for node, n in last.items() if sign * n > 0} for sign in (1, -1))
    changes = [
        words.hardware(site, own, word) for own, word in ((more, "more "), (fewer, "fewer ")) if own
    ]
    counts = "A change counts from the first whole quarter after its date."
    return f"The config's [[capacity]] has {listed(changes)} to come. {counts}" if changes else ""


def _not_on_sale(site: Situation) -> str:
    if site.config.hardware:
        unused = len(site.config.hardware) - len(site.for_sale)
        text = "of the hardware for sale would join no partition whose jobs the centre buys for."
        return f"{counted(unused, 'type')} {text}" if unused else ""
    with_lead = {node.resource for node in site.like_todays if node.price.lead_weeks is not None}
    without = (node for node in site.like_todays if node.price.lead_weeks is None)
    names = listed(sorted({node.price.name for node in without if node.resource in with_lead}))
    return names and f"No `lead_weeks` is set for {names}, so it is bought only as a last resort."


def _interactive(site: Situation) -> str:
    tiers = [name for name, tier in site.tiers.items() if tier.is_interactive]
    jobs = site.workload.jobs.filter("is_arrival", ~pl.col("is_filler"))
    share = jobs.filter(job_class="interactive").height / max(1, jobs.height)
    if not tiers and share < NOTED_INTERACTIVE_SHARE:
        return ""
    what = f"{listed(tiers)} jobs" if tiers else f"{percent(share)} of the jobs"
    return sentence(
        f"{what} have people waiting on them. Such work needs headroom or autoscaling, which a "
        "queueing plan does not give: see `slurmcap serving`."
    )


def _filler(advice: Advice) -> str:
    tiers = listed([name for name, tier in advice.goal.situation.tiers.items() if tier.is_filler])
    whom = "other jobs" if advice.goal.predictions.is_filler_in_the_way else "no other job"
    return tiers and f"The {tiers} jobs are filler, so they are no demand. They delay {whom}."


def _unjudged(site: Situation) -> list[str]:
    promised = {name for own in site.judge.promises.values() for name in own.targets}
    unpromised = [
        name for name, tier in site.tiers.items() if not tier.is_filler and name not in promised
    ]
    few = (
        []
        if site.judge.promises[site.resources[0]].is_shared
        else sorted(promised - {own.name for own in site.recorded})
    )
    gone = sorted(
        set(site.workload.jobs.filter("is_arrival", ~pl.col("is_filler"))["pool"])
        - site.loads.keys()
    )
    return [
        f"No target is set for {listed(unpromised)}, so those waits decide nothing."
        * bool(unpromised),
        f"With under {FEWEST_JOBS} jobs, no target is judged for {listed(few)}." * bool(few),
        f"Nothing is bought for {listed(gone)}, which has no hardware of its own now." * bool(gone),
    ]
