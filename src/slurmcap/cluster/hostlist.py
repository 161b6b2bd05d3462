"""Slurm's short spelling of a list of hosts: `gpu[01-04,07],login3`."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable

# Far above any real cluster, yet a typo such as n[1-9999999999] cannot fill the memory.
MAX_HOSTS = 200_000

_NO_HOSTS = frozenset({"", "None assigned", "(null)", "(unknown)"})
_TERM = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})")


def expand(text: str) -> list[str]:
    """The hosts in the order written, each once. `None assigned` and its like have none.

    Raises ValueError for a malformed or cut list, and for more than MAX_HOSTS hosts.
    """
    if text.strip() in _NO_HOSTS:
        return []
    if re.search(r"[\[\]]", _TERM.sub("", text)) or text.rstrip().endswith(("+", "...")):
        raise ValueError(f"{text[:60]!r} is not a whole list of hosts")
    hosts: list[str] = []
    for term in _TERM.findall(text):
        # Splitting on the brackets leaves plain text at the even places and ranges at the odd.
        pieces = _BRACKETS.split(term)
        ranges = [_ranges(piece) for piece in pieces[1::2]]
        count = math.prod(sum(len(numbers) for numbers, _ in each) for each in ranges)
        if len(hosts) + count > MAX_HOSTS:
            raise ValueError(f"{text[:60]!r} names more than {MAX_HOSTS:,} hosts")
        choices = [[piece] for piece in pieces]
        choices[1::2] = [
            [str(n).zfill(width) for numbers, width in each for n in numbers] for each in ranges
        ]
        hosts.extend(map("".join, itertools.product(*choices)))
    return list(dict.fromkeys(hosts))


def _ranges(text: str) -> list[tuple[range, int]]:
    """Each range inside one pair of brackets, with the width that its numbers are padded to."""
    ranges = []
    for part in text.split(","):
        found = _RANGE.fullmatch(part.strip())
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise ValueError(f"[{text[:60]}] is not a range of hosts")
        ranges.append((range(int(found[1]), int(found[2] or found[1]) + 1), len(found[1])))
    return ranges


def compress(names: Iterable[str]) -> str:
    """The hosts, sorted, with runs of their last number folded. `expand` gives them back."""
    numbers: dict[str, list[str]] = defaultdict(list)
    terms = []
    for name in set(names):
        if found := _NUMBERED.fullmatch(name):
            numbers[found[1]].append(found[2])
        else:
            terms.append(name)
    for prefix, digits in numbers.items():
        terms.append(prefix + digits[0] if len(digits) == 1 else f"{prefix}[{_fold(digits)}]")
    return ",".join(sorted(terms))


def _fold(digits: list[str]) -> str:
    runs: list[list[str]] = []
    for each in sorted(digits, key=lambda each: (len(each), each)):
        if runs and each == str(int(runs[-1][1]) + 1).zfill(len(runs[-1][0])):
            runs[-1][1] = each
        else:
            runs.append([each, each])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs)
