"""Serves the flows on their schedules."""

import hashlib
import os
from pathlib import Path
from typing import cast
from uuid import UUID

from prefect import Flow, get_client, serve
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.flows import steps
from slurmcap.mail.archive import file_name
from slurmcap.pipeline.timetable import quarterly_cron, timezone_of


def describe(
    db: Path, config_path: Path | None, config: Config, cluster: str | None
) -> list[RunnerDeployment]:
    """The nightly one first. Both schedules do whatever is due, which is what catches up."""
    zone = timezone_of(config)
    try:
        nightly = Cron(config.schedule.nightly, timezone=zone)
    except ValueError as error:
        raise SlurmcapError(
            f"`nightly` under [schedule] is not a cron line: {config.schedule.nightly!r}.\n"
            'Write 04:15 each night as "15 4 * * *".'
        ) from error
    suffix = f"-{file_name(cluster)}" if cluster else ""
    if cluster and config.review.anonymize:
        os.environ[steps.CLUSTER_VARIABLE] = cluster
        suffix, cluster = f"-{hashlib.sha256(cluster.encode()).hexdigest()[:8]}", None
    # Paths only: Prefect stores its parameters, and shows them to whoever can log in.
    parameters = {
        "db": str(db.absolute()),
        "config": config_path and str(config_path.absolute()),
        "cluster": cluster,
    }
    plans: dict[str, tuple[Flow[..., None], Schedule | None]] = {
        "nightly": (steps.whatever_is_due, nightly),
        "quarterly": (steps.whatever_is_due, Cron(quarterly_cron(config), timezone=zone)),
        "backfill": (steps.backfill, None),
    }
    return [
        RunnerDeployment.from_flow(
            flow,
            # Two clusters may share a site's server.
            name=name + suffix,
            schedule=schedule,
            parameters=parameters,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for name, (flow, schedule) in plans.items()
    ]


def serve_for_ever(deployments: list[RunnerDeployment]) -> None:
    """Starts with a run, so that what was missed while the machine was down waits no longer."""
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(cast(UUID, deployments[0].apply()))
    serve(*deployments, limit=1, print_starting_message=False)
