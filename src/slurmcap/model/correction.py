"""Holds a what-if to the record: the record says how long jobs wait, the replay what changes that.

No replay gets a single job's wait right, so the correction is of a group's sorted waits. It does
not damp: where the replay of a group reproduces the record, its what-if is left as it is.
"""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.record import GROUP, HAS_WAIT, Record
from slurmcap.model.result import Result

# Unexplained waiting shrinks as the replayed waiting does, to this power. See docs/what-ifs.md.
UNEXPLAINED_POWER = 0.25
# Replayed waiting of less than this share of the unexplained is no sign of load.
NEGLIGIBLE_SHARE = 0.02
# A replay that is lower than the record by more than this lacks some cause of waiting altogether.
MOST_ERROR = 2.0


def with_unexplained(bare: Result, record: Record) -> Result:
    """Adds as much of each job's unexplained waiting as would be left at its pool's new load."""
    left = {}
    for pool in record.bare.capacity:
        today, then, whole = (
            each.stats(pool, with_filler=False).mean_seconds or 0.0
            for each in (record.bare, bare, record.replayed)
        )
        left[pool] = float(_share_left(then, today, whole - today)) ** UNEXPLAINED_POWER
    share = pl.col("pool").replace_strict(left, default=1.0, return_dtype=pl.Float64)
    return bare.carrying(pl.col("unexplained_seconds") * share)


def corrected(result: Result, record: Record, to_at: float) -> Result:
    rows = result.attempts.join(record.jobs, on="attempt", how="left", maintain_order="left")
    waits = floats(rows["wait_seconds"].to_numpy()).copy()
    error = (pl.col("recorded_seconds") - pl.col("replayed_seconds")).fill_null(0)
    mean_wait = pl.col("wait_seconds").mean().over("job", "is_first")
    usual = pl.when("is_first").then(mean_wait).otherwise("wait_seconds")
    groups = rows.with_row_index("row").filter(HAS_WAIT)
    groups = groups.select(*GROUP, "row", usual=usual, error=error * pl.col("is_first"))
    for key, own in groups.partition_by(GROUP, as_dict=True).items():
        if key in record.waits:
            row, (recorded, today) = own["row"].to_numpy(), record.waits[key]
            then = np.sort(waits[row])
            # The longest go to the jobs that really waited longest, but for what has changed.
            left = _share_left(then.mean(), today.mean(), 0.0)
            order = np.argsort((own["usual"] + left * own["error"]).to_numpy(), kind="stable")
            waits[row[order]] = np.sort(_moved(recorded, today, then))
    rows = rows.with_columns(wait_seconds=pl.Series(waits, nan_to_null=True))
    return replace(result, attempts=_with_oversized(rows, to_at).select(result.attempts.columns))


def resampled(waits: Floats, count: int) -> Floats:
    """So many waits of the same mean and shape. Random draws would miss a long tail's mean."""
    totals = np.concatenate([[0], np.sort(waits).cumsum()]) / len(waits)
    edges = np.interp(np.linspace(0, len(waits), count + 1), np.arange(len(totals)), totals)
    return floats(np.diff(edges).clip(0) * count)


def _moved(recorded: Floats, today: Floats, then: Floats) -> Floats:
    """The recorded waits, each moved as the replayed wait of its rank moves from today to then.

    A shorter wait moves in proportion. A longer one moves by the difference, as a proportion of
    next to nothing could be anything. The further the load rises, the more of a wait is plain
    backlog, which the replay gets right. So only half of its usual error is put on that difference.
    """
    recorded, today = resampled(recorded, len(then)), resampled(today, len(then))
    kept = np.minimum(then, today) * _share_left(recorded, today, 0.0)
    error = min((recorded.mean() + 1) / (today.mean() + 1), MOST_ERROR)
    added = (then - today).clip(0) * math.sqrt(error)
    missed = (recorded - today).clip(0)
    left = _share_left(then + then.mean(), today + today.mean(), missed.mean())
    return floats(kept + added + missed * left)


def _share_left(then: Floats | float, today: Floats | float, unexplained: float) -> Floats:
    """At most 1."""
    floor = NEGLIGIBLE_SHARE * unexplained + 1e-9
    share: Floats = np.minimum((then + floor) / (today + floor), 1.0)
    return share


def _with_oversized(rows: pl.DataFrame, to_at: float) -> pl.DataFrame:
    """A job that the scenario shuts out waits until the period's end, and no less than it did.

    One that today's replay cannot start either is the model's fault, and not the scenario's.
    """
    is_oversized = pl.col("is_oversized") & ~pl.col("was_oversized").fill_null(True)
    wait = pl.col("wait_seconds")
    wait = (
        pl.when(is_oversized & pl.col("is_first"))
        .then(pl.max_horizontal(wait, "recorded_seconds", to_at - pl.col("eligible_at")))
        .when("was_oversized")
        .then(wait.fill_null(pl.col("recorded_seconds")))
        .otherwise(wait)
    )
    return rows.with_columns(
        wait_seconds=wait,
        queued_seconds=pl.when(is_oversized)
        .then(np.inf)
        .otherwise(wait.fill_null(pl.col("queued_seconds"))),
        carried_seconds=pl.min_horizontal("carried_seconds", wait),
        is_oversized=is_oversized,
    )
