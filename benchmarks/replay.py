"""The replay's speed, as ratios to a plain SimPy queue timed in the same run.

    python benchmarks/replay.py KTH-SP2.swf.gz

The trace is Lars Malinowsky's, from the Parallel Workloads Archive.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import simpy

from slurmcap.cluster.limits import Limit, make_limits
from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import (
    CPU,
    amounts,
    flat_pools,
    flat_requests,
    make_nodes,
    make_requests,
)
from slurmcap.demo.history import DEFAULT_SEED
from slurmcap.demo.simulation import draw_scenario
from slurmcap.replay import EASY, Policy, make_jobs, replay

KTH_PROCESSORS = 100
KTH = Path(__file__).resolve().parents[2] / "shared/data/swf/KTH-SP2.swf.gz"
QUEUED, USERS = 50_000, 100
SLURM = Policy(weight_age=1000, weight_fair_share=1000, weight_size=100)


def best_seconds(*functions, rounds=5):
    """The least CPU time of each, taking turns so that a busy machine slows all alike."""
    times = np.empty((rounds + 1, len(functions)))
    for turn, index in np.ndindex(times.shape):
        started = time.process_time()
        functions[index]()
        times[turn, index] = time.process_time() - started
    return times[1:].min(axis=0)  # The first round compiles.


def simpy_fcfs(arrives_at, run_seconds, widths, capacity):
    environment = simpy.Environment()
    pool = simpy.Container(environment, capacity, init=capacity)
    waits = []

    def job(seconds, width):
        arrived_at = environment.now
        yield pool.get(width)
        waits.append(environment.now - arrived_at)
        yield environment.timeout(seconds)
        yield pool.put(width)

    def source():
        for at, seconds, width in zip(arrives_at, run_seconds, widths, strict=True):
            yield environment.timeout(at - environment.now)
            environment.process(job(seconds, width))

    environment.process(source())
    environment.run()
    return waits


def deep_queue(tasks, *, is_flat=False, over_seconds=0):
    """50,000 jobs in arrays of so many tasks, for 256 GPUs, of which a user may hold 64.

    Each array has its own owner, size and time limit. Fair share, age and backfill are on.
    """
    rng = np.random.default_rng(0)
    array = np.arange(QUEUED) // tasks
    gpus, user = (rng.choice(among, QUEUED)[array] for among in ([1, 2, 4, 8, 16], USERS))
    longest = rng.exponential(3600, QUEUED)[array]
    time_limits = np.ceil(longest * rng.uniform(1, 4, QUEUED)[array] / 60) * 60
    seconds = longest * rng.uniform(0.8 if tasks > 1 else 1, 1, QUEUED)
    at = np.sort(rng.uniform(0, over_seconds, QUEUED))[array * tasks]
    if is_flat:
        nodes, requests = flat_pools([256]), flat_requests(gpus)
    else:
        nodes = make_nodes(amounts([8] * 32))
        requests = make_requests(amounts(gpus), nodes=(gpus + 7) // 8)
    jobs = make_jobs(requests, at, seconds, time_limits, user=user, account=user // 5)
    caps = [Limit(np.flatnonzero(user == each), 64) for each in range(USERS)]
    limits = make_limits(requests, caps)
    return lambda: replay(make_cluster(nodes), jobs, SLURM, limits=limits)


def against_simpy(trace):
    swf = np.loadtxt(trace, comments=";", usecols=(1, 3, 4, 8))
    at, seconds, widths, limits = swf[(swf[:, 1] > 0) & (swf[:, 2] > 0)].T
    widths = widths.astype(int).clip(max=KTH_PROCESSORS)
    cluster = make_cluster(flat_pools([KTH_PROCESSORS], resource=CPU))
    jobs = make_jobs(flat_requests(widths, resource=CPU), at, seconds, np.maximum(limits, 1))
    lists = at.tolist(), seconds.tolist(), widths.tolist()
    demo = draw_scenario(DEFAULT_SEED)
    cases = [
        ("SimPy FCFS on KTH", len(at), lambda: simpy_fcfs(*lists, KTH_PROCESSORS), None),
        ("Flat EASY on KTH", len(at), lambda: replay(cluster, jobs, EASY), 20),
        ("Node level on the demo", len(demo.submitted), demo.run, 4),
        ("50,000 queued, in 5 arrays", QUEUED, deep_queue(10_000), 1),
        ("  in 500 arrays", QUEUED, deep_queue(100, over_seconds=86_400), 1),
        ("  each job different", QUEUED, deep_queue(1), 1),
        ("  the same, on a flat pool", QUEUED, deep_queue(1, is_flat=True), None),
    ]
    names, counts, runs, targets = zip(*cases, strict=True)
    rates = counts / best_seconds(*runs)
    for name, rate, target in zip(names, rates, targets, strict=True):
        aim = f" (target {target}×)" if target else ""
        print(f"{name:28}{rate:>11,.0f} jobs/s {rate / rates[0]:6.2f}×{aim}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path, default=KTH)
    against_simpy(parser.parse_args().trace)
