"""Which of its two meanings a time has, in the hour that repeats when the clocks go back."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import polars as pl

from slurmcap.sources.reading import INSTANT

TIMES = ("submitted_at", "eligible_at", "started_at", "ended_at")
IS_AMBIGUOUS = pl.any_horizontal(pl.col(f"{name}_later").is_not_null() for name in TIMES)

_SECOND = 1_000_000
# A requeue sets the next attempt's Submit once this one's processes are gone.
_REQUEUE_LAG = 300 * _SECOND
_REQUEUE_DELAY = range(120 * _SECOND, 122 * _SECOND)


class Times(NamedTuple):
    """One way to read a record's times, in microseconds since 1970."""

    submit: int
    eligible: int | None
    start: int | None
    end: int | None


@dataclass
class Record:
    row: dict[str, Any]
    readings: list[Times]  # those still possible, earliest first
    previous: "Record | None" = None  # the attempt whose end caused this one

    def prefer(self, is_right: Callable[[Times], bool]) -> None:
        """Keeps the readings that pass, unless none does."""
        self.readings = [times for times in self.readings if is_right(times)] or self.readings

    def prefer_submit(self, column: str) -> None:
        self.prefer(lambda times: times.submit == self.row[column])

    def submit_is(self, column: str) -> bool:
        return all(times.submit == self.row[column] for times in self.readings)


def resolve(frame: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The rows with their times settled, and the number for which that took a guess."""
    rows = frame.with_columns(pl.col(INSTANT).dt.epoch("us")).iter_rows(named=True)
    records = [Record(row, _readings(row)) for row in rows]
    _link_attempts(records)
    for record in records:
        _choose_by_own_times(record)
    for submissions in _first_attempts(records):
        _choose_by_id_order(submissions)
    for record in records:
        _choose_by_previous_attempt(record)
    chosen = zip(TIMES, zip(*(record.readings[0] for record in records), strict=True), strict=True)
    settled = frame.with_columns(pl.Series(n, times, pl.Int64).cast(INSTANT) for n, times in chosen)
    return settled, sum(len(record.readings) > 1 for record in records)


def _readings(row: dict[str, Any]) -> list[Times]:
    choices = ([row[name], *filter(None, [row[f"{name}_later"]])] for name in TIMES)
    return [Times(*times) for times in product(*choices)]


def _link_attempts(records: list[Record]) -> None:
    latest: dict[tuple[str, str], Record] = {}
    for record in records:
        key = (record.row["cluster"], record.row["job_id"])
        previous = latest.get(key) if record.row["job_id"] else None
        if previous and previous.row["ended_at"]:
            lag = record.row["submitted_at"] - previous.row["ended_at"]
            record.previous = previous if 0 <= lag <= _REQUEUE_LAG else None
        latest[key] = record


def _choose_by_own_times(record: Record) -> None:
    row = record.row
    if row["run_seconds"] is not None:
        held = (row["run_seconds"] + (row["suspended_seconds"] or 0)) * _SECOND
        record.prefer(lambda t: bool(t.start and t.end and abs(t.end - t.start - held) < 60e6))
    record.prefer(lambda t: _in_order(t.start, t.end) and _in_order(t.submit, t.end))
    record.prefer(lambda t: _in_order(t.submit, t.eligible))
    if row["eligible_at"] == row["submitted_at"]:
        record.prefer(lambda t: t.eligible == t.submit)
    if record.previous and record.previous.row["state"] == "RESIZING":
        # What continues a resized job starts at its Submit or, in older versions, before it.
        record.prefer(lambda t: _in_order(t.start, t.submit))
    else:
        record.prefer(lambda t: _in_order(t.eligible or t.submit, t.start))


def _in_order(earlier: int | None, later: int | None) -> bool:
    return earlier is None or later is None or earlier <= later


def _first_attempts(records: list[Record]) -> list[list[list[Record]]]:
    """For each cluster and autumn, the submissions of that hour in the order of their ids."""
    hours: dict[tuple[str, int], dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        row = record.row
        # An array's tasks get their raw ids as they start, so only the array's own id is in order.
        number = (row["job_id"] or "").partition("_")[0].partition("+")[0]
        is_numbered = number.isdecimal() and len(number) < 19
        if row["submitted_at_later"] and is_numbered and not _is_requeued(record):
            week = row["submitted_at"] // (7 * 86_400 * _SECOND)
            hours[row["cluster"], week][int(number)].append(record)
    return [[by_id[number] for number in sorted(by_id)] for by_id in hours.values()]


def _is_requeued(record: Record) -> bool:
    row = record.row
    delay = (row["eligible_at"] or row["submitted_at"]) - row["submitted_at"]
    is_delayed = delay % (row["submitted_at_later"] - row["submitted_at"]) in _REQUEUE_DELAY
    return bool(record.previous or row["restarts"] or is_delayed)


def _choose_by_id_order(submissions: list[list[Record]]) -> None:
    """Ids rise with time, so the wall clock falls back at just one place in their order."""
    wall_times = [min(record.row["submitted_at"] for record in records) for records in submissions]
    rising_before = _longest_increasing(wall_times)
    rising_after = _longest_increasing([-wall for wall in reversed(wall_times)])[::-1]
    surely_first = [
        i for i, rs in enumerate(submissions) if any(r.submit_is("submitted_at") for r in rs)
    ]
    surely_later = [
        i for i, rs in enumerate(submissions) if any(r.submit_is("submitted_at_later") for r in rs)
    ]
    low, high = max(surely_first, default=-1) + 1, min(surely_later, default=len(wall_times))
    fits = {at: rising_before[at] + rising_after[at] for at in range(low, high + 1)}
    if not fits:
        return
    most = max(fits.values())
    best = [at for at, fit in fits.items() if fit == most]
    for index, records in enumerate(submissions):
        for record in records:
            if index < best[0]:
                record.prefer_submit("submitted_at")
            elif index >= best[-1]:
                record.prefer_submit("submitted_at_later")


def _longest_increasing(values: Sequence[int]) -> list[int]:
    """For each prefix, from the empty one on, its longest subsequence that never falls."""
    ends: list[int] = []
    lengths = [0]
    for value in values:
        at = bisect_right(ends, value)
        ends[at : at + 1] = [value]
        lengths.append(len(ends))
    return lengths


def _choose_by_previous_attempt(record: Record) -> None:
    if record.previous:
        end = record.previous.readings[0].end or 0
        record.prefer(lambda times: 0 <= times.submit - end <= _REQUEUE_LAG)
