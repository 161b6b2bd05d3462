"""Schedules small enough to work out on paper, loaded the ordinary way."""

from histories import opened, stamp

from slurmcap.analysis.causes import CAUSES, explain
from slurmcap.analysis.causes.summary import summarise
from slurmcap.analysis.recorded import read_recorded
from slurmcap.cluster import hostlist
from slurmcap.cluster.settings.wording import describe_limit

HEADER = (
    "JobID|JobIDRaw|Cluster|User|Account|Partition|QOS|State|Submit|Eligible|Start|End|"
    "TimelimitRaw|NNodes|NodeList|ReqTRES|AllocTRES|Priority|Reservation|Reason"
)
# Last in the list, so that it takes the jobs of no other tier.
PROMISED = {"name": "all", "target": "p95=2h"}


def job(number, at, start, end, gpus, on="n1", **given):
    """Times are seconds into 2026. With no `start` it is cancelled at `end`."""
    own = {"user": "ann", "qos": "normal", "partition": "gpu", "cpus": 1, "minutes": 600} | given
    nodes = len(hostlist.expand(on)) or 1
    tres = f"cpu={own['cpus']},node={nodes}" + (f",gres/gpu={gpus}" if gpus else "")
    typed = f",gres/gpu:{own['kind']}={gpus}" if "kind" in own else ""
    cells = [
        *(own.get("id", number), number, "test", own["user"], own.get("account", "lab")),
        *(own["partition"], own["qos"]),
        own.get("state", "CANCELLED" if start is None else "COMPLETED"),
        *(stamp(at), stamp(own.get("eligible", at)), stamp(start), stamp(end)),
        *(own["minutes"], nodes),
        *("None assigned" if start is None else on, tres, "" if start is None else tres + typed),
        *(own.get("priority", 1), own.get("reservation", ""), own.get("reason", "None")),
    ]
    return "|".join(map(str, cells))


def nodes(*names):
    rows = [f"{name}|gpu|idle|16|1000|gpu:8|(null)|none" for name in names]
    return ["NODELIST|PARTITION|STATE|CPUS|MEMORY|GRES|AVAIL_FEATURES|REASON", *rows]


def outage(name, start, end):
    return [
        "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason",
        f"test|{name}|{stamp(start)}|{stamp(end)}|DOWN|cpu=16,gres/gpu=8|broken",
    ]


def reservation(on, start, end):
    return [
        "Cluster|Name|TimeStart|TimeEnd|NodeName|Flags|TRES",
        f"test|course|{stamp(start)}|{stamp(end)}|{on}||cpu=16",
    ]


def qos(*rows):
    return ["Name|Priority|Preempt|MaxTRESPU", *rows]


class Explained:
    def __init__(self, history):
        self.recorded = read_recorded(history)
        self.explanation = explain(history, self.recorded)
        self.waiting = summarise(history, self.recorded, self.explanation)
        self.limits = [(describe_limit(rule), rule.is_inferred) for rule in self.explanation.rules]

    def causes(self, job_id):
        is_own = (self.recorded.attempts["job_id"] == str(job_id)).to_numpy()
        seconds = self.explanation.seconds[is_own].sum(axis=0)
        return {cause: own for cause, own in zip(CAUSES, seconds, strict=False) if own}

    @property
    def verdict(self):
        [pool] = self.waiting.pools.values()
        return pool.verdict


def write(folder, jobs, *listings):
    files = [folder / f"{number}.psv" for number in range(len(listings) + 1)]
    for path, lines in zip(files, [[HEADER, *jobs], *listings], strict=True):
        path.write_text("\n".join(lines) + "\n")
    return files


def explained(folder, jobs, *listings, settings=None, **selection):
    settings = settings or {}
    settings = settings | {"tiers": [*settings.get("tiers", []), PROMISED]}
    with opened(folder, write(folder, jobs, *listings), settings, **selection) as history:
        return Explained(history)
