"""A Prefect server that the site runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect import get_client

from slurmcap.errors import SlurmcapError


@contextmanager
def joining(url: str) -> Iterator[None]:
    """Checks the server, and explains its failures then and later."""
    shown = httpx.URL(url).copy_with(username=None, password=None)
    try:
        with get_client(sync_client=True) as client:
            client.hello()
        yield
    except httpx.HTTPStatusError as error:
        raise SlurmcapError(
            f"The Prefect server at {shown} answered {error.response.status_code}.\nCheck that "
            "PREFECT_API_URL ends in /api, and that PREFECT_API_AUTH_STRING holds its password."
        ) from error
    except httpx.HTTPError as error:
        raise SlurmcapError(
            f"The Prefect server at {shown} could not be reached: {error}.\n"
            "Start it, or unset PREFECT_API_URL to let slurmcap run its own."
        ) from error
