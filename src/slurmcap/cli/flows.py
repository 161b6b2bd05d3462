"""The commands behind the scripts in flows/, which do as `slurmcap` does but under Prefect."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from slurmcap.cli import options
from slurmcap.cli.output import plain, say
from slurmcap.config import load_config
from slurmcap.errors import SlurmcapError
from slurmcap.flows.environment import prepare


@contextmanager
def _prefect(config: Path | None) -> Iterator[None]:
    try:
        prepare(load_config(config))
        yield
    except SlurmcapError as error:
        raise click.ClickException(plain(str(error), keep_lines=True)) from error


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.timezone
@options.db
@options.config
def ingest(files: tuple[Path, ...], **arguments: Any) -> None:
    """Load FILES, as a Prefect flow."""
    with _prefect(arguments["config"]):
        from slurmcap.flows import steps

        say(f"{steps.ingest(list(files), **arguments):,} new attempts.")


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--out", type=options.FOLDER, default=".", help="The folder for the review.")
@options.quarter
@options.cluster
@options.timezone
@options.db
@options.config
def review(files: tuple[Path, ...], **arguments: Any) -> None:
    """Load any FILES given and write a review, as a Prefect flow."""
    with _prefect(arguments["config"]):
        from slurmcap.flows import steps

        say(f"Wrote {steps.review(files=list(files), **arguments)}.")
