"""Runs a step of the pipeline as a Prefect task."""

import logging
from collections.abc import Callable
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.pipeline import P, T


def as_task(step: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """`environment.prepare` sets the number of retries and the pauses between them."""

    # The arguments go in a closure, since Prefect would hash and walk through every one of them.
    @task(
        name=step.__name__,
        description=step.__doc__,
        cache_policy=NO_CACHE,
        persist_result=False,
        retry_condition_fn=_can_retry_help,
    )
    def run() -> T:
        return step(*args, **kwargs)

    return run()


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
