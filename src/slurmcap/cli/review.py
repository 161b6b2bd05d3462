from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options, send
from slurmcap.cli.ingest import print_load
from slurmcap.cli.output import print_json, progress, say, warn
from slurmcap.config import Config
from slurmcap.units import counted

if TYPE_CHECKING:
    from slurmcap.review.page import Page
    from slurmcap.warehouse.period import Selection


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
@click.option(
    "--out",
    type=options.FOLDER,
    default=".",
    help="The folder for review.html and review.json. Default: this one.",
)
@click.option(
    "--anonymize", is_flag=True, help="Hide users' and accounts' names, wherever they stand."
)
@options.no_plan
@send.mail_options
@options.selection
@options.timezone
@options.fields
@options.site
@options.as_json
def review(
    files: tuple[Path, ...],
    out: Path,
    anonymize: bool,
    no_plan: bool,
    mail: send.MailRequest | None,
    selection: "Selection",
    timezone: str | None,
    fields: tuple[str, ...] | None,
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Load any FILES given, then write the review of a quarter."""
    from slurmcap import pipeline
    from slurmcap.flows.dask_runner import workers_for

    saved = config
    if anonymize:
        settings = config.review.model_copy(update={"anonymize": True})
        config = config.model_copy(update={"review": settings})
    with progress() as report:
        site = pipeline.Site(db, config, report, None if no_plan else workers_for(config), saved)
        if mail:
            mail.check(site)
        if files:
            loaded = pipeline.ingest(
                site.without_file_names(),
                files,
                timezone=timezone,
                fields=fields or (),
                cluster=selection.cluster,
                must_cover=selection,
            )
            if config.review.anonymize:
                warn(f"Loaded {counted(loaded.new_attempts, 'new attempt')}.")
                if loaded.passed_over:
                    warn(f"Passed over {counted(len(loaded.passed_over), 'unknown file')}.")
            else:
                print_load(loaded, tell=warn)
        elif timezone or fields:
            warn("Warning: --timezone and --fields say how to read files, and none was given.")
        result = pipeline.review(site, selection, out, with_plan=not no_plan)
    print_review(result, out, as_json=as_json)
    if mail:
        mail.carry_out(site, result, out, tell=warn if as_json else say)


def print_review(page: "Page", out: Path, *, as_json: bool) -> None:
    result = page.review
    for check in result.quality.failed:
        kind = "Blocking" if check.is_blocking else "Warning"
        examples = f" ({'; '.join(check.examples[:3])})" if check.examples else ""
        warn(f"{kind}: {check.problem}{examples}. {check.way_out or ''}")
    if as_json:
        print_json(page.as_json())
        return
    synthetic = " (synthetic data)" if result.is_synthetic else ""
    say(f"Cluster {result.cluster}{synthetic}, {result.period}:")
    say(page.memo.headline)
    by_jobs: dict[str | None, list[str]] = {}
    for placed in page.sections.values():
        by_jobs.setdefault(placed.jobs, []).append(placed.section.finding.headline)
    for jobs, headlines in by_jobs.items():
        if result.has_resources:
            say(f"{jobs or 'The whole centre'}:")
        for headline in headlines:
            say(f"  {headline}.")
    say(f"Wrote {out / 'review.html'} and {out / 'review.json'}.")
