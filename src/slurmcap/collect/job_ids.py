"""Finds the jobs that no window of time showed, by the gaps that they leave among the job ids.

Such a job is held, waits for another or was cancelled before it became eligible; or its record
reached slurmdbd late, as the controller queues its records for however long slurmdbd is away.
"""

from datetime import datetime
from itertools import pairwise

import polars as pl

# A wider gap is a jump in the numbering: a new FirstJobId, or the wrap at MaxJobId.
WIDEST_GAP = 100_000


def missing_ids(jobs: pl.DataFrame, since: datetime, next_id: int | None) -> set[int]:
    """The ids that were given out from the last of these jobs before `since`, and are not here."""
    submitted = pl.col("submitted_at")
    last_before = submitted.filter(submitted <= since).max().fill_null(since)
    recent = set(jobs.filter(submitted >= last_before)["job_id_raw"].drop_nulls())
    known = sorted(recent | {next_id} if next_id else recent)
    gaps = (range(low + 1, high) for low, high in pairwise(known) if high - low <= WIDEST_GAP)
    return {number for gap in gaps for number in gap} - set(jobs["job_id_raw"])
