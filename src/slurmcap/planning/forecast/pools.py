"""Each pool's forecast, with the projects that the config announces."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeVar

from slurmcap.config import Resource
from slurmcap.config.plan import Project
from slurmcap.errors import SlurmcapError
from slurmcap.planning.forecast.quarters import Demand, Forecast, PastQuarter, forecast
from slurmcap.warehouse.history import History
from slurmcap.warehouse.quarters import Quarter

Row = TypeVar("Row", Demand, PastQuarter, Forecast)
_AMOUNTS = ("expected", "low", "high", "observed", "usual", "forecast", "repeated")


@dataclass(frozen=True)
class _Day:
    day: date
    demand: float


def forecast_pools(
    history: History, pools: Collection[str], shared: Collection[str], coming: Sequence[Quarter]
) -> dict[str, Forecast]:
    """Of one resource. Nothing after the period's end is used, and it is empty with too little.

    Which of the `shared` pools a job gets is chance, so they are forecast together.
    """
    period, settings = history.period, history.config.plan
    projects = _by_pool(settings.projects, pools, period.resource)
    covered = {row.day: 0.0 for row in history.rows("daily_demand", _Day)}
    days = {
        pool: covered
        | {row.day: row.demand for row in history.rows("daily_demand", _Day, pool=pool)}
        for pool in pools
    }
    forecasts = {}
    for group in filter(None, [sorted(shared), *([pool] for pool in pools if pool not in shared)]):
        total = {day: sum(days[pool][day] for pool in group) for day in covered}
        made = forecast(total, period.first_day, coming, settings.growth_per_year)
        if made is None:
            return {}
        work = Counter(
            {p: sum(v for d, v in days[p].items() if d >= period.first_day) for p in group}
        )
        for pool in group:
            own = _share_of(made, work[pool] / work.total() if work.total() else 1 / len(group))
            announced = [each for each in projects[pool] if each.since > max(covered)]
            forecasts[pool] = _with_projects(own, announced, period.resource, coming)
    return {pool: forecasts[pool] for pool in pools}


def summed(pools: Sequence[Forecast]) -> Forecast:
    """The ranges are added, as if all were high or all low together."""
    return replace(
        _sum(pools),
        quarters=[_sum(own) for own in zip(*(pool.quarters for pool in pools), strict=True)],
        past=[_sum(own) for own in zip(*(pool.past for pool in pools), strict=True)],
        is_seasonal=any(pool.is_seasonal for pool in pools),
        unusual=None,
    )


def amount_of(project: Project, resource: Resource) -> float:
    return (project.gpus if resource == "gpu" else project.cpus) or 0.0


def _amounts(row: object) -> dict[str, Any]:
    return {name: own for name in _AMOUNTS if (own := getattr(row, name, None)) is not None}


def _sum(rows: Sequence[Row]) -> Row:
    sums: dict[str, Any] = {name: sum(getattr(r, name) for r in rows) for name in _amounts(rows[0])}
    return replace(rows[0], **sums)


def _share_of(made: Forecast, share: float) -> Forecast:
    def scaled(row: Row) -> Row:
        return replace(row, **{name: own * share for name, own in _amounts(row).items()})

    quarters, past = [scaled(own) for own in made.quarters], [scaled(own) for own in made.past]
    return replace(scaled(made), quarters=quarters, past=past)


def _with_projects(
    made: Forecast, projects: Sequence[Project], resource: Resource, coming: Sequence[Quarter]
) -> Forecast:
    """A project counts in full in any quarter that it touches: its jobs do not wait for a mean."""
    quarters = []
    for own, quarter in zip(made.quarters, coming, strict=True):
        more = sum(
            amount_of(each, resource)
            for each in projects
            if each.since < quarter.shifted(1).first_day and each.until >= quarter.first_day
        )
        quarters.append(Demand(own.quarter, own.expected + more, own.low + more, own.high + more))
    return replace(made, quarters=quarters)


def _by_pool(
    projects: Sequence[Project], pools: Collection[str], resource: Resource
) -> Mapping[str, list[Project]]:
    by_pool: dict[str, list[Project]] = {pool: [] for pool in pools}
    for project in projects:
        if not amount_of(project, resource) or not pools:
            continue
        # With both amounts given, the pool can only be one resource's.
        is_others = (
            project.gpus and project.cpus and resource == "cpu" and project.pool not in pools
        )
        pool = project.pool or (next(iter(pools)) if len(pools) == 1 else None)
        if pool in by_pool:
            by_pool[pool].append(project)
        elif not is_others:
            cause = f"names the pool {pool!r}, which is not known" if pool else "names no pool"
            raise SlurmcapError(
                f"The config's project {project.name!r} {cause}.\n"
                f"Set its `pool` to one of: {', '.join(pools)}."
            )
    return by_pool
