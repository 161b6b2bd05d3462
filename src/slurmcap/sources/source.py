"""A file as readers see it: decompressed, decoded, and in pieces of bounded size."""

import codecs
import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

from xopen import xopen

from slurmcap.decoding import encoding_of, without_code_fences
from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.stamp import parse_stamp

MIB = 1 << 20
HEAD_BYTES = 64 << 10
ENCODING_SAMPLE_BYTES = 4 * MIB
DECODED_BYTES = 256 << 10
CHUNK_BYTES = 64 * MIB
MAX_LINE_BYTES = 16 * MIB
MAX_WHOLE_TEXT_BYTES = 256 * MIB
# Exports shrink 10 to 200 times. A file may always grow to the floor, however small it is.
MAX_EXPANSION = 500
EXPANSION_FLOOR_BYTES = 24 * MIB
# A line costs far more memory than its bytes do, and no format has millions of such short ones.
MAX_CHUNK_LINES = CHUNK_BYTES // 8

T = TypeVar("T")

_ZIP = b"PK\x03\x04"
_PARALLEL_ZSTD = b"\x50\x2a\x4d\x18"  # a start that xopen does not know


class UnrecognisedFile(SlurmcapError):
    """A file in no format that slurmcap reads. A load of a folder passes over it."""


class Source:
    """One input file. Each method reads it afresh from the start."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        with closing(self._decompressed(ENCODING_SAMPLE_BYTES)) as blocks:
            start = next(blocks, b"")
        self.is_parquet = start.startswith(b"PAR1")
        self._encoding = encoding_of(_in_whole_characters(start))
        text = start[:HEAD_BYTES].decode(self._encoding, "replace")
        if not self.is_parquet and _is_binary(text[:1024]):
            raise UnrecognisedFile(
                "it is a binary file, or UTF-16 with no byte order mark. Save it as UTF-8 text."
            )
        self._ends_lines_with_cr = "\r" in text.rstrip("\r") and "\n" not in text.rstrip("\n")
        self.stamp = parse_stamp(text.partition("\n")[0])
        self.first_line = 2 if self.stamp else 1  # the file's own number for the first line given
        self.lacks_final_newline = False  # known once `chunks` has reached the end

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
        pieces: list[bytes] = []
        size = 0
        # Decoding copies a block twice, which is far quicker while it fits the processor's cache.
        for block, is_last in with_last(self.blocks(min(CHUNK_BYTES, DECODED_BYTES))):
            size += len(block)
            end = block.rfind(b"\r" if self._ends_lines_with_cr else b"\n") + 1
            if is_last or (end and size >= CHUNK_BYTES):
                end = len(block) if is_last else end
                chunk = self._tidy(b"".join([*pieces, block[:end]]))
                pieces, size = [block[end:]], len(block) - end
                _check_line_lengths(chunk)
                _check_line_count(chunk)
                self.lacks_final_newline = not chunk.endswith(b"\n")
                yield chunk + b"\n" if self.lacks_final_newline else chunk
            else:
                pieces.append(block)
                if size > CHUNK_BYTES + MAX_LINE_BYTES + len(block):
                    raise _line_too_long()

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
        """Valid UTF-8 that is cut between any two characters, for a format that has no lines."""
        texts = codecs.iterdecode(self._decompressed(size), self._encoding, "replace")
        blocks, first = map(str.encode, texts), b""
        for block in blocks:
            first += block
            if not self.stamp or b"\n" in first:
                break
        if first := first.partition(b"\n")[2] if self.stamp else first:
            yield first
        del first
        yield from blocks

    def _decompressed(self, size: int) -> Generator[bytes, None, None]:
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise SlurmcapError(
                f"cannot open it ({error.strerror}). Check the path and its permissions."
            ) from error
        try:
            with file, _decompress(file) as stream:
                total = 0
                while block := stream.read(size):
                    _check_expansion(total + len(block), file.tell())
                    yield block if total else block.removeprefix(codecs.BOM_UTF8)
                    total += len(block)
        except (SlurmcapError, MemoryError):
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise SlurmcapError(
                f"it is damaged or cut short ({error}). Copy or export it again."
            ) from error

    def _tidy(self, data: bytes) -> bytes:
        if b"\r" in data:
            data = data.replace(b"\r" if self._ends_lines_with_cr else b"\r\n", b"\n")
        if b"\0" in data:  # a crash leaves runs of these in a log
            data = data.replace(b"\0", b"")
        if b"\xbb" in data:  # files joined with `cat` keep each one's byte order mark
            data = data.replace("\n\ufeff".encode(), b"\n")
        return without_code_fences(data)


@contextmanager
def opened(path: Path, name: str | None = None) -> Iterator[Source]:
    """An error raised while the file is open gains its name, which is by default its path."""
    try:
        with _rereadable(path) as file:
            source = Source(file, name or str(path))
            if not source.head.strip():
                raise UnrecognisedFile(
                    "it is empty. Check that the command that wrote it succeeded."
                )
            yield source
    except SlurmcapError as error:
        raise type(error)(f"{name or path}: {error}") from error


@contextmanager
def _rereadable(path: Path) -> Iterator[Path]:
    """Readers look at a file's head before they read it, which a pipe does not allow."""
    if not path.is_fifo():
        yield path
        return
    with path.open("rb") as pipe, tempfile.NamedTemporaryFile(prefix="slurmcap-") as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)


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


def _decompress(file: io.BufferedReader) -> IO[bytes]:
    if file.peek(4).startswith(_ZIP):
        return _only_member(zipfile.ZipFile(file))
    file.raw.name = ""  # type: ignore[attr-defined]  # xopen would believe it over the content
    is_zstd = file.peek(4).startswith(_PARALLEL_ZSTD)
    return xopen(file, "rb", threads=0, format="zst" if is_zstd else None)


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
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


def _in_whole_characters(sample: bytes) -> bytes:
    """A sample that was cut from a longer file may end within a character."""
    end = len(sample)
    if end >= ENCODING_SAMPLE_BYTES - len(codecs.BOM_UTF8):
        while end > 4 and sample[end - 1] >= 0x80:
            end -= 4  # the widest character
    return sample[:end]


def _is_binary(text: str) -> bool:
    """Text may have an odd delimiter or a stray NUL, but not many kinds of control character."""
    controls = {character for character in text if character < " "} - set("\t\n\r")
    return len(controls) > 4 or text.count("\0") * 8 > len(text)


def _check_expansion(size: int, compressed_size: int) -> None:
    if size > max(EXPANSION_FLOOR_BYTES, MAX_EXPANSION * compressed_size):
        raise SlurmcapError(
            f"it expands to over {MAX_EXPANSION} times its size, which no real export does. If it "
            "is what you meant, decompress it first."
        )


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
            raise _line_too_long()


def _line_too_long() -> SlurmcapError:
    return SlurmcapError(
        f"it has a line of over {MAX_LINE_BYTES // MIB} MiB, which Slurm never writes. "
        "Check that it is the file you meant."
    )
