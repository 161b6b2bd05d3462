"""The file that JobCompType=jobcomp/filetxt writes: one line for each attempt that ended."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from slurmcap.sources import cells, gres
from slurmcap.sources.batches import Batch, Columns, as_readings
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.sources.source import Reader, Source, with_last
from slurmcap.sources.table import numbered_lines, reject
from slurmcap.sources.times import Clock
from slurmcap.units import MINUTE

# Slurm 26.05 adds the job's SLUIDs, which the raw id and submit time make needless here.
_SLUID = r" [A-Za-z]*(?:SLUID|Sluid)=s[0-9A-Z]+"
_START = rf"JobId=[0-9]+(?:{_SLUID})* UserId=\S+ "
# Nothing is escaped, so Name and WorkDir end only where the whole run of keys after them follows.
_RECORD = (
    r"(?s)^JobId=(?P<id>[0-9]{1,10}) UserId=(?P<user>\S+?)(?:\([0-9]+\))?"
    r" GroupId=.*? Name=(?P<name>.*)"
    r" JobState=(?P<state>\S+) Partition=(?P<partition>\S*) TimeLimit=(?P<limit>\S*)"
    r" StartTime=(?P<start>\S+) EndTime=(?P<end>\S+) NodeList=(?P<hosts>\S*)"
    r" NodeCnt=(?P<nodes>[0-9]+) ProcCnt=(?P<cpus>[0-9]+) WorkDir=.*"
    r" ReservationName=(?P<reservation>.*?) (?P<form>Tres|Gres)=(?P<tres>\S*)"
    r" Account=(?P<account>.*?) QOS=(?P<qos>.*?) WcKey=.*? Cluster=(?P<cluster>\S*)"
    r" SubmitTime=(?P<submit>\S+) EligibleTime=(?P<eligible>\S+)"
    r"(?: ArrayJobId=(?P<array>[0-9]+) ArrayTaskId=(?P<task>[0-9]+))?"
    r"(?: (?:Het|Pack)JobId=(?P<leader>[0-9]+) (?:Het|Pack)JobOffset=(?P<offset>[0-9]+))?"
    r" DerivedExitCode=\S* ExitCode=(?P<exit>[0-9]+:[0-9]+)"
)
_BLANKS = ("(null)", "unknown", "Unknown", "None assigned")
_TIMES = {
    "submitted_at": "submit",
    "eligible_at": "eligible",
    "started_at": "start",
    "ended_at": "end",
}
_MAX_RECORD_LINES = 1000
_START_LOST = "jobcomp has no start for the part of a job before a resize, so its use is unknown."
_ONLY_REQUESTED = (
    "jobcomp gives the GPUs that a job asked for, and a job can be given more. "
    "An export from sacct has what was allocated."
)


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    clock = Clock(options)
    return as_readings(_batches(source, clock), "jobcomp", "jobcomp", clock)


def _batches(source: Source, clock: Clock) -> Iterator[Batch]:
    resizes = pl.DataFrame()
    for texts in _record_texts(source):
        rows = texts.with_columns(parts=pl.col("text").str.extract_groups(_RECORD)).unnest("parts")
        here = rows.filter(pl.col("state") == "RESIZING")
        here = here.select("id", "submit", resize_line="line", resized="end")
        resizes = pl.concat([resizes, here]) if resizes.width else here
        rows = _split_resized(rows, resizes)
        warnings: Counter[str] = Counter()
        rows = rows.hstack(Columns(rows, " ", warnings).times(clock, _TIMES))
        is_whole = pl.col("submitted_at").is_not_null() & pl.col("ended_at").is_not_null()
        records = _records(rows.filter(is_whole))
        warnings[_ONLY_REQUESTED] += records.filter(pl.col("has_run"), pl.col("gpus") > 0).height
        warnings[_START_LOST] += records.filter("has_run", pl.col("started_at").is_null()).height
        rejected = reject(rows.filter(~is_whole), "no whole jobcomp record")
        yield Batch(records, rejected=rejected, warnings=warnings)


def _record_texts(source: Source) -> Iterator[pl.DataFrame]:
    """Batches of `line` and `text`, with the lines of a name that holds newlines joined."""
    text = pl.col("text")
    is_first = text.str.contains(f"^{_START}") | text.shift().str.contains(
        r" ExitCode=[0-9]+:[0-9]+ *$"
    )
    held = pl.DataFrame(schema={"line": pl.Int64, "text": pl.String})
    for batch, is_last in with_last(numbered_lines(source)):
        lines = pl.concat([held, batch.with_columns(text.str.replace_all(_SLUID, ""))])
        lines = lines.with_columns(record=is_first.fill_null(True).cum_sum())
        is_open = pl.col("record") == pl.col("record").max()
        held = lines.filter(is_open).drop("record")
        if not is_last and held.height < _MAX_RECORD_LINES:
            lines = lines.filter(~is_open)
        else:
            held = held.clear()
        records = lines.group_by("record", maintain_order=True).agg(
            pl.col("line").first(), text.str.join("\n")
        )
        yield records.filter(text.str.contains(r"\S")).drop("record")


def _split_resized(rows: pl.DataFrame, resizes: pl.DataFrame) -> pl.DataFrame:
    """As in sacct, what follows a resize is submitted and started by it.

    The line for what came before gives the resize as its start too, so its real start is lost.
    """
    latest = (
        rows.select("line", "id", "submit")
        .join(resizes, on=["id", "submit"])
        .filter(pl.col("resize_line") < pl.col("line"))
        .group_by("line")
        .agg(pl.col("resized").sort_by("resize_line").last())
    )
    is_lost = (pl.col("state") == "RESIZING") & (pl.col("start") == pl.col("end"))
    return rows.join(latest, on="line", how="left", maintain_order="left").with_columns(
        submit=pl.coalesce("resized", "submit"),
        eligible=pl.coalesce("resized", "eligible"),
        start=pl.coalesce("resized", pl.when(~is_lost).then("start")),
    )


def _records(rows: pl.DataFrame) -> pl.DataFrame:
    def text(name: str) -> pl.Expr:
        return cells.text(pl.col(name), *_BLANKS)

    # A job that never ran still has a StartTime.
    has_run = text("hosts").is_not_null()
    nodes = pl.when(has_run).then(cells.count(pl.col("nodes")))
    # Before Slurm 20.11 the request was given as GRES, for each node.
    tres, request = pl.col("tres"), pl.col("request")
    rows = rows.with_columns(request=gres.total(tres)).with_columns(
        request=pl.when(pl.col("form") == "Gres")
        .then(gres.for_whole_job(request, nodes))
        .otherwise(request)
    )
    state = cells.state(pl.col("state"))
    return rows.select(
        "line",
        pl.col("^(submitted|eligible|ended)_at(_later)?$"),
        pl.when(has_run).then(pl.col("^started_at(_later)?$")),
        request.struct.field("gpus", "gpu_type", "gpu_fraction", "gpu_shards", "mps_count"),
        cluster=text("cluster"),
        job_id=pl.coalesce(
            pl.concat_str("array", "task", separator="_"),
            pl.concat_str("leader", "offset", separator="+"),
            "id",
        ),
        job_id_raw=pl.col("id").cast(pl.Int64),
        name=cells.text(pl.col("name")),
        user_name=text("user"),
        account=text("account"),
        # Of several partitions that a job asked for, the line does not say in which it ran.
        partition_name=pl.when(~has_run | ~pl.col("partition").str.contains(",")).then(
            text("partition")
        ),
        qos=text("qos"),
        state=state.replace("PENDING", "REQUEUED"),
        exit_code="exit",
        has_run=has_run,
        is_never_eligible=pl.col("eligible_at").is_null() & ~has_run,
        time_limit_seconds=pl.col("limit").cast(pl.Float64, strict=False) * MINUTE,
        requested_gpus=request.struct["gpus"],
        requested_gpu_type=request.struct["gpu_type"],
        cpus=cells.count(pl.when(has_run).then("cpus").otherwise(cells.tres(tres, "cpu"))),
        memory_mib=cells.size_mib(cells.tres(tres, "mem")),
        nodes=pl.coalesce(nodes, cells.count(cells.tres(tres, "node"))),
        node_list=text("hosts"),
        reservation=text("reservation"),
    )


READER = Reader(lambda source, _: re.search(f"(?m)^{_START}", source.head) is not None, _read)
