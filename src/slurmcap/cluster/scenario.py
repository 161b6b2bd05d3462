"""What is to be different: in the nodes, the settings, the demand and the replay's assumptions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from slurmcap.cluster.settings import SlurmSettings
from slurmcap.config import Resource

SchedulerName = Literal["fitted", "fcfs", "easy"]
ALL_WORK = "all"


@dataclass(frozen=True)
class NodeType:
    """A kind of node that the cluster does not have yet."""

    name: str  # also the name of its pool
    gpus: int
    cpus: int
    memory_mib: int
    partitions: tuple[str, ...] = ()  # without any, it joins them all
    gpu_type: str | None = None  # by default its name
    # By the pool that a job really ran in: how many times as fast it runs here. 1 if not given.
    speed: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Split:
    """Gives some jobs nodes of their own in each pool, and the other jobs the rest."""

    job_classes: tuple[str, ...] = ()  # the jobs to set apart; without any, those under `size`
    size: float = 4
    resource: Resource = "gpu"  # that `size` counts
    share: float | None = None  # of each pool; by default those jobs' share of its work


@dataclass(frozen=True)
class ShortJobs:
    """Keeps the first nodes of some pools for the jobs with no longer a time limit than this."""

    longest_seconds: float
    nodes: tuple[tuple[str, int], ...]  # by pool


@dataclass(frozen=True)
class Checkpoints:
    interval_seconds: float
    cost_seconds: float = 0.0  # to write one
    restart_seconds: float = 0.0  # to resume from one


@dataclass(frozen=True)
class TierPolicy:
    """A policy said in tiers, which need not be a QOS or a partition that Slurm could name."""

    order: tuple[str, ...] = ()  # strict priority, highest first; other tiers come last
    # Every higher tier may preempt these. None keeps today's preemption, and () turns it off.
    preemptible: tuple[str, ...] | None = None
    requeues: bool | None = None  # if not, a preempted job is cancelled
    exempt_seconds: float | None = None
    backfills: bool | None = None
    weights: Mapping[str, float] = field(default_factory=dict)  # `age` for `Policy.weight_age`
    has_limits: bool = True


@dataclass(frozen=True)
class Assumptions:
    """What nobody can set or buy."""

    # fcfs and easy are the textbook's: none of the fitted priorities, preemption, delays or
    # inferred limits, and not held to the record. So weigh `fitted` only against `fitted`.
    scheduler: SchedulerName = "fitted"
    has_outages: bool = True
    has_reservations: bool = True
    is_flat: bool = False  # as if any free GPUs of a pool could serve any job
    time_limit_factor: float | None = None  # no time limit is over this many times the run time
    checkpoints: Mapping[str, Checkpoints] = field(default_factory=dict)  # by tier


@dataclass(frozen=True)
class Scenario:
    """The defaults change nothing. Where a pool's nodes are unknown, each GPU or CPU is a node."""

    # By one of `node_types`, or by a pool for more nodes like its usual one. Negative removes.
    add_nodes: Mapping[str, int] = field(default_factory=dict)
    node_types: tuple[NodeType, ...] = ()
    copies: Mapping[int, int] = field(default_factory=dict)  # by row: more nodes just like that one
    # Pools, or lists of nodes. A job that is left with no node takes another in its partition.
    retire: tuple[str, ...] = ()
    # By pool: nodes that only the tiers in `spot_tiers` may use.
    spot_nodes: Mapping[str, int] = field(default_factory=dict)
    spot_tiers: tuple[str, ...] = ()
    split: Split | None = None
    short_jobs: ShortJobs | None = None

    # A factor on the work of an account, a department or ALL_WORK. The narrowest named holds.
    growth: Mapping[str, float] = field(default_factory=dict)
    settings: SlurmSettings | None = None  # in place of the model's
    policy: TierPolicy = TierPolicy()  # on top of the settings
    assumptions: Assumptions = Assumptions()
