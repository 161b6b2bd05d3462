"""What is known of each pool before any option is tried, and what counts as meeting the targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from slurmcap.analysis.evidence import Conclusion, MissingEvidence
from slurmcap.analysis.waits import Tier
from slurmcap.config import Config, Resource
from slurmcap.planning.options.outcome import Outcome, PoolOutcome
from slurmcap.planning.options.scenarios import MOST_GROWTH, expected_growth, grown
from slurmcap.planning.options.trials import Bench, Choice, Lever, Scenario
from slurmcap.planning.options.trust import Trust
from slurmcap.planning.results import Forecast, Price

# A percentile can be met by starving the few largest jobs, whose backlog then grows for ever.
MOST_BACKLOG_SHARE = 0.05
# No replay tells capacities apart more finely than this.
MOST_STEPS = 100


@dataclass(frozen=True)
class Load:
    """What the period's jobs, without filler, would hold if none of them ever waited."""

    load: float  # on average
    busy: float  # for all but 5% of the time
    peak: float
    widest: float  # in one job


@dataclass(frozen=True)
class PoolFacts(Load):
    capacity: float
    node_size: float
    has_nodes: bool  # if not, it is one flat pool
    unsupported: frozenset[Conclusion]  # what missing evidence could overturn
    spare_share: float
    serving: float  # in whole nodes
    price: Price | None
    forecast: Forecast
    trust: Trust
    observed: PoolOutcome
    replayed: PoolOutcome  # the same period
    # Jobs that never started miss a target in the record, and no replay shows that miss.
    has_unreplayed_miss: bool = False

    @property
    def step(self) -> float:
        return self.node_size * max(1, math.ceil(self.capacity / self.node_size / MOST_STEPS))

    @property
    def growth(self) -> float:
        return expected_growth(self.forecast)

    @property
    def fullness(self) -> float:
        return self.load * self.growth / self.capacity

    @property
    def is_outgrown(self) -> bool:
        """So much more work is coming that today's jobs cannot stand in for it."""
        most = MOST_GROWTH * (self.forecast.observed or 0)
        return any(each.expected > most for each in self.forecast.quarters)

    def supports(self, conclusion: Conclusion) -> bool:
        return conclusion not in self.unsupported

    def steps_to(self, need: float) -> int:
        """From today's capacity to one that leaves the jobs this much."""
        return math.ceil((need + self.serving - self.capacity) / self.step - 1e-9)

    def spare_for(self, need: float) -> float:
        return math.ceil(need * self.spare_share / self.node_size - 1e-9) * self.node_size

    def with_spares(self, change: float) -> float:
        return change + self.spare_for(self.capacity + change - self.serving)

    def spare_within(self, change: float) -> float:
        """How much of an addition `with_spares` put there."""
        nodes = range(round(change / self.node_size) + 1)
        fitting = (
            n * self.node_size for n in nodes if self.with_spares(n * self.node_size) <= change
        )
        return change - max(fitting, default=0)

    def is_sound(self, own: PoolOutcome) -> bool:
        """No job has lost its chance to start, and the queue is not growing without end."""
        backlog = self.replayed.backlog_share if self.observed.strain <= 1 else 0
        return (
            not self.has_unreplayed_miss
            and own.stranded_share <= 2 * self.replayed.stranded_share
            and own.backlog_share <= backlog + MOST_BACKLOG_SHARE
        )

    def meets(self, own: PoolOutcome, margin: float = 1) -> bool:
        return own.strain * margin <= 1 and self.is_sound(own)


@dataclass(frozen=True)
class Study:
    bench: Bench
    pools: dict[str, PoolFacts]  # those that have hardware, the busiest first
    tiers: Mapping[str, Tier]
    missing_evidence: MissingEvidence
    config: Config
    resource: Resource
    covered_seconds: float
    filler_lever: Lever | None  # where filler is in the others' way
    quieter: list[Scenario]  # from the expected quarter outwards
    busier: list[Scenario]

    @property
    def expected(self) -> Scenario:
        return grown({name: pool.growth for name, pool in self.pools.items()})

    @property
    def nothing(self) -> Choice:
        return Choice(has_filler=self.filler_lever is not None)

    def policy(self, *levers: Lever) -> Choice:
        """Any change starts by moving filler out of the way, so that it never costs a purchase."""
        return Choice((self.filler_lever, *levers) if self.filler_lever else levers)

    def arrivals(self, pools: Sequence[str] = ()) -> pl.DataFrame:
        """The jobs that have a target, in these pools or in all."""
        return self.bench.usual.jobs.filter(
            "is_arrival",
            pl.col("tier").is_in(list(self.bench.promises.targets)),
            pl.col("pool").is_in(list(pools or self.pools)),
        )

    def missing(self, outcome: Outcome) -> list[str]:
        return [name for name, pool in self.pools.items() if not pool.meets(outcome.pools[name])]

    def shortfall(self, outcome: Outcome) -> float:
        """How far the promises are from being kept, for telling a better miss from a worse one."""
        return sum(
            math.log(min(max(kept.strain, 1), 1e6))
            for name in self.pools
            for kept in outcome.pools[name].promises.values()
        ) + sum(not pool.is_sound(outcome.pools[name]) for name, pool in self.pools.items())

    def allows(self, option: str) -> bool:
        return option not in self.config.plan.rule_out
