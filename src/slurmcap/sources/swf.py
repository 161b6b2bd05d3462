"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from slurmcap.config import check_timezone
from slurmcap.sources.batches import MAX_COUNT, keep_together
from slurmcap.sources.cells import LAST_EPOCH
from slurmcap.sources.reading import (
    CAPACITY_RECORDS,
    INSTANT,
    RECORDS,
    Reading,
    ReadOptions,
    conform,
)
from slurmcap.sources.source import Reader, Source
from slurmcap.sources.table import TextRows, numbered_lines, reject

FIELDS = (  # noqa: SIM905
    "job submit wait run processors cpu_seconds memory_kib requested_processors requested_seconds "
    "requested_memory_kib status user group executable queue partition preceding_job think_seconds"
).split()
STATES = {0: "FAILED", 1: "COMPLETED", 2: "PREEMPTED", 3: "COMPLETED", 4: "FAILED", 5: "CANCELLED"}

_ROW = re.compile(r"^[ \t]*(?:-?[0-9.]+[ \t]+){17}-?[0-9.]+[ \t]*$", re.MULTILINE)
_IS_PART = pl.col("status").is_between(2, 4).fill_null(False)
_UNDATED = "The trace has no UnixStartTime, so its times count from 1 January 1970."


def _recognise(source: Source, options: ReadOptions) -> bool:
    facts = _facts(source.head)
    return bool(_ROW.search(source.head)) or "maxprocs" in facts or "unixstarttime" in facts


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    facts = _facts(source.head)
    start = _whole_number(facts.get("unixstarttime"))
    processors = _whole_number(facts.get("maxprocs")) or _whole_number(facts.get("maxnodes"))
    capacity = pl.DataFrame({"resource": "cpu", "capacity": processors})
    tables = {"capacity_records": conform(capacity, CAPACITY_RECORDS)} if processors else {}
    for rows in keep_together(map(_split, numbered_lines(source)), pl.col("job")):
        attempts = _chain_parts(_drop_summaries(rows.frame))
        is_dated = (pl.col("submit") + (start or 0) < LAST_EPOCH).fill_null(False)
        undated = reject(attempts.filter(~is_dated), "no submit time")
        records = _records(attempts.filter(is_dated), start or 0, source.head)
        yield Reading(
            "SWF trace",
            "trace",
            {"records": records, **tables},
            rows=rows.count,
            folded=rows.frame.height - attempts.height,
            rejected=pl.concat([rows.rejected, undated]).sort("line"),
            warnings=+Counter({_UNDATED: records.height if start is None else 0}),
            stated_timezone=_zone(facts),
        )
        tables = {}


READER = Reader(_recognise, _read)


def _facts(head: str) -> dict[str, str]:
    pairs = re.findall(r"^[ \t]*;[ \t]*(\w+)[ \t]*:[ \t]*(\S+)", head, re.MULTILINE)
    return {key.lower(): value for key, value in reversed(pairs)}


def _whole_number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,10}", text) else None


def _zone(facts: dict[str, str]) -> str | None:
    try:
        return check_timezone(facts["timezonestring"])
    except (KeyError, ValueError):
        return None


def _split(lines: pl.DataFrame) -> TextRows:
    """The 18 numbers of each line, with null for the format's -1."""
    rows = lines.filter(pl.col("text").str.contains(r"^\s*[^;\s]"))
    words = pl.col("text").str.extract_all(r"[^ \t]+")
    rows = rows.with_columns(numbers=words.cast(pl.List(pl.Float64), strict=False))
    numbers = pl.col("numbers")
    fits = (numbers.list.len() == len(FIELDS)) & numbers.list.first().is_between(0, 2**53)
    fits = fits.fill_null(False) & (numbers.list.head(5).list.drop_nulls().list.len() == 5)
    columns = {name: numbers.list.get(index) for index, name in enumerate(FIELDS)}
    frame = rows.filter(fits).select("line", "text", **columns)
    known = (pl.when(pl.col(name).is_between(0, MAX_COUNT)).then(name) for name in FIELDS[1:])
    reason = f"something other than {len(FIELDS)} numbers"
    return TextRows(frame.with_columns(known), reject(rows.filter(~fits), reason))


def _drop_summaries(frame: pl.DataFrame) -> pl.DataFrame:
    """An interrupted job has a line for each part, and may have one more that sums them up."""
    in_parts = pl.col("job").is_in(frame.filter(_IS_PART)["job"].implode())
    first_submit = pl.col("submit").min().over("job")
    is_first_part = _IS_PART & (_IS_PART.cum_sum().over("job") == 1)
    parts = frame.filter(in_parts).with_columns(
        submit=pl.col("submit").fill_null(pl.when(is_first_part).then(first_submit))
    )
    return pl.concat([frame.filter(~in_parts), parts.filter(_IS_PART)]).sort("line")


def _chain_parts(frame: pl.DataFrame) -> pl.DataFrame:
    """Each later part is submitted when the one before it ends, as a requeued job is."""
    is_chained = _IS_PART & pl.col("job").is_duplicated()
    parts = frame.filter(is_chained).to_dicts()
    latest: dict[float, dict[str, Any]] = {}
    for part in parts:
        before = latest.get(part["job"])
        latest[part["job"]] = part
        if before is None or before["submit"] is None:
            continue
        # Parts that took no time must still differ in their submit times, which identify them.
        free_at = before["submit"] + max((before["wait"] or 0) + (before["run"] or 0), 0.001)
        if part["submit"] is not None and part["submit"] >= free_at:
            continue
        if None not in (part["submit"], part["wait"]) and part["submit"] + part["wait"] >= free_at:
            part["wait"] += part["submit"] - free_at
        part["submit"] = free_at
    return pl.concat([frame.filter(~is_chained), pl.DataFrame(parts, frame.schema)]).sort("line")


def _records(attempts: pl.DataFrame, start: int, head: str) -> pl.DataFrame:
    def instant(seconds: pl.Expr) -> pl.Expr:
        return ((seconds + start) * 1e6).round().cast(pl.Int64).cast(INSTANT)

    def positive(name: str) -> pl.Expr:
        return pl.when(pl.col(name) > 0).then(name)

    submit, wait, run = pl.col("submit"), pl.col("wait"), pl.col("run")
    was_withdrawn = (pl.col("status") == 5) & (run == 0) & positive("processors").is_null()
    has_run = run.is_not_null() & ~was_withdrawn.fill_null(False)
    cpus = pl.coalesce(positive("processors"), positive("requested_processors"))
    records = attempts.select(
        "line",
        job_id=_label("job"),
        job_id_raw="job",
        tasks=1,
        name=_label("executable"),
        user_name=_label("user"),
        account=_label("group"),
        partition_name=_label("partition").replace(_names(head, "Partition")),
        qos=_label("queue").replace(_names(head, "Queue")),
        state=pl.col("status")
        .cast(pl.Int64)
        .replace_strict(STATES, default=None, return_dtype=pl.String),
        has_run=has_run,
        is_interactive=pl.col("queue") == 0,
        submitted_at=instant(submit),
        started_at=pl.when(has_run).then(instant(submit + wait)),
        ended_at=instant(submit + wait + run.fill_null(0)),
        run_seconds=pl.when(has_run).then(run),
        time_limit_seconds=positive("requested_seconds"),
        cpus=cpus,
        memory_mib=positive("requested_memory_kib") * cpus / 1024,
        used_cpu_seconds=pl.col("cpu_seconds") * cpus,
        peak_memory_mib=pl.col("memory_kib") * cpus / 1024,
    )
    return conform(records, RECORDS)


def _label(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64).cast(pl.String)


def _names(head: str, kind: str) -> dict[str, str]:
    """Names by number, from lines such as `; Queue: 1 default`, where each is a distinct word."""
    names = dict(
        re.findall(rf"^[ \t]*;[ \t]*{kind}:[ \t]*([0-9]+)[ \t]+(\w\S*)", head, re.MULTILINE)
    )
    uses = Counter(names.values())
    return {
        number: name if uses[name] == 1 else f"{name} {number}" for number, name in names.items()
    }
