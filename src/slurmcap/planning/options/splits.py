"""Nodes of their own for small jobs, or for short ones."""

from collections.abc import Iterator

import polars as pl

from slurmcap.cluster.scenario import Split
from slurmcap.model import WORK
from slurmcap.phrases import UNIT
from slurmcap.planning.option import Option, Policy
from slurmcap.planning.predictions import Goal
from slurmcap.units import HOUR, MINUTE, duration

SMALL_UNDER = 4
SHORT_SECONDS = (10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 12 * HOUR)
# Short jobs are worth their own nodes where they are many, and little of the work.
MOST_SHORT_WORK, FEWEST_SHORT_JOBS = 0.15, 0.2
NEARLY_ALL = 0.9
NEEDS = "a new partition, and a rule in job_submit.lua that sends those jobs there"


def propose(goal: Goal) -> Iterator[Policy]:
    site = goal.situation
    at_risk = goal.at_risk(Option())
    resource = max(at_risk, key=at_risk.__getitem__).resource if at_risk else site.resources[0]
    jobs = site.jobs_of(*goal.promises).filter(resource=resource)

    def shares(is_apart: pl.Expr) -> tuple[float, float]:
        """Of the jobs, and of the work."""
        own = jobs.filter(is_apart)
        work, whole = (each.select(WORK.sum()).item() for each in (own, jobs))
        return own.height / (jobs.height or 1), work / (whole or 1)

    if 0 < shares(pl.col("size") < SMALL_UNDER)[0] < 1:
        title = f"give jobs of under {SMALL_UNDER} {UNIT[resource]}s nodes of their own"
        yield Policy(
            "split_by_size", title, needs=NEEDS, split=Split(size=SMALL_UNDER, resource=resource)
        )

    # By time limit, as that is all that the scheduler knows of a job's length.
    cuts = {seconds: shares(pl.col("time_limit_seconds") <= seconds) for seconds in SHORT_SECONDS}
    most = max((count for count, work in cuts.values() if work <= MOST_SHORT_WORK), default=0)
    if most >= FEWEST_SHORT_JOBS:
        # A longer limit that brings few more jobs would only take more nodes from the others.
        seconds = next(own for own, (count, _) in cuts.items() if count >= NEARLY_ALL * most)
        split = Split(
            resource=resource, longest_seconds=seconds, share=round(2 * cuts[seconds][1], 3)
        )
        title = f"keep nodes for jobs that ask for {duration(seconds)} or less"
        yield Policy("split_short_jobs", title, needs=NEEDS, split=split)
