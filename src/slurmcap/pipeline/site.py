"""What every step is given, and how a step is run."""

from collections.abc import Callable
from dataclasses import dataclass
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

    def share(self, *paths: Path) -> None:
        share(paths, self.config.readable_by)

    def share_archive(self) -> None:
        """All but Prefect's state, which holds its password."""
        root = self.config.archive
        parts = (root / name for name in ("index.html", "plans", "raw", "reviews"))
        self.share(root, *(each for part in parts for each in (part, *part.rglob("*"))))
