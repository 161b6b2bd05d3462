from datetime import UTC, datetime
from pathlib import Path

import click

from slurmcap.cli import options
from slurmcap.cli.ingest import print_load
from slurmcap.cli.output import plain, print_json, progress, say, warn
from slurmcap.config import Config
from slurmcap.units import counted


@click.command()
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="How far back to go. Default: the config's `since`, else 15 months.",
)
@click.option("--print", "only_print", is_flag=True, help="Show the commands, and run nothing.")
@options.cluster
@options.site
@options.as_json
def collect(
    since: datetime | None,
    only_print: bool,
    cluster: str | None,
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Run sacct and the other Slurm commands for whatever is new, and load it.

    The raw exports are kept, compressed, under the archive folder. An interrupted collection
    resumes where it stopped.
    """
    from slurmcap import pipeline
    from slurmcap.collect import raw_folder, script

    if since:
        settings = config.collect.model_copy(update={"since": since.date()})
        config = config.model_copy(update={"collect": settings})
    if only_print:
        lines = script(config, datetime.now(UTC), cluster)
        if as_json:
            print_json({"script": lines})
        else:
            click.echo(plain(lines, keep_lines=True))
        return

    with progress() as report:
        result = pipeline.collect(pipeline.Site(db, config, report), cluster=cluster)
    tell = warn if as_json else say
    tell(f"Saved {counted(len(result.saved), 'file')} under {raw_folder(config) / result.cluster}.")
    if result.load:
        print_load(result.load, tell)
    for warning in result.warnings:
        warn(f"warning: {' '.join(warning.splitlines())}")
    if as_json:
        print_json(result)
