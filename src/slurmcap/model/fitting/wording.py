"""The fitted mechanisms in words."""

from collections.abc import Sequence

import numpy as np

from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.settings import CONF, OBSERVED, Kind, Owner, SlurmSettings
from slurmcap.cluster.settings.fields import is_cap
from slurmcap.cluster.settings.preemption import preemptible_tiers
from slurmcap.cluster.settings.priority import is_multifactor, levels
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.model.model import Evidence, Mechanism
from slurmcap.model.policy import policy_of
from slurmcap.phrases import listed
from slurmcap.units import counted, duration

_EVIDENCE: dict[str, Evidence] = {"loaded": "configuration", "inferred": "schedule"}


def describe(
    recorded: Recorded, dated: SlurmSettings, kinds: Sequence[Kind]
) -> tuple[Mechanism, ...]:
    settings = dated.at(recorded.to_at - 1)

    def known(owner: Owner, *names: str) -> Evidence:
        """By the least certain of these settings."""
        sources = {settings.source_of(owner, name) for name in names}
        return _EVIDENCE.get(min(sources, key=("assumed", "inferred", "loaded").index), "assumed")

    policy = policy_of(settings)
    interval = policy.backfill_interval_seconds
    backfill = f"every {duration(interval)}" if interval else "at once"
    handover = duration(policy.release_seconds + policy.main_interval_seconds / 2)
    weights = ("PriorityWeightQOS", *["PriorityWeightFairshare"] * settings.is_loaded("conf"))
    return (
        _nodes(recorded),
        Mechanism("Priority", _priority(settings, kinds), known(CONF, *weights)),
        Mechanism(
            "Backfill", backfill if policy.backfill_depth else "off", known(CONF, "SchedulerType")
        ),
        Mechanism(
            "Handover",
            f"{handover} from one job's end to the next start",
            known(OBSERVED, "release_seconds"),
        ),
        Mechanism("Preemption", _preemption(settings, kinds), known(CONF, "PreemptType")),
        *_limits(dated),
    )


def _nodes(recorded: Recorded) -> Mechanism:
    if recorded.is_flat:
        return Mechanism("Nodes", "unknown, so each pool is one large machine", "assumed")
    count = counted(len(recorded.node_names), "node")
    return Mechanism("Nodes", count, "schedule" if recorded.has_inferred_nodes else "configuration")


def _priority(settings: SlurmSettings, kinds: Sequence[Kind]) -> str:
    policy, counts = policy_of(settings), is_multifactor(settings)
    tres = sum(abs(row.number) for row in settings.named("conf", "PriorityWeightTRES"))
    factors = {
        "QOS or partition": np.ptp(levels(settings, kinds)),
        "age": policy.weight_age,
        "fair share": policy.weight_fair_share,
        "size": abs(policy.weight_size) + counts * tres,
        "association": counts * settings.conf.PriorityWeightAssoc,
    }
    ranked = sorted(factors, key=lambda name: -factors[name])
    weighty = [name for name in ranked if factors[name] > 0.001 * factors[ranked[0]]]
    return f"by {listed(weighty)}" if weighty not in ([], ["age"]) else "in order of arrival"


def _preemption(settings: SlurmSettings, kinds: Sequence[Kind]) -> str:
    victims = sorted(preemptible_tiers(settings, kinds))
    return f"of {listed(victims)} jobs" if victims else "none"


def _limits(settings: SlurmSettings) -> list[Mechanism]:
    rows = [row for row in settings.limits if is_cap(row)]
    stated = sorted(
        {
            describe_limit(row)
            for row in rows
            if not row.is_inferred and row.since < row.until and settings.enforces_limits(row.until)
        }
    )
    inferred = [describe_limit(row) for row in rows if row.is_inferred]
    limits = [Mechanism("Limits", listed(stated), "configuration")] if stated else []
    if inferred or not stated:
        limits.append(Mechanism("Limits", listed(inferred) or "none seen", "schedule"))
    return limits
