"""The changes of policy that this cluster could make."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.proposal import usual_place
from slurmcap.cluster.scenario import Checkpoints
from slurmcap.cluster.settings import Setting, SlurmSettings
from slurmcap.cluster.settings.preemption import who_preempts
from slurmcap.cluster.settings.priority import levels
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.config.plan import Checkpoint
from slurmcap.model import WORK
from slurmcap.phrases import listed
from slurmcap.planning.options import commands, splits
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.trials import Bench, Lever
from slurmcap.units import counted, duration

USUAL_CHECKPOINT = Checkpoint.model_validate({"every": "15m"})
TIME_LIMIT_FACTOR = 2
MOST_RELAXED_RULES = 20


def levers(study: Study, explanation: Explanation, troubled: Sequence[str]) -> list[list[Lever]]:
    """Each lever at its settings, the mildest first. Only the `troubled` pools are split."""
    order = urgency(study)
    found = [
        ("relax_limit", _relaxed(_binding(explanation, study.bench), study.bench.model.settings)),
        ("backfill", _backfill(study)),
        ("priorities", _priorities(study, order)),
        *(("preemption", [lever]) for lever in _preemption(study, order)),
        ("split", splits.by_size(study, troubled)),
        ("split", splits.short_jobs(study, troubled)),
        ("time_limits", _time_limits(study)),
    ]
    if study.bench.promises.is_question:
        # Nobody has said whose jobs are more urgent.
        found = [each for each in found if each[0] not in ("priorities", "preemption")]
    return [settings for name, settings in found if settings and study.allows(name)]


def filler_lever(bench: Bench) -> Lever:
    model = bench.model
    marked = set(bench.recorded.jobs.filter("is_filler")["tier"])
    fillers = [tier for tier in model.tiers if tier in marked]
    others = [tier for tier in model.tiers if tier not in marked]
    title = f"make {listed(fillers)} jobs give way at once"
    return Lever("filler_gives_way", title, commands=tuple(commands.filler(model, others, fillers)))


def urgency(study: Study) -> list[str]:
    """The tightest target first, then today's order, then what names suggest, then small jobs."""
    work = dict(study.arrivals().group_by("tier").agg(WORK.mean().round()).rows())

    def standing(tier: str) -> tuple[float, ...]:
        target = study.bench.promises.targets[tier]
        return target.seconds, study.tiers[tier].priority_rank, usual_place(tier), work[tier]

    return sorted(sorted(work), key=standing)


def checkpoints(study: Study) -> dict[str, Checkpoint]:
    return {tier.name: tier.checkpoint for tier in study.config.tiers if tier.checkpoint}


def _binding(explanation: Explanation, bench: Bench) -> list[Setting]:
    """The limits that still hold and cause nearly all the waiting on limits."""
    rules = explanation.rules
    held, anyway = explanation.rule_seconds.sum(axis=1).T
    seconds = held - anyway
    seconds = seconds * [rule.until >= bench.model.to_at and rule.number > 0 for rule in rules]
    order = np.argsort(-seconds, kind="stable")
    is_needed = seconds[order].cumsum() - seconds[order] < 0.9 * seconds.sum()
    return [rules[place] for place in order[is_needed][:MOST_RELAXED_RULES]]


def _relaxed(binding: list[Setting], today: SlurmSettings) -> list[Lever]:
    if not binding:
        return []
    what = f"the limit of {describe_limit(binding[0])}"
    what += f" (and {counted(len(binding) - 1, 'other')})" if len(binding) > 1 else ""

    def lever(title: str, factor: int | None) -> Lever:
        raised = [replace(rule, value=rule.number * factor) for rule in binding] if factor else []
        lines = (
            line
            for rule in binding
            for line in commands.limit(rule, factor and int(rule.number) * factor)
        )
        others = (row for row in today.rows if row not in binding)
        settings = {"settings": SlurmSettings((*others, *raised))}
        return Lever("relax_limit", title, None, settings, tuple(dict.fromkeys(lines)))

    return [lever(f"double {what}", 2), lever(f"quadruple {what}", 4), lever(f"lift {what}", None)]


def _backfill(study: Study) -> list[Lever]:
    if study.bench.model.policy.backfill_depth:
        return []
    title = "let small jobs start in the gaps while large ones wait (backfill)"
    return [Lever("backfill", title, None, {"backfills": True}, commands.BACKFILL)]


def _share_a_pool(study: Study) -> bool:
    return bool(
        (study.arrivals().group_by("pool").agg(pl.col("tier").n_unique())["tier"] > 1).any()
    )


def _is_ranked(study: Study, order: Sequence[str]) -> bool:
    model = study.bench.model
    own, tier = levels(model.last_settings, model.kinds), np.array([k.tier for k in model.kinds])
    return all(
        own[tier == first].min() > own[tier == then].max() for first, then in pairwise(order)
    )


def _priorities(study: Study, order: list[str]) -> list[Lever]:
    if not _share_a_pool(study) or _is_ranked(study, order):
        return []
    title = f"start jobs in order of urgency, {order[0]} jobs first"
    lines = tuple(commands.priorities(study.bench.model, order))
    return [Lever("priorities", title, None, {"order": tuple(order)}, lines)]


def _preemption(study: Study, order: list[str]) -> list[Lever]:
    """Of the least urgent tier. Unless it is known to checkpoint, both without and with that."""
    model = study.bench.model
    if not _share_a_pool(study) or study.tiers[order[-1]].is_interactive:
        return []
    *higher, victim = order
    tiers = np.array([kind.tier for kind in model.kinds])
    table = who_preempts(model.last_settings, model.kinds)
    is_in_place = table[np.isin(tiers, higher)][:, tiers == victim].all()
    settings: dict[str, object] = {"preemptible": (victim,), "requeues": True}
    lines = commands.preemption(model, higher, [victim])
    title = f"let more urgent jobs interrupt {victim} jobs"
    if not _is_ranked(study, order):
        if not study.allows("priorities"):
            return []
        title = f"let more urgent jobs go first and interrupt {victim} jobs"
        settings["order"] = tuple(order)
        lines = [*commands.priorities(model, order), *lines]
    plain = Lever("preemption", title, None, settings, tuple(dict.fromkeys(lines)))
    resumes = victim in model.resuming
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
        title=f"{title}, if those can save their progress every {every}",
        is_enforceable=False,
    )
    return [hoped] if is_in_place else [replace(plain, requirements=lost), hoped]


def _time_limits(study: Study) -> list[Lever]:
    is_loose = pl.col("time_limit_seconds") > TIME_LIMIT_FACTOR * pl.col("run_seconds")
    if not study.bench.model.policy.backfill_depth or not study.arrivals().filter(is_loose).height:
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
