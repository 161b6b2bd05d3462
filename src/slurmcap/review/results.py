"""The results that the sections share, which is what the steps before them found."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from importlib.metadata import version
from typing import TypeVar
from zoneinfo import ZoneInfo

from slurmcap.analysis.causes.summary import Causes, PoolCauses, Waiting
from slurmcap.analysis.comparison import Comparison, LittlesLaw, PoolComparison, Predictions
from slurmcap.analysis.evidence import MissingEvidence
from slurmcap.analysis.measures import Measures
from slurmcap.analysis.waits import Tier, read_tiers
from slurmcap.config import Resource
from slurmcap.model.accuracy import Accuracy, AllPredictions, Score, beside
from slurmcap.phrases import UNIT
from slurmcap.quality.results import Quality
from slurmcap.review.schema.plan import Plan
from slurmcap.review.withholding import supported_causes, supported_measures
from slurmcap.scenarios.comparison import Comparison as ScenarioComparison
from slurmcap.serving.demand import Serving, measure_serving
from slurmcap.warehouse.history import History
from slurmcap.warehouse.period import COMPLETE_SHARE, Span

T = TypeVar("T")


@dataclass(frozen=True)
class Pool(Measures):
    predictions: AllPredictions
    formulas: PoolComparison | None
    wait_causes: dict[str, float] | None
    causes: PoolCauses | None


@dataclass(frozen=True)
class Coverage:
    first_day: date
    last_day: date
    timezone: str
    covered_seconds: float
    covered_share: float
    is_complete: bool
    spans: list[Span]


@dataclass(frozen=True)
class SourceFile:
    file: str
    format: str
    origin: str
    timezone: str | None
    input_rows: int
    unreadable_rows: int


@dataclass(frozen=True)
class Review(Measures):
    """Of one resource. `replay` is the main resource's, and `plan` the whole centre's."""

    period: str
    resource: Resource
    cluster: str
    is_synthetic: bool
    coverage: Coverage
    tiers: dict[str, Tier]
    predictions: AllPredictions
    littles_law: LittlesLaw
    wait_causes: dict[str, float] | None
    causes: Causes | None
    replay: Accuracy
    pools: dict[str, Pool]
    serving: Serving | None
    quality: Quality
    missing_evidence: MissingEvidence
    files: list[SourceFile]
    slurmcap_version: str
    plan: Plan | None = None
    comparison: ScenarioComparison | None = None
    others: tuple["Review", ...] = ()  # of the other resource, where the site has both

    @property
    def resources(self) -> dict[Resource, "Review"]:
        """This one first. Each knows the other."""
        others = {other.resource: replace(other, others=(self,)) for other in self.others}
        return {self.resource: self, **others}

    @property
    def has_resources(self) -> bool:
        return bool(self.others)

    @property
    def unit(self) -> str:
        return UNIT[self.resource]

    @property
    def has_pools(self) -> bool:
        return len(self.pools) > 1

    @property
    def has_filler(self) -> bool:
        return any(tier.is_filler for tier in self.tiers.values())

    def in_tier_order(self, by_tier: dict[str, T]) -> dict[str, T]:
        return {name: by_tier[name] for name in self.tiers if name in by_tier}


@dataclass(frozen=True)
class _Covered:
    covered_seconds: float
    covered_share: float


def assemble(
    history: History,
    quality: Quality,
    measures: dict[str | None, Measures],
    comparison: Comparison,
    waiting: Waiting,
    accuracy: Accuracy,
    missing: MissingEvidence,
) -> Review:
    period = history.period
    is_main = period.resource == history.resources[0]
    measures = {name: supported_measures(own, missing, name) for name, own in measures.items()}
    return Review(
        **vars(measures[None]),
        period=period.label,
        resource=period.resource,
        cluster=period.cluster,
        is_synthetic=period.is_synthetic,
        coverage=_coverage(history),
        tiers=read_tiers(history),
        predictions=beside(comparison.predictions, accuracy.overall if is_main else None),
        littles_law=comparison.littles_law,
        wait_causes=waiting.overall.all.shares if waiting.overall else None,
        causes=waiting.overall,
        replay=accuracy,
        pools={
            name: _pool(
                own,
                comparison.pools.get(name),
                supported_causes(waiting.pools.get(name), own.waits, missing, name),
                accuracy.pools.get(name) if is_main else None,
            )
            for name, own in measures.items()
            if name is not None
        },
        serving=measure_serving(history) if is_main else None,
        quality=quality,
        missing_evidence=missing,
        files=history.rows("period_files", SourceFile),
        slurmcap_version=version("slurmcap"),
    )


def _pool(
    measures: Measures,
    formulas: PoolComparison | None,
    causes: PoolCauses | None,
    replay: Score | None,
) -> Pool:
    predictions = formulas.predictions if formulas else Predictions()
    return Pool(
        **vars(measures),
        predictions=beside(predictions, replay),
        formulas=formulas,
        wait_causes=causes.all.shares if causes else None,
        causes=causes,
    )


def _coverage(history: History) -> Coverage:
    period, zone = history.period, ZoneInfo(history.period.timezone)
    [covered] = history.rows("checked_period", _Covered)
    return Coverage(
        first_day=period.from_at.astimezone(zone).date(),
        last_day=(period.to_at - timedelta(seconds=1)).astimezone(zone).date(),
        timezone=period.timezone,
        covered_seconds=covered.covered_seconds,
        covered_share=covered.covered_share,
        is_complete=covered.covered_share >= COMPLETE_SHARE,
        spans=history.rows("covered_spans", Span),
    )
