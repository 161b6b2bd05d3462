from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, progress, say, warn
from slurmcap.config import Config

if TYPE_CHECKING:
    from slurmcap.warehouse.period import Selection

out_for_statements = click.option(
    "--out",
    type=options.FOLDER,
    help="The folder for the pages and charges.csv. Default: statements-PERIOD.",
)


@click.command()
@out_for_statements
@click.option("--email", is_flag=True, help="Also archive the statements, and mail each once.")
@click.option("--dry-run", is_flag=True, help="Write each mail in --out, and send nothing.")
@click.option(
    "--resend",
    metavar="ACCOUNT",
    multiple=True,
    help="Mail this account's again, or with charges.csv the finance office's. Repeatable.",
)
@click.option("--anonymize", is_flag=True, help="Hide users' and accounts' names, for a sample.")
@options.period
@options.site
@options.as_json
def statements(
    out: Path | None,
    email: bool,
    dry_run: bool,
    resend: tuple[str, ...],
    anonymize: bool,
    selection: "Selection",
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Write each account's statement for a period, and a CSV of all charges.

    A statement that has been mailed never changes. Late records and changed rates appear as a
    correction on the next.
    """
    if resend and not email:
        raise click.UsageError("--resend goes with --email.")
    from slurmcap.pipeline import Site
    from slurmcap.pipeline.statements import statements

    if anonymize:
        settings = config.statements.model_copy(update={"anonymize": True})
        config = config.model_copy(update={"statements": settings})
    with progress() as report:
        site = Site(db, config, report)
        done = statements(
            site, selection, out, email=email or dry_run, dry_run=dry_run, resend=resend
        )
    for each in done.notes:
        warn(each)
    if as_json:
        print_json(done)
    else:
        say(f"{done.period}: {done.total}.")
        if done.is_from_archive:
            say("These are as they were mailed. What has changed since will be on the next.")
        say(f"Wrote a page for each account, and charges.csv, in {done.folder}.")
        if done.mailed:
            say(str(done.mailed))
    if done.mailed:
        done.mailed.raise_failures()
