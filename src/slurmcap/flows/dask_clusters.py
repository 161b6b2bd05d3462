"""Starts the Dask cluster that the config names.

One that slurmcap starts lets in only those with its throwaway certificate.
"""

from contextlib import ExitStack
from typing import Any

import dask
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import LocalCluster
from distributed.deploy.spec import ProcessInterface

from slurmcap.config import Config
from slurmcap.config.plan import Dask
from slurmcap.errors import SlurmcapError


def open_cluster(config: Config, settings: Dask, stack: ExitStack) -> Any:
    """A cluster or its address. One on Slurm has no workers until `submit_workers`."""
    if settings.cluster not in ("local", "slurm"):
        return settings.cluster
    # Dask always opens HTTP ports, which have no password, so they are given nothing to serve.
    routes: dict[str, Any] = {
        f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")
    }
    stack.enter_context(dask.config.set(routes))
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if settings.cluster == "local":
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
    # The workers read their certificate from here, so it is on the site's shared file system.
    folder = (config.archive / "dask").resolve()
    for each in (config.archive, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    usual: dict[str, Any] = {"cores": 4, "processes": 1, "memory": "8GB", "walltime": "02:00:00"}
    usual |= {"security": True, "shared_temp_directory": str(folder), "log_directory": str(folder)}
    usual["job_script_prologue"] = ["export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"]
    usual |= {"scheduler_options": scheduler, "job_cls": _WorkerJob}
    try:
        cluster = SLURMCluster(**usual | settings.options)
    except (TypeError, ValueError) as error:
        raise SlurmcapError(
            f"Dask refused the options under [plan.dask]: {error}\n"
            "They are the arguments of dask-jobqueue's SLURMCluster."
        ) from error
    return stack.enter_context(cluster)


def submit_workers(cluster: Any, jobs: int) -> None:
    """Submits the workers' Slurm jobs, in place of any earlier ones."""

    async def settled() -> None:
        await cluster

    for count in (0, jobs):
        cluster.scale(jobs=count)
        cluster.sync(settled)
    for job in cluster.workers.values():
        if job.refusal:
            raise SlurmcapError(
                f"sbatch refused a Dask worker: {job.refusal}\n"
                "Correct `workers` or `options` under [plan.dask] in the config."
            )


class _WorkerJob(SLURMJob):  # type: ignore[misc]
    """Keeps sbatch's refusal, which Dask would raise where no caller can see it."""

    refusal = ""

    async def start(self) -> None:
        try:
            await super().start()
        except (OSError, RuntimeError, ValueError) as error:
            self.refusal = str(error).rpartition("stderr:")[2].strip() or str(error)
            await ProcessInterface.start(self)

    async def close(self) -> None:
        await super().close()
        # dask-jobqueue leaves this out, and the cluster then fails to close if a job is still held.
        await ProcessInterface.close(self)
