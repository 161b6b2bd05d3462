"""Every format that slurmcap reads, and the choice among them by a file's content."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from slurmcap.sources import cut_files, gpu_util, logs, plain, shape, swf
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.sacct import json as sacct_json
from slurmcap.sources.sacct import text as sacct_text
from slurmcap.sources.source import Reader, Source, UnrecognisedFile, opened, with_last

# The first to recognise a file reads it, so the stricter formats come first.
READERS: tuple[Reader, ...] = (
    sacct_json.READER,
    *gpu_util.READERS,
    sacct_text.READER,
    *logs.READERS,
    *shape.READERS,
    swf.READER,
    plain.READER,
    sacct_text.WRONG_FIELDS_READER,
)
PARQUET_READERS = (sacct_text.READER, plain.READER)


def read(path: Path, options: ReadOptions, name: str | None = None) -> Iterator[Reading]:
    """A file's content in batches. `name` stands for the path in messages."""
    with opened(path, name) as source:
        if source.stamp:
            options = replace(options, timezone="UTC", fields=())
        readings = _choose_reader(source, options).read(source, options)
        for reading, is_last in with_last(readings):
            if is_last and source.lacks_final_newline and "records" in reading.tables:
                cut_files.mark_last_record(reading)
            reading.stamp = source.stamp
            yield reading


def _choose_reader(source: Source, options: ReadOptions) -> Reader:
    for reader in PARQUET_READERS if source.is_parquet else READERS:
        if reader.recognise(source, options):
            return reader
    raise UnrecognisedFile(
        "it is in no format that slurmcap reads. `slurmcap collect --print` shows the commands "
        "that export a cluster's history. For a CSV, name its columns under [csv.columns] in the "
        "config; for sacct output with no header, pass --fields."
    )
