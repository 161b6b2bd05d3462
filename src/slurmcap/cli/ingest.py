from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, progress, say, warn
from slurmcap.config import Config
from slurmcap.units import counted

if TYPE_CHECKING:
    from slurmcap.warehouse.load import LoadedFile, LoadResult


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@options.timezone
@options.fields
@options.cluster
@click.option(
    "--replace",
    is_flag=True,
    help="Read a file again, or drop the version that it corrects. Other periods stay.",
)
@options.site
@options.as_json
def ingest(
    files: tuple[Path, ...],
    timezone: str | None,
    fields: tuple[str, ...] | None,
    cluster: str | None,
    replace: bool,
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Load files, folders or standard input (-) into the database.

    Each format is recognised by its content. A load is all or nothing, and repeating it changes
    nothing.
    """
    from slurmcap import pipeline

    with progress() as report:
        result = pipeline.ingest(
            pipeline.Site(db, config, report),
            files,
            timezone=timezone,
            fields=fields or (),
            cluster=cluster,
            replace=replace,
        )
    print_load(result, tell=warn if as_json else say)
    if as_json:
        print_json(result)


def print_load(result: "LoadResult", tell: Callable[[str], None]) -> None:
    """`tell` takes the summary. Warnings always go to stderr."""
    for file in result.files:
        tell(f"{file.file}: {_summary(file)}")
        if file.timezone:
            warn(f"{file.file}: times without an offset were read as {file.timezone}.")
        for warning, count in file.warnings.items():
            warn(f"{file.file}: warning: {warning.rstrip('.')} ({counted(count, 'row')}).")
    for name in result.already_loaded:
        tell(f"{name}: already loaded. To read it again, add --replace to `slurmcap ingest`.")
    for name in result.passed_over:
        warn(f"{name}: passed over, as it is in no format that slurmcap reads.")
    for name in result.own_output:
        warn(f"{name}: passed over, as it is slurmcap's own output and has no new jobs.")
    for name in result.not_replacing:
        warn(
            f"{name}: what this path held before was kept, as the file is now of another period or "
            "kind, or is cut short."
        )
    if any(file.rejected for file in result.files):
        warn('To see the rejected rows and why: slurmcap sql "from rejected_rows"')
    where = f" in clusters {', '.join(result.clusters)}" if len(result.clusters) > 1 else ""
    tell(
        f"The database has {counted(result.total_attempts, 'attempt')}{where} "
        f"({result.new_attempts:+,})."
    )


def _summary(file: "LoadedFile") -> str:
    if file.format == "slurmctld.log":
        events = file.rows - file.routine - file.rejected
        return (
            f"{file.format}, {counted(file.attempts, 'attempt')} from "
            f"{counted(file.rows, 'line')}: {counted(events, 'event')}, "
            f"{file.routine:,} routine, {file.rejected:,} not understood."
        )
    parts = [counted(file.attempts, "attempt") if file.attempts else counted(file.rows, "row")]
    others = {"step": file.steps, "duplicate": file.duplicates, "rejected row": file.rejected}
    parts += [counted(count, noun) for noun, count in others.items() if count]
    return f"{file.format}, {', '.join(parts)}."
