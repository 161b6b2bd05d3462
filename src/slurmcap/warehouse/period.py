"""Decides which cluster, resource and stretch of time the measuring views cover."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal

from slurmcap.config import Config, Resource
from slurmcap.errors import SlurmcapError
from slurmcap.warehouse.quarters import Quarter, Year, midnight, quarter_or_year
from slurmcap.warehouse.statements import Connection, fetch, run

COMPLETE_SHARE = 0.95


@dataclass(frozen=True)
class Selection:
    """What the user asked for. Whatever is left out comes from the config or the data."""

    cluster: str | None = None
    resource: Resource | Literal["both"] | None = None
    quarter: str | None = None  # or a year, or `all`
    first_day: date | None = None
    last_day: date | None = None
    capacity: Mapping[str | None, float] = field(default_factory=dict)  # None is the total

    def only_resource(self, config: Config) -> Resource | None:
        """None where each job is measured by what it asked for."""
        return None if self.resource == "both" else self.resource or config.resource

    @property
    def is_narrowed(self) -> bool:
        return bool(self.cluster or self.first_day or self.last_day or self.quarter)


@dataclass(frozen=True)
class Period:
    cluster: str
    resource: Resource
    timezone: str
    label: str
    kind: Literal["quarter", "year", "dates", "all"]
    from_at: datetime
    to_at: datetime

    @property
    def is_synthetic(self) -> bool:
        """By the cluster's name, so that the label stays with the data wherever it is loaded."""
        return self.cluster.startswith("synthetic")

    @property
    def first_day(self) -> date:
        return self.from_at.astimezone(ZoneInfo(self.timezone)).date()

    @property
    def last_day(self) -> date:
        return (self.to_at - timedelta(seconds=1)).astimezone(ZoneInfo(self.timezone)).date()


@dataclass(frozen=True)
class Span:
    from_at: datetime
    to_at: datetime


@dataclass(frozen=True)
class Cluster:
    cluster: str
    resource: Resource
    attempts: int


def machine_timezone() -> str:
    try:
        name = tzlocal.get_localzone_name() or "UTC"
    except ZoneInfoNotFoundError:
        return "UTC"
    return "UTC" if name in ("Etc/UTC", "UCT", "Etc/Universal") else name


def clusters(con: Connection) -> list[Cluster]:
    """Those that have jobs, the largest first."""
    return sorted(fetch(con, "clusters", Cluster), key=lambda each: -each.attempts)


def site_timezone(con: Connection, config: Config, cluster: str | None) -> str:
    [(stated, loaded)] = run(con, "settings/timezone", cluster=cluster)
    return str(stated or config.timezone or loaded or machine_timezone())


def choose_period(con: Connection, config: Config, selection: Selection) -> Period:
    cluster = _choose_cluster(clusters(con), selection.cluster)
    resource = selection.only_resource(config) or cluster.resource
    timezone = site_timezone(con, config, cluster.cluster)
    zone = ZoneInfo(timezone)
    site = (cluster.cluster, resource, timezone)

    if selection.first_day or selection.last_day or selection.quarter == "all":
        [(first_at, last_at)] = run(con, "settings/extent", cluster=cluster.cluster)
        first = selection.first_day or first_at.astimezone(zone).date()
        last = selection.last_day or (last_at or first_at).astimezone(zone).date()
        bounds = midnight(first, zone), midnight(last + timedelta(days=1), zone)
        if selection.quarter == "all":
            return Period(*site, "all", "all", *bounds)
        return Period(*site, f"{first} to {last}", "dates", *bounds)

    if selection.quarter:
        named = quarter_or_year(selection.quarter, config.first_month)
    else:
        shares = covered_quarters(con, cluster.cluster, zone, config.first_month)
        complete = [each for each, share in shares.items() if share >= COMPLETE_SHARE]
        named = max(complete or shares)
    kind: Literal["year", "quarter"] = "year" if isinstance(named, Year) else "quarter"
    return Period(*site, str(named), kind, *named.bounds(zone))


def covered_quarters(
    con: Connection, cluster: str, zone: ZoneInfo, first_month: int
) -> dict[Quarter, float]:
    """The covered share of each quarter from the first submission to the last."""
    [moments] = run(con, "settings/submissions", cluster=cluster)
    quarter, last = (Quarter.containing(at.astimezone(zone).date(), first_month) for at in moments)
    spans = fetch(con, "coverage", Span, cluster=cluster)
    shares = {}
    while quarter <= last:
        start, end = quarter.bounds(zone)
        shares[quarter] = covered_seconds(spans, start, end) / (end - start).total_seconds()
        quarter = quarter.shifted(1)
    return shares


def covered_seconds(spans: list[Span], start: datetime | None, end: datetime) -> float:
    seconds = (
        min(end.timestamp(), span.to_at.timestamp())
        - max((start or span.from_at).timestamp(), span.from_at.timestamp())
        for span in spans
    )
    return sum(max(0, each) for each in seconds)


def require_data(con: Connection, config: Config, selection: Selection, period: Period) -> None:
    """Refuses a period in which nothing happened, and says where there is something."""
    [(has_gpu_jobs, has_jobs)] = run(con, "settings/has_data")
    needs_gpus = period.resource == "gpu" and selection.resource != "both"
    if has_gpu_jobs if needs_gpus else has_jobs:
        return
    zone = ZoneInfo(period.timezone)
    [moments] = run(con, "settings/submissions", cluster=period.cluster)
    first, last = (moment.astimezone(zone).date() for moment in moments)
    [own] = fetch(con, "clusters", Cluster, cluster=period.cluster)
    if period.resource == "gpu" and own.resource == "cpu":
        raise SlurmcapError(
            f"No job of cluster {period.cluster} shows GPUs in {period.label}.\n"
            "Use --resource cpu. If it has GPUs, export AllocTRES, and list gres/gpu in "
            "AccountingStorageTRES."
        )
    if has_jobs:
        raise SlurmcapError(
            f"Cluster {period.cluster} has only CPU jobs in {period.label}, though it has GPU jobs "
            "at other times.\nUse --resource cpu, or check that AllocTRES has gres/gpu."
        )
    latest = Quarter.containing(last, config.first_month)
    kind = "GPU jobs" if needs_gpus else "jobs"
    raise SlurmcapError(
        f"There are no {kind} in {period.label}: cluster {period.cluster} has jobs submitted from "
        f"{first} to {last}.\nTry --quarter {latest} or --quarter all, or ingest that period first."
    )


def _choose_cluster(known: list[Cluster], wanted: str | None) -> Cluster:
    if not known:
        raise SlurmcapError(
            "The database has no jobs yet.\n"
            "Load an export with `slurmcap ingest FILE`, or run `slurmcap collect`."
        )
    matches = [each for each in known if wanted in (None, each.cluster)]
    if len(matches) == 1:
        return matches[0]
    problem = f"no cluster named {wanted!r}" if wanted else "several clusters"
    names = ", ".join(sorted(each.cluster for each in known))
    raise SlurmcapError(f"The database has {problem}.\nChoose with --cluster, from: {names}.")
