"""What every step is given, and how a step is run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, Protocol, TypeVar

from slurmcap.config import Config
from slurmcap.private_files import share

if TYPE_CHECKING:
    from slurmcap.planning.options.replays import Workers

P = ParamSpec("P")
T = TypeVar("T")


class Runner(Protocol):
    def __call__(self, step: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...


def call(step: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return step(*args, **kwargs)


@dataclass(frozen=True)
class Site:
    """The database and settings that the steps work with, and where they report progress."""

    db: Path
    config: Config
    progress: Callable[[str], None] = lambda message: None
    workers: "Workers | None" = None  # what runs the plan's replays, if not this machine's threads
    saved_config: Config | None = None  # the file's own, where an option has changed `config`

    def without_file_names(self) -> "Site":
        """For a load under `anonymize`, whose progress would name each file."""
        if not self.config.review.anonymize:
            return self
        return replace(self, progress=lambda message: self.progress("Loading"))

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
        parts = [root / name for name in ("index.html", "plans", "raw", "reviews")]
        inside = (each for part in parts for each in part.rglob("*"))
        share([*paths, self.db, root, *parts, *inside], readers)
        if readers != "owner":
            with suppress(OSError):  # a reader of someone else's database
                mark.touch()

    def share_archive(self) -> None:
        self.share()
