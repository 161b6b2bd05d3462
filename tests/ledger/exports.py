"""What Slurm would print about a small cluster. Times are hours into 2026."""

from histories import HEADER, HOUR, job, opened, stamp


def at(hours):
    return stamp(None if hours is None else round(hours * HOUR))


def run(number, start, hours, *, wait=0, hosts="n1", reservation="", failed_node="", **fields):
    """A job that started at `start`. With `hours=None` it left the queue then instead."""
    seconds = None if hours is None else round(hours * HOUR)
    line = job(number, round((start - wait) * HOUR), round(wait * HOUR), seconds, **fields)
    cells = line.split("|")
    if hours is not None:
        cells[HEADER.split("|").index("NodeList")] = hosts
    return "|".join([*cells[:-1], reservation, failed_node, cells[-1]])


def sacct(runs, hours):
    """Two jobs without GPUs or length make the export cover exactly these hours."""
    ends = [run(900_000 + n, hour, 0, gpus=0, hosts="login") for n, hour in enumerate((0, hours))]
    return "\n".join([HEADER.replace("JobName", "Reservation|FailedNode|JobName"), *runs, *ends])


def nodes(types, gpus=4):
    """`types` maps each node to its GPUs' type, or to None."""
    return "\n".join(
        f"NodeName={name} CPUTot=32 Gres=gpu:{kind + ':' if kind else ''}{gpus} RealMemory=1000 "
        f"State=IDLE Partitions=gpu CfgTRES=cpu=32,gres/gpu={gpus}"
        for name, kind in types.items()
    )


def outage(node, start, end, state="DOWN", reason="Not responding"):
    return f"test|{node}|{at(start)}|{at(end)}|{state}|cpu=32,gres/gpu=4|{reason}"


def events(*outages):
    return "\n".join(["Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason", *outages])


def reservations(*booked):
    """Each is a name, its nodes, its start and end, and its TRES."""
    lines = [f"test|{name}|{hosts}|{at(a)}|{at(b)}||{tres}" for name, hosts, a, b, tres in booked]
    return "\n".join(["Cluster|Name|NodeName|TimeStart|TimeEnd|Flags|TRES", *lines])


def loaded(folder, *texts, settings=None, **selection):
    paths = [folder / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text + "\n")
    return opened(folder, paths, settings, **selection)


def gpu_activity(history):
    """The view's row for all pools and classes."""
    rows = history.frame("gpu_activity").to_dicts()
    return next((row for row in rows if row["pool"] is None and row["job_class"] is None), None)
