"""The settings that are modelled, spelled as Slurm spells them, each with Slurm's default."""

import math
from typing import NamedTuple

from slurmcap.cluster.settings.rows import Key, Place, Setting, Value
from slurmcap.units import DAY, MINUTE, WEEK


class Conf(NamedTuple):
    """slurm.conf. Words are in lower case. PriorityWeightTRES is a row for each TRES."""

    ClusterName: str = ""
    # Slurm's default is to enforce nothing, but a site that sets limits seldom leaves it at that.
    AccountingStorageEnforce: tuple[str, ...] = ("associations", "limits")
    AccountingStorageTRES: tuple[str, ...] = ()  # beyond those that are always tracked

    PriorityType: str = "priority/multifactor"
    PriorityWeightAge: float = 0
    PriorityWeightAssoc: float = 0
    PriorityWeightFairshare: float = 0
    PriorityWeightJobSize: float = 0
    PriorityWeightPartition: float = 0
    PriorityWeightQOS: float = 0
    PriorityFavorSmall: bool = False
    PriorityFlags: tuple[str, ...] = ()
    PriorityMaxAge: float = WEEK
    PriorityDecayHalfLife: float = WEEK  # 0 is no decay
    PriorityCalcPeriod: float = 5 * MINUTE

    PreemptType: str = "preempt/none"
    PreemptMode: str = "off"
    PreemptExemptTime: float = 0

    SchedulerType: str = "sched/backfill"
    SchedulerParameters: tuple[str, ...] = ()  # but for the entries below
    bf_interval: float = 30  # negative turns backfill off
    bf_max_job_test: float = 500
    bf_max_job_user: float = 0  # 0 is no limit
    bf_resolution: float = 60
    bf_window: float = DAY
    bf_window_linear: float = 0


class Partition(NamedTuple):
    PriorityTier: float = 1
    PriorityJobFactor: float = 1
    PreemptMode: str = "cluster"  # as slurm.conf has it
    GraceTime: float = 0
    MaxTime: float = math.inf
    QOS: str = ""
    AllowAccounts: tuple[str, ...] = ()  # empty is ALL
    DenyAccounts: tuple[str, ...] = ()
    AllowQos: tuple[str, ...] = ()
    DenyQos: tuple[str, ...] = ()


class Qos(NamedTuple):
    Priority: float = 0
    Preempt: tuple[str, ...] = ()
    PreemptMode: str = "cluster"
    PreemptExemptTime: float = -1  # negative is as slurm.conf has it
    GraceTime: float = 0
    UsageFactor: float = 1
    MaxWall: float = math.inf
    Flags: tuple[str, ...] = ()


class Association(NamedTuple):
    Parent: str = "root"  # of an account
    Fairshare: float = 1
    Priority: float = -1  # negative is as its parent has it
    MaxWall: float = math.inf


class Observed(NamedTuple):
    """What only the schedule shows, and no line of Slurm's sets. See `replay.Policy`."""

    main_interval_seconds: float = 1
    release_seconds: float = 0
    requeue_hold_seconds: float = 121
    blocks_partitions: bool = True


DEFAULTS: dict[Place, dict[str, Value]] = {
    "conf": Conf._field_defaults,
    "partition": Partition._field_defaults,
    "qos": Qos._field_defaults,
    "association": Association._field_defaults,
    "observed": Observed._field_defaults,
}

BACKFILL = tuple(name for name in Conf._fields if name.startswith("bf_"))
# A slurm.conf without these may have them in a file that it includes, so they stay unknown.
ACCOUNTING = ("AccountingStorageEnforce", "AccountingStorageTRES")
ALWAYS_TRACKED = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")

# Caps on what may run at once. Each of those with TRES in its name is a row for each TRES.
GROUP_LIMITS = ("GrpJobs", "GrpTRES", "GrpTRESRunMins")
LIMITS = (
    *GROUP_LIMITS,
    *("MaxJobs", "MaxJobsPerUser", "MaxJobsPerAccount", "MaxTRESPerUser", "MaxTRESPerAccount"),
)
ACCESS_LISTS = ("AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos")

# For each TRES that is modelled, the jobs' column. A limit on jobs has no TRES.
COLUMN_OF_TRES = {
    "gres/gpu": "gpus",
    "cpu": "cpus",
    "mem": "memory_mib",
    "node": "nodes",
    "billing": "billing",
    "": "jobs",
}
TRES_OF_COLUMN = {column: tres for tres, column in COLUMN_OF_TRES.items()}


def is_modelled(tres: str) -> bool:
    return tres.partition(":")[0] in COLUMN_OF_TRES


def is_cap(row: Setting) -> bool:
    return row.name in LIMITS and is_modelled(row.tres)


def split_tres(tres: str) -> tuple[str, str | None]:
    """`gres/gpu:a100` gives the column `gpus` and the type `a100`."""
    name, _, gpu_type = tres.partition(":")
    return COLUMN_OF_TRES[name], gpu_type or None


def default_of(key: Key) -> Value | None:
    """None for a limit, which does not exist until it is set."""
    return 0 if key.name == "PriorityWeightTRES" else DEFAULTS[key.owner.place].get(key.name)
