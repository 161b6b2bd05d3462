"""One job's story: when it was held, what it waited for, and how each attempt ended."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from slurmcap.analysis.causes.explanation import Explanation
from slurmcap.analysis.causes.intervals import Interval, intervals_of
from slurmcap.analysis.causes.names import CAUSES, FULL_ANYWAY
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.why.ahead import Ahead, find_ahead
from slurmcap.analysis.why.fair_share import Standing, standing_of
from slurmcap.analysis.why.job import Attempt, Job, likely_preemptor
from slurmcap.analysis.why.lookup import Lookup
from slurmcap.analysis.why.reason import limits_in_reason
from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.phrases import UNIT
from slurmcap.review.why import findings
from slurmcap.review.why.findings import HeldBy
from slurmcap.units import MINUTE, counted, duration, percent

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
    account: str | None
    request: str
    state: str | None
    timezone: str
    held_seconds: float | None
    queued_seconds: float | None
    seconds_by_cause: dict[str, float]
    timeline: list[Step]
    limits: list[HeldBy]
    ahead: Ahead | None  # during its longest wait
    fair_share: Standing | None  # as that wait ended
    notes: list[str]


def tell(lookup: Lookup, job: Job, *, with_timeline: bool = True) -> Story:
    """The waits in a timeline each cost another pass over their quarter."""
    first, last, zone = job.attempts[0], job.attempts[-1], lookup.zone
    longest = max(job.attempts, key=lambda attempt: attempt["queued_seconds"] or 0)
    if last["state"] == "PENDING" and last["queued_seconds"]:
        longest = last
    timeline: list[Step] = []
    limits: list[HeldBy] = []
    ahead = standing = None
    notes, clocks = _notes_on_choice(job), np.zeros(FULL_ANYWAY + 1)
    for attempt in job.attempts:
        timeline += _submission(attempt, is_first=attempt is first)
        by = _logged_preemptor(job, attempt)
        lacks_preemptor = attempt["state"] == "PREEMPTED" and attempt["started_at"] and not by
        if attempt["eligible_at"] and (attempt["queued_seconds"] or lacks_preemptor):
            recorded, explanation = lookup.explained(lookup.quarter_of(attempt["eligible_at"]))
            row = recorded.attempts["attempt_id"].index_of(attempt["attempt_id"])
            assert row is not None
            by = by or _likely_preemptor(recorded, row)
            clocks += explanation.seconds[row, : len(clocks)]
            if attempt["queued_seconds"] and with_timeline:
                intervals = intervals_of(recorded, explanation, row)
                timeline += [_waiting(recorded, row, each, zone) for each in intervals]
                limits += [findings.held_by(each.rule) for each in intervals if each.rule]
            if (rule := explanation.last_rule[row]) != NONE:
                limits.append(findings.held_by(explanation.rules[rule]))
            named = limits_in_reason(explanation.settings, attempt, _left_at(attempt).timestamp())
            limits += findings.held_by_reason(named)
            if attempt["queued_seconds"] and attempt is longest:
                ahead = find_ahead(recorded, explanation, row)
                standing = _standing(lookup, explanation, attempt)
            if recorded.is_flat:
                notes.append("The jobs name no nodes, so fragmentation cannot be seen.")
        timeline += _outcome(attempt, by)
    if clocks[FULL_ANYWAY]:
        notes.append(f"For {duration(clocks[FULL_ANYWAY])} of the limit, the pool was full anyway.")
    if last["reason"] not in (None, *_HOLDS):
        notes.append(f"The last reason that Slurm recorded is {last['reason']}.")
    return Story(
        job_id=last["job_id"],
        cluster=lookup.history.period.cluster,
        user_name=first["user_name"],
        account=first["account"],
        request=_request(first),
        state=last["state"],
        timezone=zone.key,
        held_seconds=_total(job.attempts, "held_seconds"),
        queued_seconds=_total(job.attempts, "queued_seconds"),
        seconds_by_cause=dict(zip(CAUSES, clocks.tolist(), strict=False)),
        timeline=[replace(step, at=step.at.astimezone(zone)) for step in timeline],
        limits=list(dict.fromkeys(limits)),
        ahead=ahead,
        fair_share=standing,
        notes=list(dict.fromkeys(notes)),
    )


def _left_at(attempt: Attempt) -> datetime:
    """When it left the queue, or was last seen in it."""
    eligible_at: datetime = attempt["eligible_at"]
    return eligible_at.astimezone(UTC) + timedelta(seconds=attempt["queued_seconds"] or 0)


def _standing(lookup: Lookup, explanation: Explanation, attempt: Attempt) -> Standing | None:
    if not attempt["user_name"]:
        return None
    moment = _left_at(attempt)
    return standing_of(
        lookup, explanation.settings, moment, attempt["account"], attempt["user_name"]
    )


def heading(story: Story) -> str:
    owner = f" of user {story.user_name}" if story.user_name else ""
    account = f" in account {story.account}" if story.account else ""
    return f"Job {story.job_id or ''}{owner}{account}: {story.request}."


def story_lines(story: Story) -> Iterator[str]:
    """All but the heading and the timeline."""
    return findings.paragraphs(
        [*_wait_lines(story), *findings.limit_lines(story.limits), *story.notes],
        findings.ahead_lines(story.ahead) if story.ahead else (),
        findings.fair_share_lines(story.fair_share) if story.fair_share else (),
    )


def _wait_lines(story: Story) -> Iterator[str]:
    if total := story.queued_seconds:
        still = ", and was still queued at the last export" * (story.state == "PENDING")
        yield f"It waited {duration(total)} while eligible{still}:"
        yield from findings.cause_lines(story.seconds_by_cause)
    else:
        yield "Its wait is unknown." if total is None else "It did not wait while eligible."


def _notes_on_choice(job: Job) -> list[str]:
    notes = []
    if job.part_count > 1:
        notes.append(
            f"Job {job.id} has {job.part_count:,} tasks or components. This one waited longest."
        )
    if (tasks := job.attempts[-1]["tasks"]) > 1:
        notes.append(f"Slurm keeps these {tasks:,} unstarted tasks of the array as one job.")
    if job.is_id_reused:
        notes.append(f"An earlier job also had the id {job.id}. Choose it with --quarter.")
    return notes


def _total(attempts: list[Attempt], column: str) -> float | None:
    known = [attempt[column] for attempt in attempts if attempt[column] is not None]
    return sum(known) if known else None


def _request(attempt: Attempt) -> str:
    gpus, cpus, nodes = attempt["gpus"], attempt["cpus"], attempt["nodes"]
    asked, got = attempt["requested_gpu_type"], attempt["gpu_type"]
    gpu = " ".join(filter(None, [asked, "GPU"]))
    given = f" (given {got})" if got and got != asked else ""
    parts = [
        counted(gpus, gpu) + given if gpus else cpus and counted(cpus, "CPU"),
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


def _waiting(recorded: Recorded, row: int, own: Interval, zone: ZoneInfo) -> Step:
    part = "" if own.cause_share is None else f"for {percent(own.cause_share)} of this time, "
    text = f"Waited: {part}{_cause_in_words(recorded, row, own)}"
    return Step(datetime.fromtimestamp(own.from_at, zone), text, own.seconds, CAUSES[own.cause])


def _cause_in_words(recorded: Recorded, job: int, interval: Interval) -> str:
    if rule := interval.rule:
        return f"held by the {'inferred ' * rule.is_inferred}limit of {describe_limit(rule)}"
    if CAUSES[interval.cause] == "behind":
        other = recorded.attempts.row(interval.obstacle, named=True)
        width = counted(other["gpus"], "GPU") if other["gpus"] else counted(other["cpus"], "CPU")
        how = "came first" if interval.obstacle < job else "had a higher priority"
        who = f"job {other['job_id']}" if other["job_id"] else "another job"
        return f"it fitted, but {who} {how} and could not get its {width}"
    resource, part = recorded.attempts.select("resource", "gpu_fraction").row(job)
    unit, amount = UNIT[resource], recorded.widths[job]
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
