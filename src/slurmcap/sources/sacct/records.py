"""From sacct's fields as text to typed records, whatever layout they came in."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells
from slurmcap.sources.batches import (
    MAX_SECONDS,
    Batch,
    Columns,
    as_duration,
    as_readings,
    keep_together,
    reject_undated,
    seconds_between,
)
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.sacct import arrays, fields, spreadsheets
from slurmcap.sources.sacct.export_checks import ExportChecks
from slurmcap.sources.sacct.resources import with_resources
from slurmcap.sources.sacct.usage import STEP_FIELDS, with_usage
from slurmcap.sources.source import with_last
from slurmcap.sources.table import TextRows, reject
from slurmcap.sources.times import Clock

_LABELS = {
    "cluster": "Cluster",
    "account": "Account",
    "partition_name": "Partition",
    "qos": "QOS",
    "constraints": "Constraints",
    "reservation": "Reservation",
    "failed_node": "FailedNode",
}
_RELATIVE_TIME = r"^(?:[0-9]{2}:|(?:[0-9]{1,2} )?[A-Z][a-z]{2,5} )[0-9]{2}:[0-9]{2}$"
_STEPS_WITHOUT_JOB = "Steps do not follow their job's row, so what they measured was left out."
# The id that a job shares with its steps, and the rows of `--array` with each other.
_PARENT_ID = pl.coalesce(pl.col("^JobIDRaw$"), pl.col("^JobID$")).str.extract(r"^([^.]*)")


def read_rows(
    batches: Iterator[TextRows],
    format_name: str,
    delimiter: str,
    options: ReadOptions,
    warnings: Counter[str],
) -> Iterator[Reading]:
    """Readings of rows whose columns have sacct's names. `warnings` fills as `batches` runs."""
    clock, checks = Clock(options), ExportChecks()
    typed = (_batch(rows, delimiter, clock) for rows in keep_together(batches, _PARENT_ID))
    for reading, is_last in with_last(as_readings(typed, format_name, "sacct", clock)):
        reading.tables["records"] = _with_open_suspensions(reading.tables["records"])
        checks.add(reading.tables["records"])
        if is_last:
            reading.warnings += warnings + checks.warnings()
        yield reading


def _with_open_suspensions(records: pl.DataFrame) -> pl.DataFrame:
    """Without a Suspended column, running jobs tell how long a suspended one has held its GPUs."""
    counted_until = pl.col("started_at") + as_duration(pl.col("run_seconds"))
    exported_at = counted_until.filter(pl.col("state") == "RUNNING").max()
    since = seconds_between(counted_until, exported_at).clip(lower_bound=0)
    inferred = pl.when(pl.col("state") == "SUSPENDED").then(since)
    return records.with_columns(pl.col("suspended_seconds").fill_null(inferred))


def _batch(rows: TextRows, delimiter: str, clock: Clock) -> Batch:
    warnings: Counter[str] = Counter()
    id_name = "JobID" if "JobID" in rows.frame.columns else "JobIDRaw"
    frame = spreadsheets.with_step_ids(rows.frame, id_name, clock)
    frame = spreadsheets.with_whole_durations(frame, clock)
    job_rows, step_rows, without_id = _sort_rows(frame, pl.col(id_name))
    warnings[_STEPS_WITHOUT_JOB] += step_rows["owner"].null_count()
    jobs = Columns(job_rows, delimiter, warnings)
    times = jobs.times(clock, fields.TIMES)
    _refuse_relative_times(job_rows["Submit"].filter(times["submitted_at"].is_null()))
    records = times.with_columns(job_rows["line"], **_identity(jobs, warnings), **_spans(jobs))
    records = records.with_columns(has_run=_has_run(jobs))
    records = with_resources(records, jobs, warnings)
    records = with_usage(records, jobs, Columns(step_rows, delimiter, warnings))
    undated = reject_undated(jobs, records["submitted_at"], "Submit")
    dated = records.filter(pl.col("submitted_at").is_not_null())
    # A federated job is submitted to several clusters, and revoked on all but one.
    kept = arrays.fold_expanded(dated.filter(pl.col("state").ne_missing("REVOKED")))
    return Batch(
        kept,
        steps=step_rows.height,
        folded=dated.height - kept.height,
        rejected=pl.concat([rows.rejected, reject(without_id, "no readable JobID"), undated]),
        warnings=warnings,
    )


def _sort_rows(frame: pl.DataFrame, name: pl.Expr) -> tuple[pl.DataFrame, ...]:
    """Jobs, steps with the line of the job that is their `owner`, and rows that are neither."""
    frame = frame.with_columns(
        is_job=name.str.contains(f"^{fields.JOB_ID}$").fill_null(False),
        is_step=name.str.contains(f"^{fields.JOB_ID}{fields.STEP}$").fill_null(False),
    )
    is_job, is_step = pl.col("is_job"), pl.col("is_step") & ~pl.col("is_job")
    frame = frame.with_columns(job=pl.when(is_job).then(name).forward_fill())
    is_owned = name.str.starts_with(pl.col("job") + ".")
    owner = pl.when(is_owned).then(pl.when(is_job).then("line").forward_fill())
    measures = [field for field in STEP_FIELDS if field in frame.columns]
    steps = frame.select(*measures, name.alias("id"), owner=owner, is_step=is_step)
    steps = steps.filter("is_step")
    return frame.filter(is_job), steps, frame.filter(~is_job & ~is_step)


def _refuse_relative_times(unread: pl.Series) -> None:
    relative = unread.filter(unread.str.contains(_RELATIVE_TIME))
    if len(relative):
        raise SlurmcapError(
            f'its times, such as "{relative[0]}", were printed with SLURM_TIME_FORMAT=relative, '
            f"which drops the date or the seconds. {fields.EXPORT_AGAIN}"
        )


def _identity(jobs: Columns, warnings: Counter[str]) -> dict[str, pl.Expr]:
    job_ids = jobs.raw("JobID" if "JobID" in jobs else "JobIDRaw")
    flags = jobs.text("Flags")
    eligible = pl.col("eligible_at")
    said_never = jobs.text("Eligible").is_in(["Unknown", "None"]).fill_null(True)
    return {
        **{ours: jobs.text(theirs) for ours, theirs in _LABELS.items()},
        "job_id": pl.lit(job_ids),
        "job_id_raw": pl.coalesce(jobs.count("JobIDRaw"), cells.own_raw_id(pl.lit(job_ids))),
        "tasks": pl.lit(arrays.count_tasks(job_ids, warnings)),
        "name": pl.lit(jobs.raw("JobName")),
        "user_name": pl.coalesce(jobs.text("User"), jobs.text("UID")),
        "state": jobs.parse("State", cells.state).cast(pl.String),
        "exit_code": jobs.parse("ExitCode", _exit_code).cast(pl.String),
        "is_never_eligible": pl.when("Eligible" in jobs).then(eligible.is_null() & said_never),
        "is_backfilled": pl.when(flags.str.contains("Sched(?:Main|Submit|Backfill)")).then(
            flags.str.contains("SchedBackfill", literal=True)
        ),
        "node_list": jobs.text("NodeList", "None assigned", "(unknown)", "(null)"),
        "reason": jobs.text("Reason", "None"),
        "priority": jobs.count("Priority"),
        "restarts": jobs.count("Restarts"),
    }


def _exit_code(cell: pl.Expr) -> pl.Expr:
    """A spreadsheet takes `1:0` for a time, and saves it as `01:00` or `1:00:00`."""
    return cells.text(cell.str.replace(r"^0?([0-9]+):0?([0-9]+)(?::00)?$", "${1}:${2}"))


def _spans(jobs: Columns) -> dict[str, pl.Expr]:
    def seconds(name: str) -> pl.Expr:
        return jobs.number(name, cells.duration_seconds, MAX_SECONDS, is_whole=True)

    if "TimelimitRaw" in jobs:
        limit = jobs.count("TimelimitRaw") * 60
    else:
        limit = jobs.parse("Timelimit", _limit_seconds).cast(pl.Float64)
    return {
        "run_seconds": seconds("ElapsedRaw" if "ElapsedRaw" in jobs else "Elapsed"),
        "suspended_seconds": seconds("Suspended"),
        "time_limit_seconds": pl.when(limit.is_between(1, MAX_SECONDS)).then(limit),
        "is_end_unstated": pl.lit("End" not in jobs),
    }


def _limit_seconds(cell: pl.Expr) -> pl.Expr:
    return pl.coalesce(cells.duration_seconds(cell), cell.cast(pl.UInt32, strict=False) * 60.0)


def _has_run(jobs: Columns) -> pl.Expr:
    start, end, run = pl.col("started_at"), pl.col("ended_at"), pl.col("run_seconds")
    state = pl.col("state").fill_null("")
    took_time = pl.coalesce(run > 0, start != end, state == "RUNNING")
    # Before Slurm 22.05 a job cancelled in the queue prints Start = End, so only what it was
    # given tells it from one that ran for no time.
    if "NodeList" in jobs:
        was_given = jobs.text("NodeList", "None assigned").is_not_null()
    elif "AllocTRES" in jobs:
        was_given = jobs.text("AllocTRES").is_not_null()
    else:
        was_given = ~state.is_in(["CANCELLED", "DEADLINE"])
    has_start = jobs.text("Start", "None", "Unknown").is_not_null() | ("Start" not in jobs)
    is_unassigned = jobs.text("NodeList").eq_missing("None assigned")
    return (
        (state != "PENDING")
        & ~is_unassigned
        & (took_time | (has_start & (was_given | end.is_null())))
    )
