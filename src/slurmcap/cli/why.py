from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, print_table, say
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.units import duration

if TYPE_CHECKING:
    from slurmcap.analysis.why.lookup import Lookup
    from slurmcap.review.why.job import Story
    from slurmcap.review.why.people import Waits
    from slurmcap.warehouse.period import Selection


@click.command()
@click.argument("name", metavar="[JOBID|USER|ACCOUNT]", required=False)
@click.option("--user", metavar="NAME", help="A user, where a job or an account has the same name.")
@click.option("--account", metavar="NAME", help="An account, with those below it.")
@click.option(
    "--anonymize", is_flag=True, help="Hide users' and accounts' names, wherever they stand."
)
@options.selection
@options.site
@options.as_json
def why(
    name: str | None,
    user: str | None,
    account: str | None,
    anonymize: bool,
    selection: "Selection",
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Tell what a job, or a user's or an account's jobs, waited for.

    JOBID is as sacct prints it: 4711, 4711_3 or 4711+1. Where an id was reused, the latest job is
    meant, unless --quarter or --from and --to say when it was submitted. For a user or an account,
    the default period is the four weeks up to their last job.
    """
    name = name and name.strip()
    if bool(name) == bool(user or account):
        raise click.UsageError(
            "Give a job's id, a user or an account; or else --user or --account."
        )
    from slurmcap.analysis.why.lookup import open_lookup
    from slurmcap.review.why.job import Story

    if anonymize:
        settings = config.review.model_copy(update={"anonymize": True})
        config = config.model_copy(update={"review": settings})
    with open_lookup(db, config, selection) as lookup:
        story = _story_of(lookup, name) if name else _waits_of(lookup, user, account)
    if as_json:
        print_json(story)
    elif isinstance(story, Story):
        _print_story(story)
    else:
        _print_waits(story)


def _story_of(lookup: "Lookup", name: str) -> "Story | Waits":
    from slurmcap.analysis.why.job import find_jobs
    from slurmcap.analysis.why.waits import find_whose
    from slurmcap.review.why.job import tell
    from slurmcap.review.why.people import tell_of

    job_id = name.partition(".")[0]  # a step waited as part of its job
    if job_id and (job := find_jobs(lookup, [job_id]).get(job_id)):
        return tell(lookup, job)
    if whose := find_whose(lookup, name, None) or find_whose(lookup, None, name):
        return tell_of(lookup, whose)
    when = f" submitted in {lookup.period(lookup.selection).label}" if lookup.has_dates else ""
    raise SlurmcapError(
        f"Cluster {lookup.history.period.cluster} has no job {name!r}{when}, and no jobs of a user "
        "or an account so named.\nGive an id as sacct prints it, such as 4711 or 4711_3. A job "
        "that is new or held may need a fresh export: sacct lists it only once it is eligible."
    )


def _waits_of(lookup: "Lookup", user: str | None, account: str | None) -> "Waits":
    from slurmcap.analysis.why.waits import find_whose
    from slurmcap.review.why.people import tell_of, who

    if whose := find_whose(lookup, user, account):
        return tell_of(lookup, whose)
    raise SlurmcapError(
        f"Cluster {lookup.history.period.cluster} has no jobs of {who(user, account)}.\n"
        "Give the name as sacct prints it. `slurmcap sql hours_by_user` lists the users."
    )


def _print_story(story: "Story") -> None:
    from slurmcap.review.why.job import heading, story_lines

    _say([heading(story), ""])
    steps = [
        [f"{step.at:%Y-%m-%d %H:%M:%S}", duration(step.seconds) if step.seconds else "", step.text]
        for step in story.timeline
    ]
    print_table([story.timezone, "For", "What happened"], steps, [False, True, False])
    _say(story_lines(story))


def _print_waits(story: "Waits") -> None:
    from slurmcap.review.why.people import heading, partition_rows, waits_lines

    say(heading(story))
    header, *rows = partition_rows(story)
    if rows:
        say()
        print_table(header, rows)
    _say(waits_lines(story))


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)
