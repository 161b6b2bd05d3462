"""One job of `sacct --json`, from 21.08 on, as the rows that sacct's text would have for it."""

from typing import Any

from slurmcap.sources.cells import FIRST_EPOCH, LAST_EPOCH, STATES
from slurmcap.sources.sacct.arrays import range_id

FIELDS = (  # noqa: SIM905
    "JobID JobIDRaw Cluster JobName User Account Partition QOS State ExitCode Submit Eligible "
    "Start End ElapsedRaw Suspended TimelimitRaw AllocTRES ReqTRES ReqCPUS NodeList Constraints "
    "Reservation Reason Flags Priority Restarts FailedNode TotalCPU MaxRSS TRESUsageInTot"
).split()

_TEXTS = {
    "Cluster": "cluster",
    "JobName": "name",
    "Account": "account",
    "Partition": "partition",
    "QOS": "qos",
    "NodeList": "nodes",
    "Constraints": "constraints",
    "FailedNode": "failed_node",
}
_FLAGS = {
    "STARTED_ON_SUBMIT": "SchedSubmit",
    "STARTED_ON_SCHEDULE": "SchedMain",
    "STARTED_ON_BACKFILL": "SchedBackfill",
}
_MAX_MASK_DIGITS = 1_000_100  # four tasks each, and Slurm allows 4,000,001
_NO_VALUE = 4_294_967_294  # and, one above it, infinity

Row = dict[str, str | None]


def as_rows(job: dict[str, Any], has_false_starts: bool) -> list[Row]:
    """The job's row, then one for each step."""
    time, tres, state = _part(job, "time"), _part(job, "tres"), _part(job, "state")
    row = {
        **{field: _text(job.get(key)) for field, key in _TEXTS.items()},
        **_times(time, has_false_starts),
        "JobID": _job_id(job),
        "JobIDRaw": _digits(job.get("job_id")),
        "User": _text(job.get("user") or _part(job, "association").get("user")),
        "State": _state(state.get("current")),
        "ExitCode": _exit_code(_part(job, "exit_code"), state.get("current")),
        "TimelimitRaw": _digits(time.get("limit")),
        "AllocTRES": _tres(tres.get("allocated")),
        "ReqTRES": _tres(tres.get("requested")),
        "ReqCPUS": _digits(_part(job, "required").get("CPUs")),
        "Reservation": _text(_part(job, "reservation").get("name")),
        "Reason": _text(state.get("reason")),
        "Flags": ",".join(_FLAGS[flag] for flag in job.get("flags") or () if flag in _FLAGS),
        "Priority": _digits(job.get("priority")),
        "Restarts": _digits(job.get("restart_cnt")),
        "TotalCPU": _cpu_time(time),
    }
    return [row, *(_step(step, row) for step in job.get("steps") or ())]


def _step(step: dict[str, Any], job: Row) -> Row:
    # What Slurm calls "requested" on a step is its TRESUsageIn.
    time, usage = _part(step, "time"), _part(_part(step, "tres"), "requested")
    is_extern = _part(step, "step").get("name") == "extern"
    return {
        "JobID": f"{job['JobID']}.{'extern' if is_extern else 0}",
        "JobIDRaw": f"{job['JobIDRaw']}.0",
        "ElapsedRaw": _digits(time.get("elapsed")),
        "TotalCPU": _cpu_time(time),
        "MaxRSS": str(_tres_counts(usage.get("max")).get("mem", "")),
        "TRESUsageInTot": _tres(usage.get("total")),
    }


def _part(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return parent.get(key) or {}


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _number(value: Any) -> int | None:
    """From 23.02, many numbers come as `{set, infinite, number}`."""
    if isinstance(value, dict):
        value = value.get("number") if value.get("set") and not value.get("infinite") else None
    number = None if value in (None, "", "Infinity") else int(float(value))
    return number if number is not None and 0 <= number < _NO_VALUE else None


def _digits(value: Any) -> str | None:
    number = _number(value)
    return None if number is None else str(number)


def _epoch(value: Any) -> int | None:
    number = _number(value)
    return number if number and FIRST_EPOCH <= number <= LAST_EPOCH else None


def _times(time: dict[str, Any], has_false_starts: bool) -> Row:
    submit, eligible, start, end = (
        _epoch(time.get(key)) for key in ("submission", "eligible", "start", "end")
    )
    elapsed, suspended = _number(time.get("elapsed")), _number(time.get("suspended"))
    implied = end - elapsed - (suspended or 0) if end and elapsed is not None else None
    # The version is not known if jq has dropped `meta`, but a start that is too early shows.
    if has_false_starts or (start and implied and eligible == start < implied):
        start = implied  # which is unknown for a job that is still running
    numbers = {"Submit": submit, "Eligible": eligible, "Start": start, "End": end}
    numbers |= {"ElapsedRaw": elapsed, "Suspended": suspended}
    return {field: _digits(number) for field, number in numbers.items()}


def _job_id(job: dict[str, Any]) -> str | None:
    array, het = _part(job, "array"), _part(job, "het")
    if array_id := _number(array.get("job_id")):
        if (task := _number(array.get("task_id"))) is not None:
            return f"{array_id}_{task}"
        tasks = _text(array.get("task")) or ""
        if tasks.startswith("0x"):
            if len(tasks) > _MAX_MASK_DIGITS:
                raise ValueError("more tasks than Slurm allows")
            bits = reversed(f"{int(tasks, 16):b}")
            running = _part(_part(_part(array, "limits"), "max"), "running")
            numbers = [number for number, bit in enumerate(bits) if bit == "1"]
            return range_id(array_id, numbers, _number(running.get("tasks")) or 0)
        if tasks:
            return f"{array_id}_[{tasks}]"
    if het_id := _number(het.get("job_id")):
        return f"{het_id}+{_number(het.get('job_offset')) or 0}"
    return _digits(job.get("job_id"))


def _state(current: Any) -> str | None:
    """From 23.11 a list, in which a flag such as REQUEUED follows the state that it overrides."""
    if not isinstance(current, list):
        return _text(current)
    known = [word for word in current if word in STATES]
    return _text((known or current or [None])[-1])


def _exit_code(code: dict[str, Any], state: Any) -> str | None:
    status = code.get("status")
    if not status or (status == "SUCCESS" and state != "COMPLETED"):
        return None  # before 23.11, every normal exit reads as a success
    signal = _part(code, "signal")
    number = _number(signal.get("id", signal.get("signal_id")))
    return f"{_number(code.get('return_code')) or 0}:{number or 0}"


def _tres_counts(entries: Any) -> dict[str, int]:
    """Slurm marks a count that it lacks with -2, signed or not."""
    counts = {
        "/".join(filter(None, [entry.get("type"), entry.get("name")])): int(float(entry["count"]))
        for entry in entries or ()
        if entry.get("count") is not None
    }
    return {name: count for name, count in counts.items() if 0 <= count < 2**62}


def _tres(entries: Any) -> str:
    return ",".join(f"{name}={count}" for name, count in _tres_counts(entries).items())


def _cpu_time(time: dict[str, Any]) -> str:
    total = _part(time, "total")
    seconds = (_number(total.get("seconds")) or 0) + (_number(total.get("microseconds")) or 0) / 1e6
    return f"0:{seconds:.3f}"
