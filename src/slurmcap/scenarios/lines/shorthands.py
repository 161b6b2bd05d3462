"""Works out the lines that `max_gpus_per_user` and `max_time` stand for at this site."""

import math
from collections.abc import Callable, Iterator
from itertools import count

import polars as pl

from slurmcap.cluster.settings import CONF, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.precedence import Charge, Names, stated_charges
from slurmcap.cluster.settings.rows import Key, Value
from slurmcap.cluster.settings.value import TODAY
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines.draft import ADDED, Draft
from slurmcap.scenarios.lines.names import KnownNames
from slurmcap.scenarios.lines.values import read_value
from slurmcap.units import MINUTE

GPUS = "gres/gpu"
MOST_GPUS = 1_000_000

Values = dict[Key, Value]


def cap_each_user(draft: Draft, names: KnownNames, jobs: pl.DataFrame, cap: int) -> None:
    """Slurm counts a user's GPUs apart in each QOS and association, and has no cap across them.

    So this looks for a place at which all of each user's GPU jobs count together, and that no
    other limit overrides. One that itself overrides a tighter limit is the last resort.
    """
    if not 1 <= cap <= MOST_GPUS:
        raise SlurmcapError(
            f"max_gpus_per_user cannot be {cap}.\nGive a number from 1 to {MOST_GPUS:,}."
        )
    kinds = _kinds_of_gpu_jobs(jobs)
    today = draft.settings().at(TODAY).without([Key(CONF, "AccountingStorageEnforce")])
    before = {job: _binding(today, job) for job in kinds}
    holding: list[tuple[bool, Values]] = []
    for place in _PLACES:
        if values := place(draft, names, kinds, cap):
            rows = (Setting(key.owner, key.name, value, key.tres) for key, value in values.items())
            then = today.with_rows(rows)
            after = {job: _binding(then, job) for job in kinds}
            if _holds_each_user(after, values):
                lost = (own for job in kinds for own in before[job] - after[job])
                lifts = any(own.limit.key not in values and own.limit.number < cap for own in lost)
                holding.append((lifts, values))
    if not holding:
        raise SlurmcapError(
            "No line of Slurm's caps each user over this whole cluster: its GPU jobs share no QOS, "
            "its partitions cannot share one, and its users have no single association.\n"
            "Give a cap within a QOS under `slurm`, as in "
            f"`sacctmgr modify qos NAME set MaxTRESPerUser={GPUS}={cap}`."
        )
    for key, value in min(holding, key=lambda each: each[0])[1].items():
        draft.set(key, value)


def _kinds_of_gpu_jobs(jobs: pl.DataFrame) -> list[Names]:
    columns = pl.col("qos", "partition_name", "account", "user_name").cast(pl.String).fill_null("")
    rows = jobs.filter(pl.col("gpus") > 0).select(columns).unique().rows()
    kinds = {
        Names(qos, partition, account, user)
        for qos, partitions, account, user in rows
        for partition in partitions.split(",")
        if user
    }
    if not kinds:
        raise SlurmcapError(
            "max_gpus_per_user would change nothing, as no job has both GPUs and a user.\n"
            "Export the jobs with User and AllocTRES, or leave it out."
        )
    return sorted(kinds)


def _binding(settings: SlurmSettings, job: Names) -> set[Charge]:
    charges = stated_charges(settings, job, TODAY)
    return {own for own in charges if own.binds and own.limit.tres == GPUS}


def _holds_each_user(binding: dict[Names, set[Charge]], values: Values) -> bool:
    shared: dict[str, set[Charge]] = {}
    for job, charges in binding.items():
        ours = {own for own in charges if own.limit.key in values}
        shared[job.user] = shared.get(job.user, ours) & ours
    return all(shared.values())


def _on_the_jobs_qos(_: Draft, __: KnownNames, kinds: list[Names], cap: int) -> Values:
    return {_per_user(job.qos): cap for job in kinds if job.qos}


def _on_the_partitions_qos(draft: Draft, names: KnownNames, kinds: list[Names], cap: int) -> Values:
    """The one that they share already, or else a new one for them all."""
    with_gpus = {job.partition for job in kinds} & names.partitions
    if not with_gpus:
        return {}
    keys = {name: Key(Owner("partition", partition=name), "QOS") for name in names.partitions}
    if shared := {str(draft.value(keys[name])) for name in with_gpus} - {""}:
        return {_per_user(name): cap for name in shared}
    name = next(own for own in _new_names() if own not in names.qos)
    # A partition that had no jobs may have GPUs too.
    idle = (own for own in names.partitions - names.used_partitions if not draft.value(keys[own]))
    attached = dict.fromkeys((keys[own] for own in sorted({*with_gpus, *idle})), name)
    return {Key(Owner("qos", name), ADDED): name, _per_user(name): cap, **attached}


def _on_each_association(_: Draft, names: KnownNames, __: list[Names], cap: int) -> Values:
    users = sorted(names.users, key=str)
    return {Key(owner, "GrpTRES", GPUS): cap for owner in users if owner.user != "root"}


def _per_user(qos: str) -> Key:
    return Key(Owner("qos", qos), "MaxTRESPerUser", GPUS)


def _new_names() -> Iterator[str]:
    return (f"gpu_cap{number if number > 1 else ''}" for number in count(1))


_PLACES: tuple[Callable[[Draft, KnownNames, list[Names], int], Values], ...] = (
    _on_the_jobs_qos,
    _on_the_partitions_qos,
    _on_each_association,
)


def limit_time(draft: Draft, names: KnownNames, seconds: float) -> None:
    """Cuts each longer MaxTime. If there is none, it raises the longest."""
    if not names.partitions:
        raise SlurmcapError(
            "max_time is set on partitions, and none is known.\n"
            "Export the jobs with Partition, or load slurm.conf."
        )
    keys = [Key(Owner("partition", partition=name), "MaxTime") for name in sorted(names.partitions)]
    limits = {key: _number(draft, key) for key in keys}
    limit = read_value(keys[0], f"{math.ceil(seconds / MINUTE) if seconds < math.inf else -1}")
    for key, old in limits.items():
        if old > seconds or old == max(limits.values()):
            draft.set(key, limit)
    # With this flag a job passes MaxTime, up to the MaxWall of its partition's QOS or of its own.
    flags = {name: draft.entries(Key(Owner("qos", name), "Flags")) for name in names.qos}
    passing = {name for name, own in flags.items() if "partitiontimelimit" in own}
    attached = {str(draft.value(key._replace(name="QOS"))) for key in keys} - {""}
    for name in sorted(passing | attached) if passing else ():
        wall = Key(Owner("qos", name), "MaxWall")
        if (old := _number(draft, wall)) > seconds and (name in passing or old < math.inf):
            draft.set(wall, limit)


def _number(draft: Draft, key: Key) -> float:
    value = draft.value(key)
    return value if isinstance(value, float | int) else math.inf
