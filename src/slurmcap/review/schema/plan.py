"""The plan, which is also what `slurmcap plan --json` prints."""

from datetime import date
from typing import Literal

from pydantic import Field

from slurmcap.config import Resource
from slurmcap.review.schema.base import Schema, about

Range = tuple[float, float]


class Confidence(Schema):
    level: Literal["high", "medium", "low", "none"]
    statement: str


class TierWaits(Schema):
    count: int
    mean_seconds: float | None
    p95_seconds: float | None
    is_met: bool | None


class Option(Schema):
    name: str
    title: str
    is_recommended: bool
    why_not: str | None = about("The one reason that it lost.")
    first_quarter: str = about("The first in which it is in place. Its waits are for this one.")
    capacity: float = about("Of the main resource, with what is on order.")
    capacity_change: dict[str, float] = about("By pool, in its GPUs or CPUs.")
    added: dict[str, float] = about("The same, by resource.")
    meets_targets: bool = about("With the work that is expected in its first quarter.")
    harms_others: bool = about("It would worsen a promise that the advice leaves out.")
    p95_seconds: float | None = about("Of the main resource's jobs, without filler and condos.")
    p95_range_seconds: Range | None
    sla_miss_probability: float | None = about("Of the promise that is most at risk.")
    year_miss_probability: float | None = about("The same, in the worst quarter of its first year.")
    purchase_cost: float | None = about("Paid once.")
    running_cost_change: float | None = about("A year, to run or to rent.")
    annual_cost_change: float | None = about("The price over its life, plus the running cost.")
    annual_cost_change_if_rented: float | None
    annual_cost: float | None = about("Of all the main resource's hardware, in the same way.")
    waits_by_tier: dict[str, TierWaits]
    utilization: float | None
    fairness: float | None
    lost_hours: float = about("To preemption and checkpoints, in a period like the one reviewed.")
    growth_absorbed: float | None
    requirements: list[str]
    who_waits_longer: list[str]
    commands: list[str] = about("Lines for slurm.conf and sacctmgr.")
    undo_commands: list[str]


class Sizing(Schema):
    today: float | None = None
    formula: float | None = None
    peak_demand: float | None = None
    replay: float | None = Field(
        None, description="Null where no amount is enough, or none is known to be."
    )
    spare: float = Field(
        0, description="What `add_nodes` buys beyond that, for the risk and the year."
    )
    serving: float = 0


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
    is_available: bool = False
    statement: str
    assumptions: list[str] = Field(default_factory=list)
    weeks: int = Field(0, description="The whole weeks of history behind it.")
    observed: float | None = Field(
        None, description="The mean number of GPUs or CPUs asked for in the period, without filler."
    )
    is_seasonal: bool = False
    quarters: list[Demand] = Field(default_factory=list)
    past: list[PastQuarter] = Field(default_factory=list)
    error_share: float | None = None
    repeat_error_share: float | None = None


class SweepPoint(Schema):
    capacity: float
    utilization: float | None
    p95_seconds: float | None
    meets_targets: bool


class PoolPlan(Schema):
    resource: Resource
    verdict: str
    capacity: float
    node_size: float
    sizing: Sizing
    forecast: Forecast
    sweep: list[SweepPoint]
    runs_out: str | None = about("With no change: `now`, or the first quarter beyond the risk.")
    order_by: date | None


class QuarterWait(Schema):
    quarter: str
    seconds: float | None
    range_seconds: Range | None = None
    miss_probability: float | None = None


class PromiseOutlook(Schema):
    jobs: str
    percentile: float
    target_seconds: float
    observed: list[QuarterWait]
    without_change: list[QuarterWait]
    with_change: list[QuarterWait] = about("With the recommended option, or the nearest to it.")


class FullAgain(Schema):
    growth: float = about("0.5 is half as much work again.")
    p95_seconds: float | None
    meets_targets: bool
    policy: str | None = about("The name of the option whose policy would then meet them.")
    statement: str


class PastTest(Schema):
    quarter: str
    predicted_seconds: float
    range_seconds: Range
    repeated_seconds: float
    observed_seconds: float
    is_in_range: bool


class EarlierPlan(Schema):
    made_for: str
    was_done: Literal["yes", "partly", "on_order", "no", "unknown"] | None = about(
        "Null if it advised no change."
    )
    expected: float | None = about("The demand that it forecast for this period.")
    low: float | None
    high: float | None
    observed: float | None
    error_share: float | None
    is_within_interval: bool | None
    statement: str


class Plan(Schema):
    period: str
    cluster: str
    resource: str
    is_synthetic: bool
    currency: str
    risk: float
    budget: float | None
    target: str | None = Field(None, description="Where one target stands for all jobs.")
    is_question: bool = Field(
        False, description="Nobody set that target, so this is an answer and not advice."
    )
    targets: dict[str, str] = Field(default_factory=dict, description="By tier.")

    verdict: str
    recommendation: str
    reasons: list[str]
    confidence: Confidence
    order_by: date | None = None
    until_then: str | None = None
    until_then_option: str | None = Field(None, description="The name of the option that it names.")
    full_again: FullAgain | None = None
    left_out: list[str] = Field(
        default_factory=list, description="What the advice does not cover, and why."
    )
    why_not_cheaper: str | None = None
    interrupts: str | None = None
    previous: EarlierPlan | None = None

    recommended: Option | None = None
    closest: Option | None = Field(
        None, description="Where no option qualifies: the best that the money buys."
    )
    options: list[Option] = Field(default_factory=list, description="Doing nothing comes first.")
    promises: list[PromiseOutlook] = Field(
        default_factory=list, description="The most at risk comes first."
    )
    sizing: Sizing = Sizing()
    forecast: Forecast
    pools: dict[str, PoolPlan] = Field(default_factory=dict)
    track_record: list[PastTest] = Field(
        default_factory=list, description="Each past quarter's p95, as the one before predicted it."
    )
    prices: dict[str, float | None] = Field(
        default_factory=dict, description="Of what can be bought: a year, for one GPU or CPU."
    )
    price_assumptions: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @property
    def to_apply(self) -> list[Option]:
        """The options whose Slurm lines the advice names: for now, and for good."""
        meanwhile = [own for own in self.options if own.name == self.until_then_option]
        best = self.recommended or self.closest
        found = {tuple(own.commands): own for own in (*meanwhile, best) if own and own.commands}
        return list(found.values())
