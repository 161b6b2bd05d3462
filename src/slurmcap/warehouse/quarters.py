"""Quarters and years in a site's time zone and fiscal calendar."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Self
from zoneinfo import ZoneInfo

from slurmcap.errors import SlurmcapError


def midnight(day: date, zone: ZoneInfo) -> datetime:
    """In UTC, because Python subtracts two times in one zone by the wall clock."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


@dataclass(frozen=True, order=True)
class Quarter:
    """A year that does not start in January takes the number of the calendar year it ends in."""

    year: int
    number: int
    first_month: int = 1

    @classmethod
    def parse(cls, label: str, first_month: int = 1) -> Self:
        found = re.fullmatch(r"((?:19|2\d)\d\d)[- ]?Q([1-4])", label.strip(), re.IGNORECASE)
        if not found:
            raise SlurmcapError(f"{label!r} is not a quarter. Write it as 2026Q3, or say `all`.")
        return cls(int(found[1]), int(found[2]), first_month)

    @classmethod
    def containing(cls, day: date, first_month: int = 1) -> Self:
        year, month = divmod(day.year * 12 + day.month - 1 + _lead_months(first_month), 12)
        return cls(year, month // 3 + 1, first_month)

    def shifted(self, quarters: int) -> Self:
        year, index = divmod(self.year * 4 + self.number - 1 + quarters, 4)
        return type(self)(year, index + 1, self.first_month)

    @property
    def first_day(self) -> date:
        months = self.year * 12 + (self.number - 1) * 3 - _lead_months(self.first_month)
        return date(months // 12, months % 12 + 1, 1)

    def bounds(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        return midnight(self.first_day, zone), midnight(self.shifted(1).first_day, zone)

    def __str__(self) -> str:
        return f"{self.year}Q{self.number}"


@dataclass(frozen=True, order=True)
class Year:
    """The four quarters that bear its number."""

    year: int
    first_month: int = 1

    @classmethod
    def parse(cls, label: str, first_month: int = 1) -> Self:
        found = re.fullmatch(r"(?:FY ?)?((?:19|2\d)\d\d)", label.strip(), re.IGNORECASE)
        if not found:
            raise SlurmcapError(f"{label!r} is not a year. Write it as 2026.")
        return cls(int(found[1]), first_month)

    def shifted(self, years: int) -> Self:
        return type(self)(self.year + years, self.first_month)

    @property
    def first_day(self) -> date:
        return Quarter(self.year, 1, self.first_month).first_day

    def bounds(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        return midnight(self.first_day, zone), midnight(self.shifted(1).first_day, zone)

    def __str__(self) -> str:
        return str(self.year)


def quarter_or_year(label: str, first_month: int = 1) -> Quarter | Year:
    for kind in (Quarter, Year):
        with suppress(SlurmcapError):
            return kind.parse(label, first_month)
    raise SlurmcapError(
        f"{label!r} is not a quarter or a year. Write it as 2026Q3 or 2026, or say `all`."
    )


def _lead_months(first_month: int) -> int:
    """How far the fiscal calendar runs ahead of the ordinary one."""
    return (13 - first_month) % 12
