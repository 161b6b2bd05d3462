"""What every step is given, and how a step is run."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeVar

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.private_files import share
from slurmcap.warehouse.history import aliases_for

if TYPE_CHECKING:
    from slurmcap.scenarios.workers import RunAll

P = ParamSpec("P")
T = TypeVar("T")


_WITHHELD = (
    "The cause may name users, so `anonymize` keeps it out of this message.\n"
    "To see it, run `slurmcap collect`, or `slurmcap ingest` on the files or the drop folder."
)


@dataclass(frozen=True)
class Site:
    """The database and settings that the steps work with, and where they report progress."""

    db: Path
    config: Config
    progress: Callable[[str], None] = lambda message: None
    # What runs the replays of a period's plan and scenarios, if not this machine's threads.
    workers: Callable[[str], AbstractContextManager["RunAll"]] | None = None
    saved_config: Config | None = None  # the file's own, where an option has changed `config`

    def without_file_names(self) -> "Site":
        """For a load under `anonymize`, whose progress would name each file."""
        if not self.config.review.anonymize:
            return self
        return replace(self, progress=lambda message: self.progress("Loading"))

    def without_names(self, text: str, *, is_of_new_data: bool = False) -> str:
        """A message as it may be shown. Data that did not load may name people not yet known."""
        if not self.config.review.anonymize:
            return text
        if not is_of_new_data:
            with suppress(SlurmcapError):
                return aliases_for(self.db, self.config).in_message(text)
        return _WITHHELD

    def share(self, *paths: Path) -> None:
        """Gives these files, the database and the archive the readers that the config names.

        Permissions that were set by hand stay, as long as the config has never named any.
        """
        readers = self.config.readable_by
        # It tells "back to the default" from "never set".
        mark = self.db.with_name(f".{self.db.name}.shared")
        if "readable_by" not in self.config.model_fields_set and not mark.exists():
            return
        # All of the archive but Prefect's state, which holds its password.
        root = self.config.archive
        parts = [root / name for name in ("index.html", "plans", "raw", "reviews", "statements")]
        inside = (each for part in parts for each in part.rglob("*"))
        share([*paths, self.db, root, *parts, *inside], readers)
        if readers != "owner":
            with suppress(OSError):  # a reader of someone else's database
                mark.touch()


class Runner(Protocol):
    def __call__(
        self, step: Callable[Concatenate[Site, P], T], site: Site, /, *args: P.args, **kw: P.kwargs
    ) -> T: ...


def call(step: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return step(*args, **kwargs)
