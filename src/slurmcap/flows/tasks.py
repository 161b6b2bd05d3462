"""Runs a step of the pipeline as a Prefect task."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.utilities.annotations import quote

from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.mail.archive import Entry
from slurmcap.pipeline import P, Site, T, ingest, nightly
from slurmcap.pipeline.timetable import Extent
from slurmcap.review.page import Page
from slurmcap.statements.charges import Charges
from slurmcap.units import counted
from slurmcap.warehouse.snapshot import Snapshot

_MOST_FILES_NAMED = 5


def as_task(
    step: Callable[Concatenate[Site, P], T], site: Site, /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """`environment.prepare` sets the number of retries and the pauses between them."""
    is_load = step in (ingest, nightly.load_new_data)
    name = f"{step.__name__}: {_subject(site, args[0], is_load=is_load)}"

    @task(
        # As a function, since Prefect would take braces in a file's name for a template.
        task_run_name=lambda: name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retry_condition_fn=_can_retry_help,
    )
    @wraps(step)
    def run(*args: Any, **kwargs: Any) -> T:
        with hiding_names(site, reads_new_data=is_load):
            return step(*args, **kwargs)

    # Quoted, or Prefect would walk through every value in them, and hand the step a copy.
    return run(*map(quote, (site, *args)), **{key: quote(each) for key, each in kwargs.items()})


def _subject(site: Site, first: object, *, is_load: bool) -> str:
    """Prefect keeps no task's arguments, so the name of its run must say what it worked on."""
    is_hidden, folder = site.config.review.anonymize, site.config.schedule.drop_folder
    match first:
        case Snapshot():
            # Statements may be in real names where the rest is not.
            is_named = is_hidden and not first.config.review.anonymize
            what = (
                first.period.label if is_named else f"{first.period.cluster} {first.period.label}"
            )
        case Page():
            what = f"{first.review.cluster} {first.review.period}"
        case Entry() | Charges():
            what = first.period if is_hidden else f"{first.cluster} {first.period}"
        case Extent():
            what = f"up to {first.to_at.astimezone(first.zone):%Y-%m-%d}"
        case [Path(), *_] if is_hidden or len(first) > _MOST_FILES_NAMED:
            what = counted(len(first), "file")
        case [Path(), *_]:
            what = ", ".join(Path(str(path)).name for path in first)
        case _ if is_load and folder:
            what = "the drop folder" if is_hidden else folder.name
        case _:
            what = "Slurm" if is_load else "all history"
    return what if is_hidden else f"{what} ({site.db.name})"


@contextmanager
def hiding_names(site: Site, *, reads_new_data: bool = False) -> Iterator[None]:
    """Prefect stores the text of each failure."""
    try:
        yield
    except Exception as error:
        # DuckDB reports a signal to stop as an error of its own.
        if not site.config.review.anonymize or str(error) == "Query interrupted":
            raise
        text = str(error) if isinstance(error, SlurmcapError) else traceback.format_exc()
        kind = TemporaryError if isinstance(error, TemporaryError) else SlurmcapError
        raise kind(site.without_names(text, is_of_new_data=reads_new_data)) from None


def _can_retry_help(task: Any, task_run: Any, state: State[Any]) -> bool:
    """A busy database or an unreachable server can pass. A bad file will be bad again."""
    return isinstance(state.data, TemporaryError)


def _without_traceback(record: logging.LogRecord) -> bool:
    """A refusal explains itself. Only a bug needs its traceback."""
    if record.exc_info and isinstance(record.exc_info[1], SlurmcapError):
        record.exc_info = None
    return True


for _name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
    logging.getLogger(_name).addFilter(_without_traceback)
