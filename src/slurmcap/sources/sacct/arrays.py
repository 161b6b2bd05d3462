"""The unstarted tasks of an array, which share one record and are named by a range."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import polars as pl

from slurmcap.errors import SlurmcapError

MAX_TASKS = 100_000_000  # Slurm's own limit is 4,000,001
_CUT = (
    "sacct cut the list of an array's waiting tasks short, so only those shown are counted. "
    "Export with SLURM_BITSTR_LEN=0 to keep it whole."
)


def count_tasks(job_ids: pl.Series, warnings: Counter[str]) -> pl.Series:
    """1 for each id, or the size of its range: `7_[4-9,12%2]` is 7."""
    is_range = job_ids.str.contains("[", literal=True)
    ranges = job_ids.filter(is_range)
    warnings[_CUT] += int((~ranges.str.contains(r"[0-9]\]$")).sum())
    ones = pl.ones(job_ids.len(), pl.Int64, eager=True)
    return (
        ones.scatter(is_range.arg_true(), [_size(job_id) for job_id in ranges])
        if len(ranges)
        else ones
    )


def has_task(job_id: str, task_id: str) -> bool:
    """Whether `7_5` is among `7_[4-9,12%2]`."""
    array, _, task = task_id.partition("_")
    is_same_array = task.isdecimal() and job_id.startswith(f"{array}_[")
    return is_same_array and any(int(task) in own for own in _ranges(job_id))


def _ranges(job_id: str) -> Iterator[range]:
    # A piece with nothing after it may have lost digits, so it does not count.
    for first, last, stride in re.findall(
        r"(?<=[\[,])([0-9]{1,18})(?:-([0-9]{1,18})(?::([0-9]{1,18}))?)?(?=[,%\]])", job_id
    ):
        yield range(int(first), int(last or first) + 1, int(stride or 1) or 1)


def _size(job_id: str) -> int:
    size = sum(map(len, _ranges(job_id)))
    if size > MAX_TASKS:
        raise SlurmcapError(
            f"the array {job_id[:60]} has over {MAX_TASKS:,} tasks, far more than Slurm allows. "
            "Correct or remove that row."
        )
    return max(size, 1)


def range_id(array_id: int | str, tasks: Sequence[int], throttle: int = 0) -> str:
    """The id that sacct prints for these tasks, which are in order."""
    strides = {after - before for before, after in pairwise(tasks)}
    if len(tasks) > 2 and len(strides) == 1 and strides != {1}:
        pieces = [f"{tasks[0]}-{tasks[-1]}:{strides.pop()}"]
    else:
        runs = groupby(enumerate(tasks), key=lambda pair: pair[1] - pair[0])
        spans = ([task for _, task in run] for _, run in runs)
        pieces = [f"{span[0]}-{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans]
    return f"{array_id}_[{','.join(pieces)}{f'%{throttle}' if throttle else ''}]"


def fold_expanded(records: pl.DataFrame) -> pl.DataFrame:
    """`sacct --array` prints a range as a row for each task. They are one record again."""
    key = ["cluster", "job_id_raw", "submitted_at"]
    task = pl.col("job_id").str.extract(r"^[0-9]+_([0-9]{1,9})$").cast(pl.Int64)
    waiting = records.filter(~pl.col("has_run"), pl.col("job_id_raw").is_not_null())
    groups = (
        waiting.filter(task.is_not_null())
        .group_by(key)
        .agg(lines="line", job_id=pl.col("job_id").first(), numbers=task.unique().sort())
        .filter(pl.col("numbers").list.len() > 1)
    )
    if groups.is_empty():
        return records
    ids = [
        range_id(name.partition("_")[0], numbers)
        for name, numbers in groups.select("job_id", "numbers").iter_rows()
    ]
    kept = groups.select(
        line=pl.col("lines").list.first(),
        job_id=pl.Series(ids),
        tasks=pl.col("numbers").list.len().cast(pl.Int64),
    )
    dropped = groups["lines"].list.slice(1).explode()
    return records.filter(~pl.col("line").is_in(dropped.implode())).update(kept, on="line")
