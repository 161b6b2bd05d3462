"""Replays a workload in a scenario. `prediction.predict` holds the result to the record."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import NONE, Floats, Ints, floats, ints
from slurmcap.cluster.nodes import amounts, make_requests
from slurmcap.cluster.scenario import Scenario
from slurmcap.cluster.settings import Kind
from slurmcap.model.calendar import cluster_for
from slurmcap.model.hardware import changed_hardware, node_speeds
from slurmcap.model.idealized import flattened, idealized
from slurmcap.model.model import Model
from slurmcap.model.oversized import with_stand_ins
from slurmcap.model.result import NAMES, Result
from slurmcap.model.scheduler import Scheduler, scheduler_for
from slurmcap.model.time_limits import with_time_limits
from slurmcap.model.usage import mean_capacity, mean_use
from slurmcap.model.workload import Workload
from slurmcap.replay import Jobs, Outcome, Schedule, make_jobs, replay
from slurmcap.units import HOUR

# The least difference can reorder a queue, and move a small workload's mean wait by a fifth. So
# replays whose times differ a little are pooled, up to about this many jobs.
POOLED_JOBS = 30_000
MOST_REPLAYS = 16
RUN_TIME_SPREAD = 0.02

_KEPT = ("job", "attempt", "is_arrival", "is_oversized", "is_overlong", "unexplained_seconds")

Replayer = Callable[[int], Schedule]  # of a seed


class RunawayError(Exception):
    """More jobs came to wait at once than the caller allowed."""


def replay_jobs(
    model: Model, workload: Workload, scenario: Scenario, most_queued: float = math.inf
) -> Result:
    """The same input gives the same result. Nothing is changed, and the replay frees the GIL."""
    is_fitted = scenario.assumptions.scheduler == "fitted"
    workload = workload.grown(scenario.growth)
    cluster = idealized(cluster_for(model, workload), scenario.assumptions)
    model, jobs = changed_hardware(replace(model, cluster=cluster), workload.jobs, scenario)
    if scenario.assumptions.is_flat:
        cluster, jobs = flattened(model.cluster, jobs)
        model = replace(model, cluster=cluster)

    replayer_of = partial(_replayer, model, scenario, workload.as_of)
    jobs = with_time_limits(model, scenario, jobs, workload.as_of)
    jobs = jobs.with_row_index("job").with_columns(is_oversized=False)
    replayer = replayer_of(jobs, most_queued)
    first = replayer(0)
    stranded = first.job[first.outcome == Outcome.STRANDED]
    if jobs["has_run"].gather(stranded).any():
        whole = jobs.height
        jobs = with_stand_ins(jobs, stranded, lambda tried: replayer_of(tried, math.inf)(0))
        replayer = replayer_of(jobs, most_queued + jobs.height - whole)
        first = replayer(0)
    count = min(POOLED_JOBS // max(1, jobs.height), MOST_REPLAYS) if is_fitted else 1
    schedules = [first, *map(replayer, range(1, count))]

    uses = [_use(model, workload, jobs, schedule) for schedule in schedules]
    return Result(
        attempts=pl.concat(
            _attempts(jobs, schedule, is_fitted).with_columns(replay=number)
            for number, schedule in enumerate(schedules)
        ),
        replays=len(schedules),
        tiers=model.tiers,
        capacity=mean_capacity(model, workload),
        in_use={pool: sum(use[pool] for use in uses) / len(uses) for pool in model.pools},
        resources={name: pool.resource for name, pool in model.pools.items()},
    )


def _replayer(
    model: Model, scenario: Scenario, as_of: float | None, jobs: pl.DataFrame, most_queued: float
) -> Replayer:
    scheduler = scheduler_for(model, scenario, jobs, as_of)
    arrays = _as_arrays(jobs, model, scheduler)
    is_fitted = scenario.assumptions.scheduler == "fitted"
    speeds = node_speeds(model, scenario)

    def run(seed: int) -> Schedule:
        schedule = replay(
            model.cluster,
            _moved_a_little(arrays, seed) if is_fitted else arrays,
            scheduler.policy,
            limits=scheduler.limits,
            tiers=scheduler.tiers,
            account_shares=scheduler.account_shares,
            account_parents=scheduler.account_parents,
            speeds=speeds,
            most_queued=most_queued,
        )
        if schedule.stopped_at < math.inf:
            raise RunawayError
        return schedule

    return run


def _as_arrays(jobs: pl.DataFrame, model: Model, scheduler: Scheduler) -> Jobs:
    def column(name: str) -> Floats:
        return floats(jobs[name].to_numpy())

    rows = {name: row for row, name in enumerate(model.pools)}
    requests = make_requests(
        amounts(column("asks_gpus"), column("asks_cpus"), column("asks_memory_mib")),
        nodes=column("asks_nodes"),
        node_set=column("node_set"),
        reservation=column("reservation"),
    )
    return make_jobs(
        requests,
        column("eligible_at"),
        column("run_seconds"),
        column("time_limit_seconds"),
        cancelled_at=column("cancelled_at"),
        partition=_partitions(jobs, model.kinds),
        **scheduler.job_columns,
        speed_row=jobs["pool"].replace_strict(rows, default=NONE, return_dtype=pl.Int64).to_numpy(),
        user=column("user_index"),
        account=column("account_index"),
        started_at=column("started_at"),
        started_on=dict(jobs.select("started_on").with_row_index().drop_nulls().rows()),
    )


def _partitions(jobs: pl.DataFrame, kinds: Sequence[Kind]) -> Ints:
    """The jobs that a split sets apart are in a partition of their own."""
    names = [kind.partition_name for kind in kinds]
    own = ints([names.index(name) if name else NONE for name in names])[jobs["kind"].to_numpy()]
    return ints(np.where(own == NONE, NONE, 2 * own + jobs["is_apart"].to_numpy()))


def _moved_a_little(jobs: Jobs, seed: int) -> Jobs:
    """Arrivals move within Slurm's one-second rounding, in their order, and so do ends.

    That reorders no long jobs, so in replays after the first their ends move further.
    """
    early, late = np.random.default_rng(seed).random((2, len(jobs.tier)))
    eligible_at = np.sort(np.floor(jobs.eligible_at) + early)
    spread = np.maximum(1, jobs.run_seconds * RUN_TIME_SPREAD * (seed > 0))
    return jobs._replace(
        eligible_at=np.fmin(eligible_at, jobs.started_at),
        run_seconds=(jobs.run_seconds + (late - 0.5) * spread).clip(0),
    )


def _attempts(jobs: pl.DataFrame, schedule: Schedule, is_fitted: bool) -> pl.DataFrame:
    times = (schedule.eligible_at, schedule.started_at, schedule.ended_at)
    eligible_at, started_at, ended_at = map(np.floor, times) if is_fitted else times
    size = jobs["size"].to_numpy()[schedule.job]
    waits = started_at - eligible_at
    unserved = np.where(schedule.outcome == Outcome.STRANDED, math.inf, ended_at - eligible_at)
    measured = pl.DataFrame(
        {
            "is_first": np.diff(schedule.job, prepend=NONE) != 0,
            "eligible_at": eligible_at,
            "run_seconds": schedule.run_seconds,
            "wait_seconds": waits,
            "queued_seconds": np.where(np.isnan(waits), unserved, waits),
            "is_preempted": schedule.outcome == Outcome.PREEMPTED,
            "lost_hours": schedule.lost_seconds * size / HOUR,
            "overhead_hours": schedule.overhead_seconds * size / HOUR,
        },
        nan_to_null=True,
    )
    own = jobs.select(*NAMES, *_KEPT, carried_seconds=0.0)[schedule.job]
    return own.hstack(measured).filter("is_arrival").drop("is_arrival")


def _use(model: Model, workload: Workload, jobs: pl.DataFrame, ran: Schedule) -> dict[str, float]:
    rows = np.flatnonzero(ran.first_node != NONE)
    pool = model.cluster.nodes.pool[ran.node[ran.first_node[rows]]]
    own = jobs.select("size", "resource")[ran.job[rows]]
    return mean_use(model, workload, own, pool, ran.started_at[rows], ran.ended_at[rows])
