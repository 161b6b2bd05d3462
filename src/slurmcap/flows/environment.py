"""Keeps Prefect on this machine and behind a password."""

import os
import secrets

from slurmcap.config import Config

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}


def prepare(config: Config) -> None:
    os.environ.update(_NO_TELEMETRY)
    # A site's proxy would otherwise be sent the calls to the local server.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [exempt, "127.0.0.1,localhost"]))

    # Prefect's own database is readable by all, and holds the names of files and users.
    home = config.archive / "prefect"
    config.archive.mkdir(mode=0o700, parents=True, exist_ok=True)
    home.mkdir(mode=0o700, exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(home.resolve()))

    if not os.environ.get("PREFECT_API_URL"):
        # Without this, every user of a login node could reach the temporary server.
        secret = os.environ.setdefault("PREFECT_API_AUTH_STRING", f"slurmcap:{secrets.token_hex()}")
        os.environ["PREFECT_SERVER_API_AUTH_STRING"] = secret
