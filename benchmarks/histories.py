"""A synthetic history of any length, written as sacct would print it.

A million attempts a year arrive at 96 nodes of 8 GPUs, by day more than by night. Each takes the
earliest place that it fits, so the schedule is feasible and has waits.
"""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numba
import numpy as np
import polars as pl

from slurmcap.sources.sacct.fields import FIELDS

ENDS_AT = datetime(2026, 10, 1, tzinfo=UTC)
ATTEMPTS_PER_DAY = 1_000_000 / 365.25
H100_NODES, NODES, GPUS_PER_NODE = 64, 96, 8
USUAL_FIELDS = (  # noqa: SIM905
    "Cluster JobID JobIDRaw User Account Partition QOS Submit Eligible Start End ElapsedRaw "
    "Suspended Timelimit State ExitCode Priority NNodes NCPUS ReqTRES AllocTRES NodeList Reason "
    "Flags JobName"
).split()
ALL_FIELDS = sorted(set(FIELDS.values()) - {"AllocGRES", "ReqGRES", "Reserved"})


def draw(days, seed=0):
    """The attempts of that many days before ENDS_AT, and of the day after it."""
    random = np.random.default_rng(seed)
    hours = np.arange(-round(days * 24), 24)
    rate = ATTEMPTS_PER_DAY / 24 * (1 - 0.35 * np.cos(hours * 2 * np.pi / 24))
    hour = np.repeat(hours, random.poisson(rate * random.gamma(8, 1 / 8, len(hours))))
    count = len(hour)
    submit = np.sort(int(ENDS_AT.timestamp()) + hour * 3600 + random.integers(0, 3600, count))
    gpus = random.choice([1, 2, 4, 8, 16], count, p=[0.55, 0.2, 0.14, 0.1, 0.01])
    run = np.clip(random.lognormal(7.68, 1.6, count), 1, 2 * 86_400).astype(np.int64)
    is_h100 = random.random(count) < H100_NODES / NODES
    start, node = _place(submit, run, gpus, is_h100)
    return pl.DataFrame(
        {
            "id": np.arange(1, count + 1),
            "submit": submit,
            "start": start,
            "run": run,
            "gpus": gpus,
            "node": node,
            "user": random.zipf(1.3, count) % 400,
            "luck": random.random(count),
        }
    )


@numba.njit
def _place(submit, run, gpus, is_h100):
    free_at = np.zeros((NODES, GPUS_PER_NODE), np.int64)  # each node's GPUs, soonest first
    start, node = np.zeros_like(submit), np.zeros_like(submit)
    for job in range(len(submit)):
        each, nodes = min(gpus[job], GPUS_PER_NODE), max(1, gpus[job] // GPUS_PER_NODE)
        first, last = (0, H100_NODES) if is_h100[job] else (H100_NODES, NODES)
        start[job] = 2**62
        for at in range(first, last, nodes):
            ready = max(submit[job], free_at[at, each - 1], free_at[at + nodes - 1, each - 1])
            if ready < start[job]:
                start[job], node[job] = ready, at
        for at in range(node[job], node[job] + nodes):
            idle = np.searchsorted(free_at[at], start[job], side="right")
            free_at[at, idle - each : idle] = start[job] + run[job]
            free_at[at].sort()
    return start, node


def write_quarters(attempts, folder):
    """An export for each quarter before ENDS_AT, oldest first."""
    years = range(datetime.fromtimestamp(attempts["submit"][0], UTC).year, ENDS_AT.year + 1)
    edges = [datetime(year, month, 1, tzinfo=UTC) for year in years for month in (1, 4, 7, 10)]
    paths = []
    for first, last in pairwise(edges):
        if (part := _between(attempts, first, last)).height:
            paths.append(write_export(part, folder / f"{first:%Y-%m}.psv"))
    return paths


def write_next_day(attempts, path):
    return write_export(_between(attempts, ENDS_AT, ENDS_AT + timedelta(days=1)), path)


def _between(attempts, first, last):
    submit = pl.col("submit")
    return attempts.filter(submit >= first.timestamp(), submit < last.timestamp())


def write_export(attempts, path):
    sacct_rows(attempts).select(USUAL_FIELDS).write_csv(path, separator="|", quote_style="never")
    return path


def sacct_rows(attempts):
    """A row of text for each attempt, under sacct's field names."""
    gpus, node, run, user, luck = map(pl.col, ("gpus", "node", "run", "user", "luck"))
    gpu_type = pl.when(node < H100_NODES).then(pl.lit("h100")).otherwise(pl.lit("a100"))
    nodes, cpus = (gpus + 7) // 8, gpus * 8
    first, second = ((node + n).cast(pl.String).str.zfill(3) for n in (1, 2))
    limit = ((run * (1 + 3 * luck) // 3600).cast(pl.Int64) + 1) * 3600
    rest = pl.format("gres/gpu={},mem={}G,node={}", gpus, gpus * (16 + user % 5 * 16), nodes)
    state = _pick(pl.col("id") * 7919 % 20, *["COMPLETED"] * 16, *["FAILED"] * 3, "CANCELLED by 0")
    columns = {
        **dict.fromkeys(("JobID", "JobIDRaw", "DBIndex"), pl.col("id")),
        **dict.fromkeys(("Submit", "Eligible"), _time(pl.col("submit"))),
        **dict.fromkeys(("NNodes", "AllocNodes", "ReqNodes"), nodes),
        **dict.fromkeys(("NCPUS", "AllocCPUS", "ReqCPUS"), cpus),
        **dict.fromkeys(("User", "Group"), pl.format("user{}", user)),
        "Cluster": pl.lit("synthetic"),
        "Account": pl.format("team{}", user % 30),
        "Partition": gpu_type,
        "QOS": _pick(user % 4, "normal", "normal", "deadline", "low"),
        "Start": _time(pl.col("start")),
        "End": _time(pl.col("start") + run),
        "ElapsedRaw": run,
        "Elapsed": _span(run),
        "Suspended": pl.lit("00:00:00"),
        "Timelimit": _span(limit),
        "TimelimitRaw": limit // 60,
        "State": state,
        "ExitCode": pl.when(state == "FAILED").then(pl.lit("1:0")).otherwise(pl.lit("0:0")),
        "Priority": (luck * 100_000).cast(pl.Int64),
        "ReqTRES": pl.format("billing={},cpu={},{}", cpus, cpus, rest),
        "AllocTRES": pl.format(
            "billing={},cpu={},gres/gpu:{}={},{}", cpus, cpus, gpu_type, gpus, rest
        ),
        "ReqMem": pl.format("{}G", gpus * (16 + user % 5 * 16)),
        "NodeList": pl.when(nodes > 1)
        .then(pl.format("gpu[{}-{}]", first, second))
        .otherwise("gpu" + first),
        "Reason": pl.lit("None"),
        "Flags": pl.lit("SchedMain,StartReceived"),
        "JobName": pl.format("train-{}-{}", user, pl.col("id") % 1000),
        "WorkDir": pl.format("/home/user{}/runs/{}", user, pl.col("id") % 1000),
        "SubmitLine": pl.format("sbatch --gres=gpu:{} --partition={} train.sh", gpus, gpu_type),
        "CPUTime": _span(run * cpus),
        "CPUTimeRAW": run * cpus,
        **dict.fromkeys(("TotalCPU", "UserCPU"), _span((run * cpus * luck).cast(pl.Int64))),
        "SystemCPU": pl.lit("00:00.020"),
    }
    return attempts.select(**columns).cast(pl.String)


def with_steps(attempts):
    """Every field of --format=ALL, with a batch, an extern and an srun step under each job."""
    jobs = sacct_rows(attempts).with_columns(order=attempts["id"])
    memory = pl.lit((attempts["luck"] * 16e6).cast(pl.Int64))
    usage = pl.format(
        "cpu={},energy=0,fs/disk={},gres/gpumem={}M,gres/gpuutil={},mem={}K,pages=0,vmem={}K",
        *("TotalCPU", memory * 31, memory % 80_000, memory % 100, memory, memory * 2),
    )
    own = ("User", "Group", "Partition", "QOS", "Timelimit", "TimelimitRaw", "ReqTRES", "ReqMem")
    steps = [
        jobs.drop(*own, "WorkDir", "SubmitLine", "Priority", "Flags", "Reason").with_columns(
            pl.col("JobID", "JobIDRaw") + f".{name}",
            JobName=pl.lit(name),
            Submit="Start",
            Eligible="Start",
            NTasks=pl.lit("1"),
            **dict.fromkeys(("MaxRSS", "AveRSS", "MaxVMSize"), pl.format("{}K", memory)),
            **{f"TRESUsageIn{kind}": usage for kind in ("Ave", "Max", "Min", "Tot")},
            **{f"TRESUsageOut{kind}": pl.lit("energy=0,fs/disk=1") for kind in ("Ave", "Tot")},
        )
        for name in ("batch", "extern", "0")
    ]
    rows = pl.concat([jobs, *steps], how="diagonal").sort("order", maintain_order=True)
    return rows.select(
        name if name in rows.columns else pl.lit(None, pl.String).alias(name) for name in ALL_FIELDS
    )


def _pick(index, *words):
    return index.replace_strict(range(len(words)), words)


def _time(epoch):
    return pl.from_epoch(epoch).dt.to_string("%Y-%m-%dT%H:%M:%S")


def _span(seconds):
    clock = pl.from_epoch(seconds % 86_400).dt.to_string("%H:%M:%S")
    return (
        pl.when(seconds >= 86_400)
        .then(pl.format("{}-{}", seconds // 86_400, clock))
        .otherwise(clock)
    )
