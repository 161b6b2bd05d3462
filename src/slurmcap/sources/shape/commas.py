"""Rows with commas between their cells and, unquoted, inside them: `sinfo -o %N,%G`."""

import re
from collections.abc import Sequence

# The commas of `n[1,3]` and `(S:0,2)` end no cell.
_GROUP = r"\[[^\]]*\]|\([^)]*\)"
_TEXT = rf"(?:{_GROUP}|[^,])*+"
_NAME = rf"(?:{_GROUP}|[^,:])*+"
_GRES = rf"(?:{_GROUP}|[^,:])++:{_TEXT}"
_TRES = r"[^,=]++=[^,]*+"

# For each column that can be a list: its first item, and any further one.
_LISTS = {
    **dict.fromkeys(("gres", "gresused"), (rf"{_GRES}|\(null\)|", _GRES)),
    **dict.fromkeys(("nodelist", "hostnames", "availfeatures", "activefeatures"), (_NAME, _NAME)),
    "tres": (_TEXT, _TRES),
}
_NUMBERS = ("cpus", "memory", "nodes")


def split_at_commas(text: str, keys: Sequence[str]) -> list[str] | None:
    """One value for each key, and None unless there is just one way to give each a fitting one."""
    longest, shortest = (
        re.fullmatch(",".join(f"({_cell(key, repeat)})" for key in keys), text)
        for repeat in ("*", "*?")
    )
    if longest and shortest and longest.groups() == shortest.groups():
        return list(longest.groups())
    return None


def _cell(key: str, repeat: str) -> str:
    if key in _LISTS:
        first, further = _LISTS[key]
        return f"(?:{first})(?:,{further}){repeat}"
    return r"[0-9+ ]*+" if key in _NUMBERS else _TEXT
