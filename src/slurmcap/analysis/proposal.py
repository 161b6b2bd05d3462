"""Guesses a site's settings from its history, for `slurmcap init`."""

import re
from dataclasses import dataclass, field

from slurmcap.analysis.usage import Totals
from slurmcap.config import Resource
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Candidate:
    kind: str
    label: str
    attempts: int
    resource_hours: float
    preempted_share: float
    p95_seconds: float | None


@dataclass(frozen=True)
class ProposedTier:
    name: str
    target: str | None  # an example, never set; None for filler
    is_interactive: bool
    words: str
    members: list[Candidate] = field(default_factory=list)


@dataclass(frozen=True)
class Proposal:
    timezone: str
    cluster: str | None
    resource: Resource
    tiers: list[ProposedTier]
    pools: dict[str, Totals]


def _usual_tiers() -> list[ProposedTier]:
    return [
        ProposedTier(
            "production serving", "p95=15m", True, "serv|prod|infer|interact|realtime|debug"
        ),
        ProposedTier("time-bounded training", "p95=2h", False, "deadline|high|urgent|prio|express"),
        ProposedTier("best-effort training", "p95=24h", False, ""),
        ProposedTier(
            "idle-filling", None, False, "scav|idle|fill|spot|standby|best.?effort|killable"
        ),
    ]


def propose_without_data(timezone: str) -> Proposal:
    return Proposal(timezone, None, "gpu", _usual_tiers(), {})


def usual_place(name: str) -> int:
    """Which of the usual tiers a QOS or partition sounds like: 0 is the most urgent."""
    tiers = serving, deadline, ordinary, filler = _usual_tiers()
    named = (t for t in (filler, serving, deadline) if re.search(t.words, name.lower()))
    # `low-priority` holds the word that marks the urgent tier.
    return tiers.index(ordinary if re.search(r"\blow", name.lower()) else next(named, ordinary))


def propose(history: History) -> Proposal:
    tiers = _usual_tiers()
    for each in history.rows("tier_candidates", Candidate):
        tiers[usual_place(each.label)].members.append(each)
    period = history.period
    pools = history.by("pool", "totals", Totals)
    return Proposal(period.timezone, period.cluster, period.resource, tiers, pools)
