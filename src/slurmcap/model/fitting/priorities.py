"""Priorities from the schedule: from sacct's Priority where it is there, else from overtaking."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.cluster.settings import CONF, Kind, Owner, Setting, SlurmSettings, Source
from slurmcap.cluster.settings.priority import divisor, is_multifactor
from slurmcap.cluster.settings.rows import Place
from slurmcap.model.fitting.ageing import priority_per_second
from slurmcap.model.fitting.overtaking import Overtaking
from slurmcap.units import DAY

FEWEST_PRIORITIES = 20
STANDARD_ERRORS = 5
# priority/basic counts down from 2^32, so figures this high only give the order of arrival.
COUNTDOWN = 2**31
# Fair share is at work if who submitted a job, and when, explains this much of what is left over.
LEAST_USERS_SHARE = 0.5
# Listed priorities that go this well with the levels are kept, and only their weight inferred.
LEAST_CORRELATION = 0.95
# Fair share was off if this many users' priorities differ by less than this part of its weight.
FEWEST_USERS, LEAST_SHARE_OF_WEIGHT = 5, 0.01


class _Figures(NamedTuple):
    """sacct's Priority, taken apart."""

    levels: Floats  # of the kinds
    weight_age: float
    weight_size: float
    weight_fair_share: float
    unexplained: float  # the range of what is left, or infinity if too few users show it


def with_priorities(
    settings: SlurmSettings, kinds: Sequence[Kind], starts: pl.DataFrame, overtaking: Overtaking
) -> SlurmSettings:
    """Infers what was not loaded. `starts` needs a `size_factor`."""
    conf, is_loaded = settings.conf, settings.is_loaded("conf")
    if not is_multifactor(settings):
        return settings
    figures = _from_figures(max(1, conf.PriorityMaxAge), kinds, starts)
    if figures and not is_loaded:
        settings = settings.with_values(
            CONF,
            "inferred",
            PriorityWeightAge=figures.weight_age,
            PriorityWeightJobSize=abs(figures.weight_size),
            PriorityFavorSmall=figures.weight_size < 0,
            PriorityWeightFairshare=figures.weight_fair_share,
        )
    elif figures and figures.unexplained < LEAST_SHARE_OF_WEIGHT * conf.PriorityWeightFairshare:
        # A slurm.conf can be newer than the period.
        settings = settings.with_values(CONF, "inferred", PriorityWeightFairshare=0)
    lacks_qos = not settings.is_loaded("qos") and len({kind.qos for kind in kinds}) > 1
    partitions = {kind.partition_name for kind in kinds}
    lacks_partitions = not settings.is_loaded("partition") and len(partitions) > 1
    is_lacking = (
        conf.PriorityWeightQOS * lacks_qos + conf.PriorityWeightPartition * lacks_partitions
    )
    if is_loaded and not is_lacking:
        return settings
    if figures:
        return _with_levels(settings, kinds, figures.levels, "inferred")
    ranks = _from_overtaking(kinds, overtaking)
    if is_loaded:
        ranks *= (conf.PriorityWeightQOS + conf.PriorityWeightPartition) / (np.ptp(ranks) or 1)
    return _with_levels(settings, kinds, ranks, overtaking.source)


def _from_figures(
    max_age_seconds: float, kinds: Sequence[Kind], starts: pl.DataFrame
) -> _Figures | None:
    """Splits the priority at each start into parts for its kind, age, size and user."""
    priority = pl.col("priority").cast(pl.Float64)
    starts = starts.filter(priority.is_between(1, COUNTDOWN))
    if starts.height < FEWEST_PRIORITIES or starts["priority"].n_unique() < 2:
        return None
    # One user's fair share hardly moves within a day, so there only age and size can differ.
    day = ("kind", "user_index", "account_index", pl.col("started_at") // DAY)
    causes = (pl.col("wait_seconds").clip(0, max_age_seconds), pl.col("size_factor"))
    table = starts.select(each - each.mean().over(day) for each in (priority, *causes)).to_numpy()
    # An administrator can set a job's priority to anything.
    table = table[np.abs(table[:, 0]) <= np.percentile(np.abs(table[:, 0]), 99)]
    per_second, per_size = _clear_slopes(table[:, 1:], table[:, 0]).tolist()
    per_second = max(0.0, per_second)

    rest = priority - per_second * causes[0] - per_size * causes[1]
    of_kind = dict(starts.group_by("kind").agg(rest.median()).rows())
    levels = floats([of_kind.get(place, np.nan) for place in range(len(kinds))])
    starts = starts.with_columns(left=rest - rest.median().over("kind"))
    low, high = np.percentile(starts["left"].to_numpy(), [2.5, 97.5])
    return _Figures(
        levels=_filled_in(levels, kinds),
        weight_age=(per_second or priority_per_second(starts)) * max_age_seconds,
        weight_size=per_size,
        weight_fair_share=_fair_share_weight(starts, low, high),
        unexplained=high - low if starts["user_index"].n_unique() >= FEWEST_USERS else np.inf,
    )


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


def _from_overtaking(kinds: Sequence[Kind], overtaking: Overtaking) -> Floats:
    """Strict priority between kinds, and the order of arrival within each."""
    ranks = floats(overtaking.ranks())
    has_met = (overtaking.contests + overtaking.contests.T).any(axis=1)
    return _filled_in(np.where(has_met, ranks, np.nan), kinds)


def _filled_in(levels: Floats, kinds: Sequence[Kind]) -> Floats:
    """A kind that never showed its level takes that of its tier, or else the middle one."""
    level = pl.col("level").fill_nan(None)
    frame = pl.DataFrame({"level": levels, "tier": [kind.tier for kind in kinds]})
    filled = pl.coalesce(level, level.median().over("tier"), level.median(), 0)
    return floats(frame.select(filled).to_series().to_numpy())


def _with_levels(
    settings: SlurmSettings, kinds: Sequence[Kind], levels: Floats, source: Source
) -> SlurmSettings:
    """Gives the kinds these points: by QOS or by partition, where either tells them apart."""
    settings = settings.with_values(CONF, source, PriorityWeightQOS=0, PriorityWeightPartition=0)
    if not np.ptp(levels):
        return settings
    listed = floats([settings.qos(kind).Priority for kind in kinds])
    if np.ptp(listed) and np.corrcoef(listed, levels)[0, 1] >= LEAST_CORRELATION:
        slope = float(np.polyfit(listed, levels, 1)[0])
        return settings.with_values(
            CONF, source, PriorityWeightQOS=slope * divisor(settings, "qos")
        )
    place: Place = "qos"
    name, weight = "Priority", "PriorityWeightQOS"
    by_qos = [Owner("qos", kind.qos or "") for kind in kinds]
    by_partition = [Owner("partition", partition=kind.partition_name or "") for kind in kinds]
    if len(set(by_qos)) == len(kinds):
        owners = by_qos
    elif len(set(by_partition)) == len(kinds):
        owners = by_partition
        place, name, weight = "partition", "PriorityJobFactor", "PriorityWeightPartition"
    else:
        owners = [Owner("qos", k.qos or "", k.partition_name or "", tier=k.tier) for k in kinds]
    points = zip(owners, (levels - levels.min()).tolist(), strict=True)
    settings = settings.with_rows(Setting(owner, name, own, source=source) for owner, own in points)
    return settings.with_values(CONF, source, **{weight: divisor(settings, place)})


def _fair_share_weight(starts: pl.DataFrame, low: float, high: float) -> float:
    left, day = pl.col("left").clip(low, high), ("user_index", pl.col("started_at") // DAY)
    groups = starts.select(day).n_unique()
    total, within = starts.select(
        total=left.var(), within=((left - left.mean().over(day)) ** 2).sum()
    ).row(0)
    within /= max(1, starts.height - groups)
    return (
        float(high - low) if high - low >= 1 and within < (1 - LEAST_USERS_SHARE) * total else 0.0
    )
