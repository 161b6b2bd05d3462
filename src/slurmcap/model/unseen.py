"""Fits on one period and predicts another, whose schedule the model never sees."""

import math
from dataclasses import replace

import polars as pl

from slurmcap.analysis.recorded import Recorded, read_recorded
from slurmcap.analysis.recorded.layout import read_capacity
from slurmcap.analysis.recorded.reading import read_attempts
from slurmcap.analysis.recorded.tables import read_table
from slurmcap.cluster.scenario import Scenario
from slurmcap.errors import SlurmcapError
from slurmcap.model import Model, Workload
from slurmcap.model.anchoring.earlier import Earlier
from slurmcap.model.fitting import fit
from slurmcap.model.fitting.fitted import covered_spans
from slurmcap.model.fitting.unexplained import borrowed_seconds
from slurmcap.model.fitting.whole_jobs import (
    numbered_attempts,
    pool_keys,
    resuming_tiers,
    whole_jobs,
)
from slurmcap.warehouse.history import History

_DECIDED_BY_THE_SCHEDULER = (
    *("started_at", "ended_at", "used_from_at", "used_until_at", "wait_seconds"),
    *("priority", "reason", "is_backfilled", "node_list"),
)


def blind_test(seen: History, unseen: History) -> tuple[Model, Workload, Scenario]:
    """What `predict` needs: of the unseen period, arrivals, sizes, run times and stated sizes."""
    if seen.period.from_at < unseen.period.to_at and unseen.period.from_at < seen.period.to_at:
        raise SlurmcapError(
            f"A model fitted on {seen.period.label} has already seen {unseen.period.label}.\n"
            "Name two different quarters, or use `slurmcap simulate` to replay one."
        )
    # DuckDB's cache of one history would otherwise lie beside that of the other.
    unseen.free_memory()
    before = read_table(seen.of(None), "earlier_attempts")
    seen.free_memory()
    known = _known_without(seen, unseen)
    if known.filter("is_arrival")["wait_seconds"].is_null().all():
        raise SlurmcapError(
            f"No job of {seen.period.label} has a start time, so there is nothing to fit.\n"
            "Export sacct's Start column, or choose another quarter with --fit."
        )
    # Laid out together, so that the unseen jobs are asked of the nodes that the others showed.
    attempts = pl.concat([known, _blinded(unseen)], how="diagonal_relaxed")
    seen.free_memory()
    unseen.free_memory()
    recorded = read_recorded(seen, attempts)
    fitted = fit(seen, recorded)
    from_at = unseen.period.from_at.timestamp()
    jobs = _unseen_jobs(recorded, from_at)
    jobs = jobs.with_columns(unexplained_seconds=borrowed_seconds(fitted.workload.jobs, jobs))
    earlier = _earlier(before, seen, unseen, recorded)
    workload = Workload(jobs, covered_spans(unseen), as_of=from_at, earlier=earlier)
    return fitted.model, workload, Scenario(add_nodes=_stated_growth(fitted.model, unseen))


def _earlier(jobs: pl.DataFrame, seen: History, unseen: History, recorded: Recorded) -> Earlier:
    """Up to the seen period's end, and knowing nothing of what happened in the unseen one."""
    start, end = unseen.period.from_at.timestamp(), unseen.period.to_at.timestamp()
    from_at, to_at = seen.period.from_at.timestamp(), seen.period.to_at.timestamp()
    arrived_at = pl.col("eligible_at")
    if start < from_at:
        jobs = jobs.filter(arrived_at >= end)
    else:
        is_known = pl.col("used_from_at") < start
        jobs = jobs.with_columns(
            wait_seconds=pl.min_horizontal("wait_seconds", start - arrived_at),
            used_from_at=pl.when(is_known).then("used_from_at"),
            used_until_at=pl.when(is_known).then(pl.col("used_until_at").clip(upper_bound=start)),
        )
    keys = {f"{resource}:{name}": key for (resource, name), key in pool_keys(recorded).items()}
    pool = pl.format("{}:{}", "resource", "pool").replace_strict(keys, default=pl.col("pool"))
    return Earlier(jobs.with_columns(pool=pool), to_at, to_at - from_at)


def _without_schedule(attempts: pl.DataFrame, queued_seconds: pl.Expr) -> pl.DataFrame:
    blanks = (pl.lit(None, attempts[name].dtype).alias(name) for name in _DECIDED_BY_THE_SCHEDULER)
    return attempts.with_columns(*blanks, has_run=False, queued_seconds=queued_seconds)


def _known_without(seen: History, unseen: History) -> pl.DataFrame:
    """The seen period's attempts as they stood when the unseen one began, if that came later."""
    start, end = unseen.period.from_at.timestamp(), unseen.period.to_at.timestamp()
    cutoff = start if unseen.period.from_at > seen.period.from_at else math.inf
    arrived_at = pl.coalesce("eligible_at", "used_from_at")
    attempts = read_attempts(seen).filter(
        arrived_at < cutoff, ~arrived_at.is_between(start, end, closed="left")
    )
    was_queued = (arrived_at + pl.col("queued_seconds") >= cutoff).fill_null(False)
    queued = _without_schedule(attempts.filter(was_queued), cutoff - arrived_at)
    queued = queued.with_columns(state=pl.lit("PENDING"))
    return pl.concat([attempts.filter(~was_queued), queued], how="vertical_relaxed")


def _blinded(unseen: History) -> pl.DataFrame:
    """Its jobs as if they had never run or queued, with what a replay needs in other columns.

    Jobs that never ran are left out, since when they gave up depends on the schedule.
    """
    held_seconds = pl.col("used_until_at") - pl.col("used_from_at")
    was_running = pl.col("used_from_at") < unseen.period.from_at.timestamp()
    attempts = (
        read_attempts(unseen)
        .filter("has_run", ~pl.col("is_later"), ~pl.col("is_continuation"))
        .with_columns(
            job_id="unseen " + pl.col("job_id"),
            run_seconds=pl.when(pl.col("ended_at").is_null())
            .then(pl.min_horizontal("run_seconds", held_seconds))
            .otherwise(pl.coalesce("run_seconds", held_seconds)),
            is_unseen_arrival=pl.col("is_arrival"),
            running_since_at=pl.when(was_running & ~pl.col("is_arrival")).then("used_from_at"),
        )
    )
    return _without_schedule(attempts, pl.lit(0.0)).with_columns(is_arrival=False, is_later=True)


def _unseen_jobs(recorded: Recorded, from_at: float) -> pl.DataFrame:
    is_unseen = pl.col("is_unseen_arrival").is_not_null()
    resuming = resuming_tiers(numbered_attempts(recorded).filter(~is_unseen))
    restored = recorded.attempts.with_columns(
        has_run=True,
        is_arrival=pl.col("is_unseen_arrival"),
        used_from_at=pl.col("running_since_at"),
        ended_at=pl.lit(math.inf),
    )
    attempts = numbered_attempts(replace(recorded, attempts=restored)).filter(is_unseen)
    return whole_jobs(recorded, attempts, resuming, from_at)


def _stated_growth(model: Model, unseen: History) -> dict[str, int]:
    """In whole nodes. A capacity that comes from peak use, even in part, is the schedule's."""
    capacity = read_capacity(unseen)
    edges = capacity.edges.clip(unseen.period.from_at.timestamp(), unseen.period.to_at.timestamp())
    weights = (edges[1:] - edges[:-1]) / (edges[-1] - edges[0])
    growth = {}
    for name, pool in model.pools.items():
        if (
            pool.nodes
            and pool.resource == unseen.period.resource
            and not {"peak", "shared"} & set(capacity.sources.get(name, ["peak"]))
        ):
            nodes = round((capacity.amounts[name] @ weights - pool.capacity) / pool.node_size)
            growth[name] = max(nodes, -int(pool.capacity // pool.node_size))
    return growth
