"""The plan, as values. Capacities are in GPUs, or in CPUs where those are measured."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from slurmcap.analysis.evidence import Conclusion
from slurmcap.config import Resource

Verdict = Literal["buy", "policy", "nothing", "retire", "unreachable", "one_user", "no_advice"]
Level = Literal["high", "medium", "low", "none"]
Basis = Literal["rented", "owned"]


@dataclass(frozen=True)
class Confidence:
    level: Level  # `none` goes with the verdict `no_advice`
    statement: str


@dataclass(frozen=True)
class ReplayError:
    """The factor, either way, by which the replay missed the waits that really happened."""

    factor: float  # what the plan allows for: never less than what was measured
    measured_factor: float
    is_out_of_sample: bool  # measured on a period that the model was not fitted to
    statement: str


@dataclass(frozen=True)
class TierOutlook:
    """One tier's waits under an option, with the expected demand. Filler has no target."""

    count: int
    mean_seconds: float | None
    p95_seconds: float | None
    target_percentile: float | None = None
    target_seconds: float | None = None
    achieved_seconds: float | None = None  # at the target's percentile, in its worst pool
    is_met: bool | None = None


@dataclass(frozen=True)
class Option:
    name: str  # for scripts: `do_nothing`, `add_nodes`, `priorities+add_nodes`
    title: str  # for people: "Add 2 h100 nodes (16 GPUs)"
    capacity: float
    p95_seconds: float | None  # of all jobs but filler
    sla_miss_probability: float | None
    annual_cost: float | None
    annual_cost_change: float | None  # from doing nothing
    meets_targets: bool
    is_recommended: bool = False
    capacity_change: dict[str, float] = field(default_factory=dict)  # by pool; spares included
    purchase_cost: float | None = None  # paid once, for hardware that is owned
    annual_cost_change_if_rented: float | None = None
    annual_cost_change_if_bought: float | None = None
    waits_by_tier: dict[str, TierOutlook] = field(default_factory=dict)
    utilization: float | None = None  # without filler
    fairness: float | None = None  # Jain's index over users: 1 where all fare alike
    lost_hours: float = 0.0  # to preemption and checkpoints, in a period like the one replayed
    growth_absorbed: float | None = None  # 0.2: it meets the targets with 20% more than expected
    requirements: list[str] = field(default_factory=list)  # what must be true for it to work
    who_waits_longer: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)  # slurm.conf and sacctmgr lines


@dataclass(frozen=True)
class PoolOption:
    """One pool's part of an option."""

    name: str
    capacity: float
    p95_seconds: float | None
    sla_miss_probability: float | None
    annual_cost: float | None
    meets_targets: bool


@dataclass(frozen=True)
class Sizing:
    """What each method asks for under today's policy, before spares; None if nothing is enough."""

    formula: float | None = None
    peak_demand: float | None = None
    replay: float | None = None
    today: float | None = None
    spare: float = 0.0  # for failures that the replay does not already hold
    serving: float = 0.0  # for inference that the job history does not hold
    explanation: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SweepPoint:
    """One replay of a pool under today's policy, with the expected demand."""

    capacity: float
    utilization: float | None  # without filler
    p95_seconds: float | None  # None where over 5% of jobs could never start
    meets_targets: bool
    is_today: bool
    achieved_seconds: dict[str, float | None] = field(default_factory=dict)  # by tier


@dataclass(frozen=True)
class Demand:
    """The mean GPUs asked for in one quarter, without filler, and an 80% interval for it."""

    quarter: str
    first_day: date
    last_day: date
    expected: float
    low: float
    high: float


@dataclass(frozen=True)
class PastQuarter:
    """`forecast` and `repeated` are what could have been said at the end of the one before."""

    quarter: str
    observed: float
    forecast: float | None = None
    repeated: float | None = None


@dataclass(frozen=True)
class Forecast:
    is_available: bool  # if not, the history is replayed as it is
    statement: str
    weeks: int = 0  # the whole weeks of history behind it
    observed: float | None = None  # the mean demand of the period reviewed
    quarters: list[Demand] = field(default_factory=list)  # the next four
    past: list[PastQuarter] = field(default_factory=list)
    error_share: float | None = None  # its mean absolute error on past quarters
    repeat_error_share: float | None = None  # the same, of repeating the last quarter
    assumptions: list[str] = field(default_factory=list)  # growth and projects from the config


@dataclass(frozen=True)
class Price:
    basis: Basis
    annual_each: float  # what one more GPU costs in a year
    retired_annual_each: float  # what one fewer saves
    rented_annual_each: float | None
    bought_annual_each: float | None
    purchase_each: float | None
    lead_weeks: float | None
    statement: str


@dataclass(frozen=True)
class PoolPlan:
    verdict: Verdict
    capacity: float
    node_size: float
    sizing: Sizing
    forecast: Forecast
    price: Price | None
    sweep: list[SweepPoint] = field(default_factory=list)  # smallest capacity first
    replay_error: ReplayError | None = None
    runs_out: str | None = None  # `now`, a quarter up to a year ahead, or None
    order_by: date | None = None  # to have new hardware before then
    outlook: str = ""  # both of those, in a sentence
    withheld: Conclusion | None = None  # what missing evidence kept the plan from concluding
    recommended: PoolOption | None = None
    options: list[PoolOption] = field(default_factory=list)


@dataclass(frozen=True)
class Score:
    """An earlier plan's forecast for this period, against what happened."""

    made_for: str  # the period that it reviewed
    expected: float
    low: float
    high: float
    observed: float
    error_share: float | None  # positive where the forecast was too high
    is_within_interval: bool
    statement: str


@dataclass(frozen=True)
class Plan:
    """The top level sums over the pools. `options` is empty where nothing could be replayed."""

    period: str
    cluster: str
    resource: Resource
    verdict: Verdict
    recommendation: str  # one sentence
    reasons: list[str]
    confidence: Confidence
    recommended: Option | None
    options: list[Option]  # doing nothing first, then those that meet the targets, cheapest first
    sizing: Sizing
    forecast: Forecast
    pools: dict[str, PoolPlan]
    currency: str = "$"
    price_assumptions: list[str] = field(default_factory=list)
    replay_error: ReplayError | None = None  # the worst pool's
    notes: list[str] = field(default_factory=list)  # what it leaves out, and what needs headroom
    previous: Score | None = None
    is_synthetic: bool = False
    target: str | None = None  # `95% start within 2 h`, where one target stands for all jobs
    is_question: bool = False  # nobody set that target, so this is an answer and not advice
