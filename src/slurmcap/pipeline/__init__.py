"""The steps from an export to a review, in order.

The command line calls them directly; `slurmcap.flows` passes a `run` that makes each a Prefect
task. A step takes the `Site` and then what it works on, all as values. Steps import what they
need, so that a load does not pay for the charts.
"""

from slurmcap.pipeline.loading import CollectResult, collect, ingest
from slurmcap.pipeline.reviewing import plan, propose_config, review
from slurmcap.pipeline.site import P, Runner, Site, T, call

__all__ = [
    "CollectResult",
    "P",
    "Runner",
    "Site",
    "T",
    "call",
    "collect",
    "ingest",
    "plan",
    "propose_config",
    "review",
]
