"""The steps from an export to a review, in order.

The command line calls them directly. `slurmcap.flows` passes a `run` that makes each a Prefect task.
Steps import what they need, so that a load does not pay for the charts.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, Protocol, TypeVar

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import ReadOptions
from slurmcap.warehouse import statements
from slurmcap.warehouse.history import attach_history, open_period
from slurmcap.warehouse.load import Input, LoadOptions, LoadResult, load
from slurmcap.warehouse.period import Selection, machine_timezone

if TYPE_CHECKING:
    from slurmcap.analysis.review import Review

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
        return load(site.db, inputs, options, site.config, site.progress)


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
    raw = sorted(raw_folder(site.config).glob("*/[!.]*.gz"))
    paths = [path for path in raw if path in new.files or path.resolve() not in loaded]
    result = ingest(site, paths) if paths else None
    return CollectResult(new.cluster, list(map(str, new.files)), new.warnings, result)


def review(site: Site, selection: Selection, out: Path, run: Runner = call) -> "Review":
    """Validates, measures and compares one period, and writes review.html and review.json."""
    from slurmcap.analysis.comparison import compare
    from slurmcap.analysis.findings import with_findings
    from slurmcap.analysis.review import assemble, measure
    from slurmcap.quality.checks import validate
    from slurmcap.report.page import render

    site.progress("Selecting the period")
    with open_period(site.db, site.config, selection) as history:
        site.progress("Checking the data")
        quality = run(validate, history)
        site.progress("Measuring")
        measures = run(measure, history)
        site.progress("Comparing with the formulas")
        comparison = run(compare, history)
        result = with_findings(assemble(history, quality, measures, comparison))
    site.progress("Drawing the charts")
    run(render, result, out)
    return result


def propose_config(site: Site, cluster: str | None) -> str:
    """The text of a slurmcap.toml that fits the loaded history."""
    from slurmcap.analysis.proposal import propose, propose_without_data
    from slurmcap.report.templates import environment

    if site.db.exists():
        with open_period(site.db, site.config, Selection(cluster, quarter="all")) as history:
            proposal = propose(history)
    else:
        proposal = propose_without_data(machine_timezone())
    template = environment().get_template("slurmcap.toml.j2")
    return template.render(proposal=proposal, unit=proposal.resource.upper())


def _inputs(path: Path, spooled: ExitStack) -> Iterator[Input]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.is_file() and not is_hidden:
                yield Input(file, str(file), is_optional=True)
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
        yield Input(path, str(path))
    else:
        raise SlurmcapError(f"{path}: no such file.\nCheck the path.")
