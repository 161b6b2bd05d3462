"""Flows that run the pipeline, with each of its steps as a task."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from slurmcap import pipeline
from slurmcap.config import load_config
from slurmcap.errors import TemporaryError
from slurmcap.pipeline import P, T
from slurmcap.warehouse.period import Selection

RETRY_DELAYS_SECONDS: list[float] = [30, 120, 600]


def as_task(step: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    # The arguments go in a closure, since Prefect would hash and walk through every one of them.
    @task(
        name=step.__name__,
        description=step.__doc__,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS_SECONDS),
        retry_delay_seconds=RETRY_DELAYS_SECONDS,
        retry_condition_fn=_can_retry_help,
    )
    def run() -> T:
        return step(*args, **kwargs)

    return run()


def _can_retry_help(task: Any, task_run: Any, state: State[Any]) -> bool:
    """A busy database or an unreachable slurmdbd can pass. A bad file will be bad again."""
    return isinstance(state.data, TemporaryError)


def _site(db: Path, config: Path | None) -> pipeline.Site:
    return pipeline.Site(db, load_config(config), get_run_logger().info)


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
) -> Path:
    """Loads any files, then validates, measures, compares and renders. Gives the page's path."""
    site, selection = _site(db, config), Selection(cluster, quarter=quarter)
    if files:
        as_task(
            pipeline.ingest, site, files, timezone=timezone, cluster=cluster, must_cover=selection
        )
    pipeline.review(site, selection, out, run=as_task)
    return out / "review.html"
