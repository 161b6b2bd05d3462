"""A plain table of jobs, as CSV or Parquet, under slurmcap's column names or a site's own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells, gres, parquet
from slurmcap.sources.batches import (
    MAX_COUNT,
    MAX_SECONDS,
    Batch,
    Columns,
    as_duration,
    as_readings,
    is_blank,
    reject_undated,
)
from slurmcap.sources.job_ids import as_ids, lacks_what_its_job_has
from slurmcap.sources.plain_columns import letters_of, rename
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.repeated_hour import TIMES
from slurmcap.sources.source import Reader, Source
from slurmcap.sources.table import Header, TextRows, find_header, read_table, reject
from slurmcap.sources.times import Clock

_RUN_UNITS = {"run_seconds": 1, "run_minutes": 60, "run_hours": 3600}
# A bare number under "time limit" is minutes to Slurm and seconds to others, so it is not read.
_LIMIT_UNITS = {"time_limit_seconds": 1, "time_limit_minutes": 60, "time_limit": None}
_NEEDS = {
    "submitted_at": {"submitted_at"},
    "runtime_seconds": {*_RUN_UNITS, "ended_at"},
    "gpus_needed": {"gpus", "requested_gpus", "alloc_tres", "requested_gres", "cpus"},
}
_SQUEUE_ONLY = {"trespernode", "nodelistreason", "timeleft", "st"}
_TEXTS = ("cluster", "job_id", "name", "user_name", "account", "partition_name", "qos", "exit_code")
_MORE_TEXTS = ("constraints", "reservation", "failed_node", "requested_gpu_type")
_BOOLEANS = {"true": True, "t": True, "yes": True, "y": True, "1": True}
_BOOLEANS |= {"false": False, "f": False, "no": False, "n": False, "0": False}


def _recognise(source: Source, options: ReadOptions) -> bool:
    return _find_header(source, options) is not None


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    header = _find_header(source, options)
    assert header
    names = rename(header.names, options)
    _check_columns(names, header.names)
    if source.is_parquet:
        tables = parquet.read_parquet(source, names)
    else:
        tables = (_renamed(rows, header.names, names) for rows in read_table(source, header))
    clock = Clock(options)
    batches = (_batch(rows, header.delimiter, clock) for rows in tables)
    return as_readings(batches, "Parquet" if source.is_parquet else "CSV", "csv", clock)


READER = Reader(_recognise, _read)


def _find_header(source: Source, options: ReadOptions) -> Header | None:
    """Two of the three needs make a table of jobs, so that the third can be named as missing."""

    def has_needs(names: Sequence[str], count: int) -> bool:
        ours = set(rename(names, options))
        if _SQUEUE_ONLY & set(map(letters_of, names)):
            return False
        has_times = bool(ours & {"submitted_at", *_RUN_UNITS}) or {"job_id", "ended_at"} <= ours
        return has_times and sum(bool(ours & choices) for choices in _NEEDS.values()) >= count

    if source.is_parquet:
        names = tuple(parquet.column_names(source))
        return Header(names, ",", 0) if has_needs(names, 2) else None
    whole = find_header(source, lambda names: has_needs(names, 3))
    return whole or find_header(source, lambda names: has_needs(names, 2))


def _check_columns(ours: Sequence[str], theirs: Sequence[str]) -> None:
    missing = [need for need, choices in _NEEDS.items() if not choices & set(ours)]
    if not {*_RUN_UNITS, "started_at", "wait_seconds"} & set(ours):
        missing.append("runtime_seconds")
    if missing:
        raise SlurmcapError(
            f"it has no {missing[0]} column, only {', '.join(theirs)[:300]}. Add one or, if it "
            f'goes by another name, put {missing[0]} = "that name" under [csv.columns] in the '
            "config."
        )


def _renamed(rows: TextRows, theirs: Sequence[str], ours: Sequence[str]) -> TextRows:
    columns = {new: pl.col(old) for old, new in zip(theirs, ours, strict=True) if new}
    return replace(rows, frame=rows.frame.select("line", "text", **columns))


def _batch(rows: TextRows, delimiter: str, clock: Clock) -> Batch:
    warnings: Counter[str] = Counter()
    jobs = _without_steps(rows.frame)
    columns = Columns(jobs, delimiter, warnings)
    records = columns.times(clock, {name: name for name in TIMES}).with_columns(
        jobs["line"], jobs["text"], **_labels(columns), **_resources(columns), **_spans(columns)
    )
    records = _with_outcome(_with_implied_times(records, columns), columns)
    undated = reject_undated(columns, records["submitted_at"], "submitted_at")
    records = records.filter(pl.col("submitted_at").is_not_null())
    untimed = reject(records.filter("is_run_unreadable"), "no readable run time")
    return Batch(
        records.filter(~pl.col("is_run_unreadable")),
        steps=rows.frame.height - jobs.height,
        rejected=pl.concat([rows.rejected, undated, untimed]),
        warnings=warnings,
    )


def _without_steps(frame: pl.DataFrame) -> pl.DataFrame:
    """A table made from sacct's output may still have steps, which repeat their job's GPUs."""
    frame = frame.with_columns(as_ids(ids) for ids in frame.select(pl.col("^job_id(_raw)?$")))
    if "job_id" not in frame.columns:
        return frame
    job_id = pl.col("job_id")
    parent = job_id.str.extract(r"^([0-9_+]+)\.[0-9]+$")
    is_step = job_id.str.contains(r"^[0-9_+]+\.(?:batch|extern|interactive)$")
    is_step = (is_step | parent.is_in(job_id.implode())).fill_null(False)
    if names := [name for name in ("user_name", "partition_name", "qos") if name in frame.columns]:
        is_step |= is_step.any() & lacks_what_its_job_has(job_id, names)
    return frame.filter(~is_step)


def _labels(columns: Columns) -> dict[str, pl.Expr]:
    job_id = columns.text("job_id")
    return {
        **{name: columns.text(name) for name in (*_TEXTS, *_MORE_TEXTS)},
        **{f"stated_{name}": columns.text(name) for name in ("tier", "job_class", "pool")},
        **{name: columns.parse(name, _boolean) for name in ("is_interactive", "is_backfilled")},
        **{name: columns.count(name) for name in ("priority", "restarts")},
        "job_id_raw": pl.coalesce(columns.count("job_id_raw"), cells.own_raw_id(job_id)),
        "tasks": columns.count("tasks").fill_null(1).clip(lower_bound=1),
        "state": columns.parse("state", cells.state).cast(pl.String),
        "node_list": columns.text("node_list", "None assigned"),
        "reason": columns.text("reason", "None"),
    }


def _resources(columns: Columns) -> dict[str, pl.Expr]:
    def amount(name: str) -> pl.Expr:
        return columns.number(name, cells.count, MAX_COUNT)

    def size_mib(name: str, unit_mib: int) -> pl.Expr:
        return unit_mib * columns.number(name, lambda cell: cells.size_mib(cell) / unit_mib, 2**40)

    tres = columns.text("alloc_tres")
    nodes = pl.coalesce(columns.count("nodes"), cells.count(cells.tres(tres, "node")))
    given, asked = _gres_lists(columns, nodes)

    def listed(name: str) -> pl.Expr:
        return pl.coalesce(given.struct[name], asked.struct[name])

    requested = pl.coalesce(amount("requested_gpus"), asked.struct["gpus"])
    gpus = pl.coalesce(amount("gpus"), given.struct["gpus"], requested)
    gpu_type = pl.coalesce(columns.text("gpu_type"), listed("gpu_type"))
    memory = pl.coalesce(size_mib("memory_mib", 1), size_mib("memory_gib", 1024))
    return {
        "gpus": gpus.ceil(),
        "gpu_type": gpu_type,
        "gpu_fraction": pl.coalesce(
            pl.when(gpus != gpus.ceil()).then(gpus / gpus.ceil()),
            columns.number("gpu_fraction", _percent, 1),
            listed("gpu_fraction"),
            gres.slice_fraction(columns.text("gpu_type")),
        ),
        **{
            name: pl.coalesce(columns.count(name).replace(0, None), listed(name))
            for name in ("gpu_shards", "mps_count")
        },
        "mixed_gpus": listed("mixed_gpus"),
        "requested_gpus": requested.ceil(),
        "cpus": pl.coalesce(amount("cpus").ceil(), cells.count(cells.tres(tres, "cpu"))),
        "nodes": nodes,
        "memory_mib": pl.when(memory > 0).then(memory),
        "peak_memory_mib": size_mib("peak_memory_mib", 1),
        "gpu_busy_share": columns.number("gpu_busy_share", _percent, 1),
    }


def _gres_lists(columns: Columns, nodes: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """What the table's lists say that each job was given, and what it asked for."""
    request = columns.raw("requested_gres")
    request = request.fill_null("") if "requested_gres" in columns else request
    lists = pl.DataFrame({"given": columns.raw("alloc_tres"), "asked": request}).with_columns(
        given=gres.total(pl.col("given")), asked=gres.total(pl.col("asked"))
    )
    lists = lists.with_columns(asked=gres.for_whole_job(pl.col("asked"), nodes))
    return pl.lit(lists["given"]), pl.lit(lists["asked"])


def _spans(columns: Columns) -> dict[str, pl.Expr]:
    def span(name: str, unit: int | None = 1) -> pl.Expr:
        if unit is None:
            return columns.parse(name, _clock_seconds).cast(pl.Float64)
        return unit * columns.number(name, lambda c: _clock_seconds(c) / unit, MAX_SECONDS / unit)

    limit = pl.coalesce(span(name, unit) for name, unit in _LIMIT_UNITS.items())
    return {
        "run_seconds": pl.coalesce(span(name, unit) for name, unit in _RUN_UNITS.items()),
        "time_limit_seconds": pl.when(limit > 0).then(limit),
        "used_cpu_seconds": columns.number("used_cpu_seconds", _clock_seconds, 2**53),
        **{name: span(name) for name in ("wait_seconds", "held_seconds", "suspended_seconds")},
    }


def _with_implied_times(records: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    if "eligible_at" not in columns:
        eligible = pl.col("submitted_at") + as_duration(pl.col("held_seconds"))
        records = records.with_columns(eligible_at=eligible)
    if "started_at" not in columns:
        start = pl.coalesce("eligible_at", "submitted_at") + as_duration(pl.col("wait_seconds"))
        records = records.with_columns(started_at=start)
    return records.with_columns(is_end_unstated="ended_at" not in columns)


def _with_outcome(records: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    start, end, run = pl.col("started_at"), pl.col("ended_at"), pl.col("run_seconds")
    state = pl.col("state").fill_null("")
    has_starts = "started_at" in columns
    took_no_time = pl.coalesce(run == 0, start == end, False)
    never_ran = (
        (state == "PENDING")
        | (columns.text("node_list") == "None assigned").fill_null(False)
        | ((state == "CANCELLED") & took_no_time & pl.col("node_list").is_null())
        | (has_starts & start.is_null() & took_no_time)
    )
    has_run = (start.is_not_null() | run.is_not_null()) & ~never_ran
    run_cell = pl.coalesce(columns.text(name) for name in _RUN_UNITS)
    is_unreadable = run.is_null() & run_cell.is_not_null() & ~is_blank(run_cell)
    return records.with_columns(
        has_run=pl.coalesce(columns.parse("has_run", _boolean).cast(pl.Boolean), has_run),
        is_run_unreadable=is_unreadable & (start.is_null() | end.is_null()),
    )


def _boolean(cell: pl.Expr) -> pl.Expr:
    return cell.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def _percent(cell: pl.Expr) -> pl.Expr:
    return cell.str.extract(r"^([0-9.]+) ?%$").cast(pl.Float64, strict=False) / 100


def _clock_seconds(cell: pl.Expr) -> pl.Expr:
    """`1-02:03:04` or `1 day, 2:03:04`. Not `1:30`, which could be minutes or hours."""
    spelled = cell.str.replace(r" days?,? ", "-")
    return pl.when(spelled.str.contains(":.*:")).then(cells.duration_seconds(spelled))
