"""Between any two made-up sites, the printed lines lead there and the undoing lines lead back."""

import math
import random

import polars as pl
import pytest

from slurmcap.cluster.settings import CONF, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.rows import Key
from slurmcap.scenarios.lines import change_between, with_policy

QOS, PARTITIONS, ACCOUNTS = ("high", "low", "normal"), ("gpu", "Big mem"), ("a", "b", "c $x")
USERS = [("a", "ann", None), ("a", "ann", "gpu"), ("a", "bob", None), ("b", "bob", None)]
JOBS = pl.DataFrame(
    {"qos": "normal", "partition_name": "gpu", "account": "a", "user_name": "ann"}
    | {"gpus": 1, "gpu_type": "a100"}
)
TIMES, CAPS = (math.inf, 60, 5400, 172_800), (None, None, 0, 3, 4096)
TRES = ("cpu", "mem", "node", "billing", "gres/gpu", "gres/gpu:a100")
CHOICES = {
    "conf": {
        "AccountingStorageEnforce": [("associations", "limits"), ("associations", "limits", "qos")],
        "PriorityType": ["priority/basic", "priority/multifactor"],
        "PriorityWeightAge": [0, 1000],
        "PriorityWeightQOS": [0, 4_000_000_000],
        "PriorityFavorSmall": [True, False],
        "PriorityFlags": [(), ("no_normal_part", "no_normal_qos")],
        "PriorityDecayHalfLife": [0, 600, 604_800],
        "PreemptExemptTime": [0, 45],
        "SchedulerType": ["sched/backfill", "sched/builtin"],
        "bf_interval": [30, -1, 5],
        "bf_window": [86_400, 600],
        "bf_max_job_user": [0, 20],
        **{f"PriorityWeightTRES {tres}": [0, 7] for tres in ("cpu", "gres/gpu")},
    },
    "partition": {
        "PriorityTier": [1, 0, 9],
        "PreemptMode": [None, None, "off", "cancel"],
        "GraceTime": [0, 120],
        "MaxTime": TIMES,
        "QOS": ["", "low"],
        "AllowAccounts": [(), ("a", "b")],
        "DenyQos": [(), ("low",)],
    },
    "qos": {
        "Priority": [0, 10],
        "PreemptMode": ["cluster", "cancel"],
        "PreemptExemptTime": [-1, 0, 90],
        "UsageFactor": [1, 0, 0.25],
        "MaxWall": TIMES,
        "Flags": [(), ("overpartqos",), ("denyonlimit", "partitiontimelimit")],
        "MaxJobsPerUser": CAPS,
        "MaxJobsPerAccount": CAPS,
        **{f"{name} {tres}": CAPS for name in ("GrpTRES", "MaxTRESPerUser") for tres in TRES},
    },
    "association": {
        "MaxJobs": CAPS,
        "Priority": [None, None, 0, 5],
        "MaxWall": [None, None, 60, 5400],
        "GrpJobs": CAPS,
        "GrpTRESRunMins gres/gpu": CAPS,
    },
}


def own_values(rng):
    accounts = [Owner("association", account=name) for name in ("root", *ACCOUNTS)]
    owners = [CONF, *(Owner("partition", partition=name) for name in PARTITIONS)]
    owners += [*(Owner("qos", name) for name in QOS), *accounts]
    owners += [Owner("association", None, own, account, user) for account, user, own in USERS]
    values = {
        Key(owner, *name.split()): rng.choice(choices)
        for owner in owners
        for name, choices in CHOICES[owner.place].items()
    }
    return values | {
        Key(own, "Fairshare"): 1 if own.user else rng.randint(1, 2) for own in owners[6:]
    }


def structure(rng):
    """What cannot be drawn value by value: it must have no circle, or agree with another."""
    kind = rng.choice(["none", "qos", "partition_prio"])
    values = {
        Key(CONF, "PreemptType"): f"preempt/{kind}",
        Key(CONF, "PreemptMode"): "off" if kind == "none" else rng.choice(["cancel", "requeue"]),
    }
    order, tree = rng.sample(QOS, 3), ["root", *rng.sample(ACCOUNTS, 3)]
    for place, name in enumerate(order):
        victims = rng.sample(order[:place], rng.randint(0, place))
        values[Key(Owner("qos", name), "Preempt")] = tuple(sorted(victims))
    for place, name in enumerate(tree[1:], 1):
        values[Key(Owner("association", account=name), "Parent")] = rng.choice(tree[:place])
    return values


def as_listed(values):
    """scontrol and sacctmgr show an inherited value like any other."""

    def shown(key):
        owner = key.owner
        if values[key] is None and owner.place == "partition":
            return values[Key(CONF, "PreemptMode")]
        inherits = owner.place == "association" and key.name in ("MaxJobs", "MaxWall", "Priority")
        if values[key] is None and inherits and owner.account != "root":
            parent = owner.account if owner.user else values[Key(owner, "Parent")]
            return shown(key._replace(owner=Owner("association", account=parent)))
        return values[key]

    rows = [Setting(*key[:2], shown(key), key.tres, "loaded") for key in values]
    return SlurmSettings(tuple(row for row in rows if row.value is not None)).with_values(
        CONF,
        "loaded",
        ClusterName="test",
        AccountingStorageTRES=TRES[-2:],
        SchedulerParameters=("bf_continue",),
    )


@pytest.mark.parametrize("share_changed", [0.02, 0.2, 1])
def test_the_lines_lead_there_and_back(share_changed):
    for seed in range(40):
        rng = random.Random(seed)
        old = own_values(rng) | structure(rng)
        new = {key: own for key, own in own_values(rng).items() if rng.random() < share_changed}
        today, then = as_listed(old), as_listed(old | new | (structure(rng) if seed % 2 else {}))
        change = change_between(today, then)
        there = with_policy(today, JOBS, change.apply.commands)
        assert there.differences(then) == [], seed
        assert with_policy(there, JOBS, change.undo.commands).differences(today) == [], seed
        assert bool(change.apply) == bool(today.differences(then))


def test_a_new_qos_is_deleted_again():
    today = as_listed(own_values(rng := random.Random(0)) | structure(rng))
    lines = ["sacctmgr add qos new Priority=3 Preempt=low GrpJobs=2", "PartitionName=gpu QOS=new"]
    then = with_policy(today, JOBS, lines)
    change = change_between(today, then)
    assert with_policy(today, JOBS, change.apply.commands).differences(then) == []
    back = with_policy(then, JOBS, change.undo.commands)
    assert (back.differences(today), back.of(Owner("qos", "new"))) == ([], ())
