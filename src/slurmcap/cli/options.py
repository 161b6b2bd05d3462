"""The options that several commands share."""

import functools
import math
import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slurmcap.config import Config, check_timezone, load_config
from slurmcap.errors import SlurmcapError
from slurmcap.units import parse_duration

if TYPE_CHECKING:
    from slurmcap.warehouse.period import Selection

Command = Callable[..., None]
FILE = click.Path(path_type=Path, dir_okay=False)
FOLDER = click.Path(path_type=Path, file_okay=False)


class Parsed(click.ParamType[Any]):
    """Turns a parser's ValueError into a usage error."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self.parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(value) if isinstance(value, str) else value
        except (ValueError, SlurmcapError) as error:
            self.fail(str(error), param, ctx)


def _number(text: str, *, above_zero: bool) -> float:
    try:
        value = float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
    return _checked(value, text, above_zero=above_zero)


def _checked(value: float, text: str, *, above_zero: bool) -> float:
    if not math.isfinite(value) or value < 0 or (above_zero and value == 0):
        raise ValueError(f"{text!r} must be {'more than 0' if above_zero else '0 or more'}")
    return value


def _pool_capacity(text: str) -> tuple[str | None, float]:
    pool, _, amount = text.rpartition("=")
    return pool or None, _number(amount, above_zero=not pool)


def _quarter(text: str) -> str:
    from slurmcap.warehouse.quarters import quarter_or_year

    return "all" if text.lower() == "all" else str(quarter_or_year(text))


def _year(text: str) -> str:
    from slurmcap.warehouse.quarters import Year

    return str(Year.parse(text))


QUARTER = Parsed("quarter", _quarter)
NAMES = Parsed("a,b", lambda text: tuple(name.strip() for name in text.split(",")))
POSITIVE = Parsed("number", functools.partial(_number, above_zero=True))
NOT_NEGATIVE = Parsed("number", functools.partial(_number, above_zero=False))
DURATION = Parsed("duration", lambda text: _checked(parse_duration(text), text, above_zero=True))

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
db = click.option(
    "--db", type=FILE, default="slurmcap.duckdb", show_default=True, help="The database."
)
config = click.option(
    "--config", type=FILE, help="The settings. Default: slurmcap.toml, if there is one."
)
timezone = click.option(
    "--timezone",
    type=Parsed("zone", check_timezone),
    help="The zone of times that have no offset. Default: the config's, else this machine's.",
)
fields = click.option(
    "--fields",
    type=NAMES,
    help="The columns of a sacct export that has no header.",
)
cluster = click.option(
    "--cluster",
    metavar="NAME",
    help="Names a file's cluster where the file does not, or picks one of several.",
)


def with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def site(command: Command) -> Command:
    """Adds --db and --config, and passes `db` and the loaded `config`."""

    @functools.wraps(command)
    def loaded(config: Path | None, **rest: Any) -> None:
        command(config=limit_threads(load_config(config)), **rest)

    return with_options(loaded, db, config)


def limit_threads(config: Config) -> Config:
    """These libraries read their thread counts once, on import, and default to every core."""
    threads = str(min(config.machine.threads, os.cpu_count() or 1))
    for variable in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, threads)
    return config


def quarter(command: Command) -> Command:
    """Adds --quarter and --year, and passes either as `quarter`."""

    @functools.wraps(command)
    def named(quarter: str | None, year: str | None, **rest: Any) -> None:
        if quarter and year:
            raise click.UsageError("Give either --quarter or --year.")
        command(quarter=quarter or year, **rest)

    return with_options(
        named,
        click.option(
            "--quarter",
            type=QUARTER,
            help="2026Q3, or all. Default: the latest complete quarter, else the latest with data.",
        ),
        click.option(
            "--year", type=Parsed("year", _year), help="2026: the quarters 2026Q1 to 2026Q4."
        ),
    )


def period(command: Command, *more: Callable[[Command], Command]) -> Command:
    """Adds the options that choose a period and a cluster, and passes them as one `selection`."""

    @functools.wraps(command)
    def selected(resource: Any = None, capacity: Any = (), **arguments: Any) -> None:
        names = ("cluster", "quarter", "first", "last")
        cluster, label, first, last = map(arguments.pop, names)
        command(selection=_selection(cluster, resource, label, first, last, capacity), **arguments)

    day = click.DateTime(["%Y-%m-%d"])
    return with_options(
        selected,
        quarter,
        click.option("--from", "first", type=day, metavar="DATE", help="The period's first day."),
        click.option("--to", "last", type=day, metavar="DATE", help="Its last day, included."),
        *more,
        cluster,
    )


def selection(command: Command) -> Command:
    """As `period`, with the options that choose what to measure in it."""
    return period(
        command,
        click.option(
            "--capacity",
            type=Parsed("[pool=]n", _pool_capacity),
            multiple=True,
            help="The GPUs (on a CPU cluster, CPUs) in total, or the size of one pool. Repeatable.",
        ),
        click.option(
            "--resource",
            type=click.Choice(["gpu", "cpu", "both"], case_sensitive=False),
            help="gpu takes the GPU jobs only, and cpu counts every job by its CPUs.",
        ),
    )


def _selection(
    cluster: str | None,
    resource: Any,
    quarter: str | None,
    first: datetime | None,
    last: datetime | None,
    capacity: tuple[tuple[str | None, float], ...],
) -> "Selection":
    from slurmcap.warehouse.period import Selection

    if quarter and (first or last):
        raise click.UsageError("Give either --quarter or --year, or --from and --to.")
    if first and last and first > last:
        raise click.UsageError("--from is after --to.")
    if any(day and not 1900 <= day.year < 3000 for day in (first, last)):
        raise click.UsageError("--from and --to must be between the years 1900 and 2999.")
    amounts = dict(capacity)
    if None in amounts and sum(amounts.values()) > 2 * amounts[None]:
        raise click.UsageError("The pools' --capacity adds up to more than the total.")
    days = (first.date() if first else None, last.date() if last else None)
    return Selection(cluster, resource, quarter, *days, amounts)


no_plan = click.option(
    "--no-plan", is_flag=True, help="Leave out the forecast and the options, which take longest."
)
