"""All that is known before any option is tried: the cluster as it will be, and the work to come."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.evidence import MissingEvidence
from slurmcap.analysis.prices import YEAR_HOURS
from slurmcap.analysis.waits import Tier
from slurmcap.config import Config, Resource
from slurmcap.model import Model, Result, Workload
from slurmcap.planning import thresholds
from slurmcap.planning.forecast.quarters import Forecast
from slurmcap.planning.hardware import Costs
from slurmcap.planning.option import Node
from slurmcap.planning.promises import Judge, Promise, Waited
from slurmcap.units import HOUR
from slurmcap.warehouse.quarters import Quarter


@dataclass(frozen=True)
class Load:
    """What a pool's jobs, without filler, would hold if none of them ever waited."""

    mean: float
    busy: float  # for all but 5% of the time
    peak: float
    widest: float  # in one job


@dataclass(frozen=True)
class Situation:
    """A quarter is given by how far `ahead` it is: 0 is the one after the period."""

    config: Config
    model: Model
    workload: Workload  # a usual quarter's jobs, on today's hardware
    observed: Result
    earlier_waits: pl.DataFrame  # of the period and the two years before it
    explanation: Explanation
    resources: tuple[Resource, ...]  # the main one first
    tiers: Mapping[str, Tier]
    judge: Judge
    missing: Mapping[Resource, MissingEvidence]
    costs: Costs

    recorded: dict[Promise, Waited]  # every promise that can be judged
    replay_error: dict[Promise, float]  # the factor by which the replay missed that record
    pull: dict[Resource, float]  # see `odds.pull`

    today: date  # the first day that the history does not cover
    quarters: list[Quarter]
    loads: dict[str, Load]  # of each pool that has hardware, the busiest first
    forecasts: dict[str, Forecast]  # empty with too short a history

    like_todays: list[Node]
    for_sale: list[Node]
    on_order: list[dict[Node, int]]  # for each of `quarters`
    serving: dict[Node, int]  # kept for inference that does not run as Slurm jobs
    condo_pools: frozenset[str]  # that have nodes which the centre does not own

    @property
    def is_question(self) -> bool:
        """Nobody has promised anything, so the plan answers a question and gives no advice."""
        return self.judge.promises[self.resources[0]].is_question

    @property
    def covered_seconds(self) -> float:
        return sum(end - start for start, end in self.workload.spans)

    @property
    def quarter_seconds(self) -> float:
        return YEAR_HOURS * HOUR / 4

    @property
    def on_sale(self) -> list[Node]:
        """Where any hardware is listed for sale, only that."""
        return self.for_sale if self.config.hardware else self.like_todays

    def allows(self, option: str) -> bool:
        return option not in self.config.plan.rule_out

    def pools_of(self, resource: Resource) -> list[str]:
        return [name for name in self.loads if self.model.pools[name].resource == resource]

    def capacity(self, *pools: str) -> float:
        return sum(self.model.pools[name].capacity for name in pools if name in self.model.pools)

    def jobs_of(self, *promises: Promise) -> pl.DataFrame:
        return self.workload.jobs.filter(
            "is_arrival", pl.any_horizontal(False, *map(self.judge.jobs_of, promises))
        )

    def observed_p95(self, resource: Resource) -> float | None:
        """Without filler and the jobs in a condo's partitions."""
        rows = self.observed.attempts.filter(self.judge.condo() == "", resource=resource)
        return replace(self.observed, attempts=rows).stats(with_filler=False).p95_seconds

    def growth(self, pool: str, ahead: int, *, is_busy: bool = False) -> float:
        """The factor on the usual quarter's work. A busy quarter is the top of the range."""
        forecast = self.forecasts.get(pool)
        if forecast is None or not forecast.usual or self.is_outgrown(pool):
            return 1.0
        demand = forecast.quarters[ahead]
        factor = (demand.high if is_busy else demand.expected) / forecast.usual
        factor = min(factor, thresholds.MOST_GROWTH)
        return 1.0 if abs(factor - 1) < thresholds.LEAST_GROWTH else round(factor, 3)

    def is_outgrown(self, pool: str) -> bool:
        """So much more work is coming that today's jobs cannot stand in for it."""
        forecast = self.forecasts.get(pool)
        most = thresholds.MOST_GROWTH * forecast.usual if forecast else math.inf
        return bool(forecast and any(own.expected > most for own in forecast.quarters))

    def pulled(self, resource: Resource, seconds: float) -> float:
        """A wait of the reviewed quarter's jobs, as it is expected in a coming one."""
        steady = seconds if self.is_question else min(seconds, thresholds.STEADY_SECONDS)
        return steady + (seconds - steady) * self.pull[resource] if seconds > steady else seconds

    def arrival(self, node: Node, ordered_on: date | None = None) -> int:
        """The first whole quarter for which a node is there. By default it is ordered today."""
        weeks = 0 if self.is_question else node.price.lead_weeks or 0
        day = (ordered_on or self.today) + timedelta(weeks=weeks)
        return next(n for n, quarter in enumerate(self.quarters) if quarter.first_day >= day)

    def settled(self, resource: Resource) -> int:
        """The quarter by which what is on order has come, if a new order would be no faster."""
        nodes = (n for n in (*self.like_todays, *self.for_sale) if n.resource == resource)
        latest = max(map(self.arrival, nodes), default=0) + 1
        sizes = [
            sum(node.size * count for node, count in own.items() if node.resource == resource)
            for own in self.on_order[: latest + 1]
        ]
        return sizes.index(max(sizes))
