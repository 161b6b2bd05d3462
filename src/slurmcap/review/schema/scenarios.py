"""What `slurmcap compare --json` prints. A review has its `scenarios` too."""

from slurmcap.config import Resource
from slurmcap.review.compare import cautions, findings
from slurmcap.review.compare.figures import lost_jobs, p95_range
from slurmcap.review.schema.base import Schema, about
from slurmcap.scenarios import comparison
from slurmcap.scenarios.outcome import Outcomes


class Stats(Schema):
    count: int
    mean_seconds: float | None
    p50_seconds: float | None
    p95_seconds: float | None
    p99_seconds: float | None


class StatsWithRanges(Stats):
    mean_range_seconds: list[float] | None = None
    p95_range_seconds: list[float] | None = None


class ScenarioWaits(Schema):
    all: StatsWithRanges
    without_filler: StatsWithRanges = about("What the page shows.")
    by_tier: dict[str, StatsWithRanges]
    by_department: dict[str, StatsWithRanges] = about("Without filler.")
    by_partition: dict[str, Stats]
    by_account: dict[str, Stats]


class ScenarioPromise(Schema):
    achieved_seconds: float | None = about("Null where too many jobs can never start.")
    range_seconds: list[float] | None
    is_met: bool | None
    miss_probability: float | None


class Jobs(Schema):
    count: int
    users: int
    hours: float


class LostWork(Schema):
    hours: float = about("Of the next two, and `preempted_hours`.")
    cannot_run: Jobs = about("Too large for every node, or for a limit.")
    past_time_limit: Jobs
    moved: Jobs = about("They asked for retired nodes, and take others.")
    asked_too_long: Jobs = about("They end within a new time limit, but asked for more.")
    preempted_hours: float


class ScenarioResource(Schema):
    waits: ScenarioWaits
    promises: dict[str, ScenarioPromise] = about("By tier.")
    lost: LostWork
    capacity: float


class Scenario(Schema):
    name: str
    finding: str | None
    waits: ScenarioWaits | None = about(
        "Of the main resource's jobs; `by_partition` adds the partitions that have only the "
        "other's. Null if the simulation failed its check."
    )
    p95_range_seconds: list[float] | None = about("Around `waits.all.p95_seconds`.")
    sla_miss_probability: float | None = about("That any promise is missed. Null with no promises.")
    purchase_cost: float | None = about("To pay once. Null if a price is not given.")
    annual_cost_change: float | None = about("Running costs and rent, without the purchase.")
    watts_change: float | None
    lead_weeks: float | None
    lost_hours: float | None = about("The main resource's `lost.hours`.")
    lost_jobs: int | None = about("Of either resource: they cannot run, or pass a time limit.")
    commands: list[str] = about("Lines for slurm.conf and the shell, in order.")
    undo_commands: list[str]
    resources: dict[str, ScenarioResource]
    resources_at_speed_one: dict[str, ScenarioResource] | None = about(
        "As if new hardware were no faster than today's. Null where no speed is given."
    )


class Comparison(Schema):
    cluster: str
    period: str
    resource: str = about("The main one: `gpu` or `cpu`.")
    is_synthetic: bool
    currency: str
    warnings: list[str]
    scenarios: list[Scenario] = about("`today` comes first.")


def comparison_as_json(result: comparison.Comparison) -> Comparison:
    return Comparison(
        cluster=result.cluster,
        period=result.period,
        resource=result.resources[0],
        is_synthetic=result.is_synthetic,
        currency=result.currency,
        warnings=cautions.warnings(result),
        scenarios=[_scenario(result, own) for own in (result.today, *result.scenarios)],
    )


def _scenario(result: comparison.Comparison, own: comparison.Compared) -> Scenario:
    main = own.outcomes.get(result.resources[0])
    span = main and p95_range(main.waits.all)
    return Scenario(
        name=own.name,
        finding=None if own is result.today else findings.finding(result, own).headline,
        waits=_waits(own.outcomes, result.resources[0]) if main else None,
        p95_range_seconds=list(span) if span else None,
        sla_miss_probability=own.miss_probability,
        purchase_cost=own.price.once,
        annual_cost_change=own.price.per_year,
        watts_change=own.price.watts,
        lead_weeks=own.price.lead_weeks,
        lost_hours=main.lost.hours if main else None,
        lost_jobs=lost_jobs(own.outcomes),
        commands=own.change.apply.commands,
        undo_commands=own.change.undo.commands,
        resources=_resources(own.outcomes),
        resources_at_speed_one=_resources(own.at_speed_one) if own.at_speed_one else None,
    )


def _waits(outcomes: Outcomes, main: Resource) -> ScenarioWaits:
    waits = outcomes[main].waits
    others = {
        name: stats for own in outcomes.values() for name, stats in own.waits.by_partition.items()
    }
    return ScenarioWaits.model_validate(vars(waits) | {"by_partition": others | waits.by_partition})


def _resources(outcomes: Outcomes) -> dict[str, ScenarioResource]:
    return {name: ScenarioResource.model_validate(own) for name, own in outcomes.items()}
