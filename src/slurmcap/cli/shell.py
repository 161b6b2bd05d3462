"""The interactive SQL shell."""

from pathlib import Path

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from slurmcap.cli import results
from slurmcap.cli.output import plain, say, warn
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import state_folder
from slurmcap.warehouse import queries
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.statements import Connection

MOST_ROWS = 200
HELP = """\
End SQL with a semicolon. Tab completes names, and the arrow keys recall earlier queries.
  .tables                the tables and views
  .columns TABLE         one table's columns, and what they mean
  .queries               the named queries; run one as: NAME [parameter=value ...]
  .quit                  leave, as Ctrl-D does"""


def run_shell(db: Path, config: Config, selection: Selection) -> None:
    con, period = queries.open_for_queries(db, config, selection)
    with con:
        queries.forbid_files(con)
        completer = WordCompleter(queries.vocabulary(con), ignore_case=True)
        session: PromptSession[str] = PromptSession(
            history=_history(), completer=completer, complete_while_typing=False
        )
        if period:
            say(results.describe_period(con, period))
        click.echo(HELP)
        while (entry := _read_entry(session)) not in (".quit", ".exit", "exit", "quit"):
            try:
                with results.explained():
                    _answer(con, entry)
            except SlurmcapError as error:
                click.echo(plain(str(error), keep_lines=True), err=True)
            except KeyboardInterrupt:
                warn("Interrupted.")


def _read_entry(session: PromptSession[str]) -> str:
    try:
        text = session.prompt("slurmcap> ").strip()
        while not _is_complete(text):
            text += "\n" + session.prompt("      ... ").rstrip()
    except KeyboardInterrupt:
        return ""
    except EOFError:
        return ".quit"
    return text.rstrip(";")


def _is_complete(text: str) -> bool:
    if not text or text.endswith(";") or text.startswith("."):
        return True
    return text.split()[0] in (*queries.named_queries(), "exit", "quit")


def _answer(con: Connection, entry: str) -> None:
    match entry.split():
        case []:
            return
        case [".tables"]:
            results.write(queries.describe(con), "table")
        case [".columns", table]:
            results.write(queries.describe(con, table), "table")
        case [".queries"]:
            results.print_named_queries()
        case [word, *_] if word.startswith("."):
            click.echo(HELP)
        case [name, *pairs] if name in queries.named_queries():
            given = dict(pair.partition("=")[::2] for pair in pairs)
            _show(con, *queries.resolve(name, given))
        case _:
            _show(con, entry, {})


def _show(con: Connection, text: str, parameters: dict[str, str]) -> None:
    results.print_first(queries.ask(con, text, parameters), MOST_ROWS)
    for warning in queries.warnings(con, text, parameters):
        warn(warning)


def _history() -> History:
    state = state_folder()
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        (state / "sql_history").touch(0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(state / "sql_history")
