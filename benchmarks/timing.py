"""The cost of whole processes, from their start to their exit."""

import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    memory_mib: float


def measure(*arguments):
    """Of Python with these arguments."""
    return measure_command(sys.executable, *arguments)


def measure_command(*arguments):
    """A small process starts the real one, whose peak memory would otherwise begin at ours."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "use = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(use.ru_utime + use.ru_stime, use.ru_maxrss / 1024)"
    )
    started = time.perf_counter()
    command = [sys.executable, "-Sc", launcher, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(time.perf_counter() - started, *map(float, done.stdout.split()))


def best(commands, rounds, before=lambda: None):
    """The least cost of each, taking turns so that a busy machine slows all alike."""
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            before()
            costs[name].append(measure(*command))
    return {name: Cost(*map(min, zip(*each, strict=True))) for name, each in costs.items()}


def report(costs, *ratios):
    for name, cost in costs.items():
        print(f"{name:34}{cost[0]:8.2f} s wall{cost[1]:8.2f} s CPU{cost[2]:7.0f} MiB")
    for upper, lower, target in ratios:
        wall, cpu = (costs[upper][at] / costs[lower][at] for at in (0, 1))
        print(f"{upper} / {lower}: {wall:.2f} wall, {cpu:.2f} CPU (target: {target})")
