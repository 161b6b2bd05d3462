"""Shortens the first run, in which numba compiles the replay and the sweep for the waits' causes.

numba compiles on one core, so a second process compiles one of the two. It does that by running it
on one job, which leaves the result in numba's cache.
"""

import gc
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Literal

import polars as pl
from numba.core import event

from slurmcap.analysis.causes import sweep
from slurmcap.analysis.causes.job_groups import JobTraits
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import bools, floats, ints
from slurmcap.cluster.jit import is_missing_from_cache
from slurmcap.cluster.limits import make_limits
from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, make_nodes, make_requests
from slurmcap.cluster.settings.limits import MATCHED_COLUMNS
from slurmcap.replay import EASY, engine, make_jobs, replay

Part = Literal["replay", "sweep"]

FUNCTIONS_PER_REPORT = 10


@contextmanager
def compiling_meanwhile(part: Part, progress: Callable[[str], None]) -> Iterator[None]:
    """Has that part compiled by the end of the block, and reports what the block compiles."""
    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compile", _Reporter(progress)))
        other = None
        if is_missing_from_cache({"replay": engine, "sweep": sweep}[part]):
            # If it fails, this process compiles the part itself, and shows any error.
            with suppress(OSError):
                other = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, part],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                stack.enter_context(other)
                stack.callback(other.kill)
        yield
        if other:
            progress(f"Compiling the {part}, for the first run only")
            other.wait()


class _Reporter(event.Listener):
    def __init__(self, progress: Callable[[str], None]) -> None:
        self.progress = progress
        self.count = 0

    def on_start(self, _: Any) -> None:
        pass

    def on_end(self, _: Any) -> None:
        self.count += 1
        if self.count % FUNCTIONS_PER_REPORT == 0:
            self.progress(f"Compiling, for the first run only ({self.count} functions so far)")


def run_on_one_job(part: str) -> None:
    cluster, requests = make_cluster(make_nodes(amounts([1], 1))), make_requests(amounts([1], 1))
    if part == "replay":
        replay(cluster, make_jobs(requests, [0], [1]), EASY)
        return
    attempt = {
        **dict.fromkeys(MATCHED_COLUMNS, ""),
        **{"eligible_at": 0, "started_at": 1, "used_from_at": 1, "used_until_at": 2},
        **{"nodes": 1, "queued_seconds": 1, "time_limit_seconds": 1},
        **{"resource": "gpu", "is_arrival": True, "is_filler": False},
    }
    recorded = Recorded(
        cluster, [], [], [], [], False, pl.DataFrame(attempt), requests, ints([0]), 0, 2
    )
    traits = JobTraits(floats([0]), bools([False]), ints([0]), bools([False]))
    sweep.sweep(recorded, traits, make_limits(requests))


if __name__ == "__main__":
    gc.disable()
    run_on_one_job(sys.argv[1])
