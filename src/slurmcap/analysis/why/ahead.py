"""Who and what was ahead of one attempt: on the nodes that it could use, and in the queue."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.causes.reasons import HOLDS
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Bools, Floats, bools, floats
from slurmcap.cluster.calendar import ABSENT
from slurmcap.cluster.nodes import CPU, GPU, node_sets
from slurmcap.config import Resource
from slurmcap.units import DAY

MOST_NAMED = 5


@dataclass(frozen=True)
class OtherJob:
    job_id: str | None
    user_name: str | None
    resource: Resource
    size: float  # all that it asked for
    seconds: float  # that it ran during the wait, or had queued by its end


@dataclass(frozen=True)
class Holder:
    user_name: str | None
    account: str | None
    jobs: int
    mean_size: float


@dataclass(frozen=True)
class Ahead:
    """Sizes are whole GPUs or CPUs, and means are over the wait.

    Filler that the attempt could preempt was not in its way, and counts in `mean_filler` alone.
    """

    resource: Resource
    nodes: int | None  # that it could use; None where the jobs name no nodes
    capacity: float
    mean_held: float
    mean_held_by_own_user: float
    mean_filler: float
    mean_cpus_of_cpu_jobs: float  # on the nodes of a GPU job
    users: list[Holder]  # those that held most
    running: list[OtherJob]  # likewise
    has_priority: bool  # Slurm's own; else the order is by QOS or tier, and then by arrival
    # How many started on those nodes while it waited.
    started_earlier: int  # had come earlier
    started_higher: int  # came later, with a higher priority
    started_later: int  # came later, without
    # If it is still queued: those that want the same nodes and go first.
    queued_jobs: int | None
    queued: list[OtherJob]
    # Of the jobs still running there: until the first, and the last, reaches its time limit.
    time_left_seconds: tuple[float, float] | None


def find_ahead(recorded: Recorded, explanation: Explanation, row: int) -> Ahead:
    own, traits = recorded.attempts.row(row, named=True), explanation.traits
    from_at, to_at = own["eligible_at"], own["eligible_at"] + own["queued_seconds"]
    sets = node_sets(recorded.cluster.nodes)
    is_usable = sets[recorded.requests.node_set[row]]
    resource, fraction = recorded.resources[row], own["gpu_fraction"]
    there = _share_on(recorded, is_usable)
    held = recorded.requests.total * there[:, None]
    others = recorded.attempts.with_columns(
        size=pl.Series(recorded.widths) * pl.col("gpu_fraction"),
        size_there=held[:, resource] * fraction,
        cpus_there=held[:, CPU] * (recorded.resources != resource) * (resource == GPU),
        is_there=there > 0,
        gives_way=recorded.flags("is_filler") & traits.can_preempt_filler[row],
        is_own_user=pl.col("user_name") == pl.lit(own["user_name"], pl.String),
        is_earlier=np.arange(len(there)) < row,
        above=traits.priority - traits.priority[row],
        seconds=pl.col("used_until_at").clip(from_at, to_at)
        - pl.col("used_from_at").clip(from_at, to_at),
    ).with_columns(mean_size=pl.col("size_there") * pl.col("seconds") / (to_at - from_at))
    in_the_way = others.filter("is_there", ~pl.col("gives_way"))
    running = in_the_way.filter(pl.col("mean_size") > 0)
    started = in_the_way.filter(pl.col("started_at").is_between(from_at, to_at, closed="none"))
    later = started.filter(is_earlier=False)["above"]
    is_rival = (sets @ is_usable)[recorded.requests.node_set] & ~traits.is_impossible
    queued = _going_first(recorded, others, is_rival, row, to_at)
    sizes = _sizes_at(recorded, resource, to_at)[is_usable]
    is_pending = own["state"] == "PENDING"
    cpu_seconds = in_the_way["cpus_there"] * in_the_way["seconds"]
    return Ahead(
        resource=own["resource"],
        nodes=None if recorded.is_flat else int((sizes > 0).sum()),
        capacity=float(sizes.sum() * fraction),
        mean_held=float(running["mean_size"].sum()),
        mean_held_by_own_user=float(running.filter(is_own_user=True)["mean_size"].sum()),
        mean_filler=float(others.filter("gives_way")["mean_size"].sum()),
        mean_cpus_of_cpu_jobs=float(cpu_seconds.sum()) / (to_at - from_at),
        users=_holders(running),
        running=_named(running.sort("mean_size", descending=True, maintain_order=True)),
        has_priority=own["priority"] is not None,
        started_earlier=started.height - len(later),
        started_higher=int((later > 0).sum()),
        started_later=int((later <= 0).sum()),
        queued_jobs=int(queued["tasks"].sum()) if is_pending else None,
        queued=_named(queued) if is_pending else [],
        time_left_seconds=_time_left(in_the_way, to_at) if is_pending else None,
    )


def _share_on(recorded: Recorded, is_usable: Bools) -> Floats:
    """For each attempt, the share of its nodes that were among these."""
    is_there = (recorded.ran_on != NONE) & is_usable[recorded.ran_on]
    return floats(np.add.reduceat(is_there * 1, recorded.first_slot[:-1]) / recorded.requests.nodes)


def _sizes_at(recorded: Recorded, resource: int, moment: float) -> Floats:
    nodes, outages, _ = recorded.cluster
    is_gone = (outages.kind == ABSENT) & (outages.start_at < moment) & (moment <= outages.end_at)
    gone = np.bincount(outages.node, outages.amount[:, resource] * is_gone, len(nodes.pool))
    return floats((nodes.capacity[:, resource] - gone).clip(0))


def _going_first(
    recorded: Recorded, others: pl.DataFrame, is_rival: Bools, row: int, to_at: float
) -> pl.DataFrame:
    """Filler goes before nothing but filler. An older export's queue may long have started."""
    is_filler = recorded.flags("is_filler")
    return (
        others.with_columns(seconds="queued_seconds")
        .filter(
            bools(is_rival & (is_filler <= is_filler[row])),
            (pl.col("above") > 0) | ((pl.col("above") == 0) & pl.col("is_earlier")),
            pl.col("eligible_at") + pl.col("queued_seconds") > to_at - DAY,
            ~pl.col("reason").fill_null("").str.contains(HOLDS),
            state="PENDING",
        )
        .sort("above", descending=True, maintain_order=True)
    )


def _time_left(jobs: pl.DataFrame, now: float) -> tuple[float, float] | None:
    """Unknown if any of them has no time limit."""
    running = jobs.filter(pl.col("used_until_at") > now - DAY, state="RUNNING")
    left = (running["used_from_at"] + running["time_limit_seconds"] - now).clip(0).to_list()
    return None if None in left or not left else (min(left), max(left))


def _holders(running: pl.DataFrame) -> list[Holder]:
    users = running.group_by("user_name", "account", maintain_order=True)
    totals = users.agg(pl.col("job_id").n_unique(), pl.col("mean_size").sum())
    ranked = totals.sort("mean_size", descending=True, maintain_order=True)
    return [Holder(*each) for each in ranked.head(MOST_NAMED).rows()]


def _named(jobs: pl.DataFrame) -> list[OtherJob]:
    first = jobs.head(MOST_NAMED).select("job_id", "user_name", "resource", "size", "seconds")
    return [OtherJob(*each) for each in first.rows()]
