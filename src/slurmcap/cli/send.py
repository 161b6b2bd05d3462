import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, progress, say
from slurmcap.config import Config

if TYPE_CHECKING:
    from slurmcap.pipeline import Site
    from slurmcap.review.page import Page

dry_run = click.option(
    "--dry-run", is_flag=True, help="Write the mail as review.eml in --out, and send nothing."
)
resend = click.option("--resend", is_flag=True, help="Mail it even to those who have had it.")


@dataclass(frozen=True)
class MailRequest:
    """What `review --email` was asked to do."""

    is_dry_run: bool
    resend: bool

    def check(self, site: "Site") -> None:
        from slurmcap.pipeline import mailing

        if not self.is_dry_run:
            mailing.require_mail_settings(site)

    def carry_out(self, site: "Site", page: "Page", out: Path, tell: Callable[[str], None]) -> None:
        from slurmcap.pipeline import mailing

        with progress() as report:
            site = replace(site, progress=report)
            if self.is_dry_run:
                delivery = mailing.preview(site, page, out)
            else:
                delivery = mailing.email(site, page, out, resend=self.resend)
        tell(str(delivery))


def mail_options(command: options.Command) -> options.Command:
    """Adds --email and its companions, and passes them as one `mail`, which is None without it."""

    @functools.wraps(command)
    def gathered(email: bool, dry_run: bool, resend: bool, **rest: Any) -> None:
        if (dry_run or resend) and not email:
            raise click.UsageError("--dry-run and --resend go with --email.")
        command(mail=MailRequest(dry_run, resend) if email else None, **rest)

    email = click.option("--email", is_flag=True, help="Also archive the review, and mail it.")
    return options.with_options(gathered, email, dry_run, resend)


@click.command()
@click.option("--quarter", help="The review's period, such as 2026Q3 or 2026. Default: the latest.")
@click.option("--cluster", metavar="NAME", help="Picks one of several clusters in the archive.")
@resend
@click.option("--force", is_flag=True, help="Mail it although its data failed a blocking check.")
@click.option("--reject", is_flag=True, help="Mail nothing, and keep a held review from everyone.")
@dry_run
@click.option("--out", type=options.FOLDER, default=".", help="The folder for a dry run's mail.")
@options.site
@options.as_json
def send(
    quarter: str | None,
    cluster: str | None,
    resend: bool,
    force: bool,
    reject: bool,
    dry_run: bool,
    out: Path,
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Mail an archived review to the leadership, exactly as it was stored.

    This releases a review that was held for approval, and finishes a delivery that failed. It
    refuses a review whose settings have changed since.
    """
    from slurmcap.pipeline import Site, mailing

    if reject:
        if resend or force or dry_run:
            raise click.UsageError("--reject does not go with --resend, --force or --dry-run.")
        title = mailing.reject(Site(db, config), quarter, cluster).title
        if as_json:
            print_json({"review": title, "is_rejected": True})
        else:
            say(f"Rejected the review ({title}). It goes to nobody unless you write it again.")
        return
    with progress() as report:
        delivery = mailing.send(
            Site(db, config, report),
            quarter,
            cluster,
            resend=resend,
            force=force,
            dry_run_into=out if dry_run else None,
        )
    if as_json:
        print_json(delivery)
    else:
        say(str(delivery))
