"""Preemption from the schedule: who started where another job had just been preempted."""

from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import Floats
from slurmcap.planning.fitting.whole_jobs import IS_PREEMPTED
from slurmcap.planning.whatif.model import Kind
from slurmcap.replay import Policy, Tier
from slurmcap.units import MINUTE

# The preemptor starts once its victim has gone, which can take a grace time and an epilog.
LONGEST_HANDOVER_SECONDS = 5 * MINUTE
# A job can start in room that another's preemption left over, so one sighting proves little.
LEAST_SHARE_OF_STARTS = 0.2
FEWEST_FOR_EXEMPT_TIME = 20


def measured_preemption(
    recorded: Recorded, attempts: pl.DataFrame, kinds: list[Kind], levels: Floats
) -> list[Kind]:
    """`levels` are the kinds' priorities. Like Slurm's, the rules are by QOS or by partition."""
    victims = attempts.filter(IS_PREEMPTED)
    if victims.is_empty():
        return kinds
    group = "qos" if len({kind.qos for kind in kinds}) > 1 else "partition_name"
    names = [getattr(kind, group) for kind in kinds]
    risk = dict(attempts.group_by(group).agg(IS_PREEMPTED.mean()).rows())
    level = {name: np.median(levels[[own == name for own in names]]) for name in set(names)}
    # Only those that stand higher can preempt, which also rules out a circle.
    standing = {name: (level[name], -risk[name]) for name in level}
    pairs = {
        (name, victim)
        for name, victim in _sightings(recorded, attempts, group)
        if standing[name] > standing[victim]
    }
    # Whoever stands above a known preemptor is taken to have the same right.
    pairs |= {
        (name, victim)
        for known, victim in pairs
        for name in standing
        if standing[name] >= standing[known]
    }
    fates = _fates(attempts, group)
    return [
        replace(
            kind,
            handling=replace(
                fates.get(name, Tier()),
                preempts=tuple(
                    place for place, other in enumerate(names) if (name, other) in pairs
                ),
            ),
        )
        for kind, name in zip(kinds, names, strict=True)
    ]


def _sightings(
    recorded: Recorded, attempts: pl.DataFrame, group: str
) -> list[tuple[str | None, str | None]]:
    """Who took whose place often enough: (preemptor, victim)."""
    row = np.repeat(np.arange(attempts.height), recorded.requests.nodes)
    slots = attempts.select(group, "started_at", "used_until_at", is_victim=IS_PREEMPTED)[row]
    slots = slots.with_columns(node=recorded.ran_on).drop_nulls("started_at")
    left = slots.filter("is_victim").select("node", victim=group, at=pl.col("used_until_at") - 1)
    seen = []
    for (victim,), own in left.group_by("victim"):
        others = slots.filter(pl.col(group).ne_missing(victim)).select(
            "node", group, at="started_at"
        )
        taken = own.sort("at").join_asof(
            others.with_columns(is_taken=True).sort("at", group),
            on="at",
            by="node",
            strategy="forward",
            tolerance=LONGEST_HANDOVER_SECONDS,
            check_sortedness=False,
        )
        counts = taken.filter("is_taken").group_by(group).len().rows()
        most = max((count for _, count in counts), default=0)
        seen += [(name, victim) for name, count in counts if count >= LEAST_SHARE_OF_STARTS * most]
    return seen


def _fates(attempts: pl.DataFrame, group: str) -> dict[str | None, Tier]:
    """Whether each group's victims came back, and how long they were safe."""
    victims = attempts.with_columns(is_back=pl.col("attempt") < pl.col("attempt").max().over("job"))
    rows = (
        victims.filter(IS_PREEMPTED)
        .group_by(group)
        .agg(pl.len(), pl.col("is_back").mean(), pl.col("run_seconds").min().fill_null(0))
    )
    return {
        name: Tier(
            exempt_seconds=shortest
            if count >= FEWEST_FOR_EXEMPT_TIME and shortest >= MINUTE
            else 0,
            requeues=share_back >= 0.5,
        )
        for name, count, share_back, shortest in rows.rows()
    }


def measured_hold(policy: Policy, attempts: pl.DataFrame) -> Policy:
    """How long a requeued job is kept out of the queue."""
    gap = pl.col("eligible_at") - pl.col("ended_at").shift().over("job")
    seconds = attempts.select(gap.median()).item()
    return policy if seconds is None else policy._replace(requeue_hold_seconds=max(0.0, seconds))
