"""The jobs' time limits in a scenario."""

import polars as pl

from slurmcap.cluster.scenario import Scenario
from slurmcap.cluster.settings.time_limits import max_seconds
from slurmcap.model.model import Model
from slurmcap.model.scheduler import settings_in_force
from slurmcap.units import MINUTE


def with_time_limits(
    model: Model, scenario: Scenario, jobs: pl.DataFrame, as_of: float | None
) -> pl.DataFrame:
    """Adds `is_overlong`: the job ran for longer than a new time limit allows.

    It keeps its whole run, as its work must still be done. Cut short, it would free its GPUs for
    others, and the shortest limit would look best.
    """
    run, limit = pl.col("run_seconds"), pl.col("time_limit_seconds")
    is_overlong = pl.lit(False)
    if scenario.settings:
        today, then = (
            pl.lit(pl.Series(max_seconds(settings_in_force(model, each, as_of), jobs)))
            for each in (Scenario(), scenario)
        )
        # A job that is ended at its limit is recorded as running a little past it.
        is_cut = (then < today) & (limit > then).fill_null(True) & pl.col("started_at").is_null()
        is_overlong = is_cut & (run > then) & pl.col("has_run")
        limit = pl.when(is_cut & (run <= then)).then(then).otherwise(limit)
    if factor := scenario.assumptions.time_limit_factor:
        limit = pl.min_horizontal(limit, (run * factor / MINUTE).ceil().clip(1) * MINUTE)
    return jobs.with_columns(time_limit_seconds=limit, is_overlong=is_overlong)
