"""Limits and their owners in a few words."""

from slurmcap.cluster.settings.fields import ACCESS_LISTS, split_tres
from slurmcap.cluster.settings.precedence import member_of
from slurmcap.cluster.settings.rows import Owner, Setting
from slurmcap.units import counted

_NOUNS = {
    "gpus": ("GPU", "GPUs"),
    "cpus": ("CPU", "CPUs"),
    "memory_mib": ("MiB of memory", "MiB of memory"),
    "nodes": ("node", "nodes"),
    "billing": ("billing unit", "billing units"),
    "jobs": ("running job", "running jobs"),
}


def describe_owner(owner: Owner) -> str:
    """`user ann in account bio`. Empty for the whole cluster."""
    names = {
        "user": owner.user,
        "account": owner.account,
        "QOS": owner.qos,
        "partition": owner.partition,
    }
    return " in ".join(f"{what} {name}" for what, name in names.items() if name)


def describe_limit(limit: Setting) -> str:
    """`16 GPUs for each user in QOS deadline`."""
    whose = describe_owner(limit.owner)
    if limit.name in ACCESS_LISTS:
        return f"{limit.name} of {whose}"
    column, gpu_type = split_tres(limit.tres)
    amount = counted(limit.number, *_NOUNS[column])
    if limit.name == "GrpTRESRunMins":
        amount = f"{counted(limit.number, 'minute')} of {_NOUNS[column][1]} still to run"
    member = member_of(limit)
    who = " in ".join(filter(None, (member and f"each {member}", whose)))
    return f"{amount}{f' of type {gpu_type}' if gpu_type else ''} for {who or 'all jobs'}"
