"""All the settings of one cluster."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from slurmcap.cluster.settings.fields import (
    ACCESS_LISTS,
    DEFAULTS,
    Association,
    Conf,
    Observed,
    Partition,
    Qos,
    default_of,
    is_cap,
)
from slurmcap.cluster.settings.rows import (
    CONF,
    OBSERVED,
    Key,
    Kind,
    Owner,
    Place,
    Setting,
    Source,
    Value,
)

TODAY = math.inf


@dataclass(frozen=True)
class SlurmSettings:
    """A setting without a row is at its default, and one that changed has a row for each value."""

    rows: tuple[Setting, ...] = ()

    def at(self, moment: float) -> "SlurmSettings":
        """As they stood then, and as if they always had."""
        held = (row for row in self.rows if row.holds_at(moment))
        return SlurmSettings(tuple(map(_undated, held)))

    def with_rows(self, rows: Iterable[Setting]) -> "SlurmSettings":
        """Each takes the place of every earlier value of its setting."""
        new = tuple(rows)
        return SlurmSettings(self.without(row.key for row in new).rows + new)

    def with_values(self, owner: Owner, source: Source, **values: Value) -> "SlurmSettings":
        return self.with_rows(Setting(owner, *each, source=source) for each in values.items())

    def without(self, keys: Iterable[Key]) -> "SlurmSettings":
        gone = set(keys)
        return SlurmSettings(tuple(row for row in self.rows if row.key not in gone))

    def differences(self, other: "SlurmSettings") -> list[tuple[Key, Value | None, Value | None]]:
        """Today's values that differ, ours first. A default is a value, and no limit is None."""
        sides = [{row.key: row.value for row in each.at(TODAY).rows} for each in (self, other)]
        pairs = (
            (key, sides[0].get(key, default_of(key)), sides[1].get(key, default_of(key)))
            for key in sides[0] | sides[1]
        )
        return [(key, ours, theirs) for key, ours, theirs in pairs if ours != theirs]

    def source_of(self, owner: Owner, name: str) -> Source:
        rows = (row for row in self.of(owner) if row.name == name and row.holds_at(TODAY))
        return next((row.source for row in rows), "assumed")

    def is_loaded(self, place: Place) -> bool:
        return any(row.source == "loaded" and row.owner.place == place for row in self.rows)

    def of(self, owner: Owner) -> Sequence[Setting]:
        return self._by_owner.get(owner, ())

    def named(self, place: Place, name: str) -> list[Setting]:
        """Today's rows of one setting, whoever owns them."""
        rows = (row for row in self.rows if row.name == name and row.owner.place == place)
        return [row for row in rows if row.holds_at(TODAY)]

    @cached_property
    def limits(self) -> tuple[Setting, ...]:
        """What can keep a job waiting though it fits, whenever that held."""
        return tuple(row for row in self.rows if is_cap(row) or row.name in ACCESS_LISTS)

    @cached_property
    def conf(self) -> Conf:
        return Conf(**self._values([CONF], TODAY))

    @cached_property
    def observed(self) -> Observed:
        return Observed(**self._values([OBSERVED], TODAY))

    def qos(self, kind: Kind, moment: float = TODAY) -> Qos:
        return Qos(**self._values(_owners("qos", kind), moment))

    def partition(self, kind: Kind, moment: float = TODAY) -> Partition:
        """Of several, the first."""
        return Partition(**self._values(_owners("partition", kind), moment))

    def association(self, owner: Owner, moment: float = TODAY) -> Association:
        return Association(**self._values([owner], moment))

    def associations(
        self, account: str | None, user: str | None, partition: str | None, moment: float = TODAY
    ) -> list[Owner]:
        """A job's own association, then its account's, and so on up to root."""
        own = Owner("association", None, partition, account or "", user or "")
        chain = [own if partition and self.of(own) else own._replace(partition=None)]
        owner = Owner("association", account=account or "")
        while owner not in chain:
            chain.append(owner)
            owner = owner._replace(account=self.association(owner, moment).Parent)
        return chain

    def enforces_limits(self, moment: float) -> bool:
        return "limits" in Conf(**self._values([CONF], moment)).AccountingStorageEnforce

    @cached_property
    def _by_owner(self) -> dict[Owner, list[Setting]]:
        found: dict[Owner, list[Setting]] = {}
        for row in self.rows:
            found.setdefault(row.owner, []).append(row)
        return found

    def _values(self, owners: Sequence[Owner], moment: float) -> dict[str, Any]:
        """A later owner overrides an earlier one, and what is proposed overrides the rest."""
        names = DEFAULTS[owners[0].place]
        rows = [row for owner in owners for row in self.of(owner) if row.name in names]
        rows.sort(key=lambda row: row.source == "proposed")
        return {row.name: row.value for row in rows if row.holds_at(moment)}


def _undated(row: Setting) -> Setting:
    is_dated = (row.since, row.until) != (-math.inf, math.inf)
    return replace(row, since=-math.inf, until=math.inf) if is_dated else row


def _owners(place: Place, kind: Kind) -> list[Owner]:
    """Those that can speak for these jobs, the narrowest last."""
    named = kind.partition_name or ""
    partitions = dict.fromkeys((None, named.split(",")[0], named))
    return [
        Owner(place, qos, partition, tier=tier)
        for tier, partition, qos in product((None, kind.tier), partitions, (None, kind.qos or ""))
    ]
