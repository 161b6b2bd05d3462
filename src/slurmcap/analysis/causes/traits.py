"""What the scheduler knew of each job: its priority, and whether it could preempt filler."""

import numpy as np
import polars as pl

from slurmcap.analysis.causes.job_groups import LIMIT_THROUGHOUT, NO_LIMIT, JobTraits
from slurmcap.analysis.causes.reasons import IS_PER_JOB
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import read_latest
from slurmcap.cluster.arrays import Bools, Floats, bools, floats, ints
from slurmcap.cluster.nodes import node_sets
from slurmcap.warehouse.history import History


def read_traits(history: History, recorded: Recorded) -> JobTraits:
    never_ran = ~recorded.flags("has_run")
    is_refused = never_ran & bools(recorded.attempts.select(IS_PER_JOB).to_series())
    return JobTraits(
        priority=_priority(history, recorded.attempts),
        can_preempt_filler=_can_preempt_filler(history, recorded.attempts),
        unlisted_limit=ints(np.where(is_refused, LIMIT_THROUGHOUT, NO_LIMIT)),
        is_impossible=is_refused | (never_ran & _is_too_large(recorded)),
    )


def _priority(history: History, attempts: pl.DataFrame) -> Floats:
    """Slurm's own figure, else that of the job's QOS, else the order of the tiers."""
    of_qos = dict(read_latest(history, "qos").select("qos", "priority").rows())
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


def _can_preempt_filler(history: History, attempts: pl.DataFrame) -> Bools:
    """By Slurm's settings, if they name any such job. Else all can, if filler was preempted."""
    filler = attempts.filter("is_filler")
    settings = dict(read_latest(history, "slurm_settings").select("setting", "value").rows())
    kind = (settings.get("preempttype") or "").lower()
    is_preempted = bool((filler["state"] == "PREEMPTED").any())
    is_off = "none" in kind or (settings.get("preemptmode") or "").lower() == "off"
    if filler.is_empty() or (is_off and not is_preempted):
        return bools(False, attempts.height)
    if "partition" in kind:
        tiers = dict(
            read_latest(history, "partitions").select("partition_name", "priority_tier").rows()
        )
        own = pl.col("partition_name").replace_strict(tiers, default=None, return_dtype=pl.Int64)
        is_able = own > own.filter("is_filler").min()
    else:
        filler_qos = set(filler["qos"])
        listed = read_latest(history, "qos").select("qos", "preempts").rows()
        is_able = pl.col("qos").is_in([qos for qos, own in listed if filler_qos & set(own or ())])
    able = attempts.select(is_able.fill_null(False) & ~pl.col("is_filler")).to_series()
    return bools(able if able.any() else ~attempts["is_filler"] & is_preempted)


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
