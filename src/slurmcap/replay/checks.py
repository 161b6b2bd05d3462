"""Compiled code does not check its indices, so a replay's inputs are checked here first."""

import math
from collections.abc import Sequence

import numpy as np

from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.limits import Limits
from slurmcap.cluster.model import Cluster
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy, Tier


def check_inputs(
    cluster: Cluster,
    jobs: Jobs,
    limits: Limits,
    tiers: Sequence[Tier],
    accounts: tuple[Floats, Ints],
    speeds: Floats,
) -> None:
    count, node_count = len(jobs.requests.nodes), len(cluster.nodes.pool)
    columns = jobs._asdict()
    for name in columns.keys() - {"requests", "first_slot", "started_on"}:
        _require(columns[name].shape == (count,), f"{name} needs one value for each job")
    _require(len(limits.job_first) == count + 1, "the limits were made for other jobs")
    _require(
        np.array_equal(np.diff(jobs.first_slot), jobs.requests.nodes),
        "the jobs were made for other requests",
    )
    _require(np.isfinite(jobs.eligible_at).all(), "eligible_at must be known")
    for name in ("run_seconds", "time_limit_seconds"):
        _check_range(name, columns[name], 0, math.inf)
    _require(not (jobs.started_at < jobs.eligible_at).any(), "a job started before it was eligible")
    _require(
        not (jobs.started_at > jobs.cancelled_at).any(), "a job started after it was cancelled"
    )
    _require((jobs.after < np.arange(count)).all(), "a job can only come after an earlier row")
    _check_range("after", jobs.after, NONE, count)
    _check_range("node_set", jobs.requests.node_set, 0, len(cluster.nodes.set_first) - 1)
    _check_range("started_on", jobs.started_on, NONE, node_count)
    _check_range("an outage's node", cluster.outages.node, 0, node_count)
    _require(
        len(cluster.reservations.node_first) == node_count + 1,
        "the reservations were made for other nodes",
    )
    _check_range("tier", jobs.tier, 0, len(tiers))
    _check_range("partition", jobs.partition, NONE, math.inf)
    _check_range("user", jobs.user, 0, math.inf)
    shares, parents = accounts
    _check_range("account", jobs.account, 0, len(shares))
    _check_range("account_parents", parents, NONE, len(shares))
    _check_range("a charge's limit", limits.charge_limit, 0, len(limits.cap))
    _check_range("speed_row", jobs.speed_row, NONE, len(speeds))
    _require(speeds.shape[1:] == (node_count,), "speeds needs one column for each node")
    _require((speeds > 0).all(), "a speed must be above zero")
    _require(np.isfinite(jobs.fixed_priority).all(), "fixed_priority must be known")
    _check_range("usage_rate", jobs.usage_rate, 0, math.inf)
    _check_range("qos_factor", jobs.qos_factor, 0, math.inf)
    _check_range("partition_factor", jobs.partition_factor, 0, math.inf)
    for tier in tiers:
        _require(all(0 <= other < len(tiers) for other in tier.preempts), "no such tier to preempt")
        _require(tier.checkpoint_seconds > 0, "checkpoint_seconds must be above zero")
        costs = (
            tier.exempt_seconds,
            tier.grace_seconds,
            tier.checkpoint_cost_seconds,
            tier.restart_cost_seconds,
        )
        _check_range("a tier's times", np.array(costs), 0, math.inf)


def checked_policy(policy: Policy) -> Policy:
    """The policy with each setting in its proper type, so that 30 compiles as 30.0 does."""
    for name, value in policy._asdict().items():
        _require(value >= 0 or (name.startswith("weight") and value < 0), f"{name} is out of range")
    _require(policy.max_age_seconds > 0, "max_age_seconds must be above zero")
    _require(policy.half_life_seconds > 0, "half_life_seconds must be above zero")
    return Policy._make(type(usual)(value) for usual, value in zip(Policy(), policy, strict=True))


def _check_range(name: str, values: Ints | Floats, low: float, beyond: float) -> None:
    is_within = not len(values) or (low <= values.min() and values.max() < beyond)
    _require(is_within, f"{name} is out of range")


def _require(is_true: bool | np.bool_, problem: str) -> None:
    if not is_true:
        raise ValueError(f"cannot replay: {problem}")
