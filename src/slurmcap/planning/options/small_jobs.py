"""Nodes of their own for small jobs."""

from collections.abc import Iterator

from slurmcap.cluster.scenario import Split
from slurmcap.phrases import UNIT
from slurmcap.planning.option import Option, Policy
from slurmcap.planning.predictions import Goal

SMALL_UNDER = 4
NEEDS = "a new partition, and a rule in job_submit.lua that sends those jobs there"


def propose(goal: Goal) -> Iterator[Policy]:
    site, at_risk = goal.situation, goal.at_risk(Option())
    resource = max(at_risk, key=at_risk.__getitem__).resource if at_risk else site.resources[0]
    is_small = site.jobs_of(*goal.promises).filter(resource=resource)["size"] < SMALL_UNDER
    if is_small.any() and not is_small.all():
        title = f"give jobs of under {SMALL_UNDER} {UNIT[resource]}s nodes of their own"
        split = Split(size=SMALL_UNDER, resource=resource)
        yield Policy("split_by_size", title, needs=NEEDS, split=split)
