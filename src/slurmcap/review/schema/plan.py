"""The plan, which is also what `slurmcap plan --json` prints."""

from datetime import date

from slurmcap.review.schema.base import Schema, about


class Confidence(Schema):
    level: str
    statement: str


class TierWaits(Schema):
    count: int
    mean_seconds: float | None
    p95_seconds: float | None
    is_met: bool | None


class PoolOption(Schema):
    name: str
    capacity: float
    p95_seconds: float | None = about("Of all jobs but filler.")
    sla_miss_probability: float | None
    annual_cost: float | None
    meets_targets: bool


class Option(PoolOption):
    title: str
    is_recommended: bool
    capacity_change: dict[str, float] = about("By pool, spares included.")
    purchase_cost: float | None
    annual_cost_change: float | None
    annual_cost_change_if_rented: float | None
    annual_cost_change_if_bought: float | None
    waits_by_tier: dict[str, TierWaits]
    utilization: float | None
    fairness: float | None
    lost_hours: float
    growth_absorbed: float | None
    requirements: list[str]
    who_waits_longer: list[str]
    commands: list[str] = about("Lines for slurm.conf and sacctmgr.")


class Sizing(Schema):
    today: float | None
    formula: float | None
    peak_demand: float | None
    replay: float | None = about("Null where no amount is enough, or the evidence supports none.")
    spare: float
    serving: float


class Demand(Schema):
    quarter: str
    expected: float
    low: float
    high: float


class PastQuarter(Schema):
    quarter: str
    observed: float
    forecast: float | None
    repeated: float | None


class Forecast(Schema):
    is_available: bool
    weeks: int = about("The whole weeks of history behind it.")
    observed: float | None = about(
        "The mean number of GPUs or CPUs asked for in the period, without filler."
    )
    quarters: list[Demand]
    past: list[PastQuarter]
    error_share: float | None
    repeat_error_share: float | None


class ReplayError(Schema):
    factor: float
    measured_factor: float
    is_out_of_sample: bool


class SweepPoint(Schema):
    capacity: float
    utilization: float | None
    p95_seconds: float | None
    meets_targets: bool


class PoolPlan(Schema):
    verdict: str
    capacity: float
    node_size: float
    sizing: Sizing
    forecast: Forecast
    sweep: list[SweepPoint]
    replay_error: ReplayError | None
    runs_out: str | None
    order_by: date | None
    recommended: PoolOption | None
    options: list[PoolOption]


class EarlierForecast(Schema):
    made_for: str
    expected: float
    low: float
    high: float
    observed: float
    error_share: float | None
    is_within_interval: bool


class Plan(Schema):
    period: str
    cluster: str
    resource: str
    is_synthetic: bool
    verdict: str
    recommendation: str
    reasons: list[str]
    confidence: Confidence
    target: str | None = about("Where one target stands for all jobs.")
    is_question: bool = about("Nobody set that target, so this is an answer and not advice.")
    recommended: Option | None
    options: list[Option] = about("Doing nothing comes first.")
    sizing: Sizing
    forecast: Forecast
    pools: dict[str, PoolPlan]
    currency: str
    price_assumptions: list[str]
    replay_error: ReplayError | None
    previous: EarlierForecast | None
    notes: list[str]
