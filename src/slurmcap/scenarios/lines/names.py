"""The partitions, QOS, accounts, users and types of GPU that a line may name."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import polars as pl

from slurmcap.cluster.settings import Owner, SlurmSettings
from slurmcap.cluster.settings.value import TODAY
from slurmcap.errors import SlurmcapError
from slurmcap.phrases import listed

# Slurm would split a name at these, or a line would end there, however it was quoted.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029,\"'\\#]")


class KnownNames:
    """Those of the listings and those of the jobs, since either may lack some."""

    def __init__(self, settings: SlurmSettings, jobs: pl.DataFrame) -> None:
        def seen(column: str) -> set[str]:
            return set(jobs[column].drop_nulls().unique().cast(pl.String)) - {""}

        rows = [row for row in settings.rows if row.holds_at(TODAY)]
        owners = {row.owner for row in rows if not row.is_inferred}
        self.used_qos = seen("qos")
        self.used_partitions = {name for own in seen("partition_name") for name in own.split(",")}
        self.qos = self.used_qos | {own.qos for own in owners if own.qos}
        self.qos |= {str(row.value) for row in rows if row.name == "QOS" and row.value}
        # A partition that has jobs and is no longer listed is gone.
        self.partitions = {own.partition or "" for own in owners if own.place == "partition"} - {""}
        if not settings.is_loaded("partition"):
            self.partitions |= self.used_partitions
        self.accounts = seen("account") | {own.account for own in owners if own.account} | {"root"}
        self.users = {own for own in owners if own.user}
        pairs = {(own.account, own.user) for own in self.users}
        self.users |= {
            Owner("association", account=account, user=user)
            for account, user in jobs.select("account", "user_name").unique().rows()
            if account and user and (account, user) not in pairs
        }
        tres = (*(row.tres for row in rows), *settings.conf.AccountingStorageTRES)
        self.gpu_types = seen("gpu_type")
        self.gpu_types |= {own.partition(":")[2] for own in tres if own.startswith("gres/gpu:")}


def find(what: str, name: str, known: Collection[str | None]) -> str:
    """The name as the cluster spells it."""
    names = sorted(filter(None, known))
    same = [each for each in names if each.lower() == name.lower()]
    if same:
        return name if name in same else same[0]
    raise SlurmcapError(
        f"The cluster has no {what} named {name!r}.\n"
        + (f"{nearest(name, names)}." if names else f"Load jobs or a listing that has each {what}.")
    )


def nearest(name: str, known: Collection[str]) -> str:
    spelled = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), spelled, n=3, cutoff=0)
    first, *others = sorted(close, key=lambda each: name.lower() not in each)
    then = f", and then {listed([repr(spelled[each]) for each in others])}" if others else ""
    return f"The nearest is {spelled[first]!r}{then}"


def refuse_unwritable(owner: Owner, *others: str) -> None:
    for name in filter(None, (*owner[1:], *others)):
        if _UNWRITABLE.search(name) or (name == owner.partition and re.search("[$`]", name)):
            raise SlurmcapError(
                f"No line of Slurm's can hold the name {name!r}.\n"
                "Check the export for a damaged row, or write lines that leave it out."
            )
