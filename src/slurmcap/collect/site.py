"""What this Slurm can give, and whether this user may see all of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from slurmcap.collect import commands
from slurmcap.collect.commands import Command
from slurmcap.collect.slurm import Slurm
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.sources.shape.settings import parse_settings

_ESSENTIAL_FIELDS = {"jobid", "submit", "start", "end"}
# What else PrivateData can hide that slurmcap would use.
_HIDEABLE = ("events", "usage", "users", "reservations", "nodes", "partitions")

Settings = Mapping[str, str | None]


@dataclass(frozen=True)
class Site:
    cluster: str
    sacct: Command  # with the fields that this version has
    snapshots: dict[str, Command]
    tracks_gpus: bool
    purge_settings: str  # slurmdbd's, as lines of `scontrol show config`
    next_job_id: int | None
    has_backlog: bool  # whether the controller holds records that slurmdbd has yet to get
    limited_user: str | None  # who collects, unless that is root or an operator
    warnings: list[str]


def examine(slurm: Slurm, cluster: str | None, *, has_steps: bool) -> Site:
    """Raises where an export would be useless, or would silently lack other users' jobs."""
    known = set(slurm.ask(("sacct", "--helpformat"), learn_errors=True).lower().split())
    if not known >= _ESSENTIAL_FIELDS:
        raise SlurmcapError(
            "`sacct --helpformat` did not list sacct's fields.\nCheck that sacct is Slurm's own, "
            "and that `prefix` under [collect] passes its arguments on."
        )
    settings = parse_settings(slurm.ask(commands.scontrol("config", cluster), learn_errors=True))
    _require_accounting(settings)
    tracks_gpus = any(
        re.match("gres/gpu(:|$)", t) for t in _words(settings, "accountingstoragetres")
    )
    wanted = commands.wanted_fields(has_steps=has_steps, needs_gres=not tracks_gpus)
    fields = [field for field in wanted if field.lower() in known]
    user = _limited_user(slurm, settings)
    both = _if_allowed(slurm, ("sacctmgr", "show", "config"))
    database = parse_settings(both.partition("SlurmDBD configuration")[2])
    warnings = _check_privacy(settings, database, user) if user else []
    if "gpu" in _words(settings, "grestypes") and not tracks_gpus and "AllocGRES" not in fields:
        warnings.append(
            "This cluster has GPUs, but AccountingStorageTRES does not list gres/gpu, so Slurm "
            "records no job's GPUs and the review can cover only CPUs. Add gres/gpu, and "
            "gres/gpu:TYPE for each type, in slurm.conf; jobs are counted from then on."
        )
    name = commands.check_cluster_name(settings["clustername"] or "")
    # slurmdbd is asked by name, so that it answers for the cluster that scontrol answered for,
    # whatever is set on the far side of a prefix.
    policy = commands.policy(name, has_association_priority="priorityweightassoc" in settings)
    next_id = settings.get("next_job_id") or ""
    return Site(
        cluster=name,
        sacct=commands.sacct(fields, name, has_steps=has_steps),
        snapshots=commands.snapshots(cluster) | policy,
        tracks_gpus=tracks_gpus,
        purge_settings="".join(
            f"{key} = {value}\n" for key, value in database.items() if key.startswith("purge")
        ),
        next_job_id=int(next_id) if next_id.isdecimal() else None,
        has_backlog=_has_backlog(slurm, cluster),
        limited_user=user,
        warnings=warnings,
    )


def _has_backlog(slurm: Slurm, cluster: str | None) -> bool:
    statistics = _if_allowed(slurm, commands.sdiag(cluster))
    return bool(re.search(r"DBD Agent queue size: *[1-9]", statistics))


def _words(settings: Settings, key: str) -> list[str]:
    return (settings.get(key) or "").lower().split(",")


def _require_accounting(settings: Settings) -> None:
    if "clustername" not in settings:
        raise SlurmcapError(
            "`scontrol show config` did not give a ClusterName.\nCheck that it works for this user."
        )
    if (settings.get("accountingstoragetype") or "none").endswith("none"):
        raise SlurmcapError(
            "This Slurm keeps no accounting database (AccountingStorageType), so sacct has nothing "
            "to give.\nLoad its jobcomp file or slurmctld.log with `slurmcap ingest`."
        )


def _limited_user(slurm: Slurm, settings: Settings) -> str | None:
    user = slurm.ask(("id", "-un")).strip().rpartition("\n")[2]
    if user in ("root", (settings.get("slurmuser") or "").partition("(")[0]):
        return None
    if not re.fullmatch(r"\w[\w.@-]*", user):
        return user or "this user"
    level = _if_allowed(slurm, ("sacctmgr", "-nP", "show", "user", user, "format=AdminLevel"))
    return None if re.search(r"(?im)^(?:operator|admin)", level) else user


def _check_privacy(settings: Settings, database: Settings, user: str) -> list[str]:
    # sacct obeys slurmdbd.conf. slurm.conf, which sites keep the same, is the next best sign.
    way_out = (
        "Collect as root or SlurmUser, or have an admin run: "
        f"sacctmgr modify user {user} set AdminLevel=Operator"
    )
    if "jobs" in _words(database if "privatedata" in database else settings, "privatedata"):
        raise SlurmcapError(
            f"PrivateData=jobs hides other users' jobs from {user}, so the cluster would look "
            f"nearly idle. Nothing was collected.\n{way_out}"
        )
    private = _words(database, "privatedata") + _words(settings, "privatedata")
    if hidden := [each for each in _HIDEABLE if each in private]:
        return [f"PrivateData hides {', '.join(hidden)} from {user}. {way_out}"]
    return []


def _if_allowed(slurm: Slurm, command: Command) -> str:
    """The answer, or nothing where the site does not let this user ask."""
    try:
        return slurm.ask(command)
    except TemporaryError:
        raise
    except SlurmcapError:
        return ""
