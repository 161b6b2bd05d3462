"""What `slurmcap init` proposes: the site's QOS and partitions, sorted into the usual tiers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from slurmcap.analysis.condos import Condo
from slurmcap.analysis.usage import Totals
from slurmcap.config import Resource
from slurmcap.warehouse.history import History

INTERACTIVE, URGENT, ORDINARY, FILLER, OWNERS = range(5)
_WORDS = {
    FILLER: r"scav|idle|fill|spot|standby|best.?effort|killable|requeue|^(?!.*no.*preem).*preem",
    INTERACTIVE: "serv|prod|infer|interact|realtime|debug",
    URGENT: "deadline|high(?!.?mem)|urgent|prio|express",
}
# Each tier's name where all jobs use GPUs, its name elsewhere, and an example of a target.
# A job is in the first tier that matches, and filler is filler whatever else it is.
_TIERS = {
    FILLER: ("idle-filling", "preemptible", None),
    OWNERS: ("owners", "owners", "p95=4h"),
    INTERACTIVE: ("production serving", "interactive", "p95=15m"),
    URGENT: ("time-bounded training", "urgent", "p95=2h"),
    ORDINARY: ("best-effort training", "shared", "p95=24h"),
}


@dataclass(frozen=True)
class Candidate:
    kind: str  # qos or partition
    label: str
    attempts: int
    gpu_hours: float
    cpu_hours: float
    preempted_share: float
    p95_seconds: float | None
    gives_way: bool  # by Slurm's settings, to other partitions on the same nodes


@dataclass(frozen=True)
class ProposedTier:
    name: str
    target: str | None  # an example, never set; None for filler
    is_interactive: bool
    is_owners: bool
    members: dict[str, list[Candidate]]  # by kind, each of which takes a rule of its own


@dataclass(frozen=True)
class Proposal:
    timezone: str
    tiers: list[ProposedTier]
    cluster: str | None = None
    pools: dict[Resource, dict[str, Totals]] = field(default_factory=dict)
    condos: list[Condo] = field(default_factory=list)
    departments: dict[str, list[str]] = field(default_factory=dict)  # their accounts, in Slurm
    prefixes: dict[str, list[str]] = field(default_factory=dict)  # where Slurm shows none


@dataclass(frozen=True)
class _Account:
    account: str
    department: str


def usual_place(name: str) -> int:
    """Which of the usual tiers a QOS or partition sounds like: 0 is the most urgent."""
    # `low-priority` holds the word that marks the urgent tier.
    if re.search(r"\blow", name.lower()):
        return ORDINARY
    return next(
        (tier for tier, words in _WORDS.items() if re.search(words, name.lower())), ORDINARY
    )


def propose_without_data(timezone: str) -> Proposal:
    return Proposal(timezone, _tiers([], set(), is_all_gpus=False))


def propose(history: History) -> Proposal:
    period, condos = history.period, history.rows("condos", Condo)
    owned = {name for condo in condos for name in condo.partition_names}
    candidates = history.rows("tier_candidates", Candidate)
    accounts = history.rows("account_departments", _Account, cluster=period.cluster)
    departments = defaultdict(list)
    for each in accounts:
        if each.account != each.department:
            departments[each.department].append(each.account)
    return Proposal(
        period.timezone,
        _tiers(candidates, owned, is_all_gpus=history.resources == ("gpu",)),
        period.cluster,
        {name: history.of(name).by("pool", "totals", Totals) for name in history.resources},
        condos,
        dict(sorted(departments.items())),
        {} if departments else _prefixes([each.account for each in accounts]),
    )


def _tiers(found: list[Candidate], owned: set[str], *, is_all_gpus: bool) -> list[ProposedTier]:
    """A site with one QOS has its tiers in its partitions. Any other has them in both."""
    has_qos = sum(each.kind == "qos" for each in found) > 1
    members: dict[int, dict[str, list[Candidate]]] = {place: {} for place in _TIERS}
    for each in found:
        place = FILLER if each.gives_way else usual_place(each.label)
        if each.kind == "partition" and each.label in owned:
            place = OWNERS
        # Beside several QOS, a partition's name says more of its hardware than of its urgency.
        is_by_partition = not has_qos or place in (FILLER, OWNERS)
        if is_by_partition if each.kind == "partition" else has_qos:
            members[place].setdefault(each.kind, []).append(each)
    return [
        ProposedTier(
            names[not is_all_gpus], target, place == INTERACTIVE, place == OWNERS, members[place]
        )
        for place, (*names, target) in _TIERS.items()
        if members[place] or not found
    ]


def _prefixes(accounts: list[str]) -> dict[str, list[str]]:
    """Accounts such as bio01 and bio02, by the pattern that they share."""
    groups = defaultdict(list)
    for account in accounts:
        if found := re.match(r"([^\W\d_]+)(\d|[-_.])", account):
            groups[f"{found[1]}{'[0-9]' if found[2].isdigit() else found[2]}*"].append(account)
    shared = {pattern: own for pattern, own in groups.items() if len(own) > 1}
    return shared if len(shared) > 1 else {}
