"""Applies lines of slurm.conf and shell commands, as an admin would type them."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from slurmcap.cluster.settings import CONF, Owner
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines.draft import Draft
from slurmcap.scenarios.lines.keys import pair_of, set_key
from slurmcap.scenarios.lines.names import KnownNames, find
from slurmcap.scenarios.lines.printing import REMOVE_QOS
from slurmcap.scenarios.lines.sacctmgr import run_sacctmgr

LONGEST_LINE = 100_000
_REMOVE_QOS = re.compile(REMOVE_QOS.format(qos=".*", partition="(PartitionName=.*)"))


def apply_lines(draft: Draft, names: KnownNames, lines: Sequence[str]) -> None:
    whole = (line for text in lines for line in re.sub(r"\\\r?\n", " ", text).splitlines())
    # slurm.conf may name a QOS above the command that adds it.
    for line in sorted(whole, key=lambda line: not re.search(r"(?i)\b(add|create)\s+qos\b", line)):
        try:
            for words in _commands(line):
                _apply(draft, names, words)
        except SlurmcapError as error:
            raise SlurmcapError(f"In the line {line.strip()[:200]!r}: {error}") from None


def _commands(line: str) -> Iterator[list[str]]:
    if len(line) > LONGEST_LINE:
        raise SlurmcapError(f"It has over {LONGEST_LINE:,} characters.\nSplit it into several.")
    if removal := _REMOVE_QOS.fullmatch(line):
        line = f"{removal[1]} QOS="
    # slurm.conf allows spaces around the sign of a line's first key.
    line = re.sub(r"^\s*(\w+)\s*=\s*", r"\1=", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError as error:
        raise SlurmcapError(f"{error}.\nClose each quote, and end with no backslash.") from None
    for is_between, own in groupby(words, lambda word: word in (";", "&&")):
        if not is_between and (command := [word for word in own if word not in ("$", "sudo")]):
            yield command


def _apply(draft: Draft, names: KnownNames, words: list[str]) -> None:
    program, arguments = PurePosixPath(words[0]).name, words[1:]
    command = " ".join([program, *arguments]).lower()
    if "=" in words[0]:
        _set_conf(draft, names, words)
    elif program == "sacctmgr":
        run_sacctmgr(draft, names, arguments)
    elif re.match(r"scontrol update partition(name)?=", command):
        _set_conf(draft, names, arguments[1:])
    elif not re.fullmatch(r"scontrol reconf\w*|systemctl (restart|reload) slurmctld\S*", command):
        raise SlurmcapError(
            f"The replay cannot simulate `{' '.join(words[:3])}`.\nGive a line of slurm.conf, "
            "`sacctmgr modify`, `sacctmgr add qos` or `scontrol update PartitionName=`."
        )


def _set_conf(draft: Draft, names: KnownNames, words: list[str]) -> None:
    owner, pairs = CONF, [pair_of(word) for word in words]
    if pairs[0].key.lower() in ("partitionname", "partition"):
        name = find("partition", pairs.pop(0).text, names.partitions)
        owner = Owner("partition", partition=name)
    for pair in pairs:
        set_key(draft, names, owner, pair)
