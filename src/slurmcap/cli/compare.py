import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, print_table, progress, say, warn
from slurmcap.config import Config

if TYPE_CHECKING:
    from slurmcap.review.compare.page import Report, Steps
    from slurmcap.warehouse.period import Selection


@click.command()
@click.argument("file", required=False, type=options.FILE)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=".",
    help="The folder for compare.html, or another name that ends in .html. Default: this folder.",
)
@click.option(
    "--anonymize", is_flag=True, help="Hide users' and accounts' names, wherever they stand."
)
@options.selection
@options.site
@options.as_json
def compare(
    file: Path | None,
    out: Path,
    anonymize: bool,
    selection: "Selection",
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Set the scenarios in FILE, or else the config's, beside today: waits, promises and price."""
    from slurmcap.flows.dask_runner import workers_for
    from slurmcap.pipeline import Site, comparing

    if anonymize:
        settings = config.review.model_copy(update={"anonymize": True})
        config = config.model_copy(update={"review": settings})
    page = out if out.suffix.lower() == ".html" else out / "compare.html"
    with progress() as report:
        site = Site(db, config, report, workers_for(config))
        result = comparing.compare(site, selection, file, page)

    from slurmcap.review.compare.page import build_report
    from slurmcap.review.schema.scenarios import comparison_as_json

    found = build_report(result)
    for line in found.warnings:
        warn(f"Warning: {line}")
    if as_json:
        print_json(comparison_as_json(result))
    else:
        synthetic = " (synthetic data)" if result.is_synthetic else ""
        say(f"Cluster {result.cluster}{synthetic}, {result.period}:")
        _print_report(found)
    (warn if as_json else say)(f"Wrote {page}.")


def _print_report(report: "Report") -> None:
    say(f"{report.finding.headline}.")
    for table in (report.overview, *report.waits):
        say()
        print_table(*table.as_text())
    say()
    say("A range in brackets holds four times in five. The waits leave out filler.")
    for own in report.scenarios:
        say()
        say(f"{own.name}: {own.finding.headline}.")
        for detail in (own.what_changes, *own.finding.details, *own.about_lines):
            for line in textwrap.wrap(detail, 96, subsequent_indent="  ", break_on_hyphens=False):
                say(f"  {line}")
        _print_lines("To apply it", own.apply)
        _print_lines("To undo it", own.undo)
    say()


def _print_lines(heading: str, steps: "Steps") -> None:
    for step, (where, commands) in enumerate(steps):
        say(f"  {heading}, {where}:" if step == 0 else f"  Then {where}:")
        for command in commands:
            say(f"    {command}")
