"""What checkpoints cost, and what they save.

An attempt first resumes, if there is a checkpoint to resume from, and then takes turns at
working and writing a checkpoint. It writes none when its work is done.
"""

import numpy as np

from slurmcap.cluster.jit import kernel
from slurmcap.replay.state import Sim


@kernel
def work_left(sim: Sim, job: int) -> float:
    """In seconds on the nodes that it has."""
    work = sim.jobs.run_seconds[job] - sim.progress.saved_seconds[job]
    return float(work / sim.progress.speed[job])


@kernel
def seconds_to_finish(sim: Sim, job: int) -> float:
    tier = sim.jobs.tier[job]
    work = work_left(sim, job)
    seconds = _restart_seconds(sim, job) + work
    if work > sim.tiers.checkpoint_seconds[tier]:
        checkpoints = np.ceil(work / sim.tiers.checkpoint_seconds[tier]) - 1
        seconds += checkpoints * sim.tiers.checkpoint_cost_seconds[tier]
    return seconds


@kernel
def saved_and_overhead(sim: Sim, job: int, run_seconds: float) -> tuple[float, float]:
    """The work that an attempt has put into checkpoints after so long, and what they cost it."""
    tier = sim.jobs.tier[job]
    interval, cost = sim.tiers.checkpoint_seconds[tier], sim.tiers.checkpoint_cost_seconds[tier]
    restart = min(run_seconds, _restart_seconds(sim, job))
    written = np.floor((run_seconds - restart) / (interval + cost))
    return (written * interval if written else 0.0), restart + written * cost


@kernel
def _restart_seconds(sim: Sim, job: int) -> float:
    seconds: float = sim.tiers.restart_cost_seconds[sim.jobs.tier[job]]
    return seconds if sim.progress.saved_seconds[job] > 0 else 0.0
