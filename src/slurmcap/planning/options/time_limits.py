"""Time limits nearer to the run times, which lets backfill use more gaps."""

from collections.abc import Iterator

import polars as pl

from slurmcap.planning.option import Policy
from slurmcap.planning.predictions import Goal

FACTOR = 2


def propose(goal: Goal) -> Iterator[Policy]:
    site = goal.situation
    is_loose = pl.col("time_limit_seconds") > FACTOR * pl.col("run_seconds")
    if site.model.policy.backfill_depth and site.jobs_of(*goal.promises).filter(is_loose).height:
        yield Policy(
            "time_limits",
            "have users book no more than twice the time that their jobs take",
            needs="users who know their run times that well, which no setting can make them",
            time_limit_factor=FACTOR,
        )
