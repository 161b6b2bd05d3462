"""The GPUs, CPUs, nodes and memory that a job was given, or else those that it asked for."""

from collections import Counter

import polars as pl

from slurmcap.sources import cells, gres
from slurmcap.sources.batches import Columns, map_distinct

_GPU_FIELDS = ("gpus", "gpu_type", "gpu_fraction", "mixed_gpus", "gpu_shards", "mps_count")
_UNCOUNTED = (
    "Jobs asked for GPUs for each task or socket, and the export does not say how many they got, "
    "so one task or socket on each node was counted. Export again with AllocGRES."
)


def with_resources(records: pl.DataFrame, jobs: Columns, warnings: Counter[str]) -> pl.DataFrame:
    """The records, one for each row of `jobs`, with their sizes."""
    records = records.with_columns(given=_tres(jobs, "AllocTRES"), asked=_tres(jobs, "ReqTRES"))

    def size(name: str, given: str, either: str, asked: str) -> pl.Expr:
        return pl.coalesce(
            pl.when("has_run").then(pl.col("given").struct[name]),
            pl.when("has_run").then(_first_count(jobs, given, either)),
            _held(name),
            _first_count(jobs, asked, either, given),
        )

    records = records.with_columns(
        cpus=size("cpus", "AllocCPUS", "NCPUS", "ReqCPUS"),
        nodes=size("nodes", "AllocNodes", "NNodes", "ReqNodes"),
        billing=_billing(),
    )
    memory = pl.coalesce(_held("memory_mib"), _requested_memory_mib(jobs))
    records = records.with_columns(memory_mib=pl.when(memory > 0).then(memory))
    records = records.with_columns(pl.col("given", "asked").struct["gres"].name.keep())
    records = _with_gres_lists(records, jobs, warnings)
    asked = pl.col("asked").struct
    return records.with_columns(
        **{name: _held(name) for name in _GPU_FIELDS},
        requested_gpus=asked["gpus"],
        requested_gpu_type=asked["gpu_type"],
    ).drop("given", "asked")


def _held(name: str) -> pl.Expr:
    given, asked = pl.col("given").struct[name], pl.col("asked").struct[name]
    return pl.coalesce(pl.when("has_run").then(given), asked, given)


def _billing() -> pl.Expr:
    """Only as allocated: a request's is a guess, made before the nodes were chosen."""
    return pl.when("has_run").then(pl.col("given").struct["billing"])


def _first_count(jobs: Columns, *names: str) -> pl.Expr:
    return pl.coalesce(pl.when(count > 0).then(count) for count in map(jobs.count, names))


def _tres(jobs: Columns, name: str) -> pl.Expr:
    return pl.lit(map_distinct(jobs.raw(name), _parse_tres))


def _parse_tres(lists: pl.Series) -> pl.Series:
    cell = pl.col("cell")
    parsed = pl.DataFrame({"cell": lists.str.strip_chars()}).select(
        # Anything other than a list is no evidence that there were no GPUs.
        gres=gres.total(pl.when(cell.str.contains("=", literal=True)).then(cell)),
        cpus=cells.count(cells.tres(cell, "cpu")),
        nodes=cells.count(cells.tres(cell, "node")),
        memory_mib=cells.size_mib(cells.tres(cell, "mem")),
        billing=cells.count(cells.tres(cell, "billing")),
    )
    return parsed.to_struct()


def _with_gres_lists(records: pl.DataFrame, jobs: Columns, warnings: Counter[str]) -> pl.DataFrame:
    """Where GPUs are not tracked as TRES, the older GRES lists have them."""
    given, asked, listed = pl.col("given"), pl.col("asked"), pl.col("listed")
    if "AllocGRES" in jobs:
        records = records.with_columns(listed=gres.total(jobs.text("AllocGRES").fill_null("")))
        records = records.with_columns(pl.when(_has_any(given)).then(given).otherwise(listed))
    if "ReqGRES" not in jobs:
        return records
    records = records.with_columns(listed=gres.total(jobs.text("ReqGRES").fill_null("")))
    tasks, per = _first_count(jobs, "NTasks"), listed.struct["per"]
    records = records.with_columns(listed=gres.for_whole_job(listed, pl.col("nodes"), tasks))
    is_least = (per == "PER_SOCKET") | ((per == "PER_TASK") & tasks.is_null())
    is_known = _has_any(given) | _has_any(asked)
    warnings[_UNCOUNTED] += records.select((is_least & ~is_known).sum()).item()
    # Slurm 17.11 prints the job's total instead, which shows: no job gets less than it asks for.
    most = pl.when(given.struct["gpus"] > 0).then(given.struct["gpus"])
    listed = listed.struct.with_fields(pl.min_horizontal(pl.field("gpus"), most))
    return records.with_columns(
        asked=pl.when(_has_any(asked)).then(asked).otherwise(listed),
        # An AllocTRES that does not track GPUs must not overrule the request.
        given=pl.when(_has_any(given) | _has_any(asked) | ("AllocGRES" in jobs)).then(given),
    )


def _has_any(amounts: pl.Expr) -> pl.Expr:
    counts = (amounts.struct[name] > 0 for name in ("gpus", "gpu_shards", "mps_count"))
    return pl.any_horizontal(counts).fill_null(False)


def _requested_memory_mib(jobs: Columns) -> pl.Expr:
    """Before 21.08, ReqMem ends in `c` for each CPU or `n` for each node."""
    cell = jobs.text("ReqMem")
    size = jobs.parse("ReqMem", lambda text: cells.size_mib(text.str.strip_chars_end("cn?")))
    times = (
        pl.when(cell.str.ends_with("c")).then("cpus").when(cell.str.ends_with("n")).then("nodes")
    )
    return size.cast(pl.Float64) * times.otherwise(1)
