"""What a job was measured to use, which sacct reports on its steps."""

import polars as pl

from slurmcap.sources import cells
from slurmcap.sources.batches import MAX_SECONDS, Columns, seconds_between

_TOTALS = ("TRESUsageInTot", "TRESUsageInMax", "TRESUsageInAve")
_MEASURES = ("TotalCPU", "UserCPU", "SystemCPU", "MaxRSS", *_TOTALS)
STEP_FIELDS = (*_MEASURES, "ElapsedRaw", "Elapsed", "Start", "End")


def with_usage(records: pl.DataFrame, jobs: Columns, steps: Columns) -> pl.DataFrame:
    """The records, one for each row of `jobs`, with the use of the steps whose `owner` they are."""
    if not any(name in jobs for name in _MEASURES):
        return records
    by_job = (
        steps.frame.select(line="owner")
        .with_columns(**_measures(steps))
        .with_columns(seconds=_step_seconds(steps))
        .group_by("line")
        .agg(
            step_cpu=pl.col("cpu").sum(),
            step_memory=pl.col("memory").max(),
            peak_percent=pl.col("percent").max(),
            percent_seconds=(pl.col("percent") * pl.col("seconds")).sum(),
        )
    )
    records = records.with_columns(**_measures(jobs))
    records = records.join(by_job, on="line", how="left", maintain_order="left")
    # A short busy step must not make a long job look busy.
    span = pl.coalesce("run_seconds", seconds_between(pl.col("started_at"), pl.col("ended_at")))
    is_timed = (pl.col("percent_seconds") > 0) & (span > 0)
    average = pl.when(is_timed).then(pl.col("percent_seconds") / span)
    percent = pl.coalesce(average, "peak_percent", "percent")
    # Slurm cannot measure a MIG slice, and prints 0 CPU time for whatever it has not measured.
    is_measurable = (pl.col("gpus") > 0) & pl.col("gpu_fraction").is_null()
    cpu, memory = pl.max_horizontal("cpu", "step_cpu"), pl.max_horizontal("memory", "step_memory")
    return records.with_columns(
        used_cpu_seconds=pl.when(cpu > 0).then(cpu),
        peak_memory_mib=pl.when(memory > 0).then(memory),
        gpu_busy_share=pl.when(is_measurable).then((percent / 100 / pl.col("gpus")).clip(0, 1)),
    )


def _measures(columns: Columns) -> dict[str, pl.Expr]:
    def seconds(name: str) -> pl.Expr:
        return columns.parse(name, cells.duration_seconds).cast(pl.Float64)

    def size_mib(cell: pl.Expr) -> pl.Expr:
        return cells.size_mib(cell, bare_unit_bytes=1)

    usage = columns.text(next((name for name in _TOTALS if name in columns), ""))
    return {
        "cpu": seconds("TotalCPU")
        if "TotalCPU" in columns
        else seconds("UserCPU") + seconds("SystemCPU"),
        # MaxRSS is the peak of one task, and TRESUsageInTot adds up those of all.
        "memory": pl.max_horizontal(
            size_mib(cells.tres(usage, "mem")), columns.parse("MaxRSS", size_mib).cast(pl.Float64)
        ),
        "percent": cells.count(cells.tres(usage, "gres/gpuutil")),
    }


def _step_seconds(steps: Columns) -> pl.Expr:
    if not any(name in steps for name in _TOTALS):
        return pl.lit(None, pl.Float64)
    if "ElapsedRaw" in steps or "Elapsed" in steps:
        name = "ElapsedRaw" if "ElapsedRaw" in steps else "Elapsed"
        return steps.number(name, cells.duration_seconds, MAX_SECONDS)
    return seconds_between(*(cells.instant(steps.text(name), "UTC") for name in ("Start", "End")))
