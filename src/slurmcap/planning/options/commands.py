"""The slurm.conf and sacctmgr lines that would apply a policy. slurmcap never runs them.

Whatever only the admin can know stands in <angle brackets>.
"""

import re
import shlex
from collections.abc import Sequence

from slurmcap.analysis.recorded.limits import LimitRule
from slurmcap.model import Model

_TRES = {"gpus": "gres/gpu", "cpus": "cpu", "memory_mib": "mem", "nodes": "node"}
_PER = {"user_name": "PerUser", "account": "PerAccount"}
BACKFILL = ("SchedulerType=sched/backfill  # in slurm.conf; restart slurmctld",)


def word(name: str) -> str:
    """Names come from the data, and these lines get pasted into a shell."""
    return shlex.quote(re.sub(r"[\x00-\x1f\x7f]", "_", name))


def limit(rule: LimitRule, cap: int | None) -> list[str]:
    """Raises a limit to `cap`, or with None removes it."""
    amount = -1 if cap is None else cap
    kind = "Jobs" if rule.measure == "jobs" else "TRES"
    tres = _TRES.get(rule.measure, "")
    tres += f":{rule.gpu_type}" if rule.gpu_type and rule.measure == "gpus" else ""
    value = word(f"{tres}={amount}") if tres else str(amount)
    user = rule.user_name and f"user where name={word(rule.user_name)}"
    account = word(rule.accounts[0]) if rule.accounts else None
    if rule.qos or (rule.each and not account) or not (user or account):
        partition = rule.partition_names and f"partition {word(rule.partition_names[0])}"
        qos = word(rule.qos) if rule.qos else f"<the QOS of {partition or 'these jobs'}>"
        key = f"Max{kind}{_PER[rule.each]}" if rule.each else f"Grp{kind}"
        line = f"sacctmgr modify qos {qos} set {key}={value}"
    elif user or rule.each:
        who = (user or "user where") + (f" account={account}" if account else "")
        line = f"sacctmgr modify {who} set {'MaxJobs' if kind == 'Jobs' else 'GrpTRES'}={value}"
    else:
        line = f"sacctmgr modify account {account} set Grp{kind}={value}"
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
