"""Runs a replay: the one function that other parts call."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.cluster.arrays import floats
from slurmcap.cluster.limits import Limits, make_limits
from slurmcap.cluster.model import Cluster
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
    until: float = math.inf,
) -> Schedule:
    """Schedules the jobs, to the last one's end or up to `until`.

    The same input gives the same schedule. No input is changed and the GIL is released, so
    threads can share one cluster and one set of jobs. Accounts have equal fair shares unless
    `account_shares` says otherwise. Inconsistent input raises ValueError.
    """
    policy = checked_policy(policy)
    limits = limits or make_limits(jobs.requests)
    if account_shares is None:
        account_shares = np.ones(jobs.account.max(initial=0) + 1)
    shares = floats(account_shares)
    check_inputs(cluster, jobs, limits, tiers, shares)
    if not len(jobs.tier):
        return empty_log(0, 0)
    if until == math.inf and flat_easy.applies(cluster, jobs, policy, limits, tiers):
        return flat_easy.schedule(cluster, jobs, policy)

    attempts, attempt_nodes = 4 * len(jobs.tier), 4 * len(jobs.started_on)
    while True:
        log = empty_log(attempts, attempt_nodes)
        sim = prepare(cluster, jobs, policy, limits, tiers, shares, log)
        engine.run(sim, float(until))
        # Requeues can outgrow any guess, but one run counts them exactly.
        attempts, attempt_nodes = sim.counters.attempts, sim.counters.attempt_nodes
        if attempts <= len(log.job) and attempt_nodes <= len(log.node):
            return _by_job(log, attempts, attempt_nodes, until)


def _by_job(log: Schedule, attempts: int, attempt_nodes: int, until: float) -> Schedule:
    order = np.argsort(log.job[:attempts], kind="stable")
    columns = {name: column[order] for name, column in log._asdict().items() if name != "node"}
    schedule = Schedule(**columns, node=log.node[:attempt_nodes].copy())
    is_unfinished = schedule.outcome >= Outcome.RUNNING
    schedule.ended_at[is_unfinished] = math.nan
    if until == math.inf:
        schedule.outcome[is_unfinished] = Outcome.STRANDED
    return schedule
