"""Whose an account is, and what its hours cost."""

from collections.abc import Iterable
from datetime import date
from typing import Self

from pydantic import Field, model_validator

from slurmcap.config.history import Conditions
from slurmcap.config.values import Name, Patterns, Section

PRICES = ("cpu_hour", "gpu_hour", "billing_hour")


class Group(Section):
    """A department, in place of the one that Slurm's tree of accounts gives."""

    name: Name
    accounts: Patterns = Field(min_length=1)


class Rate(Conditions):
    """What the attempts that meet every condition are charged, from a day on."""

    since: date = date.min
    cpu_hour: float | None = Field(None, ge=0)
    gpu_hour: float | None = Field(None, ge=0)
    billing_hour: float | None = Field(None, ge=0)

    @property
    def prices(self) -> dict[str, float]:
        return self.model_dump(include=set(PRICES), exclude_none=True)

    @property
    def conditions(self) -> dict[str, object]:
        return self.model_dump(include=set(Conditions.model_fields), exclude_defaults=True)

    @model_validator(mode="after")
    def _has_a_price(self) -> Self:
        if not self.prices:
            raise ValueError("give `cpu_hour`, `gpu_hour` or `billing_hour`")
        return self

    def where_it_charges(self) -> Self:
        """A price for GPUs alone says nothing of a job that has none, which keeps its own rate."""
        is_for_gpus = set(self.prices) == {"gpu_hour"}
        return self.model_copy(update={"min_gpus": self.min_gpus or 1}) if is_for_gpus else self


def by_precedence(rates: Iterable[Rate]) -> tuple[Rate, ...]:
    """The latest first; of one date, that with most conditions, then the first in the file.

    Entries with the same date and conditions are one rate.
    """
    merged: dict[tuple[object, ...], Rate] = {}
    for rate in rates:
        key = (rate.since, *rate.conditions.items())
        known = merged.get(key, rate).prices
        if any(known.get(name, price) != price for name, price in rate.prices.items()):
            raise ValueError(
                "two entries have the same date and conditions, and different prices; keep one, "
                "or give the newer a `since`"
            )
        merged[key] = rate.model_copy(update=known)
    return tuple(sorted(merged.values(), key=lambda r: (r.since, len(r.conditions)), reverse=True))
