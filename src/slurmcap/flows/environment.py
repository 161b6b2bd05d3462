"""Keeps Prefect on this machine and behind a password."""

import os
import secrets
from pathlib import Path

from slurmcap.config import Config
from slurmcap.locks import locked
from slurmcap.private_files import write_text

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
# A site's own environment may change these.
_DEFAULTS = {
    "PREFECT_TASKS_DEFAULT_RETRIES": "3",
    "PREFECT_TASKS_DEFAULT_RETRY_DELAY_SECONDS": "30,120,600",
    # Its first start makes a database, which can take minutes on a busy login node.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
}


def joined_server() -> str | None:
    """The address of the site's own Prefect server, if the environment names one."""
    return os.environ.get("PREFECT_API_URL") or None


def password_file(config: Config) -> Path:
    return config.archive / "prefect" / "password"


def prepare(config: Config, *, port: int | None = None) -> None:
    """Without a site's server, Prefect will use slurmcap's own on `port`, else a temporary one."""
    os.environ.update(_NO_TELEMETRY)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    # A site's proxy would otherwise be sent the calls to the local server.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [exempt, "127.0.0.1,localhost"]))

    home = password_file(config).parent.resolve()
    with locked(config.archive / ".password.lock"):
        # Prefect's own database is readable by all, and holds the names of files and users.
        home.mkdir(mode=0o700, exist_ok=True)
        os.environ.setdefault("PREFECT_HOME", str(home))
        if joined_server():
            return
        secret = _password(password_file(config))
    os.environ.update(
        # Set even when empty, since Prefect would take an address from any .env in this folder.
        PREFECT_API_URL=f"http://127.0.0.1:{port}/api" if port else "",
        PREFECT_SERVER_EPHEMERAL_ENABLED=str(port is None),
        # Without these, every user of a login node could run code through the server.
        PREFECT_API_AUTH_STRING=secret,
        PREFECT_SERVER_API_AUTH_STRING=secret,
        # By default it copies its pages into site-packages, which may be read-only.
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
    )


def _password(path: Path) -> str:
    if not path.exists() or not path.read_text().strip():
        write_text(path, f"slurmcap:{secrets.token_urlsafe(24)}\n")
    return path.read_text().strip()
