"""Nodes that only short jobs may use.

A reservation that always starts an hour from now keeps out the jobs that ask for more than an hour.
So users change nothing, and short jobs still run anywhere else too.
"""

import math
import shlex
from collections.abc import Iterator

import polars as pl

from slurmcap.cluster import hostlist
from slurmcap.cluster.scenario import ShortJobs
from slurmcap.model import WORK
from slurmcap.planning.option import Policy
from slurmcap.planning.predictions import Goal
from slurmcap.planning.situation import Situation
from slurmcap.units import HOUR, MINUTE, duration

SHORT_SECONDS = (10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 12 * HOUR)
# Short jobs are worth their own nodes where they are many, and little of the work.
MOST_SHORT_WORK, FEWEST_SHORT_JOBS = 0.15, 0.2
NEARLY_ALL = 0.9
ROOM = (2, 4)  # times what those jobs hold on average
_NO_NODES = "Without a listing of nodes, the line names none. It needs Slurm 23.11 or later."


def propose(goal: Goal) -> Iterator[Policy]:
    site = goal.situation
    jobs = site.jobs_of(*goal.promises).filter(~pl.col("pool").is_in(list(site.condo_pools)))
    if (seconds := _longest_short_limit(jobs)) is None:
        return
    work = jobs.group_by("pool").agg(WORK.filter(_is_short(seconds)).sum()).sort("pool")
    for room in ROOM:
        loads = {pool: room * own / site.covered_seconds for pool, own in work.rows()}
        counts = {pool: _count(site, pool, own) for pool, own in loads.items()}
        if nodes := tuple(own for own in counts.items() if own[1]):
            yield policy(site, ShortJobs(seconds, nodes))


def policy(site: Situation, kept: ShortJobs) -> Policy:
    names = {pool: shlex.quote(f"ReservationName=short-jobs-{pool}") for pool, _ in kept.nodes}
    start = f"StartTime=now+{kept.longest_seconds / MINUTE + 1:.0f}minutes Duration=UNLIMITED"
    return Policy(
        "split_short_jobs",
        f"keep nodes for jobs that ask for {duration(kept.longest_seconds)} or less",
        short_jobs=kept,
        commands=tuple(
            f"scontrol create reservation {names[pool]} {_nodes(site, pool, count)} "
            f"{start} Flags=TIME_FLOAT,IGNORE_JOBS Users=root"
            for pool, count in kept.nodes
        ),
        undo_commands=tuple(f"scontrol delete {name}" for name in names.values()),
        cautions=() if all(site.model.node_names) else (_NO_NODES,),
    )


def _is_short(seconds: float) -> pl.Expr:
    """By time limit, as that is all that the scheduler knows of a job's length."""
    return pl.col("time_limit_seconds") <= seconds


def _longest_short_limit(jobs: pl.DataFrame) -> float | None:
    most_work = MOST_SHORT_WORK * jobs.select(WORK.sum()).item()
    counts = {
        seconds: short.height
        for seconds in SHORT_SECONDS
        if (short := jobs.filter(_is_short(seconds))).select(WORK.sum()).item() <= most_work
    }
    most = max(counts.values(), default=0)
    if most <= FEWEST_SHORT_JOBS * jobs.height:
        return None
    # A longer limit that brings few more jobs would only take more nodes from the others.
    return next(seconds for seconds, count in counts.items() if count >= NEARLY_ALL * most)


def _count(site: Situation, pool: str, load: float) -> int:
    """Never over half of a pool, or so many that its widest job would no longer fit."""
    if pool not in site.loads:
        return 0
    size, capacity = site.model.pools[pool].node_size, site.capacity(pool)
    most = min(capacity / 2, capacity - site.loads[pool].widest)
    return max(0, min(math.ceil(load / size), int(most / size)))


def _nodes(site: Situation, pool: str, count: int) -> str:
    own = site.model.pools[pool]
    names = [site.model.node_names[row] for row in own.nodes[:count]]
    if all(names):
        return shlex.quote(f"Nodes={hostlist.compress(names)}")
    tres = "gres/gpu" if own.resource == "gpu" else "cpu"
    return f"TRES={tres}={count * own.node_size:.0f}"
