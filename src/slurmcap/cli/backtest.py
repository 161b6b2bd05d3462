from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, progress
from slurmcap.cli.replays import print_backtest
from slurmcap.config import Config

if TYPE_CHECKING:
    from slurmcap.warehouse.period import Selection


def _quarter(text: str) -> str:
    if text.lower() == "all":
        raise ValueError("name one quarter, as in 2026Q3")
    return str(options.QUARTER.parse(text))


QUARTER = options.Parsed("quarter", _quarter)


@click.command()
@click.option("--fit", type=QUARTER, help="The quarter to learn from. Default: the one before.")
@click.option("--predict", type=QUARTER, help="The quarter to predict, in place of --quarter.")
@options.selection
@options.site
@options.as_json
def backtest(
    fit: str | None,
    predict: str | None,
    selection: "Selection",
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Predict a quarter's waits without seeing its start times, and show the error."""
    if predict and (selection.quarter or selection.first_day or selection.last_day):
        raise click.UsageError("Give either --predict, or --quarter, or --from and --to.")
    if selection.quarter == "all":
        raise click.UsageError("--quarter all leaves nothing to fit on. Name one quarter.")
    from slurmcap.pipeline import Site, replaying

    with progress() as report:
        selection = replace(selection, quarter=predict or selection.quarter)
        result = replaying.backtest(Site(db, config, report), selection, fit)
    (print_json if as_json else print_backtest)(result)
