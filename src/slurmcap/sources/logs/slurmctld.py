"""slurmctld.log: every job and node event in it, and a record for each run that it saw begin."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.logs import clock
from slurmcap.sources.logs.history import History, Message, NodeEvent, Run, hosts
from slurmcap.sources.logs.messages import ANY_MESSAGE, classify
from slurmcap.sources.reading import INSTANT, RECORDS, Reading, ReadOptions, conform
from slurmcap.sources.source import Reader, Source
from slurmcap.sources.table import numbered_lines, reject

LOG_EVENTS = pl.Schema(
    {
        "line": pl.Int64(),
        "happened_at": INSTANT,
        "event": pl.String(),
        "job_id": pl.String(),
        "job_id_raw": pl.Int64(),
        "node_name": pl.String(),
        "node_list": pl.String(),
        "partition_name": pl.String(),
        "cpus": pl.Int64(),
        "detail": pl.String(),
        "by_job_id": pl.String(),
        "by_job_id_raw": pl.Int64(),
    }
)

# slurmd and slurmdbd write the same timestamps, but none of these.
_OF_CONTROLLER = (
    rf"{ANY_MESSAGE}|^(?:debug\d?: +|error: )?"
    r"(?:_slurm_rpc_|sched[:/]|backfill:|slurmctld version|SchedulerParameters=)"
)
_TICKS = r"^\[\d+\] (.*)"


def _recognise(source: Source, _: ReadOptions) -> bool:
    return _has_messages(source, clock.LINE, 2) or _has_messages(source, _TICKS, 1)


def _has_messages(source: Source, line_pattern: str, group: int) -> bool:
    lines = (re.match(line_pattern, line[:500]) for line in source.head.split("\n"))
    return any(line and re.match(_OF_CONTROLLER, line[group]) for line in lines)


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    if not _has_messages(source, clock.LINE, 2):
        raise SlurmcapError(
            "it was written with LogTimeFormat=clock, which counts CPU ticks and gives no time.\n"
            "Set LogTimeFormat=iso8601_ms in slurm.conf, or load an export from sacct."
        )
    warnings: Counter[str] = Counter()
    rows, lines, rejected = _scan(source, options.timezone)
    if undated := int(lines["lacks_year"].sum()):
        lines = clock.with_years(lines, datetime.fromtimestamp(source.path.stat().st_mtime, UTC))
        warnings[
            f"The log gives no year, so its last event was put in {lines['wall'].dt.year()[-1]} "
            "from the file's date. If that is wrong, set the date with `touch` and load it with "
            "--replace."
        ] += undated
    lines = clock.with_instants(lines, options.timezone).drop_nulls("kind")
    skipped = lines.filter(pl.col("happened_at").is_null()).with_columns(text="kind")
    rejected.append(reject(skipped, f"the clocks skipped its time in {options.timezone}"))
    # Rotated logs can be joined in any order, and twice over.
    messages = lines.drop_nulls("happened_at").sort("happened_at", "line")
    messages = messages.unique(set(messages.columns) - {"line"}, keep="first", maintain_order=True)
    history = History()
    for row in messages.select(Message._fields).iter_rows():
        history.hear(Message(*row))
    records = _records(history.runs, warnings)
    unreadable = pl.concat(rejected).sort("line")
    yield Reading(
        format="slurmctld.log",
        origin="log",
        tables={"records": records, "log_events": _events(messages, history.nodes.events)},
        rows=rows,
        folded=rows - records.height - unreadable.height,
        rejected=unreadable,
        warnings=+warnings,
        timezone=options.timezone if lines["wall"].is_not_null().any() else None,
    )


def _scan(source: Source, zone: str) -> tuple[int, pl.DataFrame, list[pl.DataFrame]]:
    """The number of lines, the few that matter, and those with no time."""
    rows, kept, rejected = 0, [], []
    for batch in numbered_lines(source):
        lines = clock.with_clock(batch.filter(pl.col("text").str.contains(r"\S")))
        rows += lines.height
        is_timed = pl.col("exact").is_not_null() | pl.col("wall").is_not_null()
        rejected.append(reject(lines.filter(~is_timed), "it does not start with a time"))
        lines = lines.filter(is_timed)
        lines = lines.join(classify(lines), on="line", how="left", maintain_order="left")
        # Any line of the repeated hour helps to find the moment at which the clocks went back.
        matters = pl.col("kind").is_not_null() | clock.is_repeated_hour(zone)
        kept.append(lines.filter(matters).drop("text", "message"))
    return rows, pl.concat(kept), rejected


def _events(messages: pl.DataFrame, node_events: list[NodeEvent]) -> pl.DataFrame:
    kind, nodes = pl.col("kind"), pl.col("node_list")
    jobs = messages.filter(pl.col("job_id").is_not_null())
    # srun and salloc log one line, for the submission and for a start that needed no wait.
    at_once = jobs.filter((kind == "allocated") & nodes.is_not_null())
    is_failure = kind == "node_failed"
    parts = [
        jobs.with_columns(
            event=kind.replace("allocated", "submitted"),
            node_name=pl.when(is_failure).then(nodes),
            node_list=pl.when(~is_failure & (kind != "allocated")).then(nodes),
        ),
        at_once.with_columns(event=pl.lit("started")),
        pl.DataFrame(
            node_events, {key: LOG_EVENTS[key] for key in NodeEvent._fields}, orient="row"
        ),
    ]
    events = pl.concat(conform(part, LOG_EVENTS) for part in parts)
    return events.sort("happened_at", "line", maintain_order=True)


def _records(runs: list[Run], warnings: Counter[str]) -> pl.DataFrame:
    """Jobs that never started stay events: a log cannot tell waiting from being held."""
    whole = [run for run in runs if run.submitted_at]
    warnings[
        "A run whose submission is not in this log is kept as events only. To follow jobs across "
        "rotated logs, load them as one: zcat -f slurmctld.log* | slurmcap ingest -"
    ] += len(runs) - len(whole)
    columns = {
        "line": [run.start.line for run in whole],
        "job_id": [run.start.job_id for run in whole],
        "job_id_raw": [run.start.job_id_raw for run in whole],
        "partition_name": [run.start.partition_name for run in whole],
        "node_list": [run.start.node_list for run in whole],
        "nodes": [len(hosts(run.start.node_list)) or None for run in whole],
        "cpus": [run.start.cpus for run in whole],
        "is_backfilled": [run.start.kind == "backfilled" for run in whole],
        **{
            name: [getattr(run, name) for run in whole] for name in Run.__slots__ if name in RECORDS
        },
    }
    cpus, held = pl.col("cpus"), (pl.col("ended_at") - pl.col("started_at")).dt.total_seconds()
    records = pl.DataFrame(columns, {name: RECORDS[name] for name in columns}).with_columns(
        tasks=1,
        has_run=True,
        run_seconds=held - pl.col("suspended_seconds"),
        # A backfilled start names no CPUs, and the others' alone would pass for the whole load.
        cpus=pl.when(cpus.is_not_null().all()).then(cpus),
    )
    return conform(records, RECORDS)


READER = Reader(_recognise, _read)
