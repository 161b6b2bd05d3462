"""The slurm.conf and sacctmgr lines that would apply a policy. slurmcap never runs them.

Whatever only the admin can know stands in <angle brackets>.
"""

import re
import shlex
from collections.abc import Sequence

from slurmcap.cluster.settings import Setting
from slurmcap.cluster.settings.preemption import terms_of
from slurmcap.model import Model

BACKFILL = ("SchedulerType=sched/backfill  # in slurm.conf; restart slurmctld",)


def word(name: str) -> str:
    """Names come from the data, and these lines get pasted into a shell."""
    return shlex.quote(re.sub(r"[\x00-\x1f\x7f]", "_", name))


def limit(rule: Setting, cap: int | None) -> list[str]:
    """Raises a limit to `cap`, or with None removes it."""
    owner, amount = rule.owner, -1 if cap is None else cap
    if owner.place == "qos":
        whose = f"partition {word(owner.partition)}" if owner.partition else "these jobs"
        who = f"qos {word(owner.qos) if owner.qos else f'<the QOS of {whose}>'}"
    elif owner.user:
        # An inferred limit can be on a user's jobs in a partition that has no association.
        names = {"account": owner.account, "partition": not rule.is_inferred and owner.partition}
        where = "".join(f" {key}={word(name)}" for key, name in names.items() if name)
        who = f"user where name={word(owner.user)}{where}"
    else:
        who = f"account {word(owner.account or '')}"
    value = word(f"{rule.tres}={amount}") if rule.tres else amount
    line = f"sacctmgr modify {who} set {rule.name}={value}"
    doubt = "# This limit is inferred. See where it is set: sacctmgr show qos; sacctmgr show assoc"
    return [doubt, line] if rule.is_inferred else [line]


def priorities(model: Model, order: Sequence[str]) -> list[str]:
    ranked = list(zip(order, range(len(order), 0, -1), strict=True))
    if not _names(model, "qos", order) and (partitions := _names(model, "partition_name", order)):
        return [
            f"PartitionName={name} PriorityTier={rank}  # add to its line in slurm.conf"
            for tier, rank in ranked
            for name in partitions[tier]
        ]
    made, qos = _qos(model, order)
    policy = model.policy
    others = (policy.weight_age, policy.weight_fair_share, policy.weight_partition)
    # One step between tiers must outweigh everything else in a job's priority.
    weight = 10 ** len(str(round(len(order) * max(1000, sum(others) + abs(policy.weight_size)))))
    return [
        *made,
        *(
            f"sacctmgr modify qos {name} set Priority={100 * rank}"
            for tier, rank in ranked
            for name in qos[tier]
        ),
        "PriorityType=priority/multifactor  # in slurm.conf",
        f"PriorityWeightQOS={min(weight, 10**9)}  # in slurm.conf",
    ]


def preemption(model: Model, higher: Sequence[str], victims: Sequence[str]) -> list[str]:
    tiers = [*higher, *victims]
    if not _names(model, "qos", tiers) and (partitions := _names(model, "partition_name", tiers)):
        return [
            "PreemptType=preempt/partition_prio  # in slurm.conf",
            "PreemptMode=REQUEUE  # in slurm.conf",
            *(
                f"PartitionName={name} PreemptMode={'REQUEUE' if tier in victims else 'OFF'}"
                "  # add to its line in slurm.conf"
                for tier in tiers
                if tier in victims or tier not in model.preemptible
                for name in partitions[tier]
            ),
        ]
    made, qos = _qos(model, tiers)
    losing = [name for tier in victims for name in qos[tier]]
    return [
        *made,
        "PreemptType=preempt/qos  # in slurm.conf",
        "PreemptMode=REQUEUE  # in slurm.conf",
        *(
            f"sacctmgr modify qos {name} set Preempt+={','.join(losing)}"
            for tier in higher
            for name in qos[tier]
        ),
        *dict.fromkeys(
            f"sacctmgr modify qos {word(kind.qos)} set PreemptMode=requeue"
            for kind in model.kinds
            if kind.qos and kind.tier in victims
            if "cancel" in terms_of(model.last_settings, kind).mode
        ),
    ]


def filler(model: Model, others: Sequence[str], fillers: Sequence[str]) -> list[str]:
    preempting = preemption(model, others, fillers)
    if not (qos := _names(model, "qos", [*others, *fillers])):
        # Both may need the same QOS made first.
        return list(dict.fromkeys([*priorities(model, [*others, *fillers]), *preempting]))
    return preempting + [
        f"sacctmgr modify qos {name} set Priority=0 PreemptExemptTime=0 GraceTime=0"
        for tier in fillers
        for name in qos[tier]
    ]


def partition(name: str, nodes: str, condition: str) -> list[str]:
    return [
        f"PartitionName={word(name)} Nodes=<{nodes}> {condition}  # in slurm.conf",
        "# Take those nodes out of the other partitions, and send such jobs here in job_submit.lua",
    ]


def _qos(model: Model, tiers: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Each tier's QOS, after the lines that make them if the tiers have none of their own."""
    if known := _names(model, "qos", tiers):
        return [], known
    names = {tier: re.sub(r"[^a-z0-9]+", "-", tier.lower()).strip("-") or "tier" for tier in tiers}
    made = [
        f"sacctmgr add qos {name}  # and give it to that tier's jobs" for name in names.values()
    ]
    return made, {tier: [name] for tier, name in names.items()}


def _names(model: Model, column: str, tiers: Sequence[str]) -> dict[str, list[str]]:
    """Each tier's QOS or partitions, if those tell the tiers apart."""
    pairs = {(kind.tier, getattr(kind, column)) for kind in model.kinds if kind.tier in tiers}
    pairs = {(tier, name and name.split(",")[0]) for tier, name in pairs}
    names = [name for _, name in pairs]
    if None in names or len(set(names)) < len(names):
        return {}
    return {tier: sorted(word(name) for own, name in pairs if own == tier) for tier in tiers}
