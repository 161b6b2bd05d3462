"""The options that give small or short jobs nodes of their own."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from slurmcap.model import WORK
from slurmcap.phrases import UNIT
from slurmcap.planning.options import commands
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.trials import Apart, Lever
from slurmcap.units import HOUR, MINUTE, counted, duration

SMALL_SIZE = 3
SHORT_SECONDS = (10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 12 * HOUR)
# Short jobs are worth their own nodes where they are many, and little of the work.
MOST_SHORT_WORK, FEWEST_SHORT_JOBS = 0.15, 0.2
NEARLY_ALL = 0.9


def by_size(study: Study, pools: Sequence[str]) -> list[Lever]:
    apart = Apart(tuple(pools), "size", SMALL_SIZE, 0)
    jobs, work = _shares(study, apart)
    if not 0 < jobs < 1 or not _is_possible(study, apart):
        return []
    title = f"give jobs of under {SMALL_SIZE + 1} {UNIT[study.resource]}s nodes of their own"
    return [Lever("split_by_size", title, replace(apart, share=round(work, 3)))]


def short_jobs(study: Study, pools: Sequence[str]) -> list[Lever]:
    """By time limit, as that is all that the scheduler knows of a job's length."""
    cuts = (Apart(tuple(pools), "time_limit_seconds", seconds, 0) for seconds in SHORT_SECONDS)
    shares = {apart: _shares(study, apart) for apart in cuts}
    most = max((jobs for jobs, work in shares.values() if work <= MOST_SHORT_WORK), default=0)
    if most < FEWEST_SHORT_JOBS:
        return []
    # A longer limit that brings few more jobs would only take more nodes from the others.
    apart = next(apart for apart, (jobs, _) in shares.items() if jobs >= NEARLY_ALL * most)
    if not _is_possible(study, apart):
        return []
    own = [study.pools[name] for name in pools]
    load = shares[apart][1] * sum(p.load * p.growth for p in own) / sum(p.capacity for p in own)
    title = f"keep nodes for jobs that ask for {duration(apart.most)} or less"
    sizes = (round(min(0.5, load * room), 3) for room in (2, 4))
    return [Lever("split_short_jobs", title, replace(apart, share=size)) for size in sizes]


def _shares(study: Study, apart: Apart) -> tuple[float, float]:
    """Of the jobs, and of the work."""
    jobs, work = (
        study.arrivals(apart.pools)
        .select(jobs=apart.applies.mean(), work=WORK.filter(apart.applies).sum() / WORK.sum())
        .fill_nan(0)
        .row(0)
    )
    return jobs or 0.0, work or 0.0


def _is_possible(study: Study, apart: Apart) -> bool:
    return any(_nodes_apart(study, apart, name) for name in apart.pools)


def _nodes_apart(study: Study, apart: Apart, name: str, added: float = 0) -> int | None:
    """As many as the replay sets apart: their share, but each side's widest job must still fit."""
    pool = study.pools[name]
    width = pl.col("asks_nodes") if pool.has_nodes else pl.col("size")
    sides = study.arrivals([name]).filter("has_run").group_by(apart.applies).agg(width.max())
    widest: dict[bool, int] = dict(sides.rows())
    total = round((pool.capacity + added - pool.serving) / pool.node_size)
    if len(widest) < 2 or sum(widest.values()) > total:
        return None
    return min(max(round(apart.share * total), widest[True]), total - widest[False])


def split_commands(study: Study, apart: Apart, add: dict[str, float]) -> list[str]:
    unit, lines = UNIT[study.resource], []
    kind, condition = "short", f"MaxTime={apart.most / MINUTE:.0f}"
    if apart.column == "size":
        kind, condition = "small", "QOS=small"
        most = f"{'gres/gpu' if study.resource == 'gpu' else 'cpu'}={apart.most:.0f}"
        lines.append(f"sacctmgr add qos small MaxTRESPerJob={most} Flags=DenyOnLimit")
    for name in apart.pools:
        if count := _nodes_apart(study, apart, name, add.get(name, 0)):
            has_nodes = study.pools[name].has_nodes
            own, nodes = (
                kind,
                counted(count, "node") if has_nodes else f"nodes with {counted(count, unit)}",
            )
            if len(study.pools) > 1:
                own, nodes = f"{kind}-{name}", f"{nodes} of the {commands.word(name)} pool"
            lines += commands.partition(own, nodes, condition)
    return lines
