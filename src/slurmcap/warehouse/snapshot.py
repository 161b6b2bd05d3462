"""One period of one version of the database, as a value that steps can hand on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from uuid import UUID, uuid4

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from slurmcap.config import Config
from slurmcap.errors import TemporaryError
from slurmcap.warehouse.history import History, attach_history, open_period
from slurmcap.warehouse.period import Period, Selection
from slurmcap.warehouse.statements import Connection
from slurmcap.warehouse.storage import identity

Version = list[tuple[int, int]]

# What this process has open for each snapshot: its history, and connections that are still unused.
_HELD: dict[UUID, tuple[History, list[Connection]]] = {}


@dataclass(frozen=True)
class Snapshot:
    """It can be read in any process, and never gives another version's data."""

    db: Path
    version: Version
    config: Config
    selection: Selection
    period: Period
    real_cluster: str
    id: UUID = field(default_factory=uuid4)

    def open(self, other: Selection | None = None) -> AbstractContextManager[History]:
        """Its own period, or another of the same version."""
        history, spare = _HELD.get(self.id, (None, []))
        if history and not other:
            return nullcontext(history)
        attach = partial(_attach, self.db, self.config, self.version, spare)
        return open_period(self.db, self.config, other or self.selection, attach)


@contextmanager
def take_snapshot(db: Path, config: Config, selection: Selection) -> Iterator[Snapshot]:
    """Until the block ends, each view is computed once, and a load cannot take the version away."""
    with ExitStack() as stack:
        # For the period, the one before it, and the real names behind any aliases.
        version, spare = _attach_ahead(db, config, 2 + config.review.anonymize, stack)
        attach = partial(_attach, db, config, version, spare)
        history = stack.enter_context(open_period(db, config, selection, attach))
        snapshot = Snapshot(db, version, config, selection, history.period, history.real_cluster)
        _HELD[snapshot.id] = history, spare
        stack.callback(_HELD.pop, snapshot.id)
        yield snapshot


# The first connection may itself replace the file, to bring it up to today's format.
@retry(retry=retry_if_exception_type(TemporaryError), stop=stop_after_attempt(3), reraise=True)
def _attach_ahead(
    db: Path, config: Config, count: int, stack: ExitStack
) -> tuple[Version, list[Connection]]:
    """A connection keeps the file that it attached, whatever takes that file's name later."""
    version = _version(db)
    return version, [stack.enter_context(_attach(db, config, version, [])) for _ in range(count)]


def _attach(db: Path, config: Config, version: Version, spare: list[Connection]) -> Connection:
    if spare:
        return spare.pop()
    con = attach_history(db, config)
    if _version(db) != version:
        con.close()
        raise TemporaryError(f"A load changed {db} while it was being read.\nRun this again.")
    return con


def _version(db: Path) -> Version:
    try:
        return identity(db)
    except OSError:  # attaching it will say what is wrong
        return []
