"""Turns recorded attempts into the jobs that were submitted."""

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import NONE, Floats, floats
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.config import Resource

KIND = ("tier", "qos", "partition_name")
IS_PREEMPTED = (pl.col("state") == "PREEMPTED").fill_null(False) & pl.col("has_run")

# A tier resumes from checkpoints if this many of its jobs finished sooner than they had once run.
FEWEST_RESUMED, LEAST_RESUMED_SHARE = 3, 0.1

_COLUMNS = (
    *("attempt", "eligible_at", "run_seconds", "time_limit_seconds", "cancelled_at"),
    *("started_at", "started_on", "is_arrival", "has_run", "is_filler", "size"),
    *(*KIND, "pool", "job_class", "user_name", "account", "department", "resource"),
    *("wanted_gpu_type", "constraints", "gpu_fraction"),
    *("gpu_type", "gpus", "cpus", "memory_mib", "nodes", "billing"),
    *("kind", "user_index", "account_index", "node_set", "reservation"),
    *("asks_gpus", "asks_cpus", "asks_memory_mib", "asks_nodes"),
)


def pool_keys(recorded: Recorded) -> dict[tuple[Resource, str], str]:
    """Each pool's name in the model. Where both resources use one, the second is like `cpu:all`."""
    keys: dict[tuple[Resource, str], str] = {}
    for resource, name in zip(recorded.pool_resources, recorded.pool_names, strict=True):
        keys[resource, name] = f"{resource}:{name}" if name in keys.values() else name
    return keys


def numbered_attempts(recorded: Recorded) -> pl.DataFrame:
    """The attempts with their requests, and in `job` the row of the attempt that each restarts."""
    attempts, requests = recorded.attempts, recorded.requests
    held_seconds = pl.col("used_until_at") - pl.col("used_from_at")
    is_timed = pl.col("ended_at").is_not_null() & ~pl.col("is_continuation")
    same_job = ("job_id_raw", "job_id", "user_name")
    is_restart = IS_PREEMPTED.shift(fill_value=False).over(same_job)
    fraction = pl.when(resource="gpu").then("gpu_fraction").otherwise(1.0)
    renamed = {f"{resource}:{name}": key for (resource, name), key in pool_keys(recorded).items()}
    return (
        attempts.with_row_index("attempt")
        .with_columns(
            run_seconds=pl.when(is_timed).then(pl.col("run_seconds")).fill_null(held_seconds),
            size=pl.Series(recorded.widths) * fraction,
            pool=pl.format("{}:{}", "resource", "pool").replace_strict(
                renamed, default=pl.col("pool")
            ),
            kind=row_kinds(attempts.select(KIND))[1],
            user_index=row_kinds(attempts.select("user_name"))[1],
            account_index=row_kinds(attempts.select("account"))[1],
            node_set=requests.node_set,
            reservation=requests.reservation,
            asks_gpus=requests.total[:, GPU],
            asks_cpus=requests.total[:, CPU],
            asks_memory_mib=requests.total[:, MEMORY],
            asks_nodes=requests.nodes,
            job=pl.when(~is_restart | pl.col("job_id").is_null()).then("attempt"),
        )
        .with_columns(pl.col("job").forward_fill().over(same_job))
    )


def resuming_tiers(attempts: pl.DataFrame) -> list[str]:
    """Those whose jobs are seen to carry on after a preemption, rather than start over."""
    seconds = pl.col("run_seconds")
    return (
        attempts.filter(pl.len().over("job") > 1)
        .group_by("job")
        .agg(pl.col("tier", "state").last(), is_resumed=seconds.last() < 0.8 * seconds.max())
        .filter(state="COMPLETED")
        .group_by("tier")
        .agg(count=pl.col("is_resumed").sum(), share=pl.col("is_resumed").mean())
        .filter(pl.col("count") >= FEWEST_RESUMED, pl.col("share") >= LEAST_RESUMED_SHARE)["tier"]
        .sort()
        .to_list()
    )


def whole_jobs(
    recorded: Recorded, attempts: pl.DataFrame, resuming: list[str], from_at: float
) -> pl.DataFrame:
    """One row for each job, so that a replay's own preemptions are the only ones."""
    seconds, is_last_cut = pl.col("run_seconds"), (IS_PREEMPTED | ~pl.col("has_run")).last()
    was_running = pl.col("used_from_at") < from_at
    jobs = (
        attempts.with_columns(
            run_seconds=pl.when(pl.col("tier").is_in(resuming))
            .then(seconds.sum().over("job"))
            .otherwise(seconds.max().over("job")),
            is_cut=is_last_cut.over("job") | seconds.max().over("job").is_null(),
            cancelled_at=pl.when(~pl.col("has_run")).then("ended_at").last().over("job"),
            eligible_at=pl.when(was_running | pl.col("is_continuation"))
            .then("used_from_at")
            .otherwise(pl.coalesce("eligible_at", "used_from_at").clip(from_at)),
            started_at=pl.when(was_running).then("used_from_at"),
        )
        .filter(
            pl.col("job") == pl.col("attempt"), pl.col("has_run") | (pl.col("queued_seconds") > 0)
        )
        .sort("eligible_at", maintain_order=True)
    )
    return (
        jobs.with_columns(run_seconds=_with_guesses(jobs), started_on=_started_on(recorded, jobs))
        .pipe(as_tasks)
        .select(*_COLUMNS, unexplained_seconds=0.0)
    )


def as_tasks(attempts: pl.DataFrame) -> pl.DataFrame:
    """sacct gives the tasks of an array that have not started as one row."""
    return attempts[np.repeat(np.arange(attempts.height), attempts["tasks"].fill_null(1).clip(1))]


def _with_guesses(jobs: pl.DataFrame) -> Floats:
    """A job that never ran to its end gets the median of its tier's runs that lasted longer."""
    seconds = floats(jobs["run_seconds"].fill_null(0).clip(0).to_numpy())
    limits = jobs["time_limit_seconds"].to_numpy()
    is_cut, tier = jobs["is_cut"].to_numpy(), row_kinds(jobs.select("tier"))[1]
    guessed = seconds.copy()
    for each in np.unique(tier[is_cut]):
        own, is_alike = is_cut & (tier == each), ~is_cut & (tier == each)
        runs = np.sort(seconds[is_alike if is_alike.any() else ~is_cut])
        if len(runs):
            middle = (np.searchsorted(runs, seconds[own]) + len(runs) - 1) // 2
            guessed[own] = np.maximum(seconds[own], np.fmin(runs[middle], limits[own]))
    return guessed


def _started_on(recorded: Recorded, jobs: pl.DataFrame) -> pl.Series:
    first_slot = recorded.first_slot
    nodes: list[list[int] | None] = [None] * jobs.height
    for row in jobs["started_at"].is_not_null().arg_true():
        attempt = jobs["attempt"][row]
        own = recorded.ran_on[first_slot[attempt] : first_slot[attempt + 1]].tolist()
        nodes[row] = None if NONE in own else own
    return pl.Series(nodes, dtype=pl.List(pl.Int64))
