"""The fitted mechanisms in words."""

from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.limits import LimitRule
from slurmcap.model.fitting.scheduler import Scheduler, levels
from slurmcap.model.model import Mechanism
from slurmcap.phrases import listed
from slurmcap.units import counted, duration


def describe(
    recorded: Recorded, scheduler: Scheduler, rules: list[LimitRule]
) -> tuple[Mechanism, ...]:
    policy, sources = scheduler.policy, scheduler.sources
    interval = policy.backfill_interval_seconds
    backfill = f"every {duration(interval)}" if interval else "at once"
    handover = duration(policy.release_seconds + policy.main_interval_seconds / 2)
    stated = [rule.name for rule in rules if not rule.is_inferred]
    inferred = [rule.name for rule in rules if rule.is_inferred]
    limits = [Mechanism("Limits", listed(list(dict.fromkeys(stated))), "configuration")] * bool(
        stated
    )
    if inferred or not stated:
        limits.append(Mechanism("Limits", listed(inferred) or "none seen", "schedule"))
    return (
        _nodes(recorded),
        Mechanism("Priority", _priority(scheduler), sources["priority"]),
        Mechanism("Backfill", backfill if policy.backfill_depth else "off", sources["backfill"]),
        Mechanism(
            "Handover", f"{handover} from one job's end to the next start", sources["handover"]
        ),
        Mechanism("Preemption", _preemption(scheduler), sources["preemption"]),
        *limits,
    )


def _nodes(recorded: Recorded) -> Mechanism:
    if recorded.is_flat:
        return Mechanism("Nodes", "unknown, so each pool is one large machine", "assumed")
    count = counted(len(recorded.node_names), "node")
    return Mechanism("Nodes", count, "schedule" if recorded.has_inferred_nodes else "configuration")


def _priority(scheduler: Scheduler) -> str:
    policy, own = scheduler.policy, levels(scheduler.policy, scheduler.kinds)
    factors = {
        "QOS or partition": own.max() - own.min(),
        "age": policy.weight_age,
        "fair share": policy.weight_fair_share,
        "size": abs(policy.weight_size),
    }
    ranked = sorted(factors, key=lambda name: -factors[name])
    weighty = [name for name in ranked if factors[name] > 0.001 * factors[ranked[0]]]
    return f"by {listed(weighty)}" if weighty not in ([], ["age"]) else "in order of arrival"


def _preemption(scheduler: Scheduler) -> str:
    kinds = scheduler.kinds
    victims = sorted({kinds[each].tier for kind in kinds for each in kind.handling.preempts})
    return f"of {listed(victims)} jobs" if victims else "none"
