"""When reviews and statements are due, and whether the data is there for them."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from slurmcap.config import Config
from slurmcap.pipeline.site import Site
from slurmcap.statements.charges import MISSING_SECONDS_ALLOWED, Days
from slurmcap.warehouse import settings
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.period import (
    COMPLETE_SHARE,
    Selection,
    Span,
    choose_period,
    clusters,
    covered_quarters,
    machine_timezone,
)
from slurmcap.warehouse.quarters import Quarter, midnight
from slurmcap.warehouse.statements import fetch


def timezone_of(config: Config) -> str:
    return config.timezone or machine_timezone()


def _month_reached(config: Config, now: datetime) -> date:
    """The first day of the last month whose day and hour of review have come."""
    zone, schedule = ZoneInfo(timezone_of(config)), config.schedule
    day = now.astimezone(zone).date().replace(day=schedule.review_day)
    due_at = datetime.combine(day, schedule.review_time.replace(second=0, microsecond=0), zone)
    return _months_before(day, 0 if now >= due_at else 1)


def _months_before(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    return date(year, month + 1, 1)


def latest_due(config: Config, now: datetime) -> Quarter:
    """The last quarter whose day and hour of review have come."""
    return Quarter.containing(_month_reached(config, now), config.first_month).shifted(-1)


def statements_due(config: Config, since: date | None, now: datetime) -> dict[Days, Selection]:
    """The periods from the one that holds `since` to the latest that is due, or that one alone."""
    if not (every := config.statements.every):
        return {}
    months, reached = {"month": 1, "quarter": 3, "year": 12}[every], _month_reached(config, now)
    end = _months_before(reached, (reached.month - config.first_month) % months)
    due: dict[Days, Selection] = {}
    while end > since if since else not due:
        days = Days(_months_before(end, months), end - timedelta(days=1))
        quarter = Quarter.containing(days.first, config.first_month)
        due[days] = {
            "month": Selection(first_day=days.first, last_day=days.last),
            "quarter": Selection(quarter=str(quarter)),
            "year": Selection(quarter=str(quarter.year)),
        }[every]
        end = days.first
    return dict(reversed(due.items()))


def quarterly_cron(config: Config) -> str:
    months = sorted((config.first_month - 1 + 3 * n) % 12 + 1 for n in range(4))
    at, day = config.schedule.review_time, config.schedule.review_day
    return f"{at.minute} {at.hour} {day} {','.join(map(str, months))} *"


def quarters_between(first: Quarter, last: Quarter) -> list[Quarter]:
    count = (last.year - first.year) * 4 + last.number - first.number + 1
    return [first.shifted(n) for n in range(count)]


@dataclass(frozen=True)
class Extent:
    """How much of one cluster's history the database has."""

    cluster: str
    all_clusters: list[str]
    zone: ZoneInfo
    from_at: datetime
    to_at: datetime
    covered_shares: dict[Quarter, float]

    def starts_after(self, quarter: Quarter) -> bool:
        return self.from_at >= quarter.bounds(self.zone)[1]

    def reaches_end_of(self, days: Days) -> bool:
        end = midnight(days.last + timedelta(days=1), self.zone)
        return (end - self.to_at).total_seconds() < MISSING_SECONDS_ALLOWED

    def stops_short_of(self, quarter: Quarter) -> bool:
        """Its last weeks may still come. A gap in the middle is for the checks to judge."""
        is_complete = self.covered_shares.get(quarter, 0) >= COMPLETE_SHARE
        return not is_complete and self.to_at < quarter.bounds(self.zone)[1]


def read_extent(site: Site, cluster: str | None) -> Extent:
    """Finds how far the data reaches."""
    config, selection = site.config, Selection(cluster, quarter="all")
    with attach_history(site.db, config) as con:
        settings.apply_rules(con, config, selection)
        period = choose_period(con, config, selection)
        zone = ZoneInfo(period.timezone)
        spans = fetch(con, "coverage", Span, cluster=period.cluster)
        return Extent(
            cluster=period.cluster,
            all_clusters=[each.cluster for each in clusters(con)],
            zone=zone,
            from_at=min((span.from_at for span in spans), default=period.from_at),
            to_at=max((span.to_at for span in spans), default=period.to_at),
            covered_shares=covered_quarters(con, period.cluster, zone, config.first_month),
        )
