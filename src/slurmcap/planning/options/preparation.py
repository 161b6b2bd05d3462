"""Gathers what the plan needs from the history, and checks the replay against the record."""

import math
from dataclasses import dataclass, replace

import polars as pl

from slurmcap.analysis.evidence import MissingEvidence
from slurmcap.analysis.spares import RULE_SHARE, Spares, spare_capacity
from slurmcap.analysis.targets import promises_of
from slurmcap.analysis.usage import Totals
from slurmcap.analysis.waits import read_tiers
from slurmcap.config import Config, Target
from slurmcap.model import Result, Workload
from slurmcap.model.accuracy import Accuracy
from slurmcap.model.fitting import Fitted
from slurmcap.planning.cost import price_of
from slurmcap.planning.demand.forecast import forecast_pools
from slurmcap.planning.demand.rules import concurrent_demand, whole_nodes
from slurmcap.planning.demand.series import QUARTER_WEEKS
from slurmcap.planning.options.levers import filler_lever
from slurmcap.planning.options.outcome import FEWEST_JOBS, Outcome, summarize
from slurmcap.planning.options.scenarios import BUSIER, QUIETER, drawn
from slurmcap.planning.options.study import Load, PoolFacts, Study
from slurmcap.planning.options.trials import Bench, Choice, Scenario, Trial
from slurmcap.planning.options.trust import is_filler_in_the_way, measure_trust
from slurmcap.serving.demand import Serving
from slurmcap.units import WEEK
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class _Record:
    observed: Outcome
    replayed: Outcome
    has_filler: bool


def prepare(
    history: History,
    fitted: Fitted,
    accuracy: Accuracy,
    missing: MissingEvidence,
    serving: Serving | None,
    target: Target | None,
) -> Study:
    model, config, tiers = fitted.model, history.config, read_tiers(history)
    promises = promises_of({n: tier for n, tier in tiers.items() if n in model.tiers}, target)
    bench = Bench(model, fitted.workload, _usual(fitted), promises, history.period.resource)
    record = _hold_against_record(bench, fitted)
    totals = history.by("pool", "totals", Totals)
    names = sorted(
        (n for n, pool in model.pools.items() if pool.capacity and pool.resource == bench.resource),
        key=lambda name: -((totals[name].resource_hours or 0) if name in totals else 0),
    )
    forecasts, spares = forecast_pools(history, names), spare_capacity(history)
    history.free_memory()
    extra = {name: own.extra_gpus for name, own in serving.pools.items()} if serving else {}
    pools = {
        name: PoolFacts(
            **vars(_load(bench.usual, name)),
            capacity=model.pools[name].capacity,
            node_size=model.pools[name].node_size,
            has_nodes=not model.cluster.nodes.is_flat.any(),
            unsupported=frozenset(c for g in missing.gaps if g.pool == name for c in g.overturns),
            spare_share=_spare_share(spares.get(name)),
            serving=whole_nodes(extra.get(name, 0), model.pools[name].node_size),
            price=price_of(config.cost, name, history.period.resource),
            forecast=forecasts[name],
            trust=measure_trust(
                name, record.observed.pools[name], record.replayed.pools[name], accuracy
            ),
            observed=record.observed.pools[name],
            replayed=record.replayed.pools[name],
        )
        for name in names
    }
    bench = replace(
        bench,
        set_aside={name: pool.serving for name, pool in pools.items() if pool.serving},
        spot_tiers=_spot_tiers(config, bench),
    )
    study = Study(
        bench=bench,
        pools=pools,
        tiers=tiers,
        missing_evidence=missing,
        config=config,
        resource=history.period.resource,
        covered_seconds=_seconds(fitted.workload),
        filler_lever=filler_lever(bench) if record.has_filler else None,
        quieter=drawn(bench.usual, forecasts, QUIETER),
        busier=drawn(bench.usual, forecasts, BUSIER),
    )
    return _with_unreplayed_misses(history, study)


def _with_unreplayed_misses(history: History, study: Study) -> Study:
    """The replay is held against the jobs that ran, and may start the others in time."""
    columns = ("is_arrival", "pool", "tier", "eligible_tasks", "has_run", "queued_seconds")
    waits = history.frame("period_attempts", *columns).filter("is_arrival")
    waits = waits.rename({"eligible_tasks": "tasks"})
    missed = study.bench.promises.missed(waits, "pool", fewest=FEWEST_JOBS)
    started = study.bench.promises.missed(waits.filter("has_run"), "pool", fewest=FEWEST_JOBS)
    # A miss that may be holds is no miss.
    names = {pool for _, pool in missed - started}
    suspects = [n for n, pool in study.pools.items() if n in names and pool.supports("missed")]
    if not suspects:
        return study
    short = study.missing(study.bench.run(Trial(study.nothing, study.expected)))
    marked = {n: replace(study.pools[n], has_unreplayed_miss=n not in short) for n in suspects}
    return replace(study, pools=study.pools | marked)


def _usual(fitted: Fitted) -> Workload:
    """The latest quarter's worth of jobs, on today's hardware and under today's limits."""
    workload, pools = fitted.workload, fitted.model.pools
    if len(workload.weeks) > QUARTER_WEEKS + 1:
        return workload.resampled(workload.weeks[-QUARTER_WEEKS:])
    had = fitted.replayed.capacity
    is_as_today = all(math.isclose(had[name], pool.capacity) for name, pool in pools.items())
    # Carried forward, so short a period would lose the outages and reservations that shaped it.
    if workload.to_at - workload.from_at < WEEK and is_as_today:
        return workload
    return replace(workload, as_of=math.inf)


def _hold_against_record(bench: Bench, fitted: Fitted) -> _Record:
    """Filler is left out of every replay, unless it is seen to make the others wait."""

    def measured(result: Result) -> Outcome:
        result = result.of(resource=bench.resource)
        started = result.attempts.filter("has_run", pl.col("queued_seconds").is_not_null())
        return summarize(replace(result, attempts=started), bench.promises, bench.recorded.to_at)

    observed, replayed = measured(fitted.observed), measured(fitted.replayed)
    if not bench.recorded.jobs["is_filler"].any() or not bench.promises.targets:
        return _Record(observed, replayed, has_filler=False)
    without = bench.run(Trial(Choice(), Scenario(is_recorded=True)))
    is_in_the_way = any(
        is_filler_in_the_way(replayed.pools[p], without.pools[p]) for p in without.pools
    )
    return _Record(observed, replayed if is_in_the_way else without, is_in_the_way)


def _seconds(workload: Workload) -> float:
    return sum(end - start for start, end in workload.spans)


def _load(workload: Workload, pool: str) -> Load:
    is_wanted = pl.col("has_run") | pl.col("cancelled_at").is_null()
    jobs = workload.jobs.filter(is_wanted, ~pl.col("is_filler"), pool=pool)
    start_at, seconds, size = (jobs[c].to_numpy() for c in ("eligible_at", "run_seconds", "size"))
    held = sum(
        float(size @ ((start_at + seconds).clip(*span) - start_at.clip(*span)))
        for span in workload.spans
    )
    ran = jobs.filter("has_run", "is_arrival")["size"].to_numpy()
    return Load(
        load=round(held / max(1.0, _seconds(workload)), 6),
        busy=concurrent_demand(start_at, seconds, size, workload.spans),
        peak=concurrent_demand(start_at, seconds, size, workload.spans, 100),
        widest=float(ran.max(initial=0)),
    )


def _spare_share(spares: Spares | None) -> float:
    """The replay already loses the capacity that was out on an average day."""
    return max(0.0, spares.share - (spares.out_share or 0)) if spares else RULE_SHARE


def _spot_tiers(config: Config, bench: Bench) -> tuple[str, ...]:
    """Work that checkpoints, and that is preempted today or has the loosest target of several."""
    targets = {tier: target.seconds for tier, target in bench.promises.targets.items()}
    loosest = max(reversed(targets), key=lambda tier: targets[tier]) if len(targets) > 1 else None
    names = (
        tier.name
        for tier in config.tiers
        if tier.checkpoint and not tier.interactive and tier.name in targets
        if tier.name in (*bench.model.preemptible, loosest)
    )
    return tuple(dict.fromkeys(names))
