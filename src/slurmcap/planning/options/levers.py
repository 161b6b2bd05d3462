"""The changes of policy that this cluster could make."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.recorded.limits import LimitRule
from slurmcap.analysis.wording import UNIT, listed
from slurmcap.config.plan import Checkpoint
from slurmcap.planning.fitting.scheduler import levels
from slurmcap.planning.options import commands
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.trials import Apart, Bench, Lever
from slurmcap.planning.whatif import Checkpoints
from slurmcap.units import HOUR, MINUTE, counted, duration

USUAL_CHECKPOINT = Checkpoint.model_validate({"every": "15m"})
TIME_LIMIT_FACTOR = 2
SMALL_SIZE = 3
SHORT_SECONDS = (10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 12 * HOUR)
# Short jobs are worth their own nodes where they are many, and little of the work.
MOST_SHORT_WORK, FEWEST_SHORT_JOBS = 0.15, 0.2
NEARLY_ALL = 0.9
MOST_RELAXED_RULES = 20
_WORK = pl.col("size") * pl.col("run_seconds")


def levers(study: Study, explanation: Explanation, troubled: Sequence[str]) -> list[list[Lever]]:
    """Each lever at its settings, the mildest first. Only the `troubled` pools are split."""
    order = urgency(study)
    found = [
        ("relax_limit", _relaxed(_binding(explanation, study.bench))),
        ("backfill", _backfill(study)),
        ("priorities", _priorities(study, order)),
        *(("preemption", [lever]) for lever in _preemption(study, order)),
        ("split", _split_by_size(study, troubled)),
        ("split", _split_short_jobs(study, troubled)),
        ("time_limits", _time_limits(study)),
    ]
    return [settings for name, settings in found if settings and study.allows(name)]


def filler_lever(bench: Bench) -> Lever:
    model, others = bench.model, list(bench.promises.targets)
    fillers = [tier for tier in model.tiers if tier not in others]
    title = f"make {listed(fillers)} jobs give way at once"
    return Lever("filler_gives_way", title, commands=tuple(commands.filler(model, others, fillers)))


def urgency(study: Study) -> list[str]:
    """The tightest target first, then today's order, then the smallest jobs."""
    work = dict(_arrivals(study).group_by("tier").agg(_WORK.mean().round()).rows())
    targets = study.bench.promises.targets
    return sorted(
        work, key=lambda t: (targets[t].seconds, study.tiers[t].priority_rank, work[t], t)
    )


def checkpoints(study: Study) -> dict[str, Checkpoint]:
    return {tier.name: tier.checkpoint for tier in study.config.tiers if tier.checkpoint}


def _arrivals(study: Study, pools: Sequence[str] = ()) -> pl.DataFrame:
    return study.bench.usual.jobs.filter(
        "is_arrival",
        pl.col("tier").is_in(list(study.bench.promises.targets)),
        pl.col("pool").is_in(list(pools or study.pools)),
    )


def _binding(explanation: Explanation, bench: Bench) -> tuple[list[LimitRule], list[LimitRule]]:
    """The limits that still hold and cause nearly all the waiting on limits, and the others."""
    rules = explanation.rules
    seconds = explanation.rule_seconds[:, 0] - explanation.rule_seconds[:, 1]
    seconds = seconds * [rule.until >= bench.model.to_at and rule.cap > 0 for rule in rules]
    order = np.argsort(-seconds, kind="stable")
    is_needed = seconds[order].cumsum() - seconds[order] < 0.9 * seconds.sum()
    binding = [rules[place] for place in order[is_needed][:MOST_RELAXED_RULES]]
    return binding, [rule for rule in rules if rule not in binding]


def _relaxed(rules: tuple[list[LimitRule], list[LimitRule]]) -> list[Lever]:
    binding, others = rules
    if not binding:
        return []
    what = f"the limit of {binding[0].name}"
    what += f" (and {counted(len(binding) - 1, 'other')})" if len(binding) > 1 else ""

    def lever(title: str, factor: int | None) -> Lever:
        raised = [replace(rule, cap=rule.cap * factor) for rule in binding] if factor else []
        lines = (
            line for rule in binding for line in commands.limit(rule, factor and rule.cap * factor)
        )
        settings = {"limits": (*others, *raised)}
        return Lever("relax_limit", title, None, settings, tuple(dict.fromkeys(lines)))

    return [lever(f"double {what}", 2), lever(f"quadruple {what}", 4), lever(f"lift {what}", None)]


def _backfill(study: Study) -> list[Lever]:
    if study.bench.model.policy.backfill_depth:
        return []
    title = "let small jobs start in the gaps while large ones wait (backfill)"
    return [Lever("backfill", title, None, {"backfills": True}, commands.BACKFILL)]


def _share_a_pool(study: Study) -> bool:
    return bool(
        (_arrivals(study).group_by("pool").agg(pl.col("tier").n_unique())["tier"] > 1).any()
    )


def _is_ranked(study: Study, order: Sequence[str]) -> bool:
    model = study.bench.model
    own, tier = levels(model.policy, list(model.kinds)), np.array([k.tier for k in model.kinds])
    return all(
        own[tier == first].min() > own[tier == then].max() for first, then in pairwise(order)
    )


def _priorities(study: Study, order: list[str]) -> list[Lever]:
    if not _share_a_pool(study) or _is_ranked(study, order):
        return []
    title = f"start jobs in order of urgency, {order[0]} jobs first"
    lines = tuple(commands.priorities(study.bench.model, order))
    return [Lever("priorities", title, None, {"tier_order": tuple(order)}, lines)]


def _preemption(study: Study, order: list[str]) -> list[Lever]:
    """Of the least urgent tier. Unless it is known to checkpoint, both without and with that."""
    model = study.bench.model
    if not _share_a_pool(study) or study.tiers[order[-1]].is_interactive:
        return []
    *higher, victim = order
    losers = {place for place, kind in enumerate(model.kinds) if kind.tier == victim}
    is_in_place = all(losers <= set(k.handling.preempts) for k in model.kinds if k.tier in higher)
    settings: dict[str, object] = {"preemptible": (victim,), "requeues": True}
    lines = commands.preemption(model, higher, [victim])
    title = f"let more urgent jobs interrupt {victim} jobs"
    if not _is_ranked(study, order):
        if not study.allows("priorities"):
            return []
        title = f"let more urgent jobs go first and interrupt {victim} jobs"
        settings["tier_order"] = tuple(order)
        lines = [*commands.priorities(model, order), *lines]
    plain = Lever("preemption", title, None, settings, tuple(dict.fromkeys(lines)))
    resumes = any(math.isfinite(model.kinds[own].handling.checkpoint_seconds) for own in losers)
    stated = checkpoints(study).get(victim)
    saving = stated or USUAL_CHECKPOINT
    every = duration(saving.every)
    saved = replace(
        plain,
        settings=settings
        | {"checkpoints": {victim: Checkpoints(saving.every, saving.write, saving.restart)}},
        requirements=(f"The {victim} jobs save their progress every {every}, and resume from it.",),
    )
    if stated or resumes:
        return [] if is_in_place else [saved if stated else plain]
    lost = (f"An interrupted {victim} job starts again from the beginning.",)
    hoped = replace(
        saved,
        name="preemption_with_checkpoints",
        title=f"{title}, which save their progress every {every}",
        is_enforceable=False,
    )
    return [hoped] if is_in_place else [replace(plain, requirements=lost), hoped]


def _split_by_size(study: Study, pools: Sequence[str]) -> list[Lever]:
    apart = Apart(tuple(pools), "size", SMALL_SIZE, 0)
    jobs, work = _shares(study, apart)
    if not 0 < jobs < 1:
        return []
    title = f"give jobs of under {SMALL_SIZE + 1} {UNIT[study.resource]}s nodes of their own"
    return [Lever("split_by_size", title, replace(apart, share=round(work, 3)))]


def _split_short_jobs(study: Study, pools: Sequence[str]) -> list[Lever]:
    """By time limit, as that is all that the scheduler knows of a job's length."""
    cuts = (Apart(tuple(pools), "time_limit_seconds", seconds, 0) for seconds in SHORT_SECONDS)
    shares = {apart: _shares(study, apart) for apart in cuts}
    most = max((jobs for jobs, work in shares.values() if work <= MOST_SHORT_WORK), default=0)
    if most < FEWEST_SHORT_JOBS:
        return []
    # A longer limit that brings few more jobs would only take more nodes from the others.
    apart = next(apart for apart, (jobs, _) in shares.items() if jobs >= NEARLY_ALL * most)
    own = [study.pools[name] for name in pools]
    load = shares[apart][1] * sum(p.load * p.growth for p in own) / sum(p.capacity for p in own)
    title = f"keep nodes for jobs that ask for {duration(apart.most)} or less"
    sizes = (round(min(0.5, load * room), 3) for room in (2, 4))
    return [Lever("split_short_jobs", title, replace(apart, share=size)) for size in sizes]


def _shares(study: Study, apart: Apart) -> tuple[float, float]:
    """Of the jobs, and of the work."""
    jobs, work = (
        _arrivals(study, apart.pools)
        .select(jobs=apart.applies.mean(), work=_WORK.filter(apart.applies).sum() / _WORK.sum())
        .fill_nan(0)
        .row(0)
    )
    return jobs or 0.0, work or 0.0


def split_commands(study: Study, apart: Apart, add: dict[str, float]) -> list[str]:
    """With as many nodes as the replay set apart: their share, but each side's widest must fit."""
    unit, lines = UNIT[study.resource], []
    is_by_size = apart.column == "size"
    condition = "QOS=small" if is_by_size else f"MaxTime={apart.most / MINUTE:.0f}"
    if is_by_size:
        tres = "gres/gpu" if study.resource == "gpu" else "cpu"
        lines.append(
            f"sacctmgr add qos small MaxTRESPerJob={tres}={apart.most:.0f} Flags=DenyOnLimit"
        )
    for name in apart.pools:
        pool = study.pools[name]
        width = pl.col("asks_nodes") if pool.has_nodes else pl.col("size")
        sides = _arrivals(study, [name]).filter("has_run").group_by(apart.applies).agg(width.max())
        widest = dict(sides.rows())
        total = round((pool.capacity + add.get(name, 0) - pool.serving) / pool.node_size)
        if len(widest) == 2 and sum(widest.values()) <= total:
            count = min(max(round(apart.share * total), widest[True]), total - widest[False])
            nodes = (
                counted(count, "node") if pool.has_nodes else f"nodes with {counted(count, unit)}"
            )
            kind = "small" if is_by_size else "short"
            if len(study.pools) > 1:
                kind, nodes = f"{kind}-{name}", f"{nodes} of the {commands.word(name)} pool"
            lines += commands.partition(kind, nodes, condition)
    return lines


def _time_limits(study: Study) -> list[Lever]:
    is_loose = pl.col("time_limit_seconds").fill_null(math.inf) > TIME_LIMIT_FACTOR * pl.col(
        "run_seconds"
    )
    if not study.bench.model.policy.backfill_depth or not _arrivals(study).filter(is_loose).height:
        return []
    return [
        Lever(
            "time_limits",
            "have users ask for no more than twice the time that their jobs take",
            settings={"time_limit_factor": TIME_LIMIT_FACTOR},
            commands=("PartitionName=<each> DefaultTime=<a usual run time>  # in slurm.conf",),
            requirements=("Users know their run times that well. No setting can make them.",),
            is_enforceable=False,
        )
    ]
