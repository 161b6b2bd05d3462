"""The command line. It parses and prints, and computes nothing.

Commands import the heavy libraries in their bodies, so that --help answers at once.
"""

import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from slurmcap.cli import (
    backtest,
    collect,
    compare,
    demo,
    ingest,
    init,
    model,
    plan,
    review,
    schedule,
    send,
    serving,
    simulate,
    sql,
    statements,
    why,
)
from slurmcap.cli.output import plain
from slurmcap.errors import SlurmcapError


@contextmanager
def _cleaning_up_when_stopped() -> Iterator[None]:
    """Python's default is to die on the spot, which leaves temporary files with job data."""

    def stop(number: int, _: object) -> None:
        # DuckDB turns the first exit into an error of its own, so it is repeated at the end.
        at_the_end.callback(sys.exit, 128 + number)
        sys.exit(128 + number)

    with ExitStack() as at_the_end:
        for number in (signal.SIGTERM, signal.SIGHUP):
            # Under nohup, SIGHUP is ignored and must stay so.
            is_default = signal.getsignal(number) == signal.SIG_DFL
            if is_default and threading.current_thread() is threading.main_thread():
                signal.signal(number, stop)
                at_the_end.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _spare_idle_work() -> None:
    """These save a good part of a small review's CPU time."""
    # Importing and compiling make millions of objects that stay, which the collector would
    # otherwise search again and again.
    gc.set_threshold(100_000)
    # Nothing here multiplies large matrices, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        _spare_idle_work()
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A login node's locale may have no dash or accent to print.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _cleaning_up_when_stopped():
                return super().invoke(ctx)
        except SlurmcapError as error:
            click.echo(plain(str(error), keep_lines=True), err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[
        demo.demo,
        init.init,
        ingest.ingest,
        collect.collect,
        review.review,
        statements.statements,
        plan.plan,
        compare.compare,
        sql.sql,
        model.model,
        simulate.simulate,
        backtest.backtest,
        why.why,
        schedule.schedule,
        send.send,
        serving.serving,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="slurmcap")
def main() -> None:
    """Turns a Slurm cluster's job history into a quarterly capacity review.

    Start with `slurmcap demo`, or with `slurmcap review FILE` on an export from sacct.
    """
