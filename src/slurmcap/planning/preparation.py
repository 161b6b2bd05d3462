"""Reads the `Situation` from the history, the fitted model and the config."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.condos import measure_condos
from slurmcap.analysis.evidence import MissingEvidence
from slurmcap.analysis.prices import cost_of
from slurmcap.analysis.recorded.tables import read_table
from slurmcap.analysis.targets import promises_of
from slurmcap.analysis.waits import read_tiers
from slurmcap.config import Resource, Target
from slurmcap.model import Model, Result, Workload
from slurmcap.model.fitting import Fitted
from slurmcap.model.hardware import whole_nodes
from slurmcap.planning import hardware, odds, thresholds
from slurmcap.planning.forecast.pools import forecast_pools
from slurmcap.planning.forecast.quarters import Forecast
from slurmcap.planning.forecast.trend import QUARTER_WEEKS
from slurmcap.planning.hardware import pool_name
from slurmcap.planning.promises import Judge, Promise
from slurmcap.planning.rules_of_thumb import concurrent_demand
from slurmcap.planning.situation import Load, Situation
from slurmcap.quality.results import Quality
from slurmcap.scenarios.aliased import with_aliases
from slurmcap.serving.demand import Serving
from slurmcap.units import WEEK
from slurmcap.warehouse.history import History
from slurmcap.warehouse.quarters import Quarter, midnight


@dataclass(frozen=True)
class Evidence:
    """What the steps before the plan found."""

    quality: Quality
    explanation: Explanation
    fitted: Fitted
    missing: Mapping[Resource, MissingEvidence]


def _earlier_waits(history: History, judge: Judge) -> pl.DataFrame:
    """Of the period and the two years before it, without filler and the condos' own jobs."""
    waits = read_table(history.of(None), "earlier_attempts")
    return waits.filter(~pl.col("is_filler"), judge.condo() == "")


def read_situation(
    history: History, evidence: Evidence, serving: Serving | None, target: Target | None
) -> Situation:
    fitted, config, zone = evidence.fitted, history.config, ZoneInfo(history.period.timezone)
    model, judge = fitted.model, _judge(history, fitted, target)
    resources, costs = tuple(judge.promises), {r: cost_of(history, r) for r in history.resources}
    aliases = history.hidden and history.hidden.aliases
    for_sale = (with_aliases(config, aliases) if aliases else config).hardware

    last_day = datetime.fromtimestamp(model.to_at - 1, zone).date()
    leads = [own.lead_weeks or 0 for own in (config.cost, *config.cost.pools)]
    leads += [own.lead_weeks or 0 for own in for_sale]
    latest = Quarter.containing(last_day, config.first_month)
    quarters = [latest.shifted(n + 1) for n in range(math.ceil(max(leads) / 12.8) + odds.YEAR + 2)]
    forecasts = _forecasts(history, model, judge, quarters)
    workload = _usual(fitted, forecasts, zone)
    loads = {
        n: _load(workload, n)
        for n, p in model.pools.items()
        if p.capacity and p.resource in resources
    }

    waits = fitted.observed.attempts.select("attempt", "wait_seconds").unique(
        "attempt", keep="first"
    )
    jobs = fitted.workload.jobs.filter("is_arrival", ~pl.col("is_filler"), judge.condo() == "")
    jobs = jobs.join(waits, on="attempt", how="left")
    like_todays = hardware.nodes_like_todays(model, jobs, costs)
    listed = list(hardware.nodes_for_sale(model, jobs, for_sale, costs))
    usual = {name: hardware.usual_node(model, name, costs) for name in loads}
    orders = [own for own in config.capacity if own.since and own.since > last_day]
    known = [*like_todays, *usual.values(), *listed]

    earlier, from_at = _earlier_waits(history, judge), max(model.from_at, model.to_at - 14 * WEEK)
    # A surge or a rise is allowed for in the work, and must not count again in the waits.
    evened = {model.pools[name].resource for name, own in forecasts.items() if own.unusual}
    owned = {
        name
        for own in measure_condos(history)
        if not own.centre_buys
        for name in own.condo.node_names
    }
    return Situation(
        config=config,
        model=model,
        workload=workload,
        observed=fitted.observed,
        earlier_waits=earlier,
        explanation=evidence.explanation,
        resources=resources,
        tiers={n: t for r in reversed(resources) for n, t in read_tiers(history.of(r)).items()},
        judge=judge,
        missing=evidence.missing,
        costs=costs,
        recorded=judge.waited(fitted.observed),
        replay_error=_replay_errors(fitted, judge),
        pull={
            r: 1 if r in evened else odds.pull(earlier.filter(resource=r), from_at, model.to_at)
            for r in resources
        },
        today=last_day + timedelta(days=1),
        quarters=quarters,
        loads=dict(sorted(loads.items(), key=lambda each: -each[1].mean)),
        forecasts=forecasts,
        like_todays=like_todays,
        for_sale=listed,
        on_order=[hardware.on_order(orders, q.first_day, model, known, costs) for q in quarters],
        serving={
            usual[name]: min(whole_nodes(pool, own.extra_gpus), int(pool.capacity / pool.node_size))
            for name, own in (serving.pools.items() if serving else ())
            if name in usual and own.extra_gpus > 0 and (pool := model.pools[name])
        },
        condo_pools=frozenset(
            name
            for name, pool in model.pools.items()
            if owned & {model.node_names[n] for n in pool.nodes}
        ),
    )


def _judge(history: History, fitted: Fitted, target: Target | None) -> Judge:
    """Once any tier has a target, a resource whose tiers have none has no promise."""
    model = fitted.model
    tiers = {
        r: {n: t for n, t in read_tiers(history.of(r)).items() if n in model.tiers}
        for r in history.resources
    }
    promises = {resource: promises_of(own, target) for resource, own in tiers.items()}
    if not all(own.is_question for own in promises.values()):
        promises = {
            r: replace(p, targets={}, is_question=False) if p.is_question else p
            for r, p in promises.items()
        }
    by_chance = set(history.of(None).frame("chance_pools", "resource", "tier", "pool").rows())
    ran = (
        fitted.observed.attempts.filter(is_filler=False).select("resource", "tier", "pool").unique()
    )
    together = ["resource"] if promises[history.resources[0]].is_shared else ["resource", "tier"]
    several = ran.filter(pl.col("pool").n_unique().over(together) > 1).rows()
    return Judge(
        promises=promises,
        condos={
            partition: own.condo.condo
            for own in measure_condos(history)
            if not own.centre_buys
            for partition in own.condo.partition_names
        },
        chosen_pools=frozenset(
            (t, p) for r, t, p in several if (r, t, pool_name(p)) not in by_chance
        ),
        to_at=model.to_at,
    )


def _forecasts(
    history: History, model: Model, judge: Judge, quarters: list[Quarter]
) -> dict[str, Forecast]:
    forecasts: dict[str, Forecast] = {}
    for resource in judge.promises:
        own = history.of(resource)
        keys = {
            pool_name(n): n for n, p in model.pools.items() if p.capacity and p.resource == resource
        }
        tiers = list(judge.promises[resource].targets)
        shared = own.frame("chance_pools", "tier", "pool").filter(pl.col("tier").is_in(tiers))[
            "pool"
        ]
        made = forecast_pools(own, keys, keys.keys() & set(shared), quarters)
        forecasts |= {keys[name]: each for name, each in made.items()}
    return forecasts


def _usual(fitted: Fitted, forecasts: Mapping[str, Forecast], zone: ZoneInfo) -> Workload:
    """The latest quarter's jobs, with unusual days evened out, under today's limits."""
    workload, pools = fitted.workload, fitted.model.pools
    for name, forecast in forecasts.items():
        if days := forecast.unusual:
            start = midnight(days.first_day, zone).timestamp()
            end = midnight(days.last_day + timedelta(days=1), zone).timestamp()
            is_unusual = pl.col("eligible_at").is_between(start, end) & (pl.col("pool") == name)
            factor = min(days.factor, thresholds.MOST_GROWTH)
            workload = workload.scaled(
                pl.when(is_unusual, ~pl.col("is_filler")).then(factor).otherwise(1.0)
            )
    if len(workload.weeks) > QUARTER_WEEKS + 1:
        return workload.resampled(workload.weeks[-QUARTER_WEEKS:])
    had = fitted.replayed.capacity
    is_as_today = all(math.isclose(had[name], pool.capacity) for name, pool in pools.items())
    # Carried forward, so short a period would lose the outages and reservations that shaped it.
    if workload.to_at - workload.from_at < WEEK and is_as_today:
        return workload
    return replace(workload, as_of=math.inf)


def _load(workload: Workload, pool: str) -> Load:
    is_wanted = pl.col("has_run") | pl.col("cancelled_at").is_null()
    jobs = workload.jobs.filter(is_wanted, ~pl.col("is_filler"), pool=pool)
    start_at, seconds, size = (jobs[c].to_numpy() for c in ("eligible_at", "run_seconds", "size"))
    spans = workload.spans
    held = sum(float(size @ ((start_at + seconds).clip(*s) - start_at.clip(*s))) for s in spans)
    return Load(
        mean=round(held / max(1.0, sum(end - start for start, end in spans)), 6),
        busy=concurrent_demand(start_at, seconds, size, spans),
        peak=concurrent_demand(start_at, seconds, size, spans, 100),
        widest=float(jobs.filter("has_run", "is_arrival")["size"].to_numpy().max(initial=0)),
    )


def _replay_errors(fitted: Fitted, judge: Judge) -> dict[Promise, float]:
    """On the jobs that ran, and only as far as the waits are long enough to decide anything."""

    def of_those_that_ran(result: Result) -> dict[Promise, float]:
        waited = judge.waited(replace(result, attempts=result.attempts.filter("has_run")))
        shares = {p: own.seconds / max(judge.target(p).seconds, 1) for p, own in waited.items()}
        least, most = thresholds.NEGLIGIBLE_WAIT, thresholds.HOPELESS_WAIT
        return {promise: min(max(share, least), most) for promise, share in shares.items()}

    observed, replayed = of_those_that_ran(fitted.observed), of_those_that_ran(fitted.replayed)
    return {
        p: max(own / replayed[p], replayed[p] / own) for p, own in observed.items() if p in replayed
    }
