"""Each pool's part of the plan, and each promise's waits through time."""

import math
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from slurmcap.planning import odds, outlook
from slurmcap.planning.money import known_sum, node_counts
from slurmcap.planning.planner import HARMLESS, Advice
from slurmcap.planning.predictions import Estimates
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.planning.thresholds import FEWEST_JOBS
from slurmcap.review.advice import words
from slurmcap.review.advice.demand import describe_forecast
from slurmcap.review.schema.plan import PoolPlan, PromiseOutlook, QuarterWait, Sizing, SweepPoint


def describe_pool(advice: Advice, name: str) -> PoolPlan:
    site, size = advice.goal.situation, advice.sizes.get(name)
    pool = site.model.pools[name]
    promises = [own for own in site.recorded if not own.condo and name in site.jobs_of(own)["pool"]]
    # Where a pool's own jobs are judged, it is not to blame for the tier's other jobs.
    promises = [own for own in promises if own.pool or own._replace(pool=name) not in promises]
    ahead = outlook.first_at_risk(advice.goal.only(promises), advice.without_change)
    is_missed = any(site.recorded[own].seconds > site.judge.target(own).seconds for own in promises)
    sizing = Sizing()
    if size:
        plain = next((own.option for own in advice.options if own.option.name == "add_nodes"), None)
        bought = (
            sum(node.size * n for node, n in plain.added.items() if node.name == name)
            if plain
            else 0
        )
        sizing = Sizing(
            today=pool.capacity,
            formula=size.formula,
            peak_demand=size.peak_demand,
            replay=size.replay,
            spare=max(0, pool.capacity + bought - size.replay) if bought and size.replay else 0,
            serving=sum(
                node.size * count for node, count in site.serving.items() if node.name == name
            ),
        )
    is_bought_for = any(name in node.serves for node in advice.best.option.added)
    return PoolPlan(
        resource=pool.resource,
        verdict=_verdict(advice, name, promises, is_at_risk=ahead is not None),
        capacity=pool.capacity,
        node_size=pool.node_size,
        sizing=sizing,
        forecast=describe_forecast(site, pool.resource, [name]),
        sweep=[SweepPoint.model_validate(own) for own in size.sweep] if size else [],
        runs_out=None
        if ahead is None
        else "now"
        if is_missed and not ahead
        else str(site.quarters[ahead]),
        order_by=advice.order_by if is_bought_for else None,
    )


def summed_sizing(sizings: list[Sizing]) -> Sizing:
    sums = {name: known_sum(getattr(own, name) for own in sizings) for name in Sizing.model_fields}
    return Sizing.model_validate(sums) if sizings else Sizing()


def _verdict(advice: Advice, name: str, promises: list[Promise], *, is_at_risk: bool) -> str:
    site, option = advice.goal.situation, advice.best.option
    change = sum(n.size * count for n, count in node_counts(site, option).items() if n.name == name)
    reasons = {advice.left_out[own].reason for own in promises if own in advice.left_out} - {
        *HARMLESS
    }
    if advice.recommended and change:
        return "buy" if change > 0 else "retire"
    if reasons or (advice.verdict == "no_advice" and not advice.left_out):
        return "one_user" if reasons == {"one_user"} else "no_advice"
    if is_at_risk and advice.verdict == "unreachable":
        return "unreachable"
    if is_at_risk and any(node.for_sale and name in node.serves for node in option.added):
        return "buy"
    return "policy" if is_at_risk and option.policies else "nothing"


def describe_promise(
    advice: Advice, promise: Promise, waits: pl.DataFrame, zone: ZoneInfo
) -> PromiseOutlook:
    site, target = advice.goal.situation, advice.goal.situation.judge.target(promise)

    def predicted(quarters: dict[int, Estimates]) -> list[QuarterWait]:
        return [
            QuarterWait(
                quarter=str(site.quarters[ahead]),
                seconds=own.seconds if is_finite else None,
                range_seconds=own.range_seconds if is_finite else None,
                miss_probability=round(own.chance_over(target.seconds), 3),
            )
            for ahead, each in quarters.items()
            if (own := each.get(promise))
            for is_finite in [math.isfinite(own.seconds)]
        ]

    is_changed = advice.best is not advice.options[0]
    return PromiseOutlook(
        jobs=words.jobs(site, promise),
        percentile=target.percentile,
        target_seconds=target.seconds,
        observed=_observed(site, promise, waits, zone),
        without_change=predicted(advice.without_change),
        with_change=predicted(advice.with_best) if is_changed else [],
    )


def _observed(
    site: Situation, promise: Promise, waits: pl.DataFrame, zone: ZoneInfo
) -> list[QuarterWait]:
    """The year up to the period, which itself counts the jobs that never started too."""
    own, found = waits.filter(site.judge.jobs_of(promise)), []
    for back in range(odds.YEAR, 1, -1):
        quarter = site.quarters[0].shifted(-back)
        start, end = (moment.timestamp() for moment in quarter.bounds(zone))
        seconds = own.filter(pl.col("eligible_at").is_between(start, end, closed="left"))[
            "wait_seconds"
        ]
        if len(seconds) >= FEWEST_JOBS:
            percentile = float(np.percentile(seconds, site.judge.target(promise).percentile))
            found.append(QuarterWait(quarter=str(quarter), seconds=percentile))
    return [
        *found,
        QuarterWait(
            quarter=str(site.quarters[0].shifted(-1)), seconds=site.recorded[promise].seconds
        ),
    ]
