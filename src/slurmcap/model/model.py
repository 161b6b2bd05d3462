"""A cluster and its scheduler, as fitted to one period."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from slurmcap.cluster.model import Cluster
from slurmcap.cluster.settings import Kind, Setting, SlurmSettings
from slurmcap.cluster.settings.not_modelled import not_modelled
from slurmcap.cluster.settings.preemption import preemptible_tiers
from slurmcap.config import Resource
from slurmcap.model.policy import policy_of
from slurmcap.model.record import Record
from slurmcap.replay import Policy

Evidence = Literal["configuration", "schedule", "assumed"]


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
    source: Evidence


@dataclass(frozen=True)
class Model:
    cluster: Cluster
    pools: dict[str, Pool]  # in the order of `cluster.nodes.pool`
    node_names: tuple[str, ...]  # of its rows; empty text where one is not known
    from_at: float  # the covered part of the period, in seconds since the epoch
    to_at: float
    settings: SlurmSettings
    kinds: tuple[Kind, ...]
    tiers: tuple[str, ...]  # highest first, filler last
    resuming: tuple[str, ...] = ()  # the tiers whose jobs carry on after a preemption
    mechanisms: tuple[Mechanism, ...] = ()
    record: Record | None = None  # None only until it has been checked

    @cached_property
    def last_settings(self) -> SlurmSettings:
        """As they stood at the period's end."""
        return self.settings.at(self.to_at - 1)

    @property
    def policy(self) -> Policy:
        return policy_of(self.last_settings)

    @property
    def not_modelled(self) -> tuple[Setting, ...]:
        """The loaded settings that change scheduling, and that the replay does not follow."""
        return not_modelled(self.settings, self.to_at - 1)

    @property
    def preemptible(self) -> tuple[str, ...]:
        """The tiers that are preempted today."""
        victims = preemptible_tiers(self.last_settings, self.kinds)
        return tuple(tier for tier in self.tiers if tier in victims)
