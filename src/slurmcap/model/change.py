"""What is to be different. Amounts are in GPUs, or in CPUs where those are measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from slurmcap.analysis.recorded.limits import LimitRule

PolicyName = Literal["fitted", "fcfs", "easy"]


@dataclass(frozen=True)
class Checkpoints:
    interval_seconds: float
    cost_seconds: float = 0.0  # to write one
    restart_seconds: float = 0.0  # to resume from one


@dataclass(frozen=True)
class Split:
    """Gives some jobs nodes of their own in each pool, and the other jobs the rest."""

    job_classes: tuple[str, ...] = ()  # the jobs to set apart; without any, those under `size`
    size: float = 4
    share: float | None = None  # of each pool; by default those jobs' share of its work


@dataclass(frozen=True)
class Change:
    """The defaults change nothing."""

    # By pool, as nodes like its usual one. Negative removes. A part of a node counts as a node.
    add: Mapping[str, float] = field(default_factory=dict)
    # The same, for nodes that only the tiers in `spot_tiers` may use.
    spot: Mapping[str, float] = field(default_factory=dict)
    spot_tiers: tuple[str, ...] = ()
    split: Split | None = None
    has_outages: bool = True
    has_reservations: bool = True
    is_flat: bool = False  # as if any free GPUs of a pool could serve any job

    # fcfs and easy are the textbook's: none of the fitted priorities, preemption, delays, inferred
    # limits or unexplained waiting. So weigh an option against `fitted` only with `fitted`.
    policy: PolicyName = "fitted"
    backfills: bool | None = None
    tier_order: tuple[str, ...] = ()  # strict priority, highest first; other tiers come last
    weights: Mapping[str, float] = field(default_factory=dict)  # `age` for `Policy.weight_age`
    limits: tuple[LimitRule, ...] | None = None  # in place of `Model.limits`
    time_limit_factor: float | None = None  # no time limit is over this many times the run time

    # Every higher tier may preempt these. None keeps today's preemption, and () turns it off.
    preemptible: tuple[str, ...] | None = None
    requeues: bool | None = None  # if not, a preempted job is cancelled
    exempt_seconds: float | None = None
    checkpoints: Mapping[str, Checkpoints] = field(default_factory=dict)  # by tier
