"""Printing: results to stdout, progress and warnings to stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from slurmcap.plain_data import to_plain

# Control characters, and those that reverse the direction of text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, *, keep_lines: bool = False) -> str:
    """Users choose job names, so an escape sequence in one must not reach the terminal."""
    if keep_lines:
        return "\n".join(map(plain, text.split("\n")))
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    click.echo(plain(text))


def warn(text: str) -> None:
    click.echo(plain(text), err=True)


def print_json(result: object) -> None:
    click.echo(json.dumps(to_plain(result), indent=2, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], is_numeric: Sequence[bool] | None = None
) -> None:
    """By default the first column is aligned left, and the others right."""
    from rich.cells import cell_len

    is_numeric = is_numeric or [index > 0 for index in range(len(header))]
    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = (
            (" " * (width - cell_len(cell)), cell)[:: 1 if is_right else -1]
            for cell, width, is_right in zip(line, widths, is_numeric, strict=True)
        )
        click.echo("  ".join(map("".join, cells)).rstrip())


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. Elsewhere a line for each step, without the counts after a colon."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Starting") as status:
            yield lambda message: status.update(Text(plain(message)))
        return

    seen = set()

    def report(message: str) -> None:
        step = message.partition(": ")[0]
        if step not in seen:
            seen.add(step)
            warn(step)

    yield report
