"""What a job was measured to use, which sacct reports on its steps.

Slurm keeps each task's peak of gres/gpuutil, never its mean. So `gpu_busy_share` is the most that
a job's GPUs can have been busy: a low one proves that they were idle, and a high one nothing.
"""

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.batches import LIVE_STATES, MAX_SECONDS, Columns, seconds_between

_USAGE = ("TRESUsageInTot", "TRESUsageInAve", "TRESUsageInMax")
_MEASURES = ("TotalCPU", "UserCPU", "SystemCPU", "MaxRSS", *_USAGE)
STEP_FIELDS = (*_MEASURES, "NTasks", "ElapsedRaw", "Elapsed", "Start", "End")


def with_usage(records: pl.DataFrame, jobs: Columns, steps: Columns) -> pl.DataFrame:
    """The records, one for each row of `jobs`, with the use of the steps whose `owner` they are."""
    if not any(name in jobs for name in _MEASURES):
        return records
    span = pl.coalesce("run_seconds", seconds_between(pl.col("started_at"), pl.col("ended_at")))
    busy, seconds = pl.col("busy"), pl.col("seconds").fill_null(pl.col("span"))
    # The extern step lasts as long as its job, and as a rule runs nothing.
    is_unknown = pl.col("is_unrecorded") & ~pl.col("id").str.ends_with(".extern")
    by_job = (
        steps.frame.select("id", line="owner")
        .with_columns(**_measures(steps), seconds=_step_seconds(steps))
        .join(records.select("line", "gpus", span=span), on="line")
        .with_columns(busy=_busy_share())
        .group_by("line")
        .agg(
            step_cpu=pl.col("cpu").sum(),
            step_memory=pl.col("memory").max(),
            step_busy=busy.max(),
            # At most, each step kept its peak up throughout, and one with no record was all busy.
            busy_seconds=(busy.fill_null(is_unknown.cast(pl.Float64)) * seconds).sum(),
        )
    )
    records = records.with_columns(**_measures(jobs))
    records = records.join(by_job, on="line", how="left", maintain_order="left")
    over_time = pl.when(pl.col("step_busy").is_not_null() & (span > 0)).then(
        pl.col("busy_seconds") / span
    )
    at_most = pl.coalesce(over_time, "step_busy", _busy_share()).clip(0, 1)
    # Slurm cannot measure a MIG slice, and reports a step only once it has ended.
    is_live = pl.col("state").is_in(LIVE_STATES).fill_null(False)
    is_measurable = (pl.col("gpus") > 0) & pl.col("gpu_fraction").is_null() & ~is_live
    # It prints 0 CPU time for whatever it has not measured.
    cpu, memory = pl.max_horizontal("cpu", "step_cpu"), pl.max_horizontal("memory", "step_memory")
    return records.with_columns(
        used_cpu_seconds=pl.when(cpu > 0).then(cpu),
        peak_memory_mib=pl.when(memory > 0).then(memory),
        gpu_busy_share=pl.when(is_measurable).then(at_most),
    )


def _busy_share() -> pl.Expr:
    """The peaks of a row's tasks, over all of the job's GPUs. Without NTasks, each has a task."""
    return pl.col("percent") / 100 * pl.coalesce("times", "gpus") / pl.col("gpus")


def _measures(columns: Columns) -> dict[str, pl.Expr]:
    def seconds(name: str) -> pl.Expr:
        return columns.parse(name, cells.duration_seconds).cast(pl.Float64)

    def size_mib(cell: pl.Expr) -> pl.Expr:
        return cells.size_mib(cell, bare_unit_bytes=1)

    # The first adds up all of a step's tasks. The others, and MaxRSS, are for one task.
    name = next((name for name in _USAGE if name in columns), "")
    usage, tasks = columns.text(name), columns.count("NTasks").replace(0, None)
    # Computed now, or polars would cut each entry out again whenever its parser mentions it.
    entries = columns.frame.with_columns(
        mem=cells.tres(usage, "mem"), gpuutil=cells.tres(usage, "gres/gpuutil")
    )
    memory = size_mib(pl.lit(entries["mem"]))
    return {
        "cpu": seconds("TotalCPU")
        if "TotalCPU" in columns
        else seconds("UserCPU") + seconds("SystemCPU"),
        "memory": pl.max_horizontal(
            memory * tasks.fill_null(1) if name == "TRESUsageInAve" else memory,
            columns.parse("MaxRSS", size_mib).cast(pl.Float64),
        ),
        "percent": cells.count(pl.lit(entries["gpuutil"])),
        "times": pl.lit(1) if name == "TRESUsageInTot" else tasks,
        "is_unrecorded": usage.is_null(),
    }


def _step_seconds(steps: Columns) -> pl.Expr:
    if not any(name in steps for name in _USAGE):
        return pl.lit(None, pl.Float64)
    if "ElapsedRaw" in steps or "Elapsed" in steps:
        name = "ElapsedRaw" if "ElapsedRaw" in steps else "Elapsed"
        return steps.number(name, cells.duration_seconds, MAX_SECONDS)
    return seconds_between(*(cells.instant(steps.text(name), "UTC") for name in ("Start", "End")))
