"""Bytes as text, for every file that people give: exports, the config and a password."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from charset_normalizer import from_bytes

_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_CODE_FENCE = re.compile(rb"(?m)^```[a-z]*[ \t\r]*$")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,3}\Z")


def decode(data: bytes) -> str:
    """A small file's text, with LF for any line end."""
    return re.sub(r"\r+\n?", "\n", without_code_fences(b"".join(as_utf8([data]))).decode())


def as_utf8(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A file's blocks, which may be cut anywhere, as valid UTF-8 with no byte order mark."""
    blocks = iter(blocks)
    first = next(blocks, b"")
    # Wide text has NULs. Offered any other, the library takes punctuation for Chinese.
    encoding = _encoding(first[:16], _NARROW + _WIDE * (b"\0" in first[:16]))
    blocks = chain([first.removeprefix(codecs.BOM_UTF8)], blocks)
    del first
    if encoding in _WIDE:
        yield from (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    else:
        yield from map(_narrow_as_utf8, _in_whole_characters(blocks))


def without_code_fences(data: bytes) -> bytes:
    """Text copied from a chat or a ticket keeps its Markdown fences. They become blank lines."""
    return _CODE_FENCE.sub(b"", data) if b"`" in data and b"```" in data else data


def _encoding(data: bytes, choices: list[str]) -> str:
    match = from_bytes(data, cp_isolation=choices, preemptive_behaviour=False).best()
    return match.encoding if match else "cp1252"


def _narrow_as_utf8(block: bytes) -> bytes:
    """Slurm prints names as each user typed them, so one name must not decide for the others."""
    if block.isascii() or _encoding(block, _NARROW) == "utf_8":
        return block
    return _NOT_ASCII.sub(lambda letters: _letters_as_utf8(letters[0]), block)


@lru_cache(maxsize=10_000)
def _letters_as_utf8(letters: bytes) -> bytes:
    return letters.decode(_encoding(letters, _NARROW), "replace").encode()


def _in_whole_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for block in blocks:
        block = held + block
        last = _LAST_CHARACTER.search(block[-4:])
        held = last[0] if last else b""
        if block := block.removesuffix(held):
            yield block
    if held:
        yield held
