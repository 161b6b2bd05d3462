"""Replays a workload on a model, with a change."""

import math

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.limits import apply_rules
from slurmcap.cluster.arrays import NONE, Floats, Ints, floats, ints
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import amounts, make_requests
from slurmcap.model.calendar import cluster_for
from slurmcap.model.change import Change
from slurmcap.model.checks import check_change
from slurmcap.model.hardware import changed_hardware
from slurmcap.model.idealized import flattened, idealized
from slurmcap.model.model import Kind, Model
from slurmcap.model.result import Result
from slurmcap.model.scheduler import changed_kinds, changed_limits, changed_policy
from slurmcap.model.usage import mean_capacity, mean_use
from slurmcap.model.workload import Workload
from slurmcap.replay import Jobs, Outcome, Schedule, make_jobs, replay
from slurmcap.units import HOUR, MINUTE

# A second's difference can reorder a queue and move a small workload's mean by a tenth. So replays
# that differ within the second that Slurm does not record are pooled, up to about this many jobs.
POOLED_JOBS = 20_000
MOST_REPLAYS = 16

NAMES = ("tier", "pool", "job_class", "user_name", "account", "size", "is_filler", "has_run")


def predict(model: Model, workload: Workload, change: Change | None = None) -> Result:
    """The same input gives the same result. Nothing is changed, and the replay frees the GIL."""
    change = change or Change()
    check_change(model, workload, change)
    is_fitted = change.policy == "fitted"
    cluster = idealized(cluster_for(model, workload), change)
    cluster, placed = changed_hardware(model, cluster, workload.jobs, change)
    if change.is_flat:
        cluster, placed = flattened(cluster, placed)
    kinds = changed_kinds(model, change)
    jobs = _as_arrays(placed, kinds, change)
    limits, _ = apply_rules(changed_limits(model, change, workload.as_of), workload.jobs)
    count = POOLED_JOBS // max(1, workload.jobs.height) if is_fitted else 1
    schedules = [
        replay(
            cluster,
            _within_the_second(jobs, seed) if is_fitted else jobs,
            changed_policy(model, change),
            limits=limits,
            tiers=[kind.handling for kind in kinds],
            account_shares=model.account_shares,
        )
        for seed in range(min(max(count, 1), MOST_REPLAYS))
    ]
    uses = [_use(model, workload, cluster, schedule) for schedule in schedules]
    result = Result(
        attempts=pl.concat(
            _attempts(workload.jobs, schedule, is_fitted).with_columns(replay=number)
            for number, schedule in enumerate(schedules)
        ),
        replays=len(schedules),
        tiers=model.tiers,
        capacity=mean_capacity(model, cluster, workload),
        in_use={pool: sum(use[pool] for use in uses) / len(uses) for pool in model.pools},
    )
    return result.carrying(workload.jobs["carried_seconds"].to_numpy() * is_fitted)


def _as_arrays(jobs: pl.DataFrame, kinds: list[Kind], change: Change) -> Jobs:
    def column(name: str) -> Floats:
        return floats(jobs[name].to_numpy())

    kind = ints(column("kind"))
    requests = make_requests(
        amounts(column("asks_gpus"), column("asks_cpus"), column("asks_memory_mib")),
        nodes=column("asks_nodes"),
        node_set=column("node_set"),
        reservation=column("reservation"),
    )
    limit_seconds = column("time_limit_seconds")
    if change.time_limit_factor:
        tight = np.ceil(column("run_seconds") * change.time_limit_factor / MINUTE).clip(1) * MINUTE
        limit_seconds = np.fmin(limit_seconds, tight)
    return make_jobs(
        requests,
        column("eligible_at"),
        column("run_seconds"),
        limit_seconds,
        cancelled_at=column("cancelled_at"),
        tier=kind,
        partition=_partitions(jobs, kinds),
        qos_factor=floats([each.qos_factor for each in kinds])[kind],
        partition_factor=floats([each.partition_factor for each in kinds])[kind],
        partition_tier=ints([each.partition_tier for each in kinds])[kind],
        user=column("user_index"),
        account=column("account_index"),
        started_at=column("started_at"),
        started_on=dict(jobs.select("started_on").with_row_index().drop_nulls().rows()),
    )


def _partitions(jobs: pl.DataFrame, kinds: list[Kind]) -> Ints:
    """The jobs that a split sets apart are in a partition of their own."""
    names = [kind.partition_name for kind in kinds]
    own = ints([names.index(name) if name else NONE for name in names])[jobs["kind"].to_numpy()]
    return ints(np.where(own == NONE, NONE, 2 * own + jobs["is_apart"].to_numpy()))


def _within_the_second(jobs: Jobs, seed: int) -> Jobs:
    """Moves arrivals and ends by less than Slurm's rounding, keeping the order of arrival."""
    early, late = np.random.default_rng(seed).random((2, len(jobs.tier)))
    eligible_at = np.sort(np.floor(jobs.eligible_at) + early)
    return jobs._replace(
        eligible_at=np.fmin(eligible_at, jobs.started_at),
        run_seconds=(jobs.run_seconds + late - 0.5).clip(0),
    )


def _attempts(jobs: pl.DataFrame, schedule: Schedule, is_fitted: bool) -> pl.DataFrame:
    times = (schedule.eligible_at, schedule.started_at, schedule.ended_at)
    eligible_at, started_at, ended_at = map(np.floor, times) if is_fitted else times
    size = jobs["size"].to_numpy()[schedule.job]
    waits = started_at - eligible_at
    unserved = np.where(schedule.outcome == Outcome.STRANDED, math.inf, ended_at - eligible_at)
    measured = pl.DataFrame(
        {
            "job": schedule.job,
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
    own = jobs.select(*NAMES, "is_arrival")[schedule.job]
    return own.hstack(measured).filter("is_arrival").drop("is_arrival")


def _use(model: Model, workload: Workload, cluster: Cluster, ran: Schedule) -> dict[str, float]:
    rows = np.flatnonzero(ran.first_node != NONE)
    pool = cluster.nodes.pool[ran.node[ran.first_node[rows]]]
    size = workload.jobs["size"].to_numpy()[ran.job[rows]]
    return mean_use(model, workload, pool, size, ran.started_at[rows], ran.ended_at[rows])
