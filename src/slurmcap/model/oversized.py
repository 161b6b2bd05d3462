"""Keeps the work of a job that can never start, being too large for the nodes or for a limit.

Left out, it would free its GPUs for others, and a smaller cluster could look better than today's.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Ints
from slurmcap.replay import Outcome, Schedule

_AMOUNTS = (
    *("asks_gpus", "asks_cpus", "asks_memory_mib", "asks_nodes"),
    *("gpus", "cpus", "memory_mib", "nodes"),
)
# What does not fit in so many pieces has no node, or a limit of nothing.
_PIECES = 2 ** np.arange(1, 13)


def with_stand_ins(
    jobs: pl.DataFrame, stranded: Ints, replay: Callable[[pl.DataFrame], Schedule]
) -> pl.DataFrame:
    """Marks the stranded jobs that really ran, and cuts each into the fewest pieces that can start.

    The first piece stands for the job, and the others only take up room.
    """
    is_oversized = pl.col("job").is_in(stranded.tolist()) & pl.col("has_run")
    jobs = jobs.with_columns(is_oversized=is_oversized)
    counts = pl.DataFrame({"pieces": _PIECES})
    tried = _one_piece(jobs.filter("is_oversized").join(counts, how="cross", maintain_order="left"))
    found = replay(tried.with_columns(run_seconds=0.0, cancelled_at=pl.lit(None, pl.Float64)))
    fitting = tried[np.unique(found.job[~np.isin(found.outcome, Outcome.STRANDED)])]
    fewest = fitting.sort("job", "pieces").unique("job", keep="first", maintain_order=True)
    pieces = fewest[np.repeat(np.arange(fewest.height), fewest["pieces"])].with_columns(
        is_arrival=pl.col("is_arrival") & pl.col("job").is_first_distinct()
    )
    others = jobs.join(fewest, on="job", how="anti")
    return pl.concat([others, pieces.drop("pieces")], how="vertical_relaxed").sort(
        "job", maintain_order=True
    )


def _one_piece(jobs: pl.DataFrame) -> pl.DataFrame:
    """Amounts are rounded up, and the run time down by as much, so that the work stays the same."""
    asked = pl.when(pl.col("asks_gpus") > 0).then("asks_gpus").otherwise("asks_cpus").clip(1)
    share = (asked / pl.col("pieces")).ceil() / asked
    return jobs.with_columns(
        *((pl.col(name) / pl.col("pieces")).ceil().cast(jobs[name].dtype) for name in _AMOUNTS),
        size=pl.col("size") * share,
        run_seconds=pl.col("run_seconds") / share / pl.col("pieces"),
        started_at=pl.lit(None, pl.Float64),
        started_on=pl.lit(None, pl.List(pl.Int64)),
    )
