"""The Slurm commands that `collect` runs. All of them only read.

No word of them means anything to a shell, so they work alike behind a prefix that parses its
arguments again (ssh) and one that does not (sudo, docker exec).
"""

import re
import shlex
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from slurmcap.collect.windows import Window, history_start, split
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError

Command = tuple[str, ...]

# Epochs leave no doubt about zones, and without the last setting Slurm cuts an array's range.
ENVIRONMENT = ("env", "TZ=UTC", "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0")
# Each makes one command speak of other clusters or nodes than the rest do.
UNSET = (
    *("SLURM_CLUSTERS", "SACCT_FEDERATION", "SREPORT_CLUSTER", "SREPORT_FEDERATION"),
    *("SCONTROL_FEDERATION", "SCONTROL_SIB", "SCONTROL_SIBLING", "SCONTROL_FUTURE"),
)
# sacct escapes nothing, and its own pipe is common in names and constraints.
DELIMITER = "@%@"

_JOB_FIELDS = (
    "Cluster,JobID,JobIDRaw,User,Account,Partition,QOS,Reservation,Submit,Eligible,Start,End,"
    "ElapsedRaw,Suspended,Timelimit,State,ExitCode,Priority,NNodes,NCPUS,ReqTRES,AllocTRES,"
    "NodeList,Reason,Flags,FailedNode,Restarts"
)
_STEP_FIELDS = ("TotalCPU", "MaxRSS", "TRESUsageInTot")
_GRES_FIELDS = ("AllocGRES", "ReqGRES")
_FREE_TEXT_FIELDS = ("Constraints", "JobName")
_NEWER_THAN_19_05 = ("FailedNode", "Restarts")
_ASSOCIATION_FIELDS = (
    "Cluster,Account,ParentName,User,Partition,Share,Priority,GrpJobs,GrpTRES,MaxJobs,QOS,"
    "DefaultQOS,GrpTRESRunMins,GrpTRESMins,GrpWall,GrpSubmit,MaxSubmit,MaxWall,MaxTRES"
)
_BEFORE_ANY_HISTORY = "2000-01-01"


def check_cluster_name(name: str) -> str:
    """The name goes into commands and into a folder's name."""
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise SlurmcapError(
            f"{name!r} is not a Slurm cluster's name. `sacctmgr show cluster` lists them."
        )
    return name.lower()


def prefix_words(config: Config) -> Command:
    try:
        return tuple(shlex.split(config.collect.prefix))
    except ValueError as error:
        raise SlurmcapError(
            f'[collect] prefix cannot be read: {error}.\nWrite it as in a shell: "ssh login1".'
        ) from error


def wanted_fields(*, has_steps: bool, needs_gres: bool = False) -> list[str]:
    return [
        *_JOB_FIELDS.split(","),
        *(_STEP_FIELDS if has_steps else ()),
        *(_GRES_FIELDS if needs_gres else ()),
        *_FREE_TEXT_FIELDS,
    ]


def sacct(fields: Iterable[str], cluster: str | None, *, has_steps: bool) -> Command:
    """All that an export needs but the choice of jobs."""
    return (
        *("sacct", "--allusers", "--duplicates", "--parsable2", "--noconvert"),
        *(() if has_steps else ("--allocations",)),
        *_on(cluster),
        f"--delimiter={DELIMITER}",
        f"--format={','.join(fields)}",
    )


def in_window(window: Window) -> Command:
    return f"--starttime={_time(window[0])}", f"--endtime={_time(window[1])}"


def with_ids(job_ids: Collection[int]) -> Command:
    return (f"--jobs={','.join(map(str, job_ids))}",)


def scontrol(what: str, cluster: str | None) -> Command:
    # Without --all, scontrol leaves out hidden partitions and their nodes.
    return "scontrol", *(_on(cluster) or ("--local",)), "--all", "show", what


def sdiag(cluster: str | None) -> Command:
    return ("sdiag", f"--cluster={cluster}") if cluster else ("sdiag",)


def snapshots(cluster: str | None) -> dict[str, Command]:
    """The controller's listings of how things stand now, by the name of their file."""
    return {
        "config": scontrol("config", cluster),
        "nodes": scontrol("node", cluster),
        "partitions": scontrol("partition", cluster),
        "current-reservations": scontrol("reservation", cluster),
    }


def policy(cluster: str | None, *, has_association_priority: bool = True) -> dict[str, Command]:
    """slurmdbd's listings of how things stand now."""
    fields = _ASSOCIATION_FIELDS
    if not has_association_priority:
        fields = fields.replace(",Priority", "")
    return {
        "qos": ("sacctmgr", "--parsable2", "show", "qos"),
        "associations": _sacctmgr("assoc", cluster, f"format={fields}"),
    }


def events(cluster: str | None, since: datetime | None) -> Command:
    period = f"Start={_time(since)}" if since else "All_Time"
    return _sacctmgr(
        "event", cluster, period, "format=Cluster,NodeName,Start,End,State,TRES,Reason"
    )


def reservations(cluster: str | None, since: datetime | None) -> Command:
    period = f"Start={_time(since) if since else _BEFORE_ANY_HISTORY}"
    return _sacctmgr(
        "reservation", cluster, period, "format=Cluster,Name,Start,End,NodeName,Flags,TRES"
    )


def sreport(cluster: str | None, window: Window, *, has_gpus: bool) -> Command:
    return (
        *("sreport", "--parsable2", "-t", "seconds", "-T", "cpu,gres/gpu" if has_gpus else "cpu"),
        *("cluster", "utilization", f"Start={_time(window[0])}", f"End={_time(window[1])}"),
        *_of(cluster),
    )


def script(config: Config, now: datetime, cluster: str | None = None) -> str:
    """A shell script that exports by hand what a first `collect` would. Nothing is run."""
    cluster = cluster and check_cluster_name(cluster)
    has_steps = config.collect.steps
    fields = [each for each in wanted_fields(has_steps=has_steps) if each not in _NEWER_THAN_19_05]
    start, hour = history_start(config, now), now.replace(minute=0, second=0, microsecond=0)
    files = {
        **snapshots(cluster),
        **policy(cluster),
        "events": events(cluster, None),
        "reservations": reservations(cluster, None),
        "sreport": sreport(cluster, (start, hour), has_gpus=True),
    }
    for window in split((start, now), timedelta(days=config.collect.window_days)):
        command = sacct(["$FIELDS"], cluster, has_steps=has_steps)
        files[f"sacct-{window[0]:%Y%m%dT%H%M%S}"] = (*command, *in_window(window))
    prefix = [shlex.quote(word) for word in prefix_words(config)]
    return "\n".join(
        [
            "# Run as root or a Slurm operator in an empty folder, then: slurmcap ingest FOLDER",
            "# Add FailedNode to FIELDS from Slurm 23.02, and Restarts from 24.11.",
            "# Before 19.05, take out Reason, Flags and Constraints.",
            "umask 077",
            f"unset {' '.join(UNSET)}",
            f"FIELDS={','.join(fields)}",
            *(
                f"{' '.join([*prefix, *ENVIRONMENT, *command])} > {name}.txt </dev/null"
                for name, command in files.items()
            ),
        ]
    )


def _sacctmgr(what: str, cluster: str | None, *options: str) -> Command:
    return "sacctmgr", "--parsable2", "show", what, *_of(cluster), *options


def _on(cluster: str | None) -> Command:
    return (f"--clusters={cluster}",) if cluster else ()


def _of(cluster: str | None) -> Command:
    return (f"Clusters={cluster}",) if cluster else ()


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}"
