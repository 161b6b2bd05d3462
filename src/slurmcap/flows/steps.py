"""Flows that run the pipeline, with each of its steps as a task."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import Flow, get_run_logger

from slurmcap import pipeline
from slurmcap.config import load_config
from slurmcap.flows.artifacts import show
from slurmcap.flows.dask_runner import workers_for
from slurmcap.flows.tasks import as_task, hiding_names
from slurmcap.pipeline import P, T, mailing, unattended
from slurmcap.pipeline import statements as statement_steps
from slurmcap.review.mail_body import render_body
from slurmcap.warehouse.period import Selection

# Under `anonymize`, a deployment's cluster reaches its runs this way, and not through the server.
CLUSTER_VARIABLE = "SLURMCAP_SCHEDULED_CLUSTER"


class _Flow(Flow[P, T]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What the server is told. The name of a file or a cluster may hold a user's."""
        is_hidden = load_config(parameters.get("config")).review.anonymize
        return {} if is_hidden else super().serialize_parameters(parameters)


def _flow(name: str) -> Callable[[Callable[P, T]], Flow[P, T]]:
    return lambda function: _Flow(function, name=name, persist_result=False)


@_flow("slurmcap-ingest")
def ingest(
    files: list[Path], db: Path, config: Path | None = None, timezone: str | None = None
) -> int:
    """Loads files or folders, and gives the number of new attempts."""
    with _site(db, config) as site:
        loaded = as_task(pipeline.ingest, site.without_file_names(), files, timezone=timezone)
    return loaded.new_attempts


@_flow("slurmcap-review")
def review(
    db: Path,
    out: Path,
    files: list[Path] | None = None,
    config: Path | None = None,
    timezone: str | None = None,
    quarter: str | None = None,
    cluster: str | None = None,
    email: bool = False,
) -> Path:
    """Loads any files, then validates, measures, compares and renders. Gives the page's path."""
    selection = Selection(cluster, quarter=quarter)
    with _site(db, config) as site:
        if email:
            mailing.require_mail_settings(site)
        if files:
            options: dict[str, Any] = {"timezone": timezone, "cluster": cluster}
            as_task(
                pipeline.ingest, site.without_file_names(), files, must_cover=selection, **options
            )
        page = pipeline.review(site, selection, out, run=as_task)
        show(page.review.period, page.review.quality, render_body(page).text)
        if email:
            site.progress(site.without_names(str(mailing.email(site, page, out, run=as_task))))
    return out / "review.html"


@_flow("slurmcap-statements")
def statements(
    db: Path,
    out: Path | None = None,
    config: Path | None = None,
    quarter: str | None = None,
    cluster: str | None = None,
    email: bool = False,
) -> Path:
    """Writes each account's statement, and with `email` mails each once. Gives their folder."""
    selection = Selection(cluster, quarter=quarter)
    with _site(db, config) as site:
        done = statement_steps.statements(site, selection, out, email=email, run=as_task)
        for each in done.notes:
            site.progress(site.without_names(each))
        if done.mailed:
            site.progress(str(done.mailed))
            done.mailed.raise_failures()
    return done.folder


@_flow("slurmcap")
def whatever_is_due(db: Path, config: Path | None = None, cluster: str | None = None) -> None:
    """Loads and checks new data, mails what is due, and tells the admin of faults."""
    cluster = cluster or os.environ.get(CLUSTER_VARIABLE)
    with _site(db, config) as site:
        _finish(site, unattended.run_due(site, cluster, run=as_task, show=show))


@_flow("slurmcap-backfill")
def backfill(
    db: Path, first: str = "all", config: Path | None = None, cluster: str | None = None
) -> None:
    """Archives the missing reviews from the quarter `first` on, and mails nobody."""
    cluster = cluster or os.environ.get(CLUSTER_VARIABLE)
    with _site(db, config) as site:
        _finish(site, unattended.backfill(site, first, cluster, run=as_task, show=show))


@contextmanager
def _site(db: Path, config: Path | None) -> Iterator[pipeline.Site]:
    settings = load_config(config)
    workers = workers_for(settings, is_in_flow=True)
    site = pipeline.Site(db, settings, get_run_logger().info, workers)
    with hiding_names(site):
        yield site


def _finish(site: pipeline.Site, outcome: unattended.Outcome) -> None:
    for delivery in (*outcome.deliveries, *outcome.statements):
        site.progress(site.without_names(str(delivery)))
    outcome.raise_problems()
