"""The replay's speed, as ratios to a plain SimPy queue timed in the same run.

    python benchmarks/replay.py KTH-SP2.swf.gz

The trace is Lars Malinowsky's, from the Parallel Workloads Archive.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import simpy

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


def against_simpy(trace):
    swf = np.loadtxt(trace, comments=";", usecols=(1, 3, 4, 8))
    at, seconds, widths, limits = swf[(swf[:, 1] > 0) & (swf[:, 2] > 0)].T
    widths = widths.astype(int).clip(max=KTH_PROCESSORS)
    cluster = make_cluster(flat_pools([KTH_PROCESSORS], resource=CPU))
    jobs = make_jobs(flat_requests(widths, resource=CPU), at, seconds, np.maximum(limits, 1))
    lists = at.tolist(), seconds.tolist(), widths.tolist()
    demo = draw_scenario(DEFAULT_SEED)
    peer, easy, full = np.array([len(at), len(at), len(demo.submitted)]) / best_seconds(
        lambda: simpy_fcfs(*lists, KTH_PROCESSORS), lambda: replay(cluster, jobs, EASY), demo.run
    )
    print(f"SimPy FCFS on KTH         {peer:>11,.0f} jobs/s")
    print(f"Flat EASY on KTH          {easy:>11,.0f} jobs/s  {easy / peer:5.1f}× (target 20×)")
    print(f"Node level on the demo    {full:>11,.0f} jobs/s  {full / peer:5.1f}× (target 2×)")


def deep_queue(depth, policy, is_flat):
    """So many jobs of mixed sizes, limits and users, all submitted at once to 256 GPUs."""
    rng = np.random.default_rng(0)
    gpus = rng.choice([1, 2, 4, 8, 16], depth)
    seconds = rng.exponential(3600, depth)
    if is_flat:
        nodes, requests = flat_pools([256]), flat_requests(gpus)
    else:
        nodes = make_nodes(amounts([8] * 32))
        requests = make_requests(amounts(gpus), nodes=(gpus + 7) // 8)
    limits = np.ceil(seconds * rng.uniform(1, 4, depth) / 60) * 60
    jobs = make_jobs(requests, 0, seconds, limits, user=rng.integers(100, size=depth))
    return lambda: replay(make_cluster(nodes), jobs, policy)


def against_depth():
    slurm = Policy(weight_age=1000, weight_fair_share=1000, weight_size=100)
    for name, policy, is_flat in [
        ("flat EASY", EASY, True),
        ("node level", slurm, False),
        ("flat Slurm", slurm, True),
    ]:
        runs = [deep_queue(depth, policy, is_flat) for depth in (12_500, 50_000)]
        shallow, deep = best_seconds(*runs, rounds=1)
        print(
            f"50,000 queued, {name:<11}{deep:>11.2f} s       {deep / shallow:5.1f}× the time of "
            "12,500 (linear 4×, quadratic 16×)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path, default=KTH)
    against_simpy(parser.parse_args().trace)
    against_depth()
