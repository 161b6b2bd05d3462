"""What every reader hands back, and the options that it takes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import polars as pl

from slurmcap.config import DateOrder

INSTANT = pl.Datetime("us", "UTC")

# One row for each accounting record. Unknown is null. sql/columns/ says what each column means.
RECORDS = pl.Schema(
    {
        "line": pl.Int64(),
        "cluster": pl.String(),  # null where the file does not name it
        "job_id": pl.String(),
        "job_id_raw": pl.Int64(),
        "tasks": pl.Int64(),
        "name": pl.String(),
        "user_name": pl.String(),
        "account": pl.String(),
        "partition_name": pl.String(),
        "qos": pl.String(),
        "state": pl.String(),
        "exit_code": pl.String(),
        "has_run": pl.Boolean(),
        "is_never_eligible": pl.Boolean(),  # null where the source has no Eligible
        "is_interactive": pl.Boolean(),  # only where the source itself says so
        "is_backfilled": pl.Boolean(),
        "submitted_at": INSTANT,  # never null
        "eligible_at": INSTANT,
        "started_at": INSTANT,
        "ended_at": INSTANT,
        "run_seconds": pl.Float64(),
        "suspended_seconds": pl.Float64(),
        "time_limit_seconds": pl.Float64(),
        # 0 wherever the form could have shown GPUs. The load turns that into unknown when no
        # record of the whole file has any, which one batch cannot tell.
        "gpus": pl.Int64(),
        "gpu_type": pl.String(),
        "gpu_fraction": pl.Float64(),  # of a whole GPU, for each of `gpus`; null means 1
        "mixed_gpus": pl.String(),  # `a100=3,t4=2` in whole GPUs, and null for one type
        "gpu_shards": pl.Int64(),  # gres/shard, and null for none
        "mps_count": pl.Int64(),  # gres/mps, likewise
        "requested_gpus": pl.Int64(),
        "requested_gpu_type": pl.String(),
        "cpus": pl.Int64(),
        "memory_mib": pl.Float64(),
        "billing": pl.Int64(),
        "nodes": pl.Int64(),
        "node_list": pl.String(),  # null, not "None assigned"
        "constraints": pl.String(),
        "reservation": pl.String(),
        "reason": pl.String(),  # null, not "None"
        "priority": pl.Int64(),
        "restarts": pl.Int64(),
        "failed_node": pl.String(),
        "used_cpu_seconds": pl.Float64(),
        "peak_memory_mib": pl.Float64(),
        "gpu_busy_share": pl.Float64(),  # the most that its GPUs can have been busy, from 0 to 1
        "may_be_cut": pl.Boolean(),  # the last record of a file with no final newline
        # From a CSV that names them itself. The config's rules come first.
        "stated_tier": pl.String(),
        "stated_job_class": pl.String(),
        "stated_pool": pl.String(),
    }
)

# What the cluster had. A null gpu_type is the total; a null bound is open.
CAPACITY_RECORDS = pl.Schema(
    {
        "cluster": pl.String(),
        "resource": pl.String(),
        "gpu_type": pl.String(),
        "from_at": INSTANT,
        "to_at": INSTANT,
        "capacity": pl.Float64(),
    }
)

# One row for each node in a listing of nodes.
NODE_RECORDS = pl.Schema(
    {
        "cluster": pl.String(),
        "node_name": pl.String(),
        "gpu_type": pl.String(),
        "gpus": pl.Int64(),
        "gpu_fraction": pl.Float64(),
        "cpus": pl.Int64(),
        "memory_mib": pl.Float64(),
        "partition_names": pl.List(pl.String()),
        "features": pl.List(pl.String()),
    }
)

REJECTED_ROWS = pl.Schema({"line": pl.Int64(), "reason": pl.String(), "text": pl.String()})

# Decides how records are matched and ranked, and what time a file covers.
Origin = Literal["sacct", "jobcomp", "log", "trace", "csv", "cluster"]


@dataclass(frozen=True)
class ReadOptions:
    timezone: str = "UTC"
    fields: tuple[str, ...] = ()  # the columns of a file that has no header
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the CSV's own
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class Stamp:
    """What `collect` knew about a file when it saved it."""

    cluster: str
    taken_at: datetime
    window: tuple[datetime, datetime] | None = None


@dataclass
class Reading:
    """One batch of a file. A small file is one batch, and counts add up over batches."""

    format: str  # as shown to the user: "sacct text"
    origin: Origin
    tables: dict[str, pl.DataFrame]  # by the name of the table that stores them
    rows: int  # rows of data in this batch, whatever became of them
    steps: int = 0
    folded: int = 0  # rows that the reader merged into another, or that repeat one
    routine: int = 0  # of `folded`, the lines of a log that tell of no event of a job or a node
    rejected: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=REJECTED_ROWS))
    warnings: Counter[str] = field(default_factory=Counter)  # sentence -> rows it applies to
    timezone: str | None = None  # the zone that times without an offset were read in, if any
    stated_timezone: str | None = None  # the site's zone, where the file itself gives it
    stamp: Stamp | None = None


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The schema's columns in its order and types, with null for those that the frame lacks."""
    return frame.with_columns(
        pl.lit(None).alias(name) for name in schema if name not in frame.columns
    ).select(pl.col(name).cast(dtype) for name, dtype in schema.items())
