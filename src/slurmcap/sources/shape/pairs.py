"""The `Key=value` text of scontrol and slurm.conf."""

import re

from slurmcap.sources.shape.listing import Listing, Row, key_of, numbered
from slurmcap.sources.source import Source

_PAIR = re.compile(r'(?<!\S)([A-Za-z]\w*)=(?:"([^"]*)"|(\S*))')
# scontrol prints these last and unescaped, so what follows them may only look like a pair.
_FREE_TEXT = re.compile(r"(?<!\S)(?:Reason|Comment|Extra)=")
# A reservation of single cores has a line for each of its nodes.
_BLOCK_START = re.compile(r"\s*(NodeName|PartitionName|ReservationName)=(?!\S+ CoreIDs=)")


def starts_a_line(source: Source, pattern: str) -> bool:
    return re.search(rf'(?im)^"?[ \t]*(?:{pattern})', source.head) is not None


def pairs(text: str) -> dict[str, str]:
    """The values by lower-case key. Of two with one key, the first."""
    return {key_of(key): quoted or bare for key, quoted, bare in reversed(_PAIR.findall(text))}


def read_blocks(source: Source, first_key: str) -> Listing:
    """A row for each of scontrol's blocks that starts with this key, on one line or several."""
    blocks: list[tuple[int, list[str]]] = []
    is_wanted = False
    for number, line in numbered(source, source.text()):
        if start := _BLOCK_START.match(line):
            is_wanted = start[1] == first_key
            if is_wanted:
                blocks.append((number, []))
        if is_wanted:
            blocks[-1][1].append(line)
    texts = ((number, "\n".join(lines).strip()) for number, lines in blocks)
    return listing_of([(number, text, pairs(_FREE_TEXT.split(text)[0])) for number, text in texts])


def listing_of(rows: list[Row]) -> Listing:
    return Listing.of(rows, sorted({key for row in rows for key in row[2]} - {"line", "text"}))
