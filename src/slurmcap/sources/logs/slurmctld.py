"""slurmctld.log: every job and node event in it, and a record for each run that it tells of."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.logs import clock
from slurmcap.sources.logs.jobs import ONE_INCIDENT, Jobs, Run, hosts
from slurmcap.sources.logs.lines import split
from slurmcap.sources.logs.messages import ANY_MESSAGE, Message, classify, looks_like_an_event
from slurmcap.sources.logs.nodes import NodeEvent, node_events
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
    r"^(?:debug[0-9]?: +|error: )?"
    r"(?:_slurm_rpc_|sched[:/]|backfill:|slurmctld version|SchedulerParameters=)"
)
# With no time in front, a line must leave no doubt: slurm.conf also has SchedulerParameters.
_SURELY_OF_CONTROLLER = (
    r"^(?:MESSAGE=(?:slurmctld: |\[.*?\] )?)?"
    r"(?:(?:_slurm_rpc_[a-z_]+:?|sched: Allocate) JobI[dD]=[0-9]|slurmctld version [0-9])"
)
_SIGNS_OF_A_LOG = ("slurmctld", "sched", "backfill", "_slurm_rpc_", "Job", "job", "ode")
_JOURNALS_OWN_LINE = r"^-- .* --$"
# Kinds of message that help to follow a job, but are no event of their own.
_NO_EVENT = ("kill_refused", "kill_failed", "terminating", "powered_up", "grace_time")
# Kinds that can truly recur within a moment, since another kind undoes them.
_REVERSIBLE = ("held", "released", "suspended", "unsuspended")

_NO_TIMES = (
    "its lines give no time of day, as with LogTimeFormat=clock or journalctl -o cat.\n"
    "Set LogTimeFormat=iso8601_ms in slurm.conf, export the journal with `journalctl -u slurmctld "
    "-o short-iso-precise`, or load an export from sacct."
)
_NO_YEAR = (
    "Lines give no year, so the last of them was put in {year}, going by {evidence}. If that is "
    "wrong, {remedy} and load it with --replace."
)
_NOT_SUBMITTED = (
    "A run whose submission is not in this log is kept as events only. To follow jobs across "
    "rotated logs, load them as one: zcat -f slurmctld.log* | slurmcap ingest -"
)
_NOT_STARTED = (
    "Jobs ended whose start is not in the log, as Slurm 26.05 logs no start by backfill. They "
    "count as jobs, but their waits and use are unknown. An export from sacct has them."
)


def _recognise(source: Source, _: ReadOptions) -> bool:
    if not any(sign in source.head for sign in _SIGNS_OF_A_LOG):
        return False
    lines = split(pl.DataFrame({"text": source.head.split("\n")}))
    timed = lines.filter(pl.coalesce("own", "outer").is_not_null())
    return bool(
        lines["message"].str.contains(_SURELY_OF_CONTROLLER).any()
        or timed["message"].str.contains(_OF_CONTROLLER).any()
        or timed["text"].str.contains(r" slurmctld\[[0-9]+\]: ").any()
        or (timed.height and timed["message"].str.contains(ANY_MESSAGE).any())
    )


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    warnings: Counter[str] = Counter()
    rows, lines, rejected = _scan(source, options.timezone)
    lines = _with_years(clock.oldest_first(lines), source, warnings)
    lines = clock.with_instants(lines, options.timezone).drop_nulls("kind")
    routine = rows - lines.height - sum(each.height for each in rejected)
    skipped = lines.filter(pl.col("happened_at").is_null()).with_columns(text="kind")
    rejected.append(reject(skipped, f"the clocks skipped its time in {options.timezone}"))
    messages = _each_once(lines.drop_nulls("happened_at"))
    of_job = pl.col("job_id").is_not_null()
    jobs = Jobs(_as_messages(messages.filter(of_job)))
    of_nodes = node_events(_as_messages(messages.filter(~of_job)), jobs.runs)
    records = _records(jobs.runs, warnings)
    unreadable = pl.concat(rejected).sort("line")
    yield Reading(
        format="slurmctld.log",
        origin="log",
        tables={"records": records, "log_events": _events(messages.filter(of_job), jobs, of_nodes)},
        rows=rows,
        folded=rows - records.height - unreadable.height,
        routine=routine,
        rejected=unreadable,
        warnings=+warnings,
        timezone=options.timezone if lines["wall"].is_not_null().any() else None,
    )


def _scan(source: Source, zone: str) -> tuple[int, pl.DataFrame, list[pl.DataFrame]]:
    """The number of lines, the few that matter, and those that were not understood."""
    rows, has_times, kept, rejected = 0, False, [], []
    text, is_known = pl.col("text"), pl.col("kind").is_not_null()
    is_timed = pl.col("exact").is_not_null() | pl.col("wall").is_not_null()
    for batch in numbered_lines(source):
        lines = clock.with_clock(split(batch.filter(text.str.contains(r"\S"))))
        rows += lines.height
        untimed = lines.filter(~is_timed).filter(~text.str.contains(_JOURNALS_OWN_LINE))
        rejected.append(reject(untimed, "no readable time"))
        lines = lines.filter(is_timed)
        has_times |= lines.height > 0
        lines = lines.join(classify(lines), on="line", how="left", maintain_order="left")
        unknown = lines.filter(~is_known).filter(looks_like_an_event(pl.col("message")))
        rejected.append(reject(unknown, "an unknown message that may be about a job or a node"))
        # Any line of the repeated hour helps to find the moment at which the clocks went back.
        kept.append(lines.filter(is_known | clock.is_repeated_hour(zone)).drop("text", "message"))
    if not has_times:
        raise SlurmcapError(_NO_TIMES)
    return rows, pl.concat(kept), rejected


def _with_years(lines: pl.DataFrame, source: Source, warnings: Counter[str]) -> pl.DataFrame:
    if not (undated := int(lines["lacks_year"].sum())):
        return lines
    lines = clock.with_years(lines, datetime.fromtimestamp(source.path.stat().st_mtime, UTC))
    is_mixed = undated < lines.height
    warning = _NO_YEAR.format(
        year=lines.select(pl.col("wall").filter("lacks_year").max().dt.year()).item(),
        evidence="the lines that do" if is_mixed else "the file's date",
        remedy="split the file" if is_mixed else "set the date with `touch`",
    )
    warnings[warning] += undated
    return lines


def _each_once(lines: pl.DataFrame) -> pl.DataFrame:
    """The messages in the order of time, without copies.

    Rotated logs can be joined in any order and twice over, and the journal can have a message both
    from syslog and from standard error, a moment apart.
    """
    content = [name for name in Message._fields if name not in ("position", "line", "happened_at")]
    gap = pl.col("happened_at").diff().over(content)
    can_recur = pl.col("job_id").is_null() | pl.col("kind").is_in(_REVERSIBLE)
    is_copy = (~can_recur & (gap <= ONE_INCIDENT)).fill_null(False)
    in_order = lines.sort("happened_at", maintain_order=True)
    return in_order.filter(~is_copy).with_row_index("position")


def _as_messages(messages: pl.DataFrame) -> Iterator[Message]:
    return map(Message._make, messages.select(Message._fields).iter_rows())


def _events(of_jobs: pl.DataFrame, jobs: Jobs, of_nodes: list[NodeEvent]) -> pl.DataFrame:
    kind, nodes, position = pl.col("kind"), pl.col("node_list"), pl.col("position")
    of_jobs = of_jobs.filter(~kind.is_in(_NO_EVENT), ~position.is_in(jobs.refused))
    # srun and salloc log one line, for the submission and for a start that needed no wait.
    at_once = of_jobs.filter((kind == "allocated") & nodes.is_not_null())
    names = {"allocated": "submitted", "kill_request": "cancelled", "lost_node": "resized"}
    is_failure = kind.is_in(("node_failed", "lost_node"))
    parts = [
        of_jobs.with_columns(
            event=pl.when(position.is_in(jobs.signals))
            .then(pl.lit("signalled"))
            .otherwise(kind.replace(names)),
            node_name=pl.when(is_failure).then(nodes),
            node_list=pl.when(~is_failure & (kind != "allocated")).then(nodes),
        ),
        at_once.with_columns(event=pl.lit("started")),
        pl.DataFrame(
            {name: [getattr(event, name) for event in of_nodes] for name in NodeEvent.__slots__},
            {name: LOG_EVENTS[name] for name in NodeEvent.__slots__},
        ),
    ]
    events = pl.concat(conform(part, LOG_EVENTS) for part in parts)
    return events.sort("happened_at", "line", maintain_order=True)


def _records(runs: list[Run], warnings: Counter[str]) -> pl.DataFrame:
    """Jobs that never started stay events: a log cannot tell waiting from being held."""
    whole = [run for run in runs if run.submitted_at]
    warnings[_NOT_SUBMITTED] += len(runs) - len(whole)
    warnings[_NOT_STARTED] += sum(not run.started_at for run in whole)
    columns = {
        "line": [run.first.line for run in whole],
        "job_id": [run.first.job_id for run in whole],
        "job_id_raw": [run.first.job_id_raw for run in whole],
        "nodes": [len(hosts(run.node_list)) or None for run in whole],
        "cpus": [run.first.cpus for run in whole],
        **{
            name: [getattr(run, name) for run in whole] for name in Run.__slots__ if name in RECORDS
        },
    }
    cpus, held = pl.col("cpus"), (pl.col("ended_at") - pl.col("started_at")).dt.total_seconds()
    records = pl.DataFrame(columns, {name: RECORDS[name] for name in columns}).with_columns(
        tasks=1,
        has_run=True,
        run_seconds=held - pl.col("suspended_seconds"),
        # Only the main scheduler's starts name CPUs, and those alone would pass for the whole load.
        cpus=pl.when(cpus.is_not_null().all()).then(cpus),
    )
    return conform(records, RECORDS)


READER = Reader(_recognise, _read)
