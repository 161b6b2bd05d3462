"""What `sacctmgr --parsable2 show` would print for events, QOS and associations."""

from slurmcap.cluster.hostlist import compress
from slurmcap.demo import site
from slurmcap.demo.faults import Fault
from slurmcap.demo.notation import clock, memory, table, timestamp, tres
from slurmcap.demo.simulation import Attempt

EVENT_HEADER = (
    "Cluster|Event|NodeName|TimeStart|TimeEnd|Duration|State|StateRaw|Reason|User|TRES|"
    "Cluster Nodes"
)
QOS_HEADER = (
    "Name|Priority|GraceTime|Preempt|PreemptExemptTime|PreemptMode|Flags|UsageThres|UsageFactor|"
    "GrpTRES|GrpTRESMins|GrpTRESRunMins|GrpJobs|GrpSubmit|GrpWall|MaxTRES|MaxTRESPerNode|"
    "MaxTRESMins|MaxWall|MaxTRESPU|MaxJobsPU|MaxSubmitPU|MaxTRESPA|MaxTRESRunMinsPA|"
    "MaxTRESRunMinsPU|MaxJobsPA|MaxSubmitPA|MinTRES"
)
ASSOCIATION_HEADER = (
    "Cluster|Account|ParentName|User|Partition|Share|Priority|GrpJobs|GrpTRES|MaxJobs|QOS|Def QOS|"
    "GrpTRESRunMins|GrpTRESMins|GrpWall|GrpSubmit|MaxSubmit|MaxWall"
)


def events(faults: list[Fault], attempts: list[Attempt]) -> str:
    rows = [_registration()]
    for fault in faults:
        start_at = fault.start_at if fault.is_failure else _emptied_at(fault, attempts)
        if start_at >= min(fault.end_at, site.EXPORTED_AT):
            continue
        node = site.HOST_TYPE[fault.node]
        rows.append(
            _span(start_at, fault.end_at)
            | {
                "Event": "Node",
                "NodeName": site.HOSTS[fault.node],
                "State": "DOWN" if fault.is_failure else "DRAIN",
                "StateRaw": 1 if fault.is_failure else 514,
                "Reason": fault.reason,
                "User": "root(0)",
                "TRES": tres(node.cpus, node.gpus, node.name, node.memory_gib, None),
            }
        )
    return table(rows, EVENT_HEADER)


def _emptied_at(fault: Fault, attempts: list[Attempt]) -> float:
    """A drain is recorded from when the node's last job leaves."""
    ends = (
        attempt.ended_at or site.EXPORTED_AT
        for attempt in attempts
        if fault.node in attempt.nodes and (attempt.started_at or 0) <= fault.start_at
    )
    return max([fault.start_at, *ends])


def _span(start_at: float, end_at: float) -> dict[str, object]:
    return {
        "Cluster": site.CLUSTER,
        "TimeStart": timestamp(start_at),
        "TimeEnd": timestamp(end_at if end_at <= site.EXPORTED_AT else None),
        "Duration": clock(min(end_at, site.EXPORTED_AT) - start_at),
    }


def _registration() -> dict[str, object]:
    gpus, cpus, memory_mib = site.nodes().capacity.sum(axis=0).tolist()
    typed = sorted(f"gres/gpu:{p.name}={p.nodes * p.gpus}" for p in site.NODE_TYPES if p.gpus)
    return _span(site.OPENED_AT, float("inf")) | {
        "Event": "Cluster",
        "StateRaw": 0,
        "Reason": "Cluster Registered TRES",
        "TRES": f"billing={site.billing(cpus, gpus)},cpu={cpus},energy=0,fs/disk=0,"
        f"{','.join(typed)},gres/gpu={gpus},gres/gpumem=0,gres/gpuutil=0,"
        f"mem={memory(memory_mib // 1024)},node={len(site.HOSTS)},pages=0,vmem=0",
        "Cluster Nodes": compress(site.HOSTS),
    }


def qos() -> str:
    rows: list[dict[str, object]] = [
        {
            "Name": each.name,
            "Priority": each.priority,
            "GraceTime": clock(0),
            "Preempt": ",".join(each.preempts),
            "PreemptExemptTime": clock(each.exempt_seconds) if each.exempt_seconds else "",
            "PreemptMode": "cluster" if each.preempts else "requeue",
            "UsageFactor": "1.000000",
            "MaxTRESPU": f"gres/gpu={each.gpus_per_user}" if each.gpus_per_user else "",
        }
        for each in site.QOSES
    ]
    return table(rows, QOS_HEADER)


def associations() -> str:
    rows: list[dict[str, object]] = [
        {"Cluster": site.CLUSTER, "Account": "root", "User": user, "Share": 1, "QOS": "normal"}
        for user in ("", "root")
    ]
    allowed = {
        "Cluster": site.CLUSTER,
        "QOS": ",".join(sorted(site.QOS_NAMES)),
        "Def QOS": "normal",
    }
    for department, shares in sorted(site.DEPARTMENT_SHARES.items()):
        rows.append({**allowed, "Account": department, "ParentName": "root", "Share": shares})
        for account in (each for each in site.ACCOUNTS if each.department == department):
            own = {**allowed, "Account": account.name}
            rows.append({**own, "ParentName": department, "Share": account.shares})
            rows.extend({**own, "User": site.user_name(user), "Share": 1} for user in account.users)
    return table(rows, ASSOCIATION_HEADER)
