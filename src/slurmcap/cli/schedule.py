import signal
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, progress, say, warn
from slurmcap.config import DEFAULT_PATH, load_config
from slurmcap.errors import SlurmcapError

if TYPE_CHECKING:
    from slurmcap.pipeline import Site
    from slurmcap.pipeline.unattended import Outcome


@click.command()
@click.option("--once", is_flag=True, help="Do whatever is due and exit, without Prefect.")
@click.option(
    "--backfill",
    type=options.QUARTER,
    help="Archive the missing reviews from this quarter on, or all, and exit. Mails nobody.",
)
@options.cluster
@options.db
@options.config
@options.as_json
def schedule(
    once: bool,
    backfill: str | None,
    cluster: str | None,
    db: Path,
    config: Path | None,
    as_json: bool,
) -> None:
    """Load new data each night, and mail the review and any statements when they are due.

    It serves Prefect deployments until it is stopped, on the server that PREFECT_API_URL names or
    else on one of its own. Where no daemon is allowed, have cron run it with --once.
    """
    if once and backfill:
        raise click.UsageError("Give either --once or --backfill.")
    if as_json and not (once or backfill):
        raise click.UsageError("--json needs --once or --backfill.")
    settings = options.limit_threads(load_config(config))
    from slurmcap.flows.dask_runner import workers_for
    from slurmcap.pipeline import Site, unattended

    if not backfill:
        if not settings.mail.to:
            warn("Warning: [mail] has no `to`, so reviews are archived and not mailed.")
        if not settings.mail.admin:
            warn("Warning: [mail] has no `admin`, so nobody is told when a run fails.")
    if not (once or backfill):
        path = config or (DEFAULT_PATH if DEFAULT_PATH.exists() else None)
        _serve(Site(db, settings, warn), path, cluster)
        return
    with progress() as report:
        site = Site(db, settings, report, workers_for(settings))
        if backfill:
            outcome = unattended.backfill(site, backfill, cluster)
        else:
            outcome = unattended.run_due(site, cluster)
    _print_outcome(outcome, settings.archive, as_json=as_json)
    outcome.raise_problems()


def _print_outcome(outcome: "Outcome", archive: Path, *, as_json: bool) -> None:
    if as_json:
        print_json(outcome)
        return
    for entry in outcome.archived:
        say(f"Archived the review ({entry.title}) in {archive / entry.place}.")
    for delivery in (*outcome.deliveries, *outcome.statements):
        say(str(delivery))
    for warning in outcome.warnings:
        say(f"{warning.title}. {warning.detail.splitlines()[0]}")
    if not (outcome.archived or outcome.deliveries or outcome.statements or outcome.problems):
        say("No review was due.")


def _serve(site: "Site", config_path: Path | None, cluster: str | None) -> None:
    from slurmcap.flows.environment import joined_server, password_file, prepare

    url, port, password = joined_server(), site.config.schedule.port, password_file(site.config)
    prepare(site.config, port=port)

    from slurmcap.flows import deployments
    from slurmcap.flows.joined import joining
    from slurmcap.flows.server import own_server
    from slurmcap.mail.alerts import Problem
    from slurmcap.pipeline.timetable import quarterly_cron, timezone_of
    from slurmcap.pipeline.unattended import report_failure

    described = deployments.describe(site.db, config_path, site.config, cluster)
    server: AbstractContextManager[None]
    server = joining(url) if url else own_server(port, password.with_name("server.log"))
    # Until Prefect takes the signal over, so that a stop during start-up is clean too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    warn("Joining the Prefect server" if url else "Starting a Prefect server")
    try:
        with server:
            if not url:
                say(f"Prefect's UI is at http://127.0.0.1:{port}, and its password in {password}.")
            nightly, quarterly = site.config.schedule.nightly, quarterly_cron(site.config)
            zone = timezone_of(site.config)
            say(f'Serving "{nightly}" (nightly) and "{quarterly}" (quarterly), in {zone}.')
            deployments.serve_for_ever(described)
    except Exception as error:
        detail = str(error) if isinstance(error, SlurmcapError) else repr(error)
        report_failure(site, cluster, Problem("The schedule has stopped", detail))
        raise
