"""Preemption from the schedule: who started where another job had just been preempted."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.settings import CONF, OBSERVED, Kind, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.preemption import BY_QOS, who_preempts
from slurmcap.cluster.settings.priority import levels
from slurmcap.cluster.settings.rows import Value
from slurmcap.model.fitting.whole_jobs import IS_PREEMPTED
from slurmcap.units import MINUTE

# The preemptor starts once its victim has gone, which can take a grace time and an epilog.
LONGEST_HANDOVER_SECONDS = 5 * MINUTE
AT_ONCE_SECONDS = 5
# A job can also start just then by chance, so a rare sighting proves nothing.
LEAST_SHARE_OF_STARTS = 0.2
FEWEST_FOR_EXEMPT_TIME = 20

_Found = Iterator[tuple[Owner, str, Value]]


def with_preemption(
    settings: SlurmSettings, recorded: Recorded, attempts: pl.DataFrame, kinds: Sequence[Kind]
) -> SlurmSettings:
    """As loaded, if the schedule bears that out: settings can be newer than the period."""
    was_preempted = attempts.filter(IS_PREEMPTED)["started_at"].is_not_null().any()
    stated = settings
    if not settings.is_loaded("conf"):
        # A QOS can name victims while preemption is off, so this needs a victim to be seen.
        stated = settings.with_values(CONF, "inferred", **BY_QOS) if was_preempted else settings
    table = who_preempts(stated, kinds)
    is_circle = np.linalg.matrix_power(table, len(kinds)).any()
    if not is_circle and (table.any() if was_preempted else settings.is_loaded("conf")):
        return stated
    settings = settings.with_values(CONF, "inferred", PreemptType="preempt/none")
    if not was_preempted:
        return settings
    group = "qos" if len({kind.qos for kind in kinds}) > 1 else "partition_name"
    attempts = attempts.with_columns(pl.col(group).fill_null(""))
    names, own = np.array([getattr(kind, group) or "" for kind in kinds]), levels(settings, kinds)
    risk = dict(attempts.group_by(group).agg(IS_PREEMPTED.mean()).rows())
    # Only those that stand higher can preempt, which also rules out a circle.
    ranking = sorted(risk, key=lambda name: (np.median(own[names == name]), -risk[name], name))
    sightings = _sightings(recorded, attempts, group, ranking)
    found = (_by_qos if group == "qos" else _by_partition)(settings, ranking, sightings)
    rows = {(owner, name): value for owner, name, value in (*found, *_terms(attempts, group))}
    return settings.with_rows(
        Setting(*key, value, source="inferred") for key, value in rows.items()
    )


def _by_qos(_: SlurmSettings, ranking: list[str], sightings: list[tuple[int, int]]) -> _Found:
    """Whoever stands above a known preemptor is taken to have the same right."""
    yield from ((CONF, name, value) for name, value in BY_QOS.items())
    for place, name in enumerate(ranking):
        victims = {ranking[victim].lower() for known, victim in sightings if known <= place}
        yield Owner("qos", name), "Preempt", tuple(sorted(victims))


def _by_partition(
    settings: SlurmSettings, ranking: list[str], sightings: list[tuple[int, int]]
) -> _Found:
    """Each known preemptor begins a higher PriorityTier, unless the listed tiers say so already."""
    yield CONF, "PreemptType", "preempt/partition_prio"
    yield CONF, "PreemptMode", "requeue"
    tiers = [settings.partition(Kind(partition_name=name)).PriorityTier for name in ranking]
    steps = {known for known, victim in sightings if tiers[known] <= tiers[victim]}
    for place, name in enumerate(ranking):
        owner = Owner("partition", partition=name)
        yield owner, "PreemptMode", "off"
        if raised := sum(step <= place for step in steps):
            yield owner, "PriorityTier", tiers[place] + raised


def _sightings(
    recorded: Recorded, attempts: pl.DataFrame, group: str, ranking: list[str]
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


def _terms(attempts: pl.DataFrame, group: str) -> _Found:
    """Whether each group's victims came back, and how long they were safe."""
    victims = attempts.with_columns(is_back=pl.col("attempt") < pl.col("attempt").max().over("job"))
    rows = (
        victims.filter(IS_PREEMPTED)
        .group_by(group)
        .agg(pl.len(), pl.col("is_back").mean(), pl.col("run_seconds").min().fill_null(0))
    )
    for name, count, share_back, shortest in rows.sort(group).rows():
        qos = Owner("qos", name) if group == "qos" else Owner("qos", partition=name)
        owner = qos if group == "qos" else Owner("partition", partition=name)
        yield owner, "PreemptMode", "requeue" if share_back >= 0.5 else "cancel"
        if count >= FEWEST_FOR_EXEMPT_TIME and shortest >= MINUTE:
            yield qos, "PreemptExemptTime", shortest


def with_requeue_hold(settings: SlurmSettings, attempts: pl.DataFrame) -> SlurmSettings:
    """How long a requeued job is kept out of the queue."""
    gap = pl.col("eligible_at") - pl.col("ended_at").shift().over("job")
    seconds = attempts.select(gap.median()).item()
    if seconds is None:
        return settings
    return settings.with_values(OBSERVED, "inferred", requeue_hold_seconds=max(0.0, seconds))
