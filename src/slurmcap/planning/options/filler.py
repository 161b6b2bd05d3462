"""Filler gives way, where it is seen to delay the others."""

from collections.abc import Iterator

from slurmcap.phrases import listed
from slurmcap.planning.option import Policy
from slurmcap.planning.options.preemption import interrupting
from slurmcap.planning.predictions import Goal


def propose(goal: Goal) -> Iterator[Policy]:
    site = goal.situation
    marked = set(site.workload.jobs.filter("is_filler")["tier"])
    first = [tier.name for tier in site.config.tiers[:1]]
    fillers = [tier for tier in site.model.tiers if tier in marked and tier not in first]
    others = [tier for tier in site.model.tiers if tier not in marked]
    if goal.predictions.is_filler_in_the_way and fillers and others:
        title = f"let all other jobs interrupt {listed([f'“{own}”' for own in fillers])} jobs"
        yield interrupting(site, "filler_gives_way", title, others, fillers)
