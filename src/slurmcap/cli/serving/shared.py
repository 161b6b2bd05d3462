"""The options and the output that the serving commands share."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from pydantic import ValidationError

from slurmcap.cli import options
from slurmcap.cli.options import NOT_NEGATIVE, POSITIVE, Command, Parsed
from slurmcap.cli.output import print_json, say, warn
from slurmcap.config import Target
from slurmcap.config.serving import Load, Seconds
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import write_text
from slurmcap.units import parse_duration

if TYPE_CHECKING:
    from slurmcap.review.section import Finding

Settings = TypeVar("Settings", bound=Load)


def _share(text: str) -> float:
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        value = -1
    share = value / 100 if "%" in text or value >= 2 else value
    if not 0 <= share <= 1:
        raise ValueError(f"{text!r} is not a share; write it as 0.7 or 70%")
    return share


def target(percentile: float) -> Parsed:
    """`p95=0.1s`, or a bare duration for this percentile."""

    def parse(text: str) -> Target:
        try:
            return Target.model_validate(text if "=" in text else f"p{percentile}={text}")
        except ValidationError:
            raise ValueError(
                f"{text!r} is not a target; write it as p{percentile}=200ms, with a unit and a "
                "percentile below 100"
            ) from None

    return Parsed(f"p{percentile}=time", parse)


SHARE = Parsed("share", _share)
SECONDS = Parsed("duration", lambda text: Seconds(0 if text == "0" else parse_duration(text)))
REPLICAS = click.IntRange(1, 1_000_000)

price = click.option("--price", type=NOT_NEGATIVE, help="What one replica costs an hour.")
out = click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write a page to this .html file, or into this folder.",
)


def load(command: Command) -> Command:
    """Adds the options of config.serving.Load, and --config for how to read a log's dates."""
    return options.with_options(
        command,
        click.option(
            "--requests", type=options.FILE, help="A CSV log with a row for each request."
        ),
        click.option(
            "--rate", type=POSITIVE, help="Requests a second. With a log, plays it at this rate."
        ),
        click.option("--service-rate", type=POSITIVE, help="1 over the mean service time."),
        click.option("--service-time", type=SECONDS, help="The mean service time, as in 250ms."),
        click.option(
            "--prefill-rate", type=POSITIVE, help="Prompt tokens a second, for one request."
        ),
        click.option(
            "--decode-rate", type=POSITIVE, help="Generated tokens a second, for one request."
        ),
        click.option("--flops", type=POSITIVE, help="The work in one request, as in 14e12."),
        click.option("--peak-flops", type=POSITIVE, help="A replica's peak FLOPs a second."),
        click.option("--efficiency", type=SHARE, help="The share of that peak which it reaches."),
        click.option(
            "--cs", type=NOT_NEGATIVE, help="The CV of service time. Default: 1, or 0 with --flops."
        ),
        click.option(
            "--concurrency", type=int, help="Requests that a replica serves at once. Default: 1."
        ),
        options.config,
    )


def settings(kind: type[Settings], given: dict[str, Any]) -> Settings:
    try:
        return kind.model_validate({k: value for k, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        message = "".join(f"`{key}`: " for key in first["loc"]) + message
        raise click.UsageError(_as_options(message[:1].upper() + message[1:] + ".")) from None


@contextmanager
def naming_options() -> Iterator[None]:
    """Refusals name a setting by its key in the config; here the user typed an option."""
    try:
        yield
    except SlurmcapError as error:
        raise SlurmcapError(_as_options(str(error))) from error


def _as_options(message: str) -> str:
    return re.sub(r"`([a-z_]+)`", lambda key: "--" + key[1].replace("_", "-"), message)


def show(
    name: str,
    result: Any,
    print_text: Callable[[Any], None],
    out: Path | None,
    as_json: bool,
    **for_page: Any,
) -> None:
    """Prints a command's result, and with `out` writes its page."""
    for warning in result.warnings:
        warn(f"Warning: {warning}")
    (print_json if as_json else print_text)(result)
    if out:
        from slurmcap.review.serving.pages import render

        is_folder = out.is_dir() or (not out.suffix and not out.exists())
        path = out / f"{name}.html" if is_folder else out
        write_text(path, render(name, result, **for_page))
        warn(f"Wrote {path}.")


def print_finding(finding: "Finding") -> None:
    say(f"{finding.headline}.")
    for detail in finding.details:
        lines = textwrap.wrap(detail, 96, subsequent_indent="  ", break_on_hyphens=False)
        for line in lines:
            say(f"  {line}")
