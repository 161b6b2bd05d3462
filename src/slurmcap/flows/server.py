"""slurmcap's own Prefect server, as a child process that cannot outlive its parent."""

import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenacity import RetryError, retry, retry_if_result, stop_after_delay, wait_fixed

from slurmcap.errors import SlurmcapError

START_SECONDS = 300
STOP_SECONDS = 20


@contextmanager
def own_server(port: int, log: Path) -> Iterator[None]:
    """If the server dies, this process is told to stop, and the block ends in an error."""
    _require_free(port)
    command = ["server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            # So that Ctrl-C stops the runs first, while there is still a server to tell.
            start_new_session=True,
        )
    is_stopping, has_died = threading.Event(), threading.Event()

    def watch() -> None:
        process.wait()
        if not is_stopping.is_set():
            has_died.set()
            os.kill(os.getpid(), signal.SIGTERM)

    try:
        _wait_until_listening(process, port, log)
        threading.Thread(target=watch, daemon=True).start()
        yield
    finally:
        is_stopping.set()
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        if has_died.is_set():
            raise SlurmcapError(f"The Prefect server stopped.\nSee {log}, and start again.")


def _require_free(port: int) -> None:
    """Whoever has the port would otherwise be sent the password."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise SlurmcapError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}.\n"
            "Set another `port` under [schedule], or join a server with PREFECT_API_URL."
        ) from error


def _wait_until_listening(process: subprocess.Popen[bytes], port: int, log: Path) -> None:
    @retry(
        retry=retry_if_result(lambda is_listening: not is_listening),
        stop=lambda state: process.poll() is not None or stop_after_delay(START_SECONDS)(state),
        wait=wait_fixed(0.3),
    )
    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        listens()
    except RetryError:
        raise SlurmcapError(f"The Prefect server did not start.\nSee {log}.") from None


def _stop_with_parent() -> None:
    """The pipe closes however the parent ends, a SIGKILL included."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
