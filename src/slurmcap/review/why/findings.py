"""What a job's story and a user's have in common: causes, limits, who was ahead, and fair share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from slurmcap.analysis.why.ahead import Ahead, OtherJob
from slurmcap.analysis.why.fair_share import ROOT, Level, Standing
from slurmcap.analysis.why.reason import BUDGETS, TIME_LIMITS
from slurmcap.cluster.settings import Setting
from slurmcap.cluster.settings.text import as_written
from slurmcap.cluster.settings.wording import describe_limit, describe_owner
from slurmcap.phrases import UNIT, listed
from slurmcap.units import counted, duration, long_date, number, percent

_MEANINGS = {
    "limit": "a limit on its user, account or QOS",
    "reserved": "a reservation",
    "down": "nodes that were down or drained",
    "full": "too little was free",
    "fragmented": "enough was free, but not in a shape that it could use",
    "behind": "it fitted, but a job ahead of it could not start",
    "unexplained": "nothing that the records show",
}
_LIMITS_ON = {
    "MaxNodes": "one job's nodes",
    "MaxTRES": "what one job may ask for",
    "MaxTRESPerNode": "what a job may ask for on one node",
    "MaxTRESMins": "a job's size times its time limit",
    "MinTRES": "the least that a job may ask for",
    "GrpTRESMins": "total use, in minutes",
    "GrpWall": "total running time",
}


@dataclass(frozen=True)
class HeldBy:
    """A limit that kept a job waiting."""

    description: str  # 16 GPUs for each user in QOS deadline
    setting: str | None  # MaxTRESPerUser=gres/gpu=16; this and `set_on` are unknown if inferred
    set_on: str | None  # QOS deadline
    is_certain: bool = True  # not for one of several budgets, of which Slurm says only the kind


def held_by_reason(limits: Sequence[Setting]) -> list[HeldBy]:
    return [
        replace(held_by(own), is_certain=len(limits) == 1 or own.name not in BUDGETS)
        for own in limits
    ]


def held_by(limit: Setting) -> HeldBy:
    if limit.is_inferred:
        return HeldBy(describe_limit(limit), None, None)
    where = "the association of " * (limit.owner.place == "association") + describe_owner(
        limit.owner
    )
    if limit.name in TIME_LIMITS:
        what = f"{duration(limit.number)} for each job"
    else:
        what = _LIMITS_ON.get(limit.name) or describe_limit(limit)
    return HeldBy(what, as_written(limit), where)


def cause_lines(seconds_by_cause: Mapping[str, float]) -> Iterator[str]:
    total = sum(seconds_by_cause.values())
    for cause, seconds in sorted(seconds_by_cause.items(), key=lambda each: -each[1]):
        if seconds:
            share = percent(seconds / total)
            yield f"  {cause:<12}{duration(seconds):>12}{share:>12}  {_MEANINGS[cause]}"


def limit_lines(limits: Sequence[HeldBy]) -> Iterator[str]:
    for own in limits:
        if own.setting:
            held = "Held" if own.is_certain else "Perhaps held"
            of = "on" if own.description in _LIMITS_ON.values() else "of"
            yield f"{held} by the limit {of} {own.description}: {own.setting}, set on {own.set_on}."
        else:
            yield (
                f"Held by a limit of {own.description}, inferred from the schedule. To see where "
                "it is set, load `sacctmgr show qos` and `sacctmgr show assoc`."
            )


def ahead_lines(ahead: Ahead) -> Iterator[str]:
    yield from chain(_holders(ahead), _starts(ahead), _still_ahead(ahead))
    is_ranked = ahead.started_higher or ahead.started_later or ahead.queued_jobs is not None
    if is_ranked and not ahead.has_priority:
        yield "The export has no Priority, so who goes first is a guess from QOS, tier and arrival."


def _holders(ahead: Ahead) -> Iterator[str]:
    unit = UNIT[ahead.resource]
    size = counted(ahead.capacity, unit)
    room = f"{counted(ahead.nodes, 'node')} with {size}" if ahead.nodes else size
    held = f"{counted(ahead.mean_held, unit)} there on average:" if ahead.users else "none of them."
    yield f"It could use {room}. While it waited, other jobs held {held}"
    yield from aligned(
        [
            f"user {each.user_name or 'unknown'}",
            f"account {each.account}" if each.account else "",
            counted(each.mean_size, unit),
            f"in {counted(each.jobs, 'job')}",
        ]
        for each in ahead.users
    )
    if ahead.mean_held_by_own_user > ahead.mean_held / 2:
        share = percent(min(1, round(ahead.mean_held_by_own_user / ahead.mean_held, 6)))
        yield f"The user's own jobs were {share} of that."
    if ahead.running:
        yield f"The jobs that held most: {_jobs(ahead.running[:3], 'for')}."
    if ahead.mean_filler:
        more = counted(ahead.mean_filler, unit)
        yield f"Jobs that it could preempt, and so were not in its way, held {more} more."
    if ahead.mean_cpus_of_cpu_jobs:
        yield f"CPU jobs held {counted(ahead.mean_cpus_of_cpu_jobs, 'CPU')} there on average."


def _starts(ahead: Ahead) -> Iterator[str]:
    started = {
        "had come earlier": ahead.started_earlier,
        "came later with a higher priority": ahead.started_higher,
        "came later with no higher priority": ahead.started_later,
    }
    if total := sum(started.values()):
        every = "it" if total == 1 else "all"
        kinds = [f"{every if n == total else number(n)} {text}" for text, n in started.items() if n]
        yield f"{counted(total, 'job')} started there meanwhile: {listed(kinds)}."


def _still_ahead(ahead: Ahead) -> Iterator[str]:
    if ahead.queued_jobs:
        first = " first" * (ahead.queued_jobs > len(ahead.queued[:3]))
        count, named = counted(ahead.queued_jobs, "job"), _jobs(ahead.queued[:3], "queued for")
        yield f"Still ahead of it in the queue: {count},{first} {named}."
    elif ahead.queued_jobs == 0:
        yield "No job was ahead of it in the queue at the last export."
    if ahead.time_left_seconds:
        left = " to ".join(dict.fromkeys(map(duration, ahead.time_left_seconds)))
        yield f"What was then running in its way had {left} of its time limit left."


def _jobs(jobs: Sequence[OtherJob], how_long: str) -> str:
    return listed(
        [
            f"{job.job_id or 'one'} (user {job.user_name or 'unknown'}, "
            f"{counted(job.size, UNIT[job.resource])} {how_long} {duration(job.seconds)})"
            for job in jobs
        ]
    )


def fair_share_lines(standing: Standing) -> Iterator[str]:
    if standing.weight == 0:
        yield "Fair share has no weight in this cluster's priorities."
        return
    heading = f"Fair share on {long_date(standing.at)}"
    if standing.rank:
        name = standing.levels[-1].user_name
        heading += f" put user {name} in place {standing.rank:,} of {standing.users:,}"
    yield f"{heading}:"
    yield from aligned(map(_level, standing.levels))
    half_life = standing.half_life_seconds
    decay = f"with use halved every {duration(half_life)}" if half_life else "with no decay"
    lacking = ""
    if all(each.share is None for each in standing.levels):
        lacking = " For the shares, load `sacctmgr show assoc`."
    elif standing.weight is None:
        lacking = " To see whether it has any weight, load `scontrol show config`."
    yield f"That is from the loaded jobs, {decay}; `sshare` has Slurm's own figures.{lacking}"


def _level(level: Level) -> list[str]:
    verdict = "over" if level.factor < 1 else "within"
    return [
        f"user {level.user_name}" if level.user_name else f"account {level.account}",
        "of the cluster:" if level.within == ROOT else f"of {level.within}:",
        f"{percent(level.used_share)} of the recent use",
        "" if level.share is None else f"{verdict} its share of {percent(level.share)}",
    ]


def aligned(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield ("  " + "  ".join(cells)).rstrip()


def paragraphs(*groups: Iterable[str]) -> Iterator[str]:
    """Each group that has any lines, after a blank one."""
    for group in groups:
        if lines := list(group):
            yield from ["", *lines]
