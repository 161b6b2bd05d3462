"""sacct's field names, from 17.11 on, and what their cells look like."""

import re
from functools import lru_cache

_NAMES = """
Account AdminComment AllocCPUS AllocGRES AllocNodes AllocTRES AssocID AveCPU AveCPUFreq AveDiskRead
AveDiskWrite AvePages AveRSS AveVMSize BlockID Cluster Comment Constraints ConsumedEnergy
ConsumedEnergyRaw Container CPUTime CPUTimeRAW DBIndex DerivedExitCode Elapsed ElapsedRaw Eligible
End ExitCode Extra FailedNode Flags GID Group JobID JobIDRaw JobName Layout Licenses MaxDiskRead
MaxDiskReadNode MaxDiskReadTask MaxDiskWrite MaxDiskWriteNode MaxDiskWriteTask MaxPages MaxPagesNode
MaxPagesTask MaxRSS MaxRSSNode MaxRSSTask MaxVMSize MaxVMSizeNode MaxVMSizeTask McsLabel MinCPU
MinCPUNode MinCPUTask NCPUS NNodes NodeList NTasks OriginalSLUID Partition Planned PlannedCPU
PlannedCPURAW Priority QOS QOSRAW QOSREQ Reason ReqCPUFreq ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin
ReqCPUS ReqGRES ReqMem ReqNodes ReqReservation ReqTRES Reservation ReservationId Reserved Restarts
ResvCPU ResvCPURAW SegmentSize SLUID Start State StdErr StdIn StdOut Submit SubmitLine Suspended
SystemComment SystemCPU Timelimit TimelimitRaw TotalCPU UID User UserCPU WCKey WCKeyID WorkDir
"""
_USAGE = [
    f"TRESUsage{way}{kind}"
    for way in ("In", "Out")
    for kind in ("Ave", "Max", "MaxNode", "MaxTask", "Min", "MinNode", "MinTask", "Tot")
]
FIELDS = {name.lower(): name for name in [*_NAMES.split(), *_USAGE]}


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


READ = _names("""
    JobID JobIDRaw Cluster JobName User UID Account Partition QOS State ExitCode Submit Eligible
    Start End Elapsed ElapsedRaw Suspended Timelimit TimelimitRaw AllocTRES ReqTRES AllocGRES
    ReqGRES NCPUS AllocCPUS ReqCPUS NNodes AllocNodes ReqNodes ReqMem NodeList Constraints
    Reservation Reason Flags Priority Restarts FailedNode TotalCPU UserCPU SystemCPU MaxRSS
    NTasks TRESUsageInTot TRESUsageInMax TRESUsageInAve
""")
IDS = ("JobID", "JobIDRaw")
GPU_LISTS = ("AllocTRES", "ReqTRES", "AllocGRES", "ReqGRES")
TIMES = {
    "submitted_at": "Submit",
    "eligible_at": "Eligible",
    "started_at": "Start",
    "ended_at": "End",
}

XDMOD = _names("""
    JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End
    Elapsed ExitCode State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName
""")

EXPORT_AGAIN = (
    "Export again with `TZ=UTC SLURM_TIME_FORMAT=%s sacct --allusers --duplicates --parsable2 "
    "-S START -E END -o Cluster,JobID,JobIDRaw,User,Account,Partition,QOS,State,Submit,Eligible,"
    "Start,End,ElapsedRaw,Suspended,Timelimit,NodeList,ReqTRES,AllocTRES`, or let "
    "`slurmcap collect` do it."
)

JOB_ID = r"[0-9]+(?:_(?:[0-9]+|\[[0-9,:%.x-]*[]+]?)|\+[0-9]+)?"
STEP = r"\.[0-9A-Za-z_+]+"

# Users write these, and sacct prints them as they are.
FREE_TEXT = _names("JobName Comment AdminComment SystemComment SubmitLine Extra")
_PATHS = _names("WorkDir StdErr StdIn StdOut Container WCKey")
_COUNTS = _names("""
    AllocCPUS AllocNodes AssocID CPUTimeRAW DBIndex ElapsedRaw GID NCPUS NNodes NTasks Priority
    QOSRAW ReqCPUS ReqNodes Restarts UID MaxRSS MaxVMSize AveRSS AveVMSize ReqMem
""")
_SPANS = _names("""
    AveCPU CPUTime Elapsed MinCPU Planned Reserved Suspended SystemCPU Timelimit TimelimitRaw
    TotalCPU UserCPU
""")


@lru_cache(maxsize=1000)
def field_name(spelling: str) -> str | None:
    """sacct's own spelling of a name in a header or in `-o`, which may carry a width."""
    return FIELDS.get(re.sub(r"%-?[0-9]+$|[\W_]", "", spelling.lower()))


def cell_pattern(name: str, separator: str, is_beside_tres: bool) -> str:
    """A regular expression, without groups, that any cell of the field matches."""
    stop = rf"\x{ord(separator):02x}\n"
    word = f"[^{stop}]*"
    time = rf"{word}[0-9]:[0-9]{word}|[0-9]{{9,10}}"
    if name in FREE_TEXT:
        return r"(?s:.*?)"
    if name in _PATHS:
        return r"(?:/.*?)?" if name == "WorkDir" else r".*?"
    if name in _COUNTS:
        return r"(?:[0-9][0-9.]*[KMGTP?]?[cn]?)?"
    if name in _SPANS:
        return r"[0-9:.-]*|UNLIMITED|Partition_Limit|INVALID"
    if name.endswith("TRES") or name.startswith("TRESUsage"):
        return _tres_pattern(stop, is_beside_tres and separator == ",")
    feature = rf"[^{stop}|]+"
    hosts = rf"(?:[^{stop},\[=]|\[[0-9,-]*\])+"
    patterns = {
        "JobID": f"{JOB_ID}(?:{STEP})?",
        "JobIDRaw": f"[0-9]+(?:{STEP})?",
        "Submit": time,
        **dict.fromkeys(("Eligible", "Start", "End"), f"{time}|Unknown|None|"),
        **dict.fromkeys(("ExitCode", "DerivedExitCode"), "(?:[0-9]+:[0-9]+)?"),
        "State": r"[A-Z_]{4,}(?: by -?[0-9]+)?",
        "Constraints": rf"(?:{feature}(?:\|{feature})*)?",
        "Flags": "(?:[A-Za-z]+(?:,(?:Sched|Start)[A-Za-z]+)*)?",
        "NodeList": f"None assigned|(?:{hosts}(?:,{hosts})*?)?",
        **dict.fromkeys(
            ("Partition", "QOSREQ", "Licenses", "AllocGRES", "ReqGRES"), f"{word}(?:,[^{stop}=]+)*?"
        ),
        "Cluster": rf"[^{stop} ]*",
    }
    return patterns.get(name, word)


def _tres_pattern(stop: str, must_find_start: bool) -> str:
    value = f"=[^{stop},]*"
    if must_find_start:  # every list has one cpu entry, at its start or just after billing
        early, late = f"b[^{stop},=]*{value}", f"[^{stop},=bc][^{stop},=]*{value}"
        return f"(?:(?:{early},)*cpu{value}(?:,(?:{early},)?{late})*(?:,{early})??)?"
    return f"(?:[^{stop},=]+{value}(?:,[^{stop},=]+{value})*)?"
