"""Runs the plan's replays on the Dask cluster that the config names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from slurmcap.config import Config
from slurmcap.config.plan import Dask
from slurmcap.errors import SlurmcapError, TemporaryError

if TYPE_CHECKING:
    from slurmcap.planning.options.outcome import Outcome
    from slurmcap.planning.options.replays import RunAll, Workers
    from slurmcap.planning.options.trials import Bench, Trial

# Workers that are Slurm jobs have a queue to get through.
WORKER_WAIT_SECONDS = 3600


def workers_for(config: Config, *, is_in_flow: bool = False) -> "Workers | None":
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
def _workers(config: Config, settings: Dask, as_tasks: bool) -> Iterator["RunAll"]:
    from distributed import Client, WorkerPlugin

    with ExitStack() as stack:
        try:
            cluster = _cluster(config, settings, stack)
            client: Any = stack.enter_context(
                _prefect_client(cluster) if as_tasks else Client(cluster)
            )
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except (OSError, RuntimeError) as error:
            raise TemporaryError(
                f"The Dask cluster {settings.cluster!r} did not start or answer: {error}\n"
                "Check [plan.dask] in the config, or remove it to replay on this machine."
            ) from error
        names: dict[int, str] = {}

        def run_all(bench: "Bench", trials: list["Trial"]) -> list["Outcome"]:
            if id(bench) not in names:
                # As a plugin, the jobs travel once, and also reach workers that start later.
                name = names[id(bench)] = f"slurmcap-{uuid4()}"
                plugin: Any = WorkerPlugin()
                plugin.bench = bench
                client.register_plugin(plugin, name)
                stack.callback(client.unregister_worker_plugin, name)
            replays = (partial(_replay, names[id(bench)], trial) for trial in trials)
            futures = [client.submit(_task(r) if as_tasks else r, pure=False) for r in replays]
            return list(client.gather(futures))

        yield run_all


def _cluster(config: Config, settings: Dask, stack: ExitStack) -> Any:
    """One that slurmcap starts lets in only those with its throwaway certificate."""
    if settings.cluster not in ("local", "slurm"):
        return settings.cluster
    import dask

    # Dask always opens HTTP ports, which have no password, so they are given nothing to serve.
    routes: dict[str, Any] = {
        f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")
    }
    stack.enter_context(dask.config.set(routes))
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if settings.cluster == "local":
        from distributed import LocalCluster

        return stack.enter_context(
            LocalCluster(
                n_workers=settings.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,
                dashboard_address=None,
                scheduler_kwargs=scheduler,
            )
        )
    from dask_jobqueue import SLURMCluster

    # The workers read their certificate from here, so it is on the site's shared file system.
    folder = (config.archive / "dask").resolve()
    for each in (config.archive, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    usual: dict[str, Any] = {"cores": 4, "processes": 1, "memory": "8GB", "walltime": "02:00:00"}
    usual |= {"security": True, "shared_temp_directory": str(folder), "log_directory": str(folder)}
    usual["job_script_prologue"] = ["export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"]
    try:
        cluster = SLURMCluster(**{**usual, "scheduler_options": scheduler, **settings.options})
    except (TypeError, ValueError) as error:
        raise SlurmcapError(
            f"Dask refused the options under [plan.dask]: {error}\n"
            "They are the arguments of dask-jobqueue's SLURMCluster."
        ) from error
    stack.enter_context(cluster).scale(jobs=settings.workers)
    return cluster


@contextmanager
def _prefect_client(cluster: Any) -> Iterator[Any]:
    from prefect import get_client
    from prefect.settings import PREFECT_API_URL, temporary_settings
    from prefect_dask.client import PrefectDaskClient

    # Told nothing of a temporary server, each worker would start one of its own.
    address = str(get_client(sync_client=True).api_url)
    with temporary_settings({PREFECT_API_URL: address}), PrefectDaskClient(cluster) as client:
        yield client


def _task(replay: "partial[Outcome]") -> Any:
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    @task(name="replay", cache_policy=NO_CACHE, persist_result=False, retries=0)
    def run() -> "Outcome":
        return replay()

    return run


def _replay(plugin: str, trial: "Trial") -> "Outcome":
    from distributed import get_worker

    holder: Any = get_worker().plugins[plugin]
    outcome: Outcome = holder.bench.run(trial)
    return outcome
