"""The commands behind the scripts in flows/, which do as `slurmcap` does but under Prefect."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from slurmcap.cli import options
from slurmcap.cli.output import plain, say
from slurmcap.cli.statements import out_for_statements
from slurmcap.config import load_config
from slurmcap.errors import SlurmcapError
from slurmcap.flows.environment import joined_server, prepare


@contextmanager
def _prefect(config: Path | None) -> Iterator[None]:
    try:
        prepare(options.limit_threads(load_config(config)))
        with ExitStack() as stack:
            if url := joined_server():
                from slurmcap.flows.joined import joining

                stack.enter_context(joining(url))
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
@click.option("--email", is_flag=True, help="Archive the review, and mail it.")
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


@click.command()
@out_for_statements
@click.option("--email", is_flag=True, help="Archive the statements, and mail each once.")
@options.quarter
@options.cluster
@options.db
@options.config
def statements(**arguments: Any) -> None:
    """Write each account's statement, as a Prefect flow."""
    with _prefect(arguments["config"]):
        from slurmcap.flows import steps

        say(f"Wrote the statements in {steps.statements(**arguments)}.")


@click.command()
@options.cluster
@options.db
@options.config
def due(**arguments: Any) -> None:
    """Do whatever is due, as `slurmcap schedule --once` does, but as a Prefect flow."""
    with _prefect(arguments["config"]):
        from slurmcap.flows import steps

        steps.whatever_is_due(**arguments)
