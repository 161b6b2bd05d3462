"""Runs replays on the Dask cluster that the config names."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from slurmcap.config import Config
from slurmcap.config.plan import Dask
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.scenarios.workers import Answer, Count, Replayer, RunAll, Task, gathered

# Workers that are Slurm jobs have a queue to get through.
WORKER_WAIT_SECONDS = 3600
# So many sets of workers may end before one replay does: a replay can outlast their time limit.
WORKER_SETS_PER_REPLAY = 3
_LOOK_SECONDS = 2


class _NoWorkers(Exception):
    """Every worker has gone, as Slurm jobs do at their time limit."""


class _StillRunning(Exception):
    pass


def workers_for(
    config: Config, *, is_in_flow: bool = False
) -> Callable[[str], AbstractContextManager[RunAll]] | None:
    """In a flow the replays are Prefect tasks, if the workers can reach Prefect's server."""
    if config.plan.dask is None:
        return None
    if not all(map(find_spec, ("prefect_dask", "dask_jobqueue"))):
        raise SlurmcapError(
            "The config names a Dask cluster, and Dask is not installed.\n"
            'Run `pip install "slurmcap[dask]"`, or remove [plan.dask].'
        )
    from slurmcap.flows.environment import joined_server

    is_reachable = config.plan.dask.cluster == "local" or bool(joined_server())
    return partial(_workers, config, config.plan.dask, is_in_flow and is_reachable)


@contextmanager
def _workers(config: Config, settings: Dask, as_tasks: bool, period: str) -> Iterator[RunAll]:
    from distributed import Client, KilledWorker, WorkerPlugin

    from slurmcap.flows.dask_clusters import open_cluster, submit_workers

    def start_workers() -> None:
        if settings.cluster == "slurm":
            submit_workers(cluster, settings.workers)
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)

    with ExitStack() as stack:
        with _explaining_silence(settings):
            cluster = open_cluster(config, settings, stack)
            client: Any = stack.enter_context(
                _prefect_client(cluster) if as_tasks else Client(cluster)
            )
            start_workers()
        names: dict[int, str] = {}

        def run_all(
            bench: Replayer[Task, Answer], trials: Sequence[Task], count: Count | None = None
        ) -> list[Answer]:
            if id(bench) not in names:
                # As a plugin, the jobs travel once, and also reach workers that start later.
                name = names[id(bench)] = f"slurmcap-{uuid4()}"
                plugin: Any = WorkerPlugin()
                plugin.bench = bench
                client.register_plugin(plugin, name)
                stack.callback(client.unregister_worker_plugin, name)
            replay = _as_task(period) if as_tasks else _replay
            futures = [client.submit(replay, names[id(bench)], t, pure=False) for t in trials]
            try:
                with _explaining_silence(settings):
                    return gathered((_outcome(client, f, start_workers) for f in futures), count)
            except (_NoWorkers, KilledWorker) as error:
                raise SlurmcapError(
                    "Dask's workers kept ending before a replay was done.\nGive them more time or "
                    "memory: on Slurm, `walltime` and `memory` in `options` under [plan.dask]."
                ) from error

        yield run_all


@contextmanager
def _explaining_silence(settings: Dask) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, CancelledError) as error:
        raise TemporaryError(
            f"The Dask cluster {settings.cluster!r} did not start or answer: {error}\n"
            "Check [plan.dask] in the config, or remove it to replay on this machine."
        ) from error


def _outcome(client: Any, future: Any, start_workers: Callable[[], None]) -> Any:
    """Left to itself, Dask would wait for ever once the last worker has gone."""

    def look() -> Any:
        try:
            return future.result(timeout=_LOOK_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
            raise _StillRunning if client.nthreads() else _NoWorkers from None

    while_running = Retrying(retry=retry_if_exception_type(_StillRunning))
    with_new_workers = Retrying(
        retry=retry_if_exception_type(_NoWorkers),
        stop=stop_after_attempt(WORKER_SETS_PER_REPLAY),
        before_sleep=lambda _: start_workers(),
        reraise=True,
    )
    return with_new_workers(lambda: while_running(look))


@contextmanager
def _prefect_client(cluster: Any) -> Iterator[Any]:
    from prefect import get_client
    from prefect.settings import PREFECT_API_URL, temporary_settings
    from prefect_dask.client import PrefectDaskClient

    # Told nothing of a temporary server, each worker would start one of its own.
    address = str(get_client(sync_client=True).api_url)
    with temporary_settings({PREFECT_API_URL: address}), PrefectDaskClient(cluster) as client:
        yield client


def _as_task(period: str) -> Any:
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    named = task(name="replay", task_run_name=f"replay: {period}", retries=0)(_replay)
    return named.with_options(cache_policy=NO_CACHE, persist_result=False)


def _replay(plugin: str, trial: object) -> Any:
    from distributed import get_worker

    holder: Any = get_worker().plugins[plugin]
    return holder.bench.run(trial)
