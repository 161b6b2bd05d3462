"""Runs a replay: the one function that other parts call."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.cluster.arrays import NONE, floats, ints
from slurmcap.cluster.limits import Limits, make_limits
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.reference import by_reference
from slurmcap.replay import engine, flat_easy
from slurmcap.replay.checks import check_inputs, checked_policy
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy, Tier
from slurmcap.replay.prepare import empty_log, prepare
from slurmcap.replay.schedule import Outcome, Schedule


def replay(
    cluster: Cluster,
    jobs: Jobs,
    policy: Policy,
    *,
    limits: Limits | None = None,
    tiers: Sequence[Tier] = (Tier(),),
    account_shares: ArrayLike | None = None,
    account_parents: ArrayLike = NONE,
    speeds: ArrayLike | None = None,
    until: float = math.inf,
    most_queued: float = math.inf,
) -> Schedule:
    """Schedules the jobs, to the last one's end or up to `until`.

    The same input gives the same schedule. No input is changed and the GIL is released, so
    threads can share one cluster and one set of jobs. Inconsistent input raises ValueError.

    Accounts are right under the root and have equal shares, unless told otherwise. `speeds` is a
    table of (`jobs.speed_row`, node), and a job runs at the speed of its slowest node. Once more
    than `most_queued` jobs wait, the replay stops, and `stopped_at` says when.
    """
    policy = checked_policy(policy)
    limits = limits or make_limits(jobs.requests)
    if account_shares is None:
        account_shares = np.ones(jobs.account.max(initial=0) + 1)
    shares = floats(account_shares)
    accounts = shares, ints(account_parents, len(shares))
    speeds = np.ones((0, len(cluster.nodes.pool))) if speeds is None else floats(speeds)
    check_inputs(cluster, jobs, limits, tiers, accounts, speeds)
    if not len(jobs.tier):
        return empty_log(0, 0)
    is_textbook = until == math.inf and flat_easy.applies(cluster, jobs, policy, limits, tiers)
    if is_textbook and (schedule := flat_easy.schedule(cluster, jobs, policy, float(most_queued))):
        return schedule

    attempts, attempt_nodes = 4 * len(jobs.tier), 4 * len(jobs.started_on)
    entries = 256 * len(cluster.nodes.pool) + 8 * len(cluster.reservations.node) + attempts
    while True:
        log = empty_log(attempts, attempt_nodes)
        sim = prepare(cluster, jobs, policy, limits, tiers, accounts, speeds, log, entries)
        engine.run(by_reference(sim), float(until), float(most_queued))
        if sim.counters.entries > entries:
            entries *= 4
            continue
        # Requeues can outgrow any guess, but one run counts them exactly.
        attempts, attempt_nodes = sim.counters.attempts, sim.counters.attempt_nodes
        if attempts <= len(log.job) and attempt_nodes <= len(log.node):
            log = log._replace(stopped_at=float(sim.counters.stopped_at))
            return _by_job(log, attempts, attempt_nodes, until)


def _by_job(log: Schedule, attempts: int, attempt_nodes: int, until: float) -> Schedule:
    order = np.argsort(log.job[:attempts], kind="stable")
    whole: dict[str, Any] = {"node": log.node[:attempt_nodes].copy(), "stopped_at": log.stopped_at}
    columns = {name: own[order] for name, own in log._asdict().items() if name not in whole}
    schedule = Schedule(**columns | whole)
    is_unfinished = schedule.outcome >= Outcome.RUNNING
    schedule.ended_at[is_unfinished] = math.nan
    if until == log.stopped_at == math.inf:
        schedule.outcome[is_unfinished] = Outcome.STRANDED
    return schedule
