"""The alert for a promise at risk: its stuck jobs, and why each is stuck."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from slurmcap.analysis.why.job import Job, find_jobs
from slurmcap.analysis.why.lookup import Lookup
from slurmcap.analysis.why.stuck import Stuck, find_stuck
from slurmcap.phrases import UNIT, listed
from slurmcap.review.why.job import heading, story_lines, tell
from slurmcap.units import counted, duration

# These keep the mail readable, however long the queue.
MOST_NAMED = 30
MOST_EXPLAINED_EACH, MOST_EXPLAINED = 5, 15


def promises_at_risk(lookup: Lookup) -> dict[str, str]:
    """For each a title, which has no figure so that it lasts, and the text under it."""
    found = find_stuck(lookup, MOST_NAMED)
    # The promises take turns, the one that is furthest past its target first.
    in_turn = zip_longest(*(own.job_ids[:MOST_EXPLAINED_EACH] for own in found))
    chosen = [job_id for ids in in_turn for job_id in ids if job_id][:MOST_EXPLAINED]
    jobs = find_jobs(lookup, chosen) if chosen else {}
    return {
        f"The promise to {UNIT[own.resource]} jobs in tier {own.tier} is at risk": "\n".join(
            _lines(lookup, own, jobs)
        )
        for own in found
    }


def _lines(lookup: Lookup, stuck: Stuck, jobs: Mapping[str, Job]) -> Iterator[str]:
    users = f" of {counted(stuck.users, 'user')}" * (stuck.users > 1)
    longest = "It" if stuck.jobs == 1 else "The longest"
    yield (
        f"{stuck.percentile:g}% of them are to start within {duration(stuck.target_seconds)}. At "
        f"{stuck.seen_at.astimezone(lookup.zone):%Y-%m-%d %H:%M %Z}, {counted(stuck.jobs, 'job')}"
        f"{users} had queued for longer. {longest} had waited {duration(stuck.longest_seconds)}."
    )
    if stuck.may_be_holds:
        yield "The export has no Eligible, so part of these waits may be holds or dependencies."
    for job_id in stuck.job_ids:
        if job := jobs.get(job_id):
            story = tell(lookup, job, with_timeline=False)
            yield from ["", heading(story), *(line and f"  {line}" for line in story_lines(story))]
    if rest := [job_id for job_id in stuck.job_ids if job_id not in jobs]:
        yield f"\n`slurmcap why JOBID` tells of others, such as {listed(rest)}."
