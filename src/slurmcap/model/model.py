"""A cluster and its scheduler, as fitted to one period."""

from dataclasses import dataclass
from typing import Literal

from slurmcap.analysis.recorded.limits import LimitRule
from slurmcap.cluster.arrays import Floats
from slurmcap.cluster.model import Cluster
from slurmcap.config import Resource
from slurmcap.model.record import Record
from slurmcap.replay import Policy, Tier

Source = Literal["configuration", "schedule", "assumed"]


@dataclass(frozen=True)
class Kind:
    """The jobs of one tier, QOS and partition, and how the scheduler treats them."""

    tier: str
    qos: str | None
    partition_name: str | None
    qos_factor: float = 0.0
    partition_factor: float = 0.0
    partition_tier: int = 0
    handling: Tier = Tier()  # noqa: RUF009 (it is frozen); it preempts places in `Model.kinds`


@dataclass(frozen=True)
class Pool:
    """As it was at the period's end, in whole GPUs (or CPUs)."""

    capacity: float
    node_size: float  # the step in which it can grow or shrink: 1 where its nodes are unknown
    fraction: float  # the whole GPUs in one of its GPUs as Slurm counts them
    nodes: tuple[int, ...]  # rows of the cluster, the most usual kind first
    resource: Resource


@dataclass(frozen=True)
class Mechanism:
    """One part of the model in words, and how it is known."""

    name: str
    setting: str
    source: Source


@dataclass(frozen=True)
class Model:
    cluster: Cluster
    pools: dict[str, Pool]  # in the order of `cluster.nodes.pool`
    node_names: tuple[str, ...]  # of its rows; empty text where one is not known
    from_at: float  # the covered part of the period, in seconds since the epoch
    to_at: float
    policy: Policy
    kinds: tuple[Kind, ...]
    tiers: tuple[str, ...]  # highest first, filler last
    account_shares: Floats
    limits: tuple[LimitRule, ...]
    mechanisms: tuple[Mechanism, ...] = ()
    record: Record | None = None  # None only until it has been checked

    @property
    def preemptible(self) -> tuple[str, ...]:
        """The tiers that are preempted today."""
        victims = {self.kinds[each].tier for kind in self.kinds for each in kind.handling.preempts}
        return tuple(tier for tier in self.tiers if tier in victims)
