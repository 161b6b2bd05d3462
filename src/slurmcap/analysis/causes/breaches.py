"""A listing does not say since when a limit has held, but a start that broke it shows when not."""

from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.analysis.causes.group_use import GroupUse, group_use
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, ints
from slurmcap.cluster.limits import DISTINCT_NODES, RUN_MINUTES, Limits
from slurmcap.cluster.settings import SlurmSettings
from slurmcap.cluster.settings.limits import compile_limits
from slurmcap.units import MINUTE


def dated_from_last_breach(recorded: Recorded) -> SlurmSettings:
    settings = recorded.settings
    limits, rule_of = compile_limits(settings, recorded.attempts)
    job = np.repeat(np.arange(recorded.attempts.height), np.diff(limits.job_first))
    limit = limits.charge_limit
    start_at, end_at = (recorded.numbers(name)[job] for name in ("used_from_at", "used_until_at"))
    is_broken = (limits.since[limit] <= start_at) & (start_at < limits.until[limit])
    is_broken &= (limits.charge_asked > 0) & _is_over(recorded, limits, job, start_at, end_at)
    last_at = np.full(len(settings.limits), -np.inf)
    np.maximum.at(last_at, rule_of[limit[is_broken]], start_at[is_broken])
    dated = {}
    for row, moment in zip(settings.limits, last_at.tolist(), strict=True):
        if moment > -np.inf:
            # Without node lists nobody can tell which jobs shared a node, so it cannot be followed.
            is_unknown = recorded.is_flat and row.tres == "node" and row.name != "GrpTRESRunMins"
            dated[row] = replace(row, since=moment + 1, until=moment if is_unknown else row.until)
    return SlurmSettings(tuple(dated.get(row, row) for row in settings.rows))


def _is_over(
    recorded: Recorded, limits: Limits, job: Ints, start_at: Floats, end_at: Floats
) -> Bools:
    """For each charge: whether its limit was exceeded once its job had started."""
    limit, amount, at = limits.charge_limit, limits.charge_amount, np.nan_to_num(start_at)
    kind, cap = limits.kind[limit], limits.cap[limit]
    held = group_use(limit, amount, start_at, end_at).at(limit, at)
    is_over: Bools = held > cap
    if (own := (kind == DISTINCT_NODES) & (not recorded.is_flat)).any():
        use = _nodes_in_use(recorded, limit[own], job[own])
        is_over[own] = use.at(limit[own], at[own]) > cap[own]
    if (own := kind == RUN_MINUTES).any():
        seconds, now = ints(limits.time_limit_seconds[job]), ints(at - recorded.from_at)
        until = group_use(limit, amount * (now + seconds), start_at, end_at).at(limit, at)
        left = until - held * now + (limits.charge_asked - amount) * seconds
        is_over[own] = (left > cap * MINUTE)[own]
    return is_over


def _nodes_in_use(recorded: Recorded, limit: Ints, job: Ints) -> GroupUse:
    """A node counts once, from the first of a group's jobs on it until none is left."""
    first_slot = recorded.first_slot
    since, until = pl.col("used_from_at"), pl.col("used_until_at")
    spells = (
        recorded.attempts.select(since, until)[job]
        .with_columns(limit=limit, first=first_slot[job], end=first_slot[job + 1])
        .drop_nulls()
        .with_columns(slot=pl.int_ranges("first", "end"))
        .explode("slot")
        .with_columns(node=pl.lit(pl.Series(recorded.ran_on)).gather("slot"))
        .filter(pl.col("node") != NONE)
        .sort("limit", "node", since)
        .with_columns(spell=(since >= until.cum_max().shift()).over("limit", "node"))
        .group_by("limit", pl.col("spell").fill_null(True).cum_sum())
        .agg(since.min(), until.max())
    )
    group, start_at, end_at = (own.to_numpy() for own in spells.drop("spell"))
    return group_use(ints(group), ints(1, len(group)), start_at, end_at)
