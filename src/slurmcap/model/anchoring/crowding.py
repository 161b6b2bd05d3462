"""How crowded its pool is as each job arrives, from arrivals, sizes and run times alone."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Floats, floats
from slurmcap.cluster.calendar import ABSENT, make_outages
from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, flat_pools, flat_requests
from slurmcap.model.anchoring.earlier import Earlier
from slurmcap.model.workload import WORK
from slurmcap.replay import EASY, make_jobs, replay
from slurmcap.units import DAY, HOUR

# What most schedulers come down to. It is the same on every cluster, so it flatters none.
PLAIN = EASY._replace(
    backfill_depth=100,
    weight_age=1000.0,
    weight_fair_share=1000.0,
    half_life_seconds=3.0 * DAY,
    priority_period_seconds=float(HOUR),
)
# A pool's size in a past week is judged by its use in so many weeks, at about every hour.
USE_WEEKS, USE_SAMPLES = 4, 700
OFTEN = 0.9  # a quantile of that use
PARTS_OF_A_GPU = 100

COLUMNS = (
    *("resource", "pool", "tier", "user_name", "is_filler", "size"),
    *("eligible_at", "run_seconds", "time_limit_seconds"),
)


def with_plain_replay(
    earlier: Earlier, new: pl.DataFrame, today: Mapping[str, float], then: Mapping[str, float]
) -> pl.DataFrame:
    """The earlier jobs and the new ones, with their pool's `capacity` and `plain_seconds` of wait.

    `today` has the pools' sizes at the end of the record, and `then` those that the new jobs meet.
    """
    jobs = pl.concat(
        [earlier.jobs, new.select(*COLUMNS, "job")], how="diagonal_relaxed"
    ).with_columns(pl.col("size", "run_seconds").fill_null(0), week=earlier.week)
    in_order = jobs.sort("eligible_at", maintain_order=True)
    return pl.concat(
        _replayed(own, earlier, _weekly_sizes(own, today.get(name, 0), then.get(name, 0), earlier))
        for (_, name), own in in_order.partition_by("resource", "pool", as_dict=True).items()
    )


def own_backlog_seconds(user_share: float) -> pl.Expr:
    """How long the user's own earlier jobs have yet to take, on that share of the pool.

    This is Lindley's recursion. It is what limits on running jobs, hand-made or not, come down to.
    """
    needs = WORK / (user_share * pl.col("capacity"))
    total = (needs.shift() - pl.col("eligible_at").diff()).fill_null(0).cum_sum()
    backlog = (total - total.cum_min()).over("resource", "pool", "user_name")
    return pl.when(pl.col("user_name").is_not_null()).then(backlog).otherwise(0.0)


def _weekly_sizes(jobs: pl.DataFrame, today: float, then: float, earlier: Earlier) -> pl.DataFrame:
    """Few sites have a listing of their nodes for each past week, but all have their use."""
    is_new = pl.col("job").is_not_null()
    weeks = jobs.group_by("week").agg(is_new=is_new.any(), widest=pl.col("size").max()).sort("week")
    is_earlier = ~weeks["is_new"].to_numpy()
    ends_at = earlier.until_at + (weeks["week"].to_numpy() + 1) * earlier.week_seconds
    moments = np.linspace(ends_at - USE_WEEKS * earlier.week_seconds, ends_at, USE_SAMPLES).T
    in_use = _in_use(jobs, moments)
    # A pool was smaller until its use first came near today's size.
    reached = np.maximum.accumulate(in_use.max(axis=1))
    highest = reached[is_earlier].max(initial=0)
    today = today or highest
    grown = np.minimum(reached / (min(highest, today) or 1), 1) * today
    # It was larger only if it often held more: wrong end times add up to brief, false peaks.
    held = np.maximum(grown, np.quantile(in_use, OFTEN, axis=1))
    # If it did so up to the record's end, its stated size is too small for the new jobs too.
    last_week = in_use[is_earlier][-1:, -USE_SAMPLES // USE_WEEKS :]
    unstated = (np.quantile(last_week, OFTEN, axis=1) - today).max(initial=0)
    sizes = np.where(is_earlier, held, (then or today) + unstated)
    widest = weeks["widest"].to_numpy().max() or 1
    return weeks.select("week", capacity=np.where(sizes > 0, sizes, widest))


def _in_use(jobs: pl.DataFrame, moments: Floats) -> Floats:
    ran = jobs.drop_nulls(["used_from_at", "used_until_at"])
    size = ran["size"].to_numpy()
    changes_at = np.concatenate([[-math.inf], ran["used_until_at"], ran["used_from_at"]])
    order = np.argsort(changes_at, kind="stable")
    levels = floats(np.concatenate([[0], -size, size])[order].cumsum())
    return levels[np.searchsorted(changes_at[order], moments, side="right") - 1]


def _replayed(jobs: pl.DataFrame, earlier: Earlier, weeks: pl.DataFrame) -> pl.DataFrame:
    """The pool is one large machine. Filler delays nobody, so it is left out."""
    jobs = jobs.join(weeks, on="week", maintain_order="left")
    demand = jobs.filter(~pl.col("is_filler"))
    sizes = np.ceil(weeks["capacity"].to_numpy() * PARTS_OF_A_GPU - 1e-6)
    edges = earlier.until_at + weeks["week"].to_numpy() * earlier.week_seconds
    nodes = flat_pools([sizes.max()])
    absent = make_outages(
        nodes,
        np.zeros(len(sizes)),
        edges,
        [*edges[1:], math.inf],
        kind=ABSENT,
        amount=amounts(sizes.max() - sizes),
    )
    widths = demand.select(pl.min_horizontal("size", "capacity") * PARTS_OF_A_GPU).to_series()
    users = row_kinds(demand.select("user_name"))[1]
    arrays = make_jobs(
        flat_requests(widths.round().clip(0, sizes[-1]).to_numpy()),
        demand["eligible_at"].to_numpy(),
        demand["run_seconds"].to_numpy(),
        demand["time_limit_seconds"].fill_null(demand["run_seconds"]).to_numpy(),
        user=users,
        account=users,
    )
    # A pass at every event would cost much more, and change no wait that matters.
    tick = earlier.week_seconds / 20_000
    policy = PLAIN._replace(main_interval_seconds=tick, backfill_interval_seconds=tick)
    ran = replay(make_cluster(nodes, absent), arrays, policy)
    waits = np.zeros(jobs.height)
    waits[~jobs["is_filler"].to_numpy()] = np.nan_to_num(ran.started_at - ran.eligible_at)
    return jobs.with_columns(plain_seconds=waits)
