"""Keeps synthetic files and jobs apart from real ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from slurmcap.config import Config
from slurmcap.demo.history import BANNER
from slurmcap.demo.site import CLUSTER
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import checksum
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.statements import run


def require_unused(out: Path, db: Path) -> None:
    """The folder and the database must each be empty, or those of an earlier demo."""
    if not _is_demo_folder(out) and any(_files_in(out, but=db)):
        raise SlurmcapError(
            f"{out} holds other files, which the demo's synthetic ones would get mixed with.\n"
            "Name a new or empty folder with --out."
        )
    if any(not Path(path).name.startswith(f"{CLUSTER}-") for path in _loaded(db)):
        raise SlurmcapError(
            f"{db} holds files that are not the demo's, and synthetic jobs would get mixed with "
            "them.\nName a new folder with --out, and leave out --db."
        )


def remove_outdated(db: Path, exports: Sequence[Path]) -> None:
    """Another version of slurmcap makes up other jobs under the same ids."""
    if not set(_loaded(db).values()) <= set(map(checksum, exports)):
        db.unlink()


def _is_demo_folder(out: Path) -> bool:
    config = out / "slurmcap.toml"
    return config.is_file() and config.read_bytes().startswith(BANNER.encode())


def _files_in(out: Path, but: Path) -> Iterable[Path]:
    """Not an empty file, which the shell may have made for this command's own output."""
    for path in out.glob("[!.]*"):
        if path.exists() and path.stat().st_size and path.resolve() != but.resolve():
            yield path


def _loaded(db: Path) -> dict[str, str]:
    if not db.exists() or not db.stat().st_size:
        return {}
    with attach_history(db, Config()) as con:
        return dict(run(con, "load/checksums"))
