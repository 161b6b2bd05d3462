import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slurmcap.cli import options
from slurmcap.cli.output import warn
from slurmcap.config import Config

if TYPE_CHECKING:
    from slurmcap.warehouse.period import Selection


def _parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"write {text!r} as NAME=VALUE")
    return name.removeprefix("$"), value


@click.command()
@click.argument("query", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "parquet"]),
    default="table",
    show_default=True,
    help="json is a list of row objects.",
)
@click.option("--out", type=options.FILE, help="Write the result to this file.")
@click.option(
    "--param",
    "parameters",
    type=options.Parsed("name=value", _parameter),
    multiple=True,
    help="The value of $name in the query. Repeatable.",
)
@click.option("--list", "list_queries", is_flag=True, help="List the named queries.")
@options.selection
@options.site
@options.as_json
def sql(
    query: str | None,
    form: str,
    out: Path | None,
    parameters: tuple[tuple[str, str], ...],
    list_queries: bool,
    selection: "Selection",
    db: Path,
    config: Config,
    as_json: bool,
) -> None:
    """Query the history, read-only.

    QUERY is SQL, or the name of a query from --list. With none, it is read from standard input, or
    a shell opens. `attempts` and `jobs` hold the whole history; the named queries and the views
    that measure, such as `wait_stats`, cover the period that the options choose. They hold GPU
    jobs and CPU jobs if the query names the column `resource`, and else one --resource.
    """
    from slurmcap.cli import results
    from slurmcap.warehouse import queries

    if list_queries:
        results.print_named_queries()
        return
    if query is None and sys.stdin.isatty():
        from slurmcap.cli.shell import run_shell

        run_shell(db, config, selection)
        return
    if out and out.exists() and db.exists() and out.samefile(db):
        raise click.UsageError("--out names the database itself.")
    if form == "parquet" and out is None and sys.stdout.isatty():
        raise click.UsageError("Parquet is binary: add --out FILE, or redirect the output.")

    query = sys.stdin.read() if query is None else query
    text, values = queries.resolve(query, dict(parameters))
    with_both = queries.names_resource(query)
    con, period = queries.open_for_queries(db, config, selection, text, with_both=with_both)
    with con, results.explained():
        if period:
            warn(results.describe_period(con, period))
        elif selection.is_narrowed:
            warn(
                "Warning: this query reads the whole history. For the period, use period_attempts."
            )
        queries.forbid_files(con)
        results.write(queries.ask(con, text, values), "json" if as_json else form, out)
        for warning in queries.warnings(con, text, values):
            warn(warning)
