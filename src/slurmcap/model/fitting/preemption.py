"""Preemption from the schedule: who started where another job had just been preempted."""

from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Floats
from slurmcap.model.fitting.whole_jobs import IS_PREEMPTED
from slurmcap.model.model import Kind
from slurmcap.replay import Policy, Tier
from slurmcap.units import MINUTE

# The preemptor starts once its victim has gone, which can take a grace time and an epilog.
LONGEST_HANDOVER_SECONDS = 5 * MINUTE
AT_ONCE_SECONDS = 5
# A job can also start just then by chance, so a rare sighting proves nothing.
LEAST_SHARE_OF_STARTS = 0.2
FEWEST_FOR_EXEMPT_TIME = 20


def measured_preemption(
    recorded: Recorded, attempts: pl.DataFrame, kinds: list[Kind], levels: Floats
) -> list[Kind]:
    """`levels` are the kinds' priorities. Like Slurm's, the rules are by QOS or by partition."""
    victims = attempts.filter(IS_PREEMPTED)
    if victims["started_at"].is_null().all():
        return kinds
    group = "qos" if len({kind.qos for kind in kinds}) > 1 else "partition_name"
    names = [getattr(kind, group) for kind in kinds]
    risk = dict(attempts.group_by(group).agg(IS_PREEMPTED.mean()).rows())
    level = {name: np.median(levels[[own == name for own in names]]) for name in set(names)}
    # Only those that stand higher can preempt, which also rules out a circle.
    ranking = sorted(level, key=lambda name: (level[name], -risk[name], name or ""))
    # Whoever stands above a known preemptor is taken to have the same right.
    pairs = {
        (name, ranking[victim])
        for known, victim in _sightings(recorded, attempts, group, ranking)
        for name in ranking[known:]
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
    recorded: Recorded, attempts: pl.DataFrame, group: str, ranking: list[str | None]
) -> list[tuple[int, int]]:
    """Who took whose place often enough: (preemptor, victim), as places in the ranking.

    Others can start in the room that a preemption leaves over. So of the jobs that followed the
    victim at once, on any of its nodes, the one that stands highest is taken for the preemptor.
    """
    rank = pl.Series([ranking.index(name) for name in attempts[group].unique(maintain_order=True)])
    ranked = attempts.select(
        "attempt",
        "started_at",
        "used_until_at",
        is_victim=IS_PREEMPTED,
        rank=rank.gather(row_kinds(attempts.select(group))[1]),
    )
    slots = ranked[np.repeat(np.arange(attempts.height), recorded.requests.nodes)]
    slots = slots.with_columns(node=recorded.ran_on).drop_nulls("started_at")
    left = slots.filter("is_victim").select(
        "attempt", "node", victim="rank", at=pl.col("used_until_at") - 1
    )
    followers = pl.concat(
        left.sort("at").join_asof(
            own.select("node", "rank", "started_at").sort("started_at"),
            left_on="at",
            right_on="started_at",
            by="node",
            strategy="forward",
            tolerance=LONGEST_HANDOVER_SECONDS,
            check_sortedness=False,
        )
        for own in slots.partition_by("rank")
    ).filter(pl.col("rank") > pl.col("victim"))
    is_prompt = pl.col("started_at") <= pl.col("started_at").min() + AT_ONCE_SECONDS
    return (
        followers.group_by("attempt", "victim")
        .agg(pl.col("rank").filter(is_prompt).max())
        .group_by("rank", "victim")
        .len()
        .filter(pl.col("len") >= LEAST_SHARE_OF_STARTS * pl.col("len").max().over("victim"))
        .select("rank", "victim")
        .rows()
    )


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
