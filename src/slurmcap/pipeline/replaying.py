"""The steps from a loaded history to a what-if or a backtest."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.pipeline.site import Site
from slurmcap.warehouse.history import History, open_period
from slurmcap.warehouse.period import Period, Selection
from slurmcap.warehouse.quarters import quarter_or_year
from slurmcap.warehouse.snapshot import Snapshot, take_snapshot

if TYPE_CHECKING:
    from slurmcap.model.accuracy import Backtest
    from slurmcap.model.simulation import Question, Simulation


def say_replaying(site: Site) -> None:
    from slurmcap.cluster.jit import is_missing_from_cache
    from slurmcap.replay import engine

    slow = " (the first time takes half a minute, to compile the simulator)"
    site.progress(f"Replaying the jobs{slow * is_missing_from_cache(engine)}")


def simulate(site: Site, selection: Selection, question: "Question") -> "Simulation":
    from slurmcap.model import simulation

    with open_period(site.db, site.config, selection) as history:
        say_replaying(site)
        return simulation.simulate(history, question)


def backtest(site: Site, selection: Selection, fit: str | None) -> "Backtest":
    """Predicts the selected quarter from the one named, by default the one before it."""
    from slurmcap.analysis.comparison import compare
    from slurmcap.model import accuracy

    with take_snapshot(site.db, site.config, selection) as data, data.open() as unseen:
        earlier = _before(unseen.period, selection, site.config.first_month)
        if fit:
            earlier = replace(earlier, quarter=fit, first_day=None, last_day=None)
        with data.open(earlier) as seen:
            say_replaying(site)
            return accuracy.backtest(seen, unseen, compare(unseen))


@contextmanager
def open_earlier(data: Snapshot) -> Iterator[History | None]:
    """The period just before, if it has any jobs."""
    with ExitStack() as opened:
        try:
            before = _before(data.period, data.selection, data.config.first_month)
            earlier = opened.enter_context(data.open(before))
        except TemporaryError:
            raise
        except SlurmcapError:
            earlier = None
        yield earlier


def _before(period: Period, selection: Selection, first_month: int) -> Selection:
    same_site = Selection(selection.cluster, selection.resource, capacity=selection.capacity)
    if period.kind in ("quarter", "year"):
        before = quarter_or_year(period.label, first_month).shifted(-1)
        return replace(same_site, quarter=str(before))
    last = period.first_day - timedelta(days=1)
    return replace(same_site, first_day=last - (period.last_day - period.first_day), last_day=last)
