"""Completes the settings from the schedule, where they were not loaded."""

from collections.abc import Sequence

import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.causes.names import LIMIT
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import floats
from slurmcap.cluster.settings import OBSERVED, Kind, SlurmSettings
from slurmcap.model.fitting.overtaking import measure_overtaking
from slurmcap.model.fitting.preemption import with_preemption, with_requeue_hold
from slurmcap.model.fitting.priorities import with_priorities
from slurmcap.model.fitting.timing import with_backfill, with_handover
from slurmcap.replay.priority import size_factors


def fit_settings(
    recorded: Recorded, explanation: Explanation, attempts: pl.DataFrame, kinds: Sequence[Kind]
) -> SlurmSettings:
    """The explanation's settings have the limits already."""
    starts = attempts.with_columns(
        size_factor=size_factors(recorded.cluster.nodes, recorded.requests),
        limit_seconds=explanation.seconds[:, LIMIT],
    ).filter("is_arrival", pl.col("limit_seconds") <= pl.col("wait_seconds") / 2)
    ends_at = floats(attempts["used_until_at"].drop_nulls().to_numpy())
    overtaking = measure_overtaking(starts, recorded.cluster.nodes, len(kinds))

    known = explanation.settings.at(recorded.to_at - 1)
    settings = with_requeue_hold(with_handover(known, starts, ends_at), attempts)
    settings = settings.with_values(
        OBSERVED, overtaking.source, blocks_partitions=overtaking.blocks_partitions
    )
    if not known.is_loaded("conf"):
        settings = with_backfill(settings, starts, ends_at, overtaking)
    settings = with_priorities(settings, kinds, starts, overtaking)
    settings = with_preemption(settings, recorded, attempts, kinds)
    before = set(known.rows)
    return explanation.settings.with_rows(row for row in settings.rows if row not in before)
