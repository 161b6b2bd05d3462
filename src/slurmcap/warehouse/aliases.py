"""Puts aliases in place of users', accounts' and groups' names, wherever they stand in a text."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path

# These mean something to Slurm or slurmcap, so they stay in a label even if someone is called so.
_KEYWORDS = frozenset(
    {"root", "all", "default", "untyped", "excluded", "synthetic", "no qos"}
    | {"interactive", "multi-node", "large", "small"}
)
# Slurm joins partitions and features with these, and slurmcap the partitions of a pool.
_BETWEEN_SEPARATORS = re.compile(r"[^,+&|*()\[\]]+")
_LETTERS = re.compile(r"[^\W\d_]*")
# Shorter numbers are everywhere: in years, sizes and the names of nodes.
_SHORTEST_NUMBER = 5
_SHORTEST_WORD = 3


class Aliases:
    """`names` holds (kind, name) pairs, in the order in which each kind is numbered."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        self._counts: Counter[str] = Counter()
        self._of_kind = {("account", "root"): "root"}
        for kind, name in names:
            self.of(kind, name)
        # An account comes last and wins, as a QOS or a node is more often a group's than a user's.
        self._names = {
            part.strip().casefold(): alias
            for wanted in ("group", "user", "account")
            for (kind, name), alias in self._of_kind.items()
            if kind == wanted
            for part in _BETWEEN_SEPARATORS.findall(name.lstrip("-"))
            if part.strip().casefold() not in _KEYWORDS
        }
        # Half a name tells as much: zora.vexley signs as Vexley, and pi_hargrove owns hargrove01.
        for name, alias in list(self._names.items()):
            for word in _LETTERS.findall(name):
                if len(word) >= _SHORTEST_WORD and word not in _own_words():
                    self._names.setdefault(word, alias)
        self._in_labels = _Replacer(self._names)
        self._labels: dict[str, str] = {}
        self._taken: set[str] = set()
        self._in_sentences: _Replacer | None = None

    def of(self, kind: str, name: str) -> str:
        """`user-12`, for a name that stands alone."""
        if (kind, name) not in self._of_kind:
            self._counts[kind] += 1
            self._of_kind[kind, name] = f"{kind}-{self._counts[kind]}"
        return self._of_kind[kind, name]

    def known(self, name: str, *kinds: str) -> str:
        """The alias that a name has as one of these kinds, or else as a label. It makes none."""
        found = (self._of_kind[kind, name] for kind in kinds if (kind, name) in self._of_kind)
        return next(found, self._labels.get(name, name))

    def reserve(self, labels: Iterable[str]) -> None:
        """Keeps any other label from coming out as one of these."""
        self._taken.update(part for each in labels for part in _BETWEEN_SEPARATORS.findall(each))

    def in_label(self, label: str) -> str:
        """The name of a QOS, a node or the like, or a list of them. Two never become one."""
        return _BETWEEN_SEPARATORS.sub(lambda found: self._label(found[0]), label)

    def real(self, label: str) -> str:
        """Undoes `in_label`, for a label that it has seen."""
        return next((old for old, new in self._labels.items() if new == label), label)

    def keep_order(self, hosts: Collection[str]) -> None:
        """Numbers the hosts if aliases would reorder them, as the replay fills them in order."""
        ordered = sorted(hosts)
        hidden = list(map(self.in_label, ordered))
        if hidden != sorted(hidden):
            width = len(str(len(ordered)))
            self._labels |= {host: f"node-{n:0{width}}" for n, host in enumerate(ordered, start=1)}

    def in_prose(self, text: str) -> str:
        """What a person wrote, such as a note or the reason for an outage."""
        return self._sentences().replace(text, shortest_inside_word=4)

    def in_message(self, text: str) -> str:
        """What slurmcap wrote, whose own words stay although a user is called `slurm` or `gpu`."""
        return self._sentences().replace(text, shortest_inside_word=5, spared=_own_words())

    def _label(self, label: str) -> str:
        if label not in self._labels:
            hidden = label
            if label.casefold() not in _KEYWORDS and not label.isdecimal():
                hidden = self._names.get(label.casefold()) or self._in_labels.replace(label, 3)
            if hidden != label:
                stem, copies = hidden, 1
                while hidden in self._taken:
                    copies += 1
                    hidden = f"{stem}.{copies}"
                self._in_sentences = None
            self._taken.add(hidden)
            self._labels[label] = hidden
        return self._labels[label]

    def _sentences(self) -> "_Replacer":
        if not self._in_sentences:
            labels = {old.casefold(): new for old, new in self._labels.items() if new != old}
            self._in_sentences = _Replacer(labels | self._names)
        return self._in_sentences


class _Replacer:
    """Finds any of many names in one pass, which a regular expression of thousands cannot."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name in aliases:
            if len(name) >= (2 if any(map(str.isalpha, name)) else _SHORTEST_NUMBER):
                self._lengths[name[:2]].add(len(name))

    def replace(self, text: str, shortest_inside_word: int, spared: Collection[str] = ()) -> str:
        pieces: list[str] = []
        start = 0
        while start < len(text):
            piece, end = text[start], start + 1
            for length in sorted(self._lengths.get(text[start : start + 2].casefold()[:2], ()))[
                ::-1
            ]:
                alias = self._aliases.get(text[start : start + length].casefold())
                if alias and _is_name(text, start, start + length, shortest_inside_word, spared):
                    end = start + length
                    before, after = "".join(pieces[-1:])[-1:], text[end : end + 1]
                    piece = "-" * before.isalnum() + alias + "-" * after.isalnum()
                    break
            pieces.append(piece)
            start = end
        return "".join(pieces)


def _is_name(
    text: str, start: int, end: int, shortest_inside_word: int, spared: Collection[str]
) -> bool:
    """`cs` is in `cs01` and `cslab`, but not in `physics`; `test` is not in `latest`."""
    found, before, after = text[start:end], text[:start], text[end:]
    if not _runs_on(before[-1:], found[0]) and not _runs_on(found[-1], after[:1]):
        return found.casefold() not in spared
    word = _LETTERS.findall(before[::-1])[0][::-1] + found + _LETTERS.findall(after)[0]
    is_own_word = word != found and word.casefold() in _own_words()
    rest = word.casefold().removeprefix(found.casefold()).removesuffix(found.casefold())
    is_compound = len(rest) >= _SHORTEST_WORD and rest in _own_words()
    # Two letters end many a word by chance, but seldom begin one.
    is_compound |= len(found) == 2 and not _runs_on(before[-1:], found[0])
    return len(found) + is_compound >= shortest_inside_word and not is_own_word


def _runs_on(left: str, right: str) -> bool:
    if left.islower() and right.isupper():
        return False
    return (left.isalpha() and right.isalpha()) or (left.isdigit() and right.isdigit())


@cache
def _own_words() -> frozenset[str]:
    """The words of slurmcap's source, which include all that its messages can say."""
    sources = Path(__file__).parents[1].rglob("*.py")
    text = " ".join(each.read_text(encoding="utf-8") for each in sources if each != Path(__file__))
    return frozenset(re.findall("[a-z]+", text.lower())) | {"lab"}
