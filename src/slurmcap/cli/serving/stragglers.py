from pathlib import Path

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_table, say
from slurmcap.cli.serving import shared

_MOST_WORKERS = 1_000_000


def _sizes(text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and 1 <= int(part) <= _MOST_WORKERS for part in parts):
        raise ValueError(f"{text!r} is not a list of sizes from 1 to {_MOST_WORKERS}, as in 8,64")
    return tuple(map(int, parts))


@click.command()
@click.argument("file", required=False, type=options.FILE)
@click.option(
    "--distribution",
    type=click.Choice(["exponential", "lognormal", "gamma", "normal"], case_sensitive=False),
    help="Of one worker's step time. Default: lognormal with --cv, else exponential.",
)
@click.option("--mean", type=options.DURATION, help="One worker's mean step time, as in 200ms.")
@click.option("--cv", type=options.NOT_NEGATIVE, help="Its standard deviation over its mean.")
@click.option(
    "--workers",
    type=options.Parsed("n,n", _sizes),
    help="The gang sizes. Default: the powers of two up to 1,024.",
)
@shared.out
@options.as_json
def stragglers(
    file: Path | None,
    distribution: str | None,
    mean: float | None,
    cv: float | None,
    workers: tuple[int, ...] | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Show how a synchronized step slows as its gang of workers grows.

    FILE holds single workers' measured step times. Without it, give --mean.
    """
    if bool(file) == bool(mean) or (file and (distribution or cv is not None)):
        raise click.UsageError("Give either a FILE of step times, or a distribution with --mean.")

    from slurmcap.review.serving.stragglers import find, table
    from slurmcap.serving.stragglers import GANG_SIZES, Stragglers, from_distribution, from_file

    if file:
        result = from_file(file, workers or GANG_SIZES)
    else:
        assert mean
        name, cv = _shape(distribution, cv)
        result = from_distribution(name, mean, cv, workers or GANG_SIZES)

    def print_text(result: Stragglers) -> None:
        shared.print_finding(find(result))
        say()
        print_table(*table(result).as_text(), [True] * 7)

    shared.show("stragglers", result, print_text, out, as_json)


def _shape(distribution: str | None, cv: float | None) -> tuple[str, float]:
    name = distribution or ("exponential" if cv is None else "lognormal")
    if name == "exponential":
        if cv not in (None, 1):
            raise click.UsageError("An exponential distribution has a --cv of 1. Choose gamma.")
        return name, 1
    # A wider normal distribution has many steps that take less than no time.
    most = 0.5 if name == "normal" else 5
    if cv is None or cv > most:
        raise click.UsageError(f"A {name} distribution needs a --cv of up to {most}.")
    return name, cv
