"""Bytes as text, for every file that people give: exports, the config and a password."""

import codecs
import re

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CODE_FENCE = re.compile(rb"(?m)^```[a-z]*[ \t\r]*$")


def encoding_of(start: bytes) -> str:
    """The encoding of a file that starts with these whole characters."""
    # Job names look like no language, so with any other threshold some valid UTF-8 is taken for
    # Windows-1252. With 0 the library names only the Unicode encoding that the bytes are valid in.
    matches = from_bytes(start, cp_isolation=_ENCODINGS, threshold=0, preemptive_behaviour=False)
    match = matches.best()
    return match.encoding if match else "cp1252"


def decode(data: bytes) -> str:
    """A small file's text, with LF for any line end."""
    text = data.removeprefix(codecs.BOM_UTF8).decode(encoding_of(data), "replace")
    return re.sub(r"\r+\n?", "\n", without_code_fences(text.encode()).decode())


def without_code_fences(data: bytes) -> bytes:
    """Text copied from a chat or a ticket keeps its Markdown fences. They become blank lines."""
    return _CODE_FENCE.sub(b"", data) if b"`" in data and b"```" in data else data
