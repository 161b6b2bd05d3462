"""The more urgent tiers interrupt the least urgent one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from slurmcap.cluster.scenario import Checkpoints, TierPolicy
from slurmcap.cluster.settings.preemption import Terms, terms_of, who_preempts
from slurmcap.config.plan import Checkpoint
from slurmcap.planning.option import Policy
from slurmcap.planning.options import priorities
from slurmcap.planning.options.lines import from_lines, names_of
from slurmcap.planning.predictions import Goal
from slurmcap.planning.situation import Situation
from slurmcap.units import duration

USUAL_CHECKPOINT = Checkpoint.model_validate({"every": "15m"})
# A victim's grace is part of the urgent job's wait, so it may take no more of the target than this.
MOST_GRACE_SHARE = 0.2


def propose(goal: Goal) -> Iterator[Policy]:
    site, order = goal.situation, priorities.urgency(goal.situation)
    if len(order) < 2 or site.tiers[order[-1]].is_interactive:
        return
    if not (priorities.is_ranked(site, order) or site.allows("priorities")):
        return
    *higher, victim = order
    title = f"let more urgent jobs interrupt “{victim}” jobs"
    policy = interrupting(site, "preemption", title, higher, [victim])

    stated = next(
        (t.checkpoint for t in site.config.tiers if t.name == victim and t.checkpoint), None
    )
    saving = stated or USUAL_CHECKPOINT
    saved = replace(
        policy, checkpoints=((victim, Checkpoints(saving.every, saving.write, saving.restart)),)
    )
    every = f"save their progress every {duration(saving.every)}"
    if stated or victim in site.model.resuming:
        resumes = f"An interrupted {victim} job carries on from where it last saved its progress."
        chosen = replace(saved if stated else policy, cautions=(resumes, *policy.cautions))
        yield from [chosen] * (not _is_in_place(site, higher, victim))
        return
    if not _is_in_place(site, higher, victim):
        again = f"An interrupted {victim} job is queued again, and starts from the beginning."
        yield replace(policy, cautions=(again, *policy.cautions))
    needs = policy.needs or f"{victim} jobs that {every}, which no setting can make them"
    yield replace(
        saved, name="preemption_with_checkpoints", title=f"{title}, if those {every}", needs=needs
    )


def interrupting(
    site: Situation, name: str, title: str, higher: Sequence[str], victims: Sequence[str]
) -> Policy:
    """By QOS or by partition: whichever tells the tiers apart, and is the site's way already."""
    ways = [_by_qos, _by_partition]
    if "partition" in site.model.settings.conf.PreemptType:
        ways.reverse()
    if not (lines := next(filter(None, (way(site, higher, victims) for way in ways)), None)):
        by_tier = TierPolicy((*higher, *victims), tuple(victims), requeues=True)
        return Policy(name, title, needs=priorities.NEEDS_NAMES, by_tier=by_tier)
    cautions = [
        f"Their {what} is cut from {duration(seconds)} to {duration(_most_grace(site, higher))}."
        for what, seconds in (
            ("grace time", max(own.grace_seconds for own in _terms(site, victims))),
            ("exempt time", max(own.exempt_seconds for own in _terms(site, victims))),
        )
        if seconds > _most_grace(site, higher)
    ]
    return replace(from_lines(site, name, title, lines), cautions=tuple(cautions))


def _terms(site: Situation, tiers: Sequence[str]) -> list[Terms]:
    return [terms_of(site.model.settings, kind) for kind in site.model.kinds if kind.tier in tiers]


def _most_grace(site: Situation, higher: Sequence[str]) -> int:
    targets = (
        t.seconds
        for own in site.judge.promises.values()
        for n, t in own.targets.items()
        if n in higher
    )
    return int(MOST_GRACE_SHARE * min(targets, default=0))


def _is_in_place(site: Situation, higher: Sequence[str], victim: str) -> bool:
    tiers = np.array([kind.tier for kind in site.model.kinds])
    table = who_preempts(site.model.settings, site.model.kinds)[np.isin(tiers, higher)]
    longest = max(max(own.grace_seconds, own.exempt_seconds) for own in _terms(site, [victim]))
    return bool(table[:, tiers == victim].all()) and longest <= _most_grace(site, higher)


def _shorter(site: Situation, higher: Sequence[str], victims: Sequence[str]) -> tuple[str, str]:
    """The words that cut the victims' grace time and exempt time, where these are too long."""
    terms, most = _terms(site, victims), _most_grace(site, higher)
    exempt = f"{most // 3600}:{most // 60 % 60:02}:{most % 60:02}"
    return (
        f" GraceTime={most}" * any(own.grace_seconds > most for own in terms),
        f"PreemptExemptTime={exempt}" * any(own.exempt_seconds > most for own in terms),
    )


def _by_qos(site: Situation, higher: Sequence[str], victims: Sequence[str]) -> list[str]:
    order = [*higher, *victims]
    if not (names := names_of(site, "qos", order)):
        return []
    losing, (grace, exempt) = (
        [n for tier in victims for n in names[tier]],
        _shorter(site, higher, victims),
    )
    lines = [] if priorities.is_ranked(site, order) else priorities.by_qos(site, order)
    lines += ["PreemptType=preempt/qos"]
    lines += ["PreemptMode=REQUEUE"] * (site.model.settings.conf.PreemptMode in ("off", "gang"))
    lines += [
        f"sacctmgr modify qos {name} set PreemptMode=requeue{grace} {exempt}" for name in losing
    ]
    return lines + [
        f"sacctmgr modify qos {name} set Preempt+={','.join(losing)}"
        for tier in higher
        for name in names[tier]
    ]


def _by_partition(site: Situation, higher: Sequence[str], victims: Sequence[str]) -> list[str]:
    order = [*higher, *victims]
    if not (names := names_of(site, "partition_name", order)):
        return []
    (grace, exempt), conf = _shorter(site, higher, victims), site.model.settings.conf
    lines = [*priorities.by_partition(site, order), "PreemptType=preempt/partition_prio", exempt]
    lines += ["PreemptMode=REQUEUE"] * (conf.PreemptMode in ("off", "gang"))
    lines += [
        f"PartitionName={name} PreemptMode=REQUEUE{grace}"
        for tier in victims
        for name in names[tier]
    ]
    # Every higher PriorityTier preempts, so the tiers between must be marked as no victims.
    safe = (name for tier in higher if tier not in site.model.preemptible for name in names[tier])
    return [*filter(None, lines), *(f"PartitionName={name} PreemptMode=OFF" for name in safe)]
