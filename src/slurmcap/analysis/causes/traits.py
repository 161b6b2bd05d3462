"""What the scheduler knew of each job: its priority, and whether it could preempt filler."""

import numpy as np
import polars as pl

from slurmcap.analysis.causes.job_groups import LIMIT_THROUGHOUT, NO_LIMIT, JobTraits
from slurmcap.analysis.causes.reasons import IS_PER_JOB
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Bools, Floats, bools, floats, ints
from slurmcap.cluster.nodes import node_sets
from slurmcap.cluster.settings import CONF, Kind, SlurmSettings
from slurmcap.cluster.settings.preemption import BY_QOS, who_preempts
from slurmcap.warehouse.history import History


def read_traits(history: History, recorded: Recorded, settings: SlurmSettings) -> JobTraits:
    never_ran = ~recorded.flags("has_run")
    is_refused = never_ran & bools(recorded.attempts.select(IS_PER_JOB).to_series())
    return JobTraits(
        priority=_by_tier(
            settings, recorded.attempts, _priority(history, settings, recorded.attempts)
        ),
        can_preempt_filler=_can_preempt_filler(settings, recorded.attempts),
        unlisted_limit=ints(np.where(is_refused, LIMIT_THROUGHOUT, NO_LIMIT)),
        is_impossible=is_refused | (never_ran & _is_too_large(recorded)),
    )


def _priority(history: History, settings: SlurmSettings, attempts: pl.DataFrame) -> Floats:
    """Slurm's own figure, else that of the job's QOS, else the order of the tiers."""
    of_qos = {row.owner.qos: int(row.number) for row in settings.named("qos", "Priority")}
    ranks = dict(history.frame("tiers", "tier", "priority_rank").rows())
    for priority in (
        pl.col("priority").fill_null(pl.col("priority").median().over("tier")),
        pl.col("qos").replace_strict(of_qos, default=None, return_dtype=pl.Int64),
        -pl.col("tier").replace_strict(ranks, default=None, return_dtype=pl.Int64),
    ):
        values = attempts.select(priority).to_series()
        if values.drop_nulls().n_unique() > 1:
            return floats(values.fill_null(values.median()))
    return floats(0, attempts.height)


def _by_tier(settings: SlurmSettings, attempts: pl.DataFrame, priority: Floats) -> Floats:
    """A partition's PriorityTier outranks any priority."""
    names, kind = row_kinds(attempts.select("partition_name"))
    tiers = [settings.partition(Kind(partition_name=name)).PriorityTier for (name,) in names.rows()]
    rank = np.unique(tiers, return_inverse=True)[1][kind]
    return floats(priority + rank * (2 * np.abs(priority).max(initial=0) + 1))


def _can_preempt_filler(settings: SlurmSettings, attempts: pl.DataFrame) -> Bools:
    """By Slurm's settings, if they name any such job. Else all can, if filler was preempted."""
    if not settings.is_loaded("conf"):
        settings = settings.with_values(CONF, "assumed", **BY_QOS)
    names, kind = row_kinds(attempts.select(Kind._fields))
    is_filler = attempts["is_filler"].to_numpy()
    table = who_preempts(settings, [Kind(*row) for row in names.rows()])
    is_able = bools(table[:, np.unique(kind[is_filler])].any(axis=1))[kind] & ~is_filler
    was_preempted = (attempts.filter("is_filler")["state"] == "PREEMPTED").any()
    return bools(is_able if is_able.any() else ~is_filler & was_preempted)


def _is_too_large(recorded: Recorded) -> Bools:
    nodes, requests = recorded.cluster.nodes, recorded.requests
    members = node_sets(nodes)
    total = members @ nodes.capacity
    largest = np.array([nodes.capacity[own].max(axis=0, initial=0) for own in members])
    return bools(
        (recorded.widths > total[requests.node_set, recorded.resources])
        | (requests.nodes > members.sum(axis=1)[requests.node_set])
        | (requests.per_node > largest[requests.node_set]).any(axis=1)
    )
