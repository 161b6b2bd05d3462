"""One job's story: when it was held, what it waited for, and how each attempt ended."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from slurmcap.analysis.causes.explanation import Explanation, explain
from slurmcap.analysis.causes.intervals import Interval, intervals_of
from slurmcap.analysis.causes.lookup import Attempt, Job, find_job, likely_preemptor
from slurmcap.analysis.causes.names import CAUSES, FULL_ANYWAY
from slurmcap.analysis.recorded import Recorded, read_recorded
from slurmcap.cluster.nodes import GPU
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.config import Config, Resource
from slurmcap.units import MINUTE, counted, duration, percent
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.quarters import Quarter

_HOLDS = {
    "Dependency": "waiting for another job",
    "DependencyNeverSatisfied": "waiting for a job that did not end as required",
    "JobHeldUser": "by its user",
    "JobHeldAdmin": "by an administrator",
    "BeginTime": "until its begin time",
    "JobArrayTaskLimit": "by its array's limit on running tasks",
}
_ENDINGS = {
    "TIMEOUT": "Reached its time limit",
    "NODE_FAIL": "Ended by a node failure",
    "OUT_OF_MEMORY": "Ran out of memory",
    "DEADLINE": "Passed its deadline",
    "RESIZING": "Resized",
}


@dataclass(frozen=True)
class Step:
    at: datetime
    text: str
    seconds: float | None = None
    cause: str | None = None  # the main one, for an interval of waiting


@dataclass(frozen=True)
class Story:
    job_id: str | None
    cluster: str
    user_name: str | None
    request: str
    state: str | None
    timezone: str
    held_seconds: float | None
    queued_seconds: float | None
    seconds_by_cause: dict[str, float]
    timeline: list[Step]
    notes: list[str]


def tell(db: Path, config: Config, selection: Selection, job_id: str) -> Story:
    job_id = job_id.strip().partition(".")[0]  # a step waited as part of its job
    job = find_job(db, config, selection, job_id)
    zone = ZoneInfo(job.period.timezone)

    @cache
    def explained(quarter: str, resource: Resource) -> tuple[Recorded, Explanation]:
        """The quarter as a whole, so that the same limits are inferred as in its review."""
        capacity = selection.capacity if resource == job.period.resource else {}
        own = Selection(job.period.cluster, resource, quarter, capacity=capacity)
        with open_period(db, config, own) as history:
            recorded = read_recorded(history)
            return recorded, explain(history, recorded)

    timeline: list[Step] = []
    notes, clocks = _notes_on_choice(job, job_id), np.zeros(FULL_ANYWAY + 1)
    for number, attempt in enumerate(job.attempts):
        timeline += _submission(attempt, is_first=not number)
        by = _logged_preemptor(job, attempt)
        lacks_preemptor = attempt["state"] == "PREEMPTED" and attempt["started_at"] and not by
        if attempt["eligible_at"] and (attempt["queued_seconds"] or lacks_preemptor):
            quarter = Quarter.containing(
                attempt["eligible_at"].astimezone(zone), config.first_month
            )
            recorded, explanation = explained(
                str(quarter), job.period.resource if attempt["gpus"] else "cpu"
            )
            row = recorded.attempts["attempt_id"].index_of(attempt["attempt_id"])
            assert row is not None
            by = by or _likely_preemptor(recorded, row)
            clocks += explanation.seconds[row, : len(clocks)]
            timeline += _waiting(recorded, explanation, row, zone)
            if recorded.is_flat:
                notes.append("The jobs name no nodes, so fragmentation cannot be seen.")
        timeline += _outcome(attempt, by)
    if clocks[FULL_ANYWAY]:
        notes.append(f"For {duration(clocks[FULL_ANYWAY])} of the limit, the pool was full anyway.")
    first, last = job.attempts[0], job.attempts[-1]
    if last["reason"] not in (None, *_HOLDS):
        notes.append(f"The last reason that Slurm recorded is {last['reason']}.")
    return Story(
        job_id=last["job_id"],
        cluster=job.period.cluster,
        user_name=first["user_name"],
        request=_request(first),
        state=last["state"],
        timezone=job.period.timezone,
        held_seconds=_total(job.attempts, "held_seconds"),
        queued_seconds=_total(job.attempts, "queued_seconds"),
        seconds_by_cause=dict(zip(CAUSES, clocks.tolist(), strict=False)),
        timeline=[replace(step, at=step.at.astimezone(zone)) for step in timeline],
        notes=list(dict.fromkeys(notes)),
    )


def _notes_on_choice(job: Job, job_id: str) -> list[str]:
    notes = []
    if job.part_count > 1:
        notes.append(
            f"Job {job_id} has {job.part_count:,} tasks or components. This one waited longest."
        )
    if job.is_id_reused:
        notes.append(f"An earlier job also had the id {job_id}. Choose it with --quarter.")
    return notes


def _total(attempts: list[Attempt], column: str) -> float | None:
    known = [attempt[column] for attempt in attempts if attempt[column] is not None]
    return sum(known) if known else None


def _request(attempt: Attempt) -> str:
    gpus, cpus, nodes = attempt["gpus"], attempt["cpus"], attempt["nodes"]
    gpu = " ".join(filter(None, [attempt["gpu_type"], "GPU"]))
    parts = [
        counted(gpus, gpu) if gpus else cpus and counted(cpus, "CPU"),
        nodes and counted(nodes, "node"),
        attempt["partition_name"] and f"partition {attempt['partition_name']}",
        attempt["qos"] and f"QOS {attempt['qos']}",
        attempt["time_limit_seconds"] and f"time limit {duration(attempt['time_limit_seconds'])}",
    ]
    return ", ".join(filter(None, parts))


def _submission(attempt: Attempt, *, is_first: bool) -> Iterator[Step]:
    if attempt["is_continuation"]:
        return
    at, held = attempt["submitted_at"], attempt["held_seconds"]
    yield Step(at, "Submitted" if is_first else "Went back into the queue")
    why = _HOLDS.get(attempt["reason"], "by a dependency, a hold or a begin time")
    if attempt["eligible_at"] is None:
        yield Step(at, f"Held {why}, and never eligible")
    elif held and held > 0:
        # Slurm can set Eligible ahead, and the job be cancelled before then.
        if attempt["ended_at"] and not attempt["has_run"]:
            held = min(held, (attempt["ended_at"] - at).total_seconds())
        is_requeue = not is_first and held < 3 * MINUTE
        yield Step(at, f"Held {'after the requeue' if is_requeue else why}", held)


def _waiting(recorded: Recorded, explanation: Explanation, row: int, zone: ZoneInfo) -> list[Step]:
    if not recorded.attempts["queued_seconds"][row]:
        return []
    steps = []
    for own in intervals_of(recorded, explanation, row):
        part = "" if own.cause_share is None else f"for {percent(own.cause_share)} of this time, "
        text = f"Waited: {part}{_cause_in_words(recorded, row, own)}"
        at = datetime.fromtimestamp(own.from_at, zone)
        steps.append(Step(at, text, own.seconds, CAUSES[own.cause]))
    return steps


def _cause_in_words(recorded: Recorded, job: int, interval: Interval) -> str:
    if rule := interval.rule:
        return f"held by the {'inferred ' * rule.is_inferred}limit of {describe_limit(rule)}"
    if CAUSES[interval.cause] == "behind":
        other = recorded.attempts.row(interval.obstacle, named=True)
        width = counted(other["gpus"], "GPU") if other["gpus"] else counted(other["cpus"], "CPU")
        how = "came first" if interval.obstacle < job else "had a higher priority"
        who = f"job {other['job_id']}" if other["job_id"] else "another job"
        return f"it fitted, but {who} {how} and could not get its {width}"
    resource = recorded.cluster.nodes.resource
    unit = "GPU" if resource == GPU else "CPU"
    part = recorded.attempts["gpu_fraction"][int(job)] if resource == GPU else 1
    amount = recorded.requests.total[job, resource]
    need = counted(amount, unit) if part == 1 else f"{amount * part:,.2f} GPUs"
    most = round(interval.most_free * part, 2)
    were_free = "none was" if not most else f"at most {most:,g} {'was' if most == 1 else 'were'}"
    return {
        "limit": f"held by a limit that Slurm gave as {recorded.attempts['reason'][job]}",
        "reserved": "it would have fitted but for a reservation",
        "down": "it would have fitted but for nodes that were down or drained",
        "full": f"the pool was full: it needed {need}, and {were_free} free",
        "fragmented": f"the pool had {need} free, but not on "
        f"{counted(recorded.requests.nodes[job], 'node')} with all else that it needed",
        "unexplained": "there was room, and the records show nothing in its way",
    }[CAUSES[interval.cause]]


def _outcome(attempt: Attempt, preemptor: str | None) -> Iterator[Step]:
    state = attempt["state"]
    if attempt["has_run"]:
        where = f" on {attempt['node_list']}" if attempt["node_list"] else ""
        text = f"Ran{where}" if attempt["started_at"] else f"Ran{where}, from an unknown start"
        if attempt["suspended_seconds"]:
            text += f", and was also suspended for {duration(attempt['suspended_seconds'])}"
        yield Step(attempt["used_from_at"], text, attempt["run_seconds"])
    if attempt["ended_at"]:
        text = _ENDINGS.get(state) or (state or "ended").replace("_", " ").capitalize()
        if preemptor:
            text = f"Preempted{preemptor}"
        elif attempt["failed_node"]:
            text += f" of {attempt['failed_node']}" * (state == "NODE_FAIL")
        yield Step(attempt["ended_at"], text if attempt["has_run"] else f"{text} in the queue")


def _logged_preemptor(job: Job, attempt: Attempt) -> str | None:
    found = job.preemptors.get(attempt["submitted_at"].timestamp())
    return f" by {_named(*found)}" if found else None


def _likely_preemptor(recorded: Recorded, row: int) -> str | None:
    found = likely_preemptor(recorded, row)
    return f", probably by {_named(*found)}, which took over its node" if found else None


def _named(job_id: str, user_name: str | None, qos: str | None) -> str:
    about = ", ".join(filter(None, [user_name and f"user {user_name}", qos and f"QOS {qos}"]))
    return f"job {job_id} ({about})" if about else f"job {job_id}"
