"""What `sacct --allusers --duplicates --parsable2` would print."""

from collections import defaultdict
from functools import cache
from itertools import groupby

from slurmcap.cluster.hostlist import compress
from slurmcap.demo.notation import clock, table, timestamp, tres
from slurmcap.demo.simulation import Attempt
from slurmcap.demo.site import CLUSTER, EXPORTED_AT, EXPORTED_FROM, HOST_TYPE, HOSTS, user_name
from slurmcap.demo.workload import Array, Job
from slurmcap.replay import Outcome

HEADER = (
    "Cluster|JobID|JobIDRaw|User|Account|Partition|QOS|Reservation|Submit|Eligible|Start|End|"
    "ElapsedRaw|Suspended|Timelimit|State|ExitCode|NNodes|NCPUS|ReqTRES|AllocTRES|NodeList|"
    "Reason|Flags|FailedNode|Restarts|TotalCPU|MaxRSS|TRESUsageInTot|JobName"
)
OF_A_STEP_TOO = (
    *("Cluster", "Account", "Start", "End", "ElapsedRaw", "ExitCode", "NNodes", "NCPUS"),
    "NodeList",
)
FIRST_JOB_ID = 410_001
FIRST_UID = 5000
EXIT_CODES = {"FAILED": "1:0", "NODE_FAIL": "1:0", "OUT_OF_MEMORY": "0:125"}


def sacct(attempts: list[Attempt]) -> str:
    records, unstarted = _fold_unstarted_tasks(attempts)
    raw_ids, array_ids = _number(records)
    rows = []
    for attempt in sorted(filter(_is_exported, records), key=lambda each: each.submitted_at):
        job = attempt.job
        job_id = str(raw_ids[job])
        if job.array:
            is_range = _is_unstarted_task(attempt)
            tasks = _task_range(unstarted[job.array], job.array) if is_range else job.task
            job_id = f"{array_ids[job.array]}_{tasks}"
        row = {"JobID": job_id, "JobIDRaw": raw_ids[job], **_cells(attempt)}
        is_over = attempt.started_at is not None and attempt.ended_at is not None
        rows.extend(_with_step(row, attempt) if is_over else [row])
    return table(rows, HEADER)


def _is_exported(attempt: Attempt) -> bool:
    """sacct selects by Eligible and End, so it leaves out a job that was never eligible."""
    return attempt.eligible_at is not None and (attempt.ended_at or EXPORTED_AT) >= EXPORTED_FROM


def _is_unstarted_task(attempt: Attempt) -> bool:
    return bool(attempt.job.array and attempt.started_at is None and not attempt.restarts)


def _fold_unstarted_tasks(attempts: list[Attempt]) -> tuple[list[Attempt], dict[Array, list[int]]]:
    """An array's unstarted tasks share one record, for which the first of them stands."""
    records = []
    unstarted: dict[Array, list[int]] = defaultdict(list)
    for attempt in attempts:
        array = attempt.job.array
        if array and _is_unstarted_task(attempt):
            unstarted[array].append(attempt.job.task)
            if len(unstarted[array]) > 1:
                continue
        records.append(attempt)
    return records, unstarted


def _number(records: list[Attempt]) -> tuple[dict[Job, int], dict[Array, int]]:
    """A task gets its own id when it starts, but the last to be left keeps the array's."""
    firsts = [attempt for attempt in records if not attempt.restarts]
    by_start = sorted(firsts, key=lambda attempt: attempt.started_at or EXPORTED_AT + 1)
    last_tasks = {attempt.job.array: attempt.job for attempt in by_start if attempt.job.array}

    def numbered_at(attempt: Attempt) -> tuple[int, bool]:
        array = attempt.job.array
        if array and last_tasks[array] is not attempt.job and attempt.started_at:
            return attempt.started_at, True
        return attempt.submitted_at, False

    in_order = sorted(firsts, key=numbered_at)
    raw_ids = {attempt.job: FIRST_JOB_ID + place for place, attempt in enumerate(in_order)}
    return raw_ids, {array: raw_ids[job] for array, job in last_tasks.items()}


def _task_range(tasks: list[int], array: Array) -> str:
    runs = [
        [task for _, task in run] for _, run in groupby(enumerate(tasks), lambda p: p[1] - p[0])
    ]
    terms = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"[{terms}%{array.throttle}]" if array.throttle else f"[{terms}]"


def _cells(attempt: Attempt) -> dict[str, object]:
    job, started_at = attempt.job, attempt.started_at
    state = job.state if attempt.outcome == Outcome.FINISHED else attempt.outcome.name
    asked_type = job.gpu_type.name if job.gpu_type else None
    cells: dict[str, object] = {
        "Cluster": CLUSTER,
        "User": user_name(job.user),
        "Account": job.account.name,
        "Partition": job.partition.name,
        "QOS": job.qos,
        "Submit": timestamp(attempt.submitted_at),
        "Eligible": timestamp(attempt.eligible_at),
        "Start": "None" if attempt.ended_at else "Unknown",
        "End": timestamp(attempt.ended_at),
        "ElapsedRaw": 0,
        "Suspended": clock(0),
        "Timelimit": clock(job.limit_seconds),
        "State": f"{state} by {FIRST_UID + job.user}" if state == "CANCELLED" else state,
        "ExitCode": EXIT_CODES.get(state, "0:0"),
        "NNodes": job.nodes,
        "NCPUS": job.cpus,
        "ReqTRES": tres(job.cpus, job.gpus, asked_type, job.memory_gib, job.nodes),
        "NodeList": "None assigned",
        "Reason": _reason(attempt),
        "Flags": "StartReceived",
        "FailedNode": "" if attempt.failed_node is None else HOSTS[attempt.failed_node],
        "Restarts": attempt.restarts,
        "JobName": job.name,
    }
    if started_at is not None:
        gpu_type = HOST_TYPE[attempt.nodes[0]].name
        cells |= {
            "Start": timestamp(started_at),
            "ElapsedRaw": int(attempt.ended_at or EXPORTED_AT) - started_at,
            "AllocTRES": tres(job.cpus, job.gpus, gpu_type, job.memory_gib, job.nodes),
            "NodeList": _node_list(tuple(attempt.nodes)),
            "Flags": f"Sched{'Backfill' if attempt.is_backfilled else 'Main'},StartReceived",
        }
    return cells


def _with_step(row: dict[str, object], attempt: Attempt) -> list[dict[str, object]]:
    """Slurm measures steps, once they have ended. Each job has one, with a task on each node."""
    job, seconds = attempt.job, (attempt.ended_at or 0) - (attempt.started_at or 0)
    name = "batch" if job.nodes == 1 else "0"
    cpu_time = clock(seconds * job.cpus * job.cpu_use)
    memory_mib = int(job.memory_gib * 1024 * job.memory_use)
    gpu_peaks = f",gres/gpuutil={100 * job.gpus * job.gpu_use:.0f}" if job.gpus else ""
    step = {column: row[column] for column in OF_A_STEP_TOO} | {
        "JobID": f"{row['JobID']}.{name}",
        "JobIDRaw": f"{row['JobIDRaw']}.{name}",
        "Submit": row["Start"],
        "Eligible": row["Start"],
        "State": row["State"] if row["State"] in ("COMPLETED", *EXIT_CODES) else "CANCELLED",
        "TotalCPU": cpu_time,
        "MaxRSS": f"{memory_mib // job.nodes}M",
        "TRESUsageInTot": f"cpu={cpu_time}{gpu_peaks},mem={memory_mib}M",
        "JobName": "batch" if job.nodes == 1 else job.name,
    }
    return [row | {"TotalCPU": cpu_time}, step]


@cache
def _node_list(nodes: tuple[int, ...]) -> str:
    return compress(HOSTS[node] for node in nodes)


def _reason(attempt: Attempt) -> str:
    """The last thing that held the job back, other than Priority and Resources."""
    if attempt.was_limited:
        return "QOSMaxGRESPerUser"
    if attempt.restarts:
        return "BeginTime"
    if attempt.job.after:
        return "JobArrayTaskLimit" if attempt.job.array else "Dependency"
    return "None"
