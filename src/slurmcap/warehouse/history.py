"""Opens the database for reading.

The file is attached read-only to a database in memory, where the views are made afresh. So they
follow today's config and today's slurmcap, and reading never writes.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from slurmcap.config import Config, Resource
from slurmcap.errors import SlurmcapError
from slurmcap.warehouse import anonymizing, settings, storage, views
from slurmcap.warehouse.aliases import Aliases
from slurmcap.warehouse.period import Period, Selection, require_data
from slurmcap.warehouse.spill import spill_folder
from slurmcap.warehouse.statements import Connection, Row, as_rows, fetch_dicts, literal

if TYPE_CHECKING:
    import polars as pl


def attach_history(path: Path, config: Config) -> Connection:
    """The stored tables, with no views of this connection's own yet."""
    if not path.exists():
        raise SlurmcapError(
            f"There is no database at {path}.\n"
            "Load an export with `slurmcap ingest FILE`, or name the database with --db."
        )
    # DuckDB would otherwise spill into the working folder, which may be read-only or shared.
    con = duckdb.connect(
        config=storage.engine_settings(config.machine) | {"temp_directory": str(spill_folder())}
    )
    if storage.is_old(storage.attach(con, path, "stored", read_only=True)):
        con.close()
        with storage.editing(path, config.machine) as draft:
            settings.apply_all(draft.con, config, Selection(), views.stored())
        return attach_history(path, config)
    con.execute("set search_path = 'memory.main,stored.main'; set enable_progress_bar = false")
    return con


@dataclass(frozen=True)
class Hidden:
    """What a history with aliases knows of the real one. None of it is for showing."""

    aliases: Aliases
    cluster: str
    open: Callable[[], AbstractContextManager["History"]]


@dataclass(frozen=True)
class _Measured:
    resource: Resource
    is_main: bool


class History:
    """One period of one cluster. Each view is computed at most once, when it is first read.

    Of a view with the column `resource` it gives the main resource's rows, and `of` the other's.
    """

    def __init__(
        self, con: Connection, config: Config, period: Period, hidden: Hidden | None = None
    ) -> None:
        self.con = con
        self.config = config
        self.period = period
        self.hidden = hidden
        self.real_cluster = hidden.cluster if hidden else period.cluster
        ready = anonymizing.FROM_REAL_NAMES if hidden else views.needed_by(["attempts", "coverage"])
        self._computed = set(ready)
        self._fetched: dict[str, list[dict[str, Any]]] = {}
        self._only: dict[str, object] = {"resource": period.resource}

    @property
    def resources(self) -> tuple[Resource, ...]:
        """Those that the period measures, the main one first."""
        rows = self.of(None).rows("period_resources", _Measured)
        return tuple(row.resource for row in sorted(rows, key=lambda row: not row.is_main))

    def of(self, resource: Resource | None) -> "History":
        """The same views, computed once, read for one resource. With None, for all of them."""
        other = copy(self)
        other._only = {"resource": resource} if resource else {}
        other.period = replace(self.period, resource=resource or self.period.resource)
        return other

    def compute(self, *names: str) -> None:
        """Makes these views ready for queries on `con`."""
        missing = views.needed_by(names) - self._computed
        views.create_views(self.con, missing, as_tables=True)
        self._computed |= missing

    def free_memory(self) -> None:
        """Has DuckDB drop its cache of the file, which it would otherwise keep up to its cap."""
        cap_gib = self.config.machine.memory_gib
        with suppress(duckdb.OutOfMemoryException):
            self.con.execute("set memory_limit = ?", [f"{cap_gib / 8}GiB"])
        self.con.execute("set memory_limit = ?", [f"{cap_gib}GiB"])

    def rows(self, view: str, row_type: type[Row], **where: object) -> list[Row]:
        """A small view's rows as dataclasses, in the order of their fields. None matches NULL."""
        return as_rows(self._matching(view, where), row_type)

    def row(self, view: str, row_type: type[Row], **where: object) -> Row | None:
        return next(iter(self.rows(view, row_type, **where)), None)

    def by(self, column: str, view: str, row_type: type[Row], **where: object) -> dict[str, Row]:
        """The same, keyed by a column, without the rows in which it is NULL."""
        named = {r[column]: r for r in self._matching(view, where) if r[column] is not None}
        return {name: as_rows([named[name]], row_type)[0] for name in sorted(named)}

    def _matching(self, view: str, where: dict[str, object]) -> list[dict[str, Any]]:
        # A review asks for hundreds of slices of the same few views, so each is fetched once.
        if view not in self._fetched:
            self.compute(view)
            self._fetched[view] = fetch_dicts(self.con, view)
        rows = self._fetched[view]
        if rows and "resource" in rows[0]:
            where = self._only | where
        return [row for row in rows if where.items() <= row.items()]

    def columns(self, view: str) -> list[str]:
        self.compute(view)
        return list(self.con.table(view).columns)

    def frame(self, view: str, *columns: str) -> "pl.DataFrame":
        self.compute(view)
        relation = self.con.table(view)
        if self._only and "resource" in relation.columns:
            relation = relation.filter(f"resource = {literal(self.period.resource)}")
        frame: pl.DataFrame = (relation.select(*columns) if columns else relation).pl()
        return frame


def open_period(
    path: Path, config: Config, selection: Selection, attach: Callable[[], Connection] | None = None
) -> AbstractContextManager[History]:
    attach = attach or partial(attach_history, path, config)
    return _open(attach, config, selection, with_aliases=config.review.anonymize)


@contextmanager
def _open(
    attach: Callable[[], Connection], config: Config, selection: Selection, *, with_aliases: bool
) -> Iterator[History]:
    with _explaining_memory(config), attach() as con:
        if with_aliases and selection.cluster:
            # The commands in an anonymized mail give the cluster by its alias.
            real = anonymizing.read_aliases(con, config).real(selection.cluster)
            selection = replace(selection, cluster=real)
        settings.apply_rules(con, config, selection)
        period, hidden = settings.apply_period(con, config, selection), None
        if with_aliases:
            open_named = partial(_open, attach, config, selection, with_aliases=False)
            aliases, config = anonymizing.anonymize(con, config)
            hidden = Hidden(aliases, period.cluster, open_named)
            period = replace(period, cluster=aliases.in_label(period.cluster))
        history = History(con, config, period, hidden)
        history.compute("period_attempts")
        require_data(con, config, selection, history.period)
        _require_known_pools(history.of(None))
        yield history


def aliases_for(path: Path, config: Config) -> Aliases:
    """For what is said outside any period, such as an alert."""
    with attach_history(path, config) as con:
        return anonymizing.read_aliases(con, config)


@contextmanager
def _explaining_memory(config: Config) -> Iterator[None]:
    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise SlurmcapError(
            f"This period needs more memory than the cap of {config.machine.memory_gib:g} GiB.\n"
            "Raise memory_gib or lower threads under [machine] in the config, or take a shorter "
            "period."
        ) from error


@dataclass(frozen=True)
class _Pool:
    pool: str
    resource: Resource | None


def _require_known_pools(history: History) -> None:
    """A misspelt pool would otherwise count as idle hardware, and halve the utilization."""
    if not any(row.pool for row in history.rows("stated_capacity", _Pool)):
        return
    if unknown := history.row("unknown_pools", _Pool):
        known = {row.pool for row in history.of(unknown.resource).rows("known_pools", _Pool)}
        where = "--capacity"
        if unknown.resource:
            where = f"The config's [[capacity]] of {unknown.resource.upper()}s"
        raise SlurmcapError(
            f"{where} names the pool {unknown.pool!r}, which cluster {history.period.cluster} does "
            f"not have.\nIts pools are: {', '.join(sorted(known))}. To add one, give it a "
            "[[pools]] rule."
        )
