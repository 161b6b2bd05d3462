"""Every format that slurmcap reads, and the choice among them by a file's content."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cut_files, gpu_util, logs, plain, shape, swf
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.sacct import json as sacct_json
from slurmcap.sources.sacct import text as sacct_text
from slurmcap.sources.source import Reader, Source, UnrecognisedFile, with_last

# The first to recognise a file reads it, so the stricter formats come first.
READERS: tuple[Reader, ...] = (
    sacct_json.READER,
    *gpu_util.READERS,
    sacct_text.READER,
    *logs.READERS,
    *shape.READERS,
    swf.READER,
    plain.READER,
    sacct_text.MISFIT_READER,
)
PARQUET_READERS = (sacct_text.READER, plain.READER)


def read(path: Path, options: ReadOptions, name: str | None = None) -> Iterator[Reading]:
    """A file's content in batches. `name` stands for the path in messages."""
    name = name or str(path)
    try:
        with _rereadable(path) as file:
            source = Source(file, name)
            if source.stamp:
                options = replace(options, timezone="UTC", fields=())
            readings = _choose_reader(source, options).read(source, options)
            for reading, is_last in with_last(readings):
                if is_last and source.lacks_final_newline and "records" in reading.tables:
                    cut_files.mark_last_record(reading)
                reading.stamp = source.stamp
                yield reading
    except SlurmcapError as error:
        raise type(error)(f"{name}: {error}") from error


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


def _choose_reader(source: Source, options: ReadOptions) -> Reader:
    if source.is_binary and not source.is_parquet:
        raise UnrecognisedFile(
            "it is a binary file, or UTF-16 with no byte order mark. Give slurmcap UTF-8 text from "
            "sacct, a CSV, an SWF trace or Parquet."
        )
    if not source.head.strip():
        raise UnrecognisedFile("it is empty. Check that the command that wrote it succeeded.")
    for reader in PARQUET_READERS if source.is_parquet else READERS:
        if reader.recognise(source, options):
            return reader
    raise UnrecognisedFile(
        "it is in no format that slurmcap reads. `slurmcap collect --print` shows the commands "
        "that export a cluster's history. For a CSV, name its columns under [csv.columns] in the "
        "config; for sacct output with no header, pass --fields."
    )
