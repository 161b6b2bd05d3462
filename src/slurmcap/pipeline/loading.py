"""The steps that write the database."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from slurmcap.errors import SlurmcapError
from slurmcap.own_files import column_names
from slurmcap.pipeline.site import Site
from slurmcap.sources.reading import ReadOptions
from slurmcap.warehouse import statements, views
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.load import Input, LoadOptions, LoadResult, load
from slurmcap.warehouse.period import Selection, machine_timezone

# Each view that could be taken for an export has one of these columns.
_OWN_COLUMNS = {"attempt_id", "first_attempt_id", "attempt_key", "file_id", "by_job_id", "scope"}


def ingest(
    site: Site,
    paths: Sequence[Path],
    *,
    timezone: str | None = None,
    fields: Sequence[str] = (),
    cluster: str | None = None,
    replace: bool = False,
    must_cover: Selection | None = None,
) -> LoadResult:
    """Loads files, folders or `-` in one load."""
    given_zone = timezone or site.config.timezone
    csv = site.config.csv
    read = ReadOptions(given_zone or machine_timezone(), tuple(fields), csv.columns, csv.date_order)
    options = LoadOptions(read, cluster, replace, given_zone is not None, must_cover)
    with ExitStack() as spooled:
        inputs = [each for path in paths for each in _inputs(path, spooled)]
        result = load(site.db, inputs, options, site.config, site.progress)
    site.share(site.db)
    return result


@dataclass(frozen=True)
class CollectResult:
    cluster: str
    saved: list[str]
    warnings: list[str]
    load: LoadResult | None  # None where there was nothing new


def collect(site: Site, *, cluster: str | None = None) -> CollectResult:
    """Saves what is new in Slurm, then loads all the raw files that the database lacks."""
    from slurmcap.collect import collect, raw_folder

    unfinished, loaded = {}, set()
    if site.db.exists() and site.db.stat().st_size:
        with attach_history(site.db, site.config) as con:
            unfinished = dict(statements.run(con, "collect/unfinished"))
            loaded = {Path(path) for (path,) in statements.run(con, "collect/loaded_paths")}
    new = collect(site.config, unfinished, cluster=cluster, progress=site.progress)
    site.share()
    raw = sorted(raw_folder(site.config).glob("*/[!.]*.gz"))
    paths = [path for path in raw if path in new.files or path.resolve() not in loaded]
    result = ingest(site, paths) if paths else None
    return CollectResult(new.cluster, list(map(str, new.files)), new.warnings, result)


def _inputs(path: Path, spooled: ExitStack) -> Iterator[Input]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.is_file() and not is_hidden:
                yield Input(file, str(file), is_optional=True, is_own_output=_is_own_output(file))
    elif str(path) == "-" or path.is_fifo():
        # A load reads its input twice, once for the checksum, which a pipe does not allow.
        copy = spooled.enter_context(tempfile.NamedTemporaryFile(prefix="slurmcap-"))  # noqa: SIM115
        pipe = sys.stdin.buffer if str(path) == "-" else spooled.enter_context(path.open("rb"))
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Input(
            Path(copy.name), "standard input" if str(path) == "-" else str(path), is_pipe=True
        )
    elif path.exists():
        yield Input(path, str(path), is_own_output=_is_own_output(path))
    else:
        raise SlurmcapError(f"{path}: no such file.\nCheck the path.")


def _is_own_output(path: Path) -> bool:
    """Whether it is one of slurmcap's tables or views, as `slurmcap sql` writes them."""
    with suppress(OSError):
        names = set(column_names(path))
        return bool(names & _OWN_COLUMNS) and names <= {name for _, name in views.glossary()}
    return False
