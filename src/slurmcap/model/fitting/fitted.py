"""Puts a model together, with the period's jobs and what was observed of them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slurmcap.analysis.causes import Explanation, explain
from slurmcap.analysis.causes.names import UNEXPLAINED
from slurmcap.analysis.recorded import Recorded, read_recorded
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.analysis.recorded.tables import read_table
from slurmcap.analysis.waits import read_tiers
from slurmcap.cluster.arrays import ints
from slurmcap.cluster.nodes import node_sets
from slurmcap.cluster.settings import Kind, SlurmSettings
from slurmcap.cluster.settings.priority import levels
from slurmcap.model import Model, Result, Workload
from slurmcap.model.calendar import absent_at_end
from slurmcap.model.fitting.checking import checked_replay
from slurmcap.model.fitting.observed import observed_result
from slurmcap.model.fitting.settings import fit_settings
from slurmcap.model.fitting.unexplained import unexplained_seconds
from slurmcap.model.fitting.whole_jobs import (
    KIND,
    as_tasks,
    numbered_attempts,
    pool_keys,
    resuming_tiers,
    whole_jobs,
)
from slurmcap.model.fitting.wording import describe
from slurmcap.model.model import Pool
from slurmcap.model.record import Check, Record
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Fitted:
    model: Model
    workload: Workload
    observed: Result
    replayed: Result  # not held to the record, and in-sample, so it flatters the model
    check: Check


def fit(
    history: History,
    recorded: Recorded | None = None,
    explanation: Explanation | None = None,
    before_replay: Callable[[Model, Workload], None] = lambda model, workload: None,
) -> Fitted:
    """Pass the recorded schedule and its explanation where they are already at hand."""
    recorded = recorded or read_recorded(history)
    explanation = explanation or explain(history, recorded)
    attempts = numbered_attempts(recorded)
    resuming = resuming_tiers(attempts)
    kinds = tuple(Kind(*row) for row in attempts.unique("kind").sort("kind").select(KIND).rows())
    settings = fit_settings(recorded, explanation, attempts, kinds)
    jobs = whole_jobs(recorded, attempts, resuming, recorded.from_at)
    workload = Workload(jobs, covered_spans(history))
    model = Model(
        cluster=recorded.cluster,
        pools=_pools(recorded, workload.to_at),
        node_names=tuple(recorded.node_names),
        from_at=workload.from_at,
        to_at=workload.to_at,
        settings=settings,
        kinds=kinds,
        tiers=_tier_order(history, settings.at(recorded.to_at - 1), kinds, attempts),
        resuming=tuple(resuming),
        mechanisms=describe(recorded, settings, kinds),
    )
    before_replay(model, workload)
    observed = observed_result(recorded, attempts, model, workload)
    workload, bare, check = checked_replay(
        model, workload, observed, as_tasks(attempts), history.period.resource
    )
    seconds = unexplained_seconds(
        workload.jobs, explanation.seconds[:, UNEXPLAINED], model.policy, observed, bare
    )
    workload = replace(workload, jobs=workload.jobs.with_columns(unexplained_seconds=seconds))
    replayed = bare.carrying(pl.lit(pl.Series(seconds)).gather("job"))
    record = Record(workload, observed, bare, replayed, check)
    return Fitted(replace(model, record=record), workload, observed, replayed, check)


def covered_spans(history: History) -> tuple[tuple[float, float], ...]:
    spans = read_table(history, "covered_spans").sort("from_at").select("from_at", "to_at").rows()
    period = history.period
    return tuple(spans) or ((period.from_at.timestamp(), period.to_at.timestamp()),)


def _pools(recorded: Recorded, to_at: float) -> dict[str, Pool]:
    nodes, outages, _ = recorded.cluster
    gone = absent_at_end(outages, to_at)
    measured = ints([PLACES[own] for own in recorded.pool_resources])[nodes.pool]
    absent = outages.node[gone]
    missing = np.bincount(absent, outages.amount[gone, measured[absent]], len(nodes.pool))
    sizes, sets = nodes.capacity[np.arange(len(nodes.pool)), measured], node_sets(nodes)
    on_gpus = recorded.attempts.filter(resource="gpu").group_by("pool")
    fractions = dict(on_gpus.agg(pl.col("gpu_fraction").mean()).rows())
    pools = {}
    for place, ((resource, name), key) in enumerate(pool_keys(recorded).items()):
        own = np.flatnonzero((nodes.pool == place) & ((missing < sizes) | nodes.is_flat)).tolist()
        shape = {node: (sizes[node], sets[:, node].tobytes()) for node in own}
        counts = Counter(shape.values())
        own.sort(key=lambda node: (-counts[shape[node]] * sizes[node], shape[node], -node))
        fraction = fractions.get(name, 1.0) if resource == "gpu" else 1.0
        step = 1 if recorded.is_flat or not own else sizes[own[0]]
        capacity = (sizes - missing)[own].sum()
        pools[key] = Pool(
            float(capacity * fraction),
            float(step * fraction),
            fraction,
            tuple(own),
            resource,
        )
    return pools


def _tier_order(
    history: History, settings: SlurmSettings, kinds: tuple[Kind, ...], attempts: pl.DataFrame
) -> tuple[str, ...]:
    """The review's order. Where that has ties, the scheduler's, and then who waited least."""
    tiers, own = read_tiers(history), levels(settings, kinds)
    names = np.array([kind.tier for kind in kinds])
    waits = dict(attempts.group_by("tier").agg(pl.col("wait_seconds").mean().fill_null(0)).rows())

    def standing(name: str) -> tuple[float, ...]:
        tier = tiers.get(name)
        stated = (tier.is_filler, tier.priority_rank) if tier else (False, len(tiers) + 1)
        return *stated, -float(np.median(own[names == name])), waits[name]

    return tuple(sorted(sorted(waits), key=standing))
