"""Opens the history for questions about any part of it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from slurmcap.analysis.causes import Explanation, explain
from slurmcap.analysis.recorded import Recorded, read_recorded
from slurmcap.config import Config
from slurmcap.warehouse.history import History, open_period
from slurmcap.warehouse.period import Period, Selection, choose_period
from slurmcap.warehouse.quarters import Quarter
from slurmcap.warehouse.statements import sql_text

Explained = tuple[Recorded, Explanation]


@dataclass(frozen=True)
class Lookup:
    """Under `anonymize`, all that it gives has aliases."""

    db: Path
    config: Config
    selection: Selection
    history: History  # of the default period, for the views that belong to none
    _explained: dict[Period, Explained] = field(default_factory=dict)
    _found: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.history.period.timezone)

    @property
    def has_dates(self) -> bool:
        return replace(self.selection, cluster=None).is_narrowed

    def period(self, selection: Selection) -> Period:
        own = replace(selection, cluster=self.history.period.cluster)
        return choose_period(self.history.con, self.config, own)

    def rows(self, name: str, **parameters: object) -> list[dict[str, Any]]:
        """What sql/why/NAME.sql finds in the cluster."""
        parameters["cluster"] = self.history.period.cluster
        if (key := repr((name, parameters))) not in self._found:
            found = self.history.con.sql(sql_text(f"why/{name}"), params=parameters)
            self._found[key] = [dict(zip(found.columns, r, strict=True)) for r in found.fetchall()]
        return self._found[key]

    def names_for(self, kind: str, name: str) -> list[str]:
        """What the history may call a user or an account: an admin can give the alias too."""
        hidden = self.history.hidden
        return [hidden.aliases.of(kind, name), name] if hidden else [name]

    def quarter_of(self, moment: datetime) -> Selection:
        """The quarter as a whole, so that the same limits are inferred as in its review."""
        quarter = Quarter.containing(moment.astimezone(self.zone), self.config.first_month)
        return replace(self.selection, quarter=str(quarter), first_day=None, last_day=None)

    def days(self, first: date, last: date) -> Selection:
        return replace(self.selection, quarter=None, first_day=first, last_day=last)

    def explained(self, selection: Selection) -> Explained:
        period = self.period(selection)
        if period not in self._explained:
            is_open = period == self.history.period and not (
                selection.capacity or selection.resource
            )
            opened = (
                nullcontext(self.history)
                if is_open
                else open_period(self.db, self.config, selection)
            )
            with opened as history:
                recorded = read_recorded(history)
                self._explained[period] = recorded, explain(history, recorded)
        return self._explained[period]


@contextmanager
def open_lookup(db: Path, config: Config, selection: Selection) -> Iterator[Lookup]:
    if not selection.capacity:
        # A job is explained by what it asked for, whichever resource the reviews are limited to.
        config = config.model_copy(update={"resource": None})
    with open_period(db, config, Selection(selection.cluster)) as history:
        yield Lookup(db, config, selection, history)
