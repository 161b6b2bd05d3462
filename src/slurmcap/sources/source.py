"""A file as readers see it: decompressed, decoded, and in pieces of bounded size."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import Reading, ReadOptions, Stamp
from slurmcap.sources.stamp import parse_stamp

MIB = 1 << 20
HEAD_BYTES = 64 << 10
CHUNK_BYTES = 64 * MIB
MAX_LINE_BYTES = 16 * MIB
MAX_WHOLE_TEXT_BYTES = 256 * MIB
# Exports shrink 10 to 200 times. A file may always grow to the floor, however small it is.
MAX_EXPANSION = 500
EXPANSION_FLOOR_BYTES = 24 * MIB
# A line costs far more memory than its bytes do, and no format has millions of such short ones.
MAX_CHUNK_LINES = CHUNK_BYTES // 8

T = TypeVar("T")

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class UnrecognisedFile(SlurmcapError):
    """A file in no format that slurmcap reads. A load of a folder passes over it."""


class Source:
    """One input file. Each method reads it afresh from the start."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        with self._open() as (stream, _):
            start = stream.read(HEAD_BYTES)
        self.is_parquet = start.startswith(b"PAR1")
        self._encoding = _detect_encoding(start)
        text = start.decode(self._encoding, "replace")
        self.is_binary = self.is_parquet or _is_binary(text[:1024])
        self._ends_lines_with_cr = "\r" in text.rstrip("\r") and "\n" not in text.rstrip("\n")
        self.stamp = _read_stamp(text)
        self.first_line = 2 if self.stamp else 1  # the file's own number for the first line given

    @cached_property
    def head(self) -> str:
        """The first 64 KB or so, in whole lines unless the first line is longer than that."""
        blocks = self.blocks(HEAD_BYTES)
        start = next(blocks, b"")
        if next(blocks, b"") and b"\n" in start:
            start = start[: start.rindex(b"\n") + 1]
        return self._tidy(start).decode()

    def chunks(self) -> Iterator[bytes]:
        """Valid UTF-8 in whole lines, each of which ends in LF."""
        rest = b""
        for block, is_last in with_last(self.blocks(CHUNK_BYTES)):
            end = block.rfind(b"\r" if self._ends_lines_with_cr else b"\n") + 1
            if end or is_last:
                end = len(block) if is_last else end
                chunk, rest = self._tidy(rest + memoryview(block)[:end]), block[end:]
                _check_line_lengths(chunk)
                _check_line_count(chunk)
                yield chunk if chunk.endswith(b"\n") else chunk + b"\n"
            else:
                rest += block
            _check_line_lengths(rest)

    def text(self) -> str:
        """The whole file, for formats that are always small."""
        whole = bytearray()
        for chunk in self.chunks():
            whole += chunk
            if len(whole) > MAX_WHOLE_TEXT_BYTES:
                raise SlurmcapError(
                    f"it holds over {MAX_WHOLE_TEXT_BYTES // MIB} MiB of text, far more than a "
                    "file of its kind. Check that it is the file you meant."
                )
        return whole.decode()

    def blocks(self, size: int) -> Iterator[bytes]:
        """The text as UTF-8, unchecked and cut anywhere, for a format that has no lines."""
        blocks = self._decompressed(size)
        if self._encoding != "utf-8":
            blocks = (
                text.encode() for text in codecs.iterdecode(blocks, self._encoding, "replace")
            )
        first = b""
        for block in blocks:
            first += block
            if not self.stamp or b"\n" in first:
                break
        first = first.removeprefix(codecs.BOM_UTF8)
        if first := first.partition(b"\n")[2] if self.stamp else first:
            yield first
        del first
        yield from blocks

    def _decompressed(self, size: int) -> Iterator[bytes]:
        with self._open() as (stream, raw):
            total = 0
            while block := stream.read(size):
                total += len(block)
                if total > max(EXPANSION_FLOOR_BYTES, MAX_EXPANSION * raw.tell()):
                    raise SlurmcapError(
                        f"it expands to over {MAX_EXPANSION} times its size, which no real export "
                        "does. If it is what you meant, decompress it first."
                    )
                yield block

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, io.BufferedReader]]:
        """The decompressed stream, and the file under it."""
        try:
            raw = self.path.open("rb")
        except OSError as error:
            raise SlurmcapError(
                f"cannot open it ({error.strerror}). Check the path and its permissions."
            ) from error
        try:
            with raw, ExitStack() as stack:
                yield stack.enter_context(_decompress(raw, stack)), raw
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise SlurmcapError(
                f"it is damaged or cut short ({error}). Copy or export it again."
            ) from error

    def _tidy(self, data: bytes) -> bytes:
        if b"\r" in data:
            data = data.replace(b"\r" if self._ends_lines_with_cr else b"\r\n", b"\n")
        if b"\0" in data:  # a crash leaves runs of these in a log
            data = data.replace(b"\0", b"")
        if data.isascii():
            return data
        # Files joined with `cat` keep each one's byte order mark.
        return data.decode("utf-8", AS_WINDOWS_1252).replace("\n\ufeff", "\n").encode()


@dataclass(frozen=True)
class Reader:
    """One format. `recognise` looks at the head only; `read` yields at least one Reading."""

    recognise: Callable[[Source, ReadOptions], bool]
    read: Callable[[Source, ReadOptions], Iterator[Reading]]


def with_last(batches: Iterator[T]) -> Iterator[tuple[T, bool]]:
    """Each batch, and whether it is the last."""
    batch = next(batches, None)
    while batch is not None:
        following = next(batches, None)
        yield batch, following is None
        batch = following


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Bytes that are not UTF-8 nearly always come from a Western Windows machine or a Latin-1 locale.
AS_WINDOWS_1252 = "slurmcap-windows-1252"
codecs.register_error(AS_WINDOWS_1252, _as_windows_1252)


def _decompress(raw: io.BufferedReader, stack: ExitStack) -> Any:
    magic = raw.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.open(raw)
    if magic.startswith(b"BZh") and magic[4:6] in (b"1A", b"\x17r"):
        return bz2.open(raw)
    if magic.startswith(b"\xfd7zXZ\0"):
        return lzma.open(raw)
    if magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):  # the second is pzstd's
        import pyarrow as pa

        return pa.CompressedInputStream(raw, "zstd")
    if magic.startswith(b"PK\x03\x04"):
        return _only_member(stack.enter_context(zipfile.ZipFile(raw)))
    return raw


def _only_member(archive: zipfile.ZipFile) -> Any:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise UnrecognisedFile(
            "it is a workbook or an archive of several files. Save the sheet as CSV, or unpack it."
        )
    try:
        return archive.open(names[0])
    except (RuntimeError, ValueError) as error:
        raise SlurmcapError(f"cannot unpack it ({error}). Unpack it first.") from error


def _detect_encoding(start: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0:64:2], start[1:64:2]
    if len(odd) >= 4 and not any(odd) and all(even):
        return "utf-16-le"
    if len(odd) >= 4 and not any(even) and all(odd):
        return "utf-16-be"
    return "utf-8"


def _is_binary(text: str) -> bool:
    """Text may have an odd delimiter or a stray NUL, but not many kinds of control character."""
    controls = {character for character in text if character < " "} - set("\t\n\r")
    return len(controls) > 4 or text.count("\0") * 8 > len(text)


def _read_stamp(text: str) -> Stamp | None:
    try:
        return parse_stamp(text.removeprefix("\ufeff").partition("\n")[0])
    except (ValueError, RecursionError) as error:
        raise SlurmcapError(
            "its first line, written by `slurmcap collect`, is damaged. Delete the file and "
            "collect that period again."
        ) from error


def _check_line_count(data: bytes) -> None:
    if data.count(b"\n") > MAX_CHUNK_LINES:
        raise SlurmcapError(
            "it has millions of lines that are empty or nearly so. Remove them, or check that it "
            "is the file you meant."
        )


def _check_line_lengths(data: bytes) -> None:
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        start = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1) + 1
        if not start:
            raise SlurmcapError(
                f"it has a line of over {MAX_LINE_BYTES // MIB} MiB, which Slurm never writes. "
                "Check that it is the file you meant."
            )
