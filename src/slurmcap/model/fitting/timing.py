"""How promptly the scheduler acted, measured from the moments at which jobs started."""

import math

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.cluster.settings import CONF, OBSERVED, SlurmSettings
from slurmcap.model.fitting.overtaking import Overtaking
from slurmcap.units import MINUTE

FEWEST_STARTS, AMPLE_STARTS = 10, 200
# A start that comes later than this after the last end was not set off by that end.
LONGEST_LAG_SECONDS = 5 * MINUTE
LEAST_BEAT_SHARE = 0.1


def with_handover(settings: SlurmSettings, starts: pl.DataFrame, ends_at: Floats) -> SlurmSettings:
    """The time from one job's end to the start of the job that was waiting for it."""
    waited = starts.filter(pl.col("wait_seconds") > 0, ~pl.col("is_backfilled").fill_null(False))
    lags = _since_last_end(waited, ends_at)
    lags = lags[lags < np.minimum(LONGEST_LAG_SECONDS, waited["wait_seconds"].to_numpy())]
    if len(lags) < FEWEST_STARTS:
        return settings
    # The slowest are those that waited for a later pass, which the replay has of its own.
    seconds = float(lags[lags <= np.percentile(lags, 75) + 1].mean())
    interval = min(settings.observed.main_interval_seconds, 2 * seconds)
    return settings.with_values(
        OBSERVED, "inferred", main_interval_seconds=interval, release_seconds=seconds - interval / 2
    )


def with_backfill(
    settings: SlurmSettings, starts: pl.DataFrame, ends_at: Floats, overtaking: Overtaking
) -> SlurmSettings:
    """Off if it never started a job. Otherwise it plans as far ahead as it needs to."""
    flagged = starts.filter("is_backfilled")
    by_main = starts.filter(~pl.col("is_backfilled"), pl.col("wait_seconds") > MINUTE)
    if flagged.is_empty() and (overtaking.is_strictly_in_order or by_main.height >= AMPLE_STARTS):
        return settings.with_values(CONF, overtaking.source, SchedulerType="sched/builtin")
    if starts["is_backfilled"].is_null().all():
        flagged = starts.filter(pl.col("started_at") < pl.col("started_at").cum_max())
    lags = np.minimum(_since_last_end(flagged, ends_at), flagged["wait_seconds"].to_numpy())
    lags = lags[lags < LONGEST_LAG_SECONDS]
    interval = settings.conf.bf_interval
    if len(lags) >= FEWEST_STARTS:
        interval = float(np.percentile(lags, 90))
        interval = max(interval, _beat(starts.filter("is_backfilled")["started_at"]))
    return settings.with_values(
        CONF,
        overtaking.source,
        SchedulerType="sched/backfill",
        bf_interval=interval,
        bf_resolution=2 * interval,  # as in Slurm's defaults
        bf_window=math.inf,
    )


def _beat(started_at: pl.Series) -> float:
    """The commonest time from one backfill start to the next, if it stands out, and else 0."""
    gaps = started_at.unique().sort().diff().drop_nulls()
    counts = gaps.filter(gaps < LONGEST_LAG_SECONDS).rename("seconds").value_counts()
    counts = counts.filter(pl.col("count") >= max(FEWEST_STARTS, LEAST_BEAT_SHARE * len(gaps)))
    commonest = counts.sort("count", "seconds", descending=[True, False])["seconds"]
    return float(commonest[0]) if len(commonest) else 0.0


def _since_last_end(starts: pl.DataFrame, ends_at: Floats) -> Floats:
    started_at = starts["started_at"].to_numpy()
    ends_at = np.concatenate([[-math.inf], np.sort(ends_at)])
    return floats(started_at - ends_at[np.searchsorted(ends_at, started_at, "right") - 1])
