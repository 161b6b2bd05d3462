"""Runs one Slurm command, and says what its failure means."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from slurmcap.collect.commands import ENVIRONMENT, UNSET, Command, prefix_words
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.units import duration

_TOO_LARGE = re.compile(r"Too wide of a date range|Query result exceeds size limit", re.IGNORECASE)
_PASSING = re.compile(
    r"connection|timed out|unable to contact|problem talking to the database|temporar|try again"
    r"|zero bytes|unreachable|no route to host|could not resolve|broken pipe|deadlock",
    re.IGNORECASE,
)
_DENIED = re.compile(r"permission denied|host key verification|password is required", re.IGNORECASE)
_NOT_FOUND_STATUS = 127
_MAX_MESSAGE_BYTES = 4000


class QueryTooLarge(SlurmcapError):
    """slurmdbd refuses this much at once."""


class Slurm:
    def __init__(self, config: Config) -> None:
        self._prefix = prefix_words(config)
        self._timeout_seconds = config.collect.timeout_seconds
        self._environment = {k: v for k, v in os.environ.items() if k not in UNSET}
        self._usual_errors: set[str] = set()

    def ask(self, command: Command, *, learn_errors: bool = False) -> str:
        """What a command prints. With `learn_errors`, its complaints are excused from now on.

        Slurm's commands can print an error and still exit with 0, so a new one counts as failure.
        But at some sites every command complains of the same harmless line in slurm.conf.
        """
        with tempfile.TemporaryFile() as output:
            self._run(command, output, learn_errors)
            output.seek(0)
            return output.read().decode(errors="replace")

    def save(self, command: Command, path: Path) -> None:
        with path.open("wb") as output:
            self._run(command, output, learn_errors=False)

    def _run(self, command: Command, output: IO[bytes], learn_errors: bool) -> None:
        words = [*self._prefix, *ENVIRONMENT, *command]
        # A file, because ssh can leave a child behind that would hold a pipe open.
        with tempfile.TemporaryFile() as stderr:
            try:
                status = subprocess.run(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=stderr,
                    env=self._environment,
                    timeout=self._timeout_seconds,
                ).returncode
            except subprocess.TimeoutExpired:
                raise TemporaryError(
                    f"{command[0]} gave no answer within {duration(self._timeout_seconds)}.\nTry "
                    "again later, or under [collect] lower window_days or raise timeout_seconds."
                ) from None
            except OSError as error:
                raise SlurmcapError(
                    f"Cannot run {words[0]}: {error.strerror}.\nCheck `prefix` under [collect]."
                ) from error
            stderr.seek(0)
            said = stderr.read(_MAX_MESSAGE_BYTES).decode(errors="replace").strip()
        errors = set(re.findall(r"\b(?:error|fatal): (.*)", said))
        if learn_errors and not status:
            self._usual_errors |= errors
        if status or errors - self._usual_errors or _TOO_LARGE.search(said):
            raise self._failure(command[0], status, said)

    def _failure(self, program: str, status: int, said: str) -> SlurmcapError:
        cause = f"{program} failed: {said or f'exit status {status}'}"
        if status == _NOT_FOUND_STATUS:
            where = f"behind `{' '.join(self._prefix)}`" if self._prefix else "on this machine"
            return SlurmcapError(
                f"{program} was not found {where}.\nRun slurmcap where Slurm's commands are on the "
                'PATH, or set prefix = "ssh login1" under [collect] in the config. '
                "`slurmcap collect --print` shows the commands to run by hand."
            )
        if _TOO_LARGE.search(said):
            return QueryTooLarge(f"{cause}\nCollect as a Slurm operator, or set steps = false.")
        if status < 0 or (_PASSING.search(said) and not _DENIED.search(said)):
            return TemporaryError(f"{cause}\nRun it again later: it resumes where it stopped.")
        return SlurmcapError(
            f"{cause}\nCheck that {program} works for this user without a prompt. "
            "`slurmcap collect --print` shows the commands."
        )
