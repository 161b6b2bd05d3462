"""Priorities from the schedule: from sacct's Priority where it is there, else from overtaking."""

from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.fitting.ageing import priority_per_second
from slurmcap.model.fitting.overtaking import Overtaking
from slurmcap.model.model import Kind
from slurmcap.replay import Policy
from slurmcap.units import DAY

FEWEST_PRIORITIES = 20
STANDARD_ERRORS = 5
# priority/basic counts down from 2^32, so figures this high only give the order of arrival.
COUNTDOWN = 2**31
# Fair share is at work if who submitted a job, and when, explains this much of what is left over.
LEAST_USERS_SHARE = 0.5


def priorities_from_figures(
    policy: Policy, kinds: list[Kind], starts: pl.DataFrame
) -> tuple[Policy, list[Kind]] | None:
    """Splits the priority at each start into parts for its kind, age, size and user.

    `starts` needs a `size_factor`. None where there are no priorities to go by.
    """
    priority = pl.col("priority").cast(pl.Float64)
    starts = starts.filter(priority.is_between(1, COUNTDOWN))
    if starts.height < FEWEST_PRIORITIES or starts["priority"].n_unique() < 2:
        return None
    # One user's fair share hardly moves within a day, so there only age and size can differ.
    day = ("kind", "user_index", "account_index", pl.col("started_at") // DAY)
    causes = (pl.col("wait_seconds").clip(0, policy.max_age_seconds), pl.col("size_factor"))
    table = starts.select(each - each.mean().over(day) for each in (priority, *causes)).to_numpy()
    # An administrator can set a job's priority to anything.
    table = table[np.abs(table[:, 0]) <= np.percentile(np.abs(table[:, 0]), 99)]
    per_second, per_size = _clear_slopes(table[:, 1:], table[:, 0]).tolist()
    per_second = max(0.0, per_second)

    rest = priority - per_second * causes[0] - per_size * causes[1]
    of_kind = dict(starts.group_by("kind").agg(rest.median()).rows())
    levels = floats([of_kind.get(place, np.nan) for place in range(len(kinds))])
    levels = _filled_in(levels, kinds)
    starts = starts.with_columns(left=rest - rest.median().over("kind"))
    policy = policy._replace(
        weight_age=(per_second or priority_per_second(starts)) * policy.max_age_seconds,
        weight_size=per_size,
        weight_fair_share=_fair_share_weight(starts),
    )
    return _with_levels(policy, kinds, levels)


def _clear_slopes(causes: Floats, priority: Floats) -> Floats:
    """Least squares, with zero for what could be chance or rounding.

    Equal priorities go in order of arrival, and the faintest weight would upset that order.
    """
    inverse = np.linalg.pinv(causes, rcond=1e-12)
    slopes = inverse @ priority
    errors = np.std(priority - causes @ slopes) * np.linalg.norm(inverse, axis=1)
    is_clear = (abs(slopes) > STANDARD_ERRORS * errors) & (
        abs(slopes) * np.ptp(causes, axis=0) >= 1
    )
    return floats(slopes * is_clear)


def priorities_from_overtaking(
    policy: Policy, kinds: list[Kind], overtaking: Overtaking
) -> tuple[Policy, list[Kind]]:
    """Strict priority between kinds, and the order of arrival within each."""
    ranks = floats(overtaking.ranks())
    has_met = (overtaking.contests + overtaking.contests.T).any(axis=1)
    return _with_levels(policy, kinds, _filled_in(np.where(has_met, ranks, np.nan), kinds))


def _filled_in(levels: Floats, kinds: list[Kind]) -> Floats:
    """A kind that never showed its level takes that of its tier, or else the middle one."""
    level = pl.col("level").fill_nan(None)
    frame = pl.DataFrame({"level": levels, "tier": [kind.tier for kind in kinds]})
    filled = pl.coalesce(level, level.median().over("tier"), level.median(), 0)
    return floats(frame.select(filled).to_series().to_numpy())


def _with_levels(policy: Policy, kinds: list[Kind], levels: Floats) -> tuple[Policy, list[Kind]]:
    spread = float(np.ptp(levels))
    factors = ((levels - levels.min()) / (spread or 1)).tolist()
    return policy._replace(weight_qos=spread), [
        replace(kind, qos_factor=factor) for kind, factor in zip(kinds, factors, strict=True)
    ]


def _fair_share_weight(starts: pl.DataFrame) -> float:
    low, high = np.percentile(starts["left"].to_numpy(), [2.5, 97.5])
    left, day = pl.col("left").clip(low, high), ("user_index", pl.col("started_at") // DAY)
    groups = starts.select(day).n_unique()
    total, within = starts.select(
        total=left.var(), within=((left - left.mean().over(day)) ** 2).sum()
    ).row(0)
    within /= max(1, starts.height - groups)
    return (
        float(high - low) if high - low >= 1 and within < (1 - LEAST_USERS_SHARE) * total else 0.0
    )
