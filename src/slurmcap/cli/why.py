from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, print_table, say
from slurmcap.config import Config
from slurmcap.units import duration, percent

if TYPE_CHECKING:
    from slurmcap.cli.job_story import Story
    from slurmcap.warehouse.period import Selection


@click.command()
@click.argument("job_id", metavar="JOBID")
@options.selection
@options.site
@options.as_json
def why(job_id: str, selection: "Selection", db: Path, config: Config, as_json: bool) -> None:
    """Tell what one job was waiting for.

    JOBID is as sacct prints it: 4711, 4711_3 or 4711+1. Where an id was reused, the latest job is
    meant, unless --quarter or --from and --to say when it was submitted.
    """
    from slurmcap.cli.job_story import tell

    story = tell(db, config, selection, job_id)
    if as_json:
        print_json(story)
    else:
        _print_story(story)


def _print_story(story: "Story") -> None:
    owner = f" of user {story.user_name}" if story.user_name else ""
    say(f"Job {story.job_id or ''}{owner}: {story.request}.")
    say()
    steps = [
        [f"{step.at:%Y-%m-%d %H:%M:%S}", duration(step.seconds) if step.seconds else "", step.text]
        for step in story.timeline
    ]
    print_table([story.timezone, "For", "What happened"], steps, [False, True, False])
    say()
    total = story.queued_seconds
    if total:
        still = ", and was still queued at the last export" * (story.state == "PENDING")
        say(f"It waited {duration(total)} while eligible{still}:")
        for cause, seconds in story.seconds_by_cause.items():
            if seconds:
                say(f"  {cause:<12}{duration(seconds):>12}{percent(seconds / total):>12}")
    else:
        say("Its wait is unknown." if total is None else "It did not wait while eligible.")
    for note in story.notes:
        say(note)
