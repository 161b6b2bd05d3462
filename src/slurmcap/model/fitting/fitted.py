"""Puts a model together, with the period's jobs and what was observed of them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slurmcap.analysis.causes import Explanation, explain
from slurmcap.analysis.causes.names import UNEXPLAINED
from slurmcap.analysis.recorded import Recorded, read_recorded
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.analysis.recorded.tables import read_table
from slurmcap.analysis.waits import read_tiers
from slurmcap.cluster.nodes import GPU, node_sets
from slurmcap.model import Model, Result, Workload, predict
from slurmcap.model.calendar import absent_at_end
from slurmcap.model.fitting.configured import account_shares, read_configuration
from slurmcap.model.fitting.observed import observed_result
from slurmcap.model.fitting.scheduler import Scheduler, fit_scheduler, levels
from slurmcap.model.fitting.unexplained import carried_seconds
from slurmcap.model.fitting.whole_jobs import numbered_attempts, resuming_tiers, whole_jobs
from slurmcap.model.fitting.wording import describe
from slurmcap.model.model import Pool
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Fitted:
    model: Model
    workload: Workload
    observed: Result
    replayed: Result  # predict(model, workload): in-sample, so it flatters the model


def fit(
    history: History, recorded: Recorded | None = None, explanation: Explanation | None = None
) -> Fitted:
    """Pass the recorded schedule and its explanation where they are already at hand."""
    recorded = recorded or read_recorded(history)
    explanation = explanation or explain(history, recorded)
    attempts, config = numbered_attempts(recorded), read_configuration(history)
    resuming = resuming_tiers(attempts)
    scheduler = fit_scheduler(recorded, explanation, attempts, config, resuming)
    jobs = whole_jobs(recorded, attempts, resuming, recorded.from_at)
    workload = Workload(jobs, covered_spans(history))
    accounts = attempts.unique("account_index").sort("account_index")["account"].to_list()
    model = Model(
        cluster=recorded.cluster,
        pools=_pools(recorded, workload.to_at),
        from_at=workload.from_at,
        to_at=workload.to_at,
        policy=scheduler.policy,
        kinds=tuple(scheduler.kinds),
        tiers=_tier_order(history, scheduler, attempts),
        account_shares=account_shares(accounts, config),
        limits=tuple(explanation.rules),
        mechanisms=describe(recorded, scheduler, explanation.rules),
    )
    observed, bare = observed_result(recorded, attempts, model, workload), predict(model, workload)
    unexplained = explanation.seconds[:, UNEXPLAINED]
    carried = carried_seconds(jobs, unexplained, model.policy, observed, bare)
    workload = replace(workload, jobs=jobs.with_columns(carried_seconds=carried))
    return Fitted(model, workload, observed, bare.carrying(carried))


def covered_spans(history: History) -> tuple[tuple[float, float], ...]:
    spans = read_table(history, "covered_spans").sort("from_at").select("from_at", "to_at").rows()
    period = history.period
    return tuple(spans) or ((period.from_at.timestamp(), period.to_at.timestamp()),)


def _pools(recorded: Recorded, to_at: float) -> dict[str, Pool]:
    nodes, outages, _ = recorded.cluster
    gone = absent_at_end(outages, to_at)
    missing = np.bincount(outages.node[gone], outages.amount[gone, nodes.resource], len(nodes.pool))
    sizes, sets = nodes.capacity[:, nodes.resource], node_sets(nodes)
    fractions = dict(recorded.attempts.group_by("pool").agg(pl.col("gpu_fraction").mean()).rows())
    pools = {}
    for place, name in enumerate(recorded.pool_names):
        if PLACES[recorded.pool_resources[place]] != nodes.resource:
            continue
        own = np.flatnonzero((nodes.pool == place) & ((missing < sizes) | nodes.is_flat)).tolist()
        shape = {node: (sizes[node], sets[:, node].tobytes()) for node in own}
        counts = Counter(shape.values())
        own.sort(key=lambda node: (-counts[shape[node]] * sizes[node], shape[node], -node))
        fraction = fractions.get(name, 1.0) if nodes.resource == GPU else 1.0
        step = 1 if recorded.is_flat or not own else sizes[own[0]]
        capacity = (sizes - missing)[own].sum()
        pools[name] = Pool(float(capacity * fraction), float(step * fraction), fraction, tuple(own))
    return pools


def _tier_order(history: History, scheduler: Scheduler, attempts: pl.DataFrame) -> tuple[str, ...]:
    """The review's order. Where that has ties, the scheduler's, and then who waited least."""
    tiers, own = read_tiers(history), levels(scheduler.policy, scheduler.kinds)
    names = np.array([kind.tier for kind in scheduler.kinds])
    waits = dict(attempts.group_by("tier").agg(pl.col("wait_seconds").mean().fill_null(0)).rows())

    def standing(name: str) -> tuple[float, ...]:
        tier = tiers.get(name)
        stated = (tier.is_filler, tier.priority_rank) if tier else (False, len(tiers) + 1)
        return *stated, -float(np.median(own[names == name])), waits[name]

    return tuple(sorted(sorted(waits), key=standing))
