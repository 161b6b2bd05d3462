"""Flows that run the pipeline, with each of its steps as a task."""

from pathlib import Path

from prefect import flow, get_run_logger

from slurmcap import pipeline
from slurmcap.config import load_config
from slurmcap.flows.artifacts import show
from slurmcap.flows.dask_runner import workers_for
from slurmcap.flows.tasks import as_task
from slurmcap.pipeline import mailing, unattended
from slurmcap.warehouse.period import Selection


@flow(name="slurmcap-ingest", persist_result=False)
def ingest(
    files: list[Path], db: Path, config: Path | None = None, timezone: str | None = None
) -> int:
    """Loads files or folders, and gives the number of new attempts."""
    return as_task(pipeline.ingest, _site(db, config), files, timezone=timezone).new_attempts


@flow(name="slurmcap-review", persist_result=False)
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
    from slurmcap.review.mail_body import render_body

    site, selection = _site(db, config), Selection(cluster, quarter=quarter)
    if email:
        mailing.require_mail_settings(site)
    if files:
        as_task(
            pipeline.ingest, site, files, timezone=timezone, cluster=cluster, must_cover=selection
        )
    result = pipeline.review(site, selection, out, run=as_task)
    show(result.review.period, result.review.quality, render_body(result).text)
    if email:
        site.progress(str(mailing.email(site, result, out, run=as_task)))
    return out / "review.html"


@flow(name="slurmcap", persist_result=False)
def whatever_is_due(db: Path, config: Path | None = None, cluster: str | None = None) -> None:
    """Loads and checks new data, mails the reviews that are due, and tells the admin of faults."""
    site = _site(db, config)
    _finish(site, unattended.run_due(site, cluster, run=as_task, show=show))


@flow(name="slurmcap-backfill", persist_result=False)
def backfill(
    db: Path, first: str = "all", config: Path | None = None, cluster: str | None = None
) -> None:
    """Archives the missing reviews from the quarter `first` on, and mails nobody."""
    site = _site(db, config)
    _finish(site, unattended.backfill(site, first, cluster, run=as_task, show=show))


def _site(db: Path, config: Path | None) -> pipeline.Site:
    settings = load_config(config)
    return pipeline.Site(
        db, settings, get_run_logger().info, workers_for(settings, is_in_flow=True)
    )


def _finish(site: pipeline.Site, outcome: unattended.Outcome) -> None:
    for delivery in outcome.deliveries:
        site.progress(str(delivery))
    outcome.raise_problems()
