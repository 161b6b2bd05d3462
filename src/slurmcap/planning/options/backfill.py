"""Backfill, where it is off."""

from collections.abc import Iterator

from slurmcap.planning.option import Policy
from slurmcap.planning.options.lines import from_lines
from slurmcap.planning.predictions import Goal


def propose(goal: Goal) -> Iterator[Policy]:
    site = goal.situation
    if not site.model.policy.backfill_depth:
        lines = ["SchedulerType=sched/backfill"]
        lines += ["SchedulerParameters=bf_interval=30"] * (site.model.settings.conf.bf_interval < 0)
        yield from_lines(
            site, "backfill", "let small jobs start in the gaps while large ones wait", lines
        )
