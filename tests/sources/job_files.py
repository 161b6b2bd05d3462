"""Reads a file of jobs whole, and checks on the way that every row is accounted for."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from slurmcap.sources import read
from slurmcap.sources.reading import RECORDS, ReadOptions

HEADER = "JobID|JobName|User|State|Submit|Start|End|AllocTRES\n"
TIMES = "2026-03-02T09:00:00|2026-03-02T09:01:00|2026-03-02T10:01:00"


def row(job_id, name="train", tres="cpu=4,gres/gpu=2,node=1"):
    return f"{job_id}|{name}|ann|COMPLETED|{TIMES}|{tres}\n"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@dataclass
class Loaded:
    readings: list
    records: pl.DataFrame
    rejected: pl.DataFrame
    warnings: Counter

    def __getitem__(self, column):
        return self.records[column].to_list()

    def total(self, count):
        return sum(getattr(reading, count) for reading in self.readings)

    def warned(self, words):
        return sum(count for sentence, count in self.warnings.items() if words in sentence)


def load(path, **options):
    readings = list(read(path, ReadOptions(**options)))
    for reading in readings:
        records = reading.tables["records"]
        assert records.schema == RECORDS
        assert not records["submitted_at"].has_nulls()
        assert not records["has_run"].has_nulls()
        parts = records.height + reading.steps + reading.folded + reading.rejected.height
        assert reading.rows == parts
    return Loaded(
        readings,
        pl.concat(reading.tables["records"] for reading in readings).sort("line"),
        pl.concat(reading.rejected for reading in readings),
        sum((reading.warnings for reading in readings), Counter()),
    )


def load_text(folder, content, **options):
    path = folder / "jobs"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(path, **options)
