"""The parts of multifactor priority that the settings give each job."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import NONE, Floats, Ints, floats, ints
from slurmcap.cluster.nodes import CPU, GPU, MEMORY, Nodes, node_sets
from slurmcap.cluster.settings.fields import is_modelled, split_tres
from slurmcap.cluster.settings.limits import amounts_of, usage_factors
from slurmcap.cluster.settings.rows import Kind, Owner, Place
from slurmcap.cluster.settings.value import SlurmSettings

_LEAST_SHARES = 1e-6  # an account without shares comes last, and nothing is divided by 0
_FACTORS: dict[Place, tuple[str, str]] = {
    "qos": ("Priority", "no_normal_qos"),
    "partition": ("PriorityJobFactor", "no_normal_part"),
    "association": ("Priority", "no_normal_assoc"),
}


def is_multifactor(settings: SlurmSettings) -> bool:
    return "basic" not in settings.conf.PriorityType


def divisor(settings: SlurmSettings, place: Place) -> float:
    """Slurm divides a priority by the highest of its kind, unless a flag says not to."""
    name, flag = _FACTORS[place]
    if _is_raw(settings, flag):
        return 1
    return max((row.number for row in settings.named(place, name)), default=0) or 1


def _is_raw(settings: SlurmSettings, flag: str) -> bool:
    return not {flag, "no_normal_all"}.isdisjoint(settings.conf.PriorityFlags)


def kind_factors(settings: SlurmSettings, kinds: Sequence[Kind]) -> tuple[Floats, Floats]:
    """What PriorityWeightQOS and PriorityWeightPartition are multiplied by."""
    qos = floats([settings.qos(kind).Priority for kind in kinds])
    partition = floats([settings.partition(kind).PriorityJobFactor for kind in kinds])
    return qos / divisor(settings, "qos"), partition / divisor(settings, "partition")


def levels(settings: SlurmSettings, kinds: Sequence[Kind]) -> Floats:
    """The kinds' priorities, as far as they do not depend on the job. PriorityTier comes first."""
    conf, (qos, partition) = settings.conf, kind_factors(settings, kinds)
    points = conf.PriorityWeightQOS * qos + conf.PriorityWeightPartition * partition
    points *= is_multifactor(settings)
    tiers = floats([settings.partition(kind).PriorityTier for kind in kinds])
    return floats(points + tiers * (np.ptp(points) + 1))


def account_tree(settings: SlurmSettings, accounts: Sequence[str | None]) -> tuple[Floats, Ints]:
    """The shares and parents of these accounts, and after them of the others above them."""
    owners = [Owner("association", account=name or "") for name in accounts]
    above = {owner: settings.associations(owner.account, None, None)[2:-1] for owner in set(owners)}
    owners += sorted({each for chain in above.values() for each in chain} - set(owners))
    place = {owner: number for number, owner in enumerate(owners)}
    parents = {
        owner: place[parent]
        for own, chain in above.items()
        for owner, parent in pairwise([own, *chain])
        if settings.associations(own.account, None, None)[-1].account == "root"  # and no circle
    }
    shares = floats([settings.association(owner).Fairshare for owner in owners])
    return floats(shares.clip(_LEAST_SHARES)), ints([parents.get(own, NONE) for own in owners])


def association_priorities(settings: SlurmSettings, jobs: pl.DataFrame) -> Floats:
    """PriorityWeightAssoc. An association without a priority has its parent's."""
    weight = settings.conf.PriorityWeightAssoc * is_multifactor(settings)
    if not weight:
        return floats(0, jobs.height)
    names = jobs.select("account", "user_name", "partition_name").rows()
    found = {}
    for own in set(names):
        chain = (settings.association(owner).Priority for owner in settings.associations(*own))
        found[own] = next((priority for priority in chain if priority >= 0), 0)
    return floats([found[own] for own in names]) * weight / divisor(settings, "association")


def tres_priorities(
    settings: SlurmSettings, jobs: pl.DataFrame, nodes: Nodes, pool_names: Sequence[str]
) -> Floats:
    """PriorityWeightTRES: each weight times the job's share of what its partition has."""
    points = floats(0, jobs.height)
    for row in settings.named("conf", "PriorityWeightTRES") if is_multifactor(settings) else ():
        if not is_modelled(row.tres):
            continue
        column, gpu_type = split_tres(row.tres)
        asked = floats(amounts_of(jobs, column))
        resource = {"gpus": GPU, "memory_mib": MEMORY}.get(column, CPU)
        sizes = floats(1, len(nodes.pool)) if column == "nodes" else nodes.capacity[:, resource]
        if gpu_type:
            asked *= jobs["gpu_type"].eq_missing(gpu_type).to_numpy()
            sizes = sizes * np.isin(nodes.pool, np.flatnonzero(np.array(pool_names) == gpu_type))
        if not _is_raw(settings, "no_normal_tres"):
            totals = _partition_totals(jobs, nodes, floats(sizes))
            asked = floats(np.where(totals > 0, asked / np.maximum(totals, asked).clip(1), 0))
        points += row.number * asked
    return points


def _partition_totals(jobs: pl.DataFrame, nodes: Nodes, sizes: Floats) -> Floats:
    """For each job. A partition is the nodes that any of its jobs may use, added ones included."""
    members, totals = node_sets(nodes), floats(0, jobs.height)
    rows = jobs.select("partition_name", "node_set").with_row_index()
    for own in rows.partition_by("partition_name"):
        totals[own["index"]] = members[own["node_set"].unique().to_numpy()].any(axis=0) @ sizes
    return totals


def usage_rates(settings: SlurmSettings, jobs: pl.DataFrame) -> Floats:
    """What a second of each job adds to fair share: its billing, times its QOS's UsageFactor.

    Where the export has no billing and every job has GPUs, those are what the site would count.
    """
    is_by_gpus = jobs["billing"].is_null().all() and (jobs["gpus"].fill_null(0) > 0).all()
    size = floats(jobs["gpus"].to_numpy() if is_by_gpus else amounts_of(jobs, "billing"))
    return floats(size * usage_factors(settings, jobs))
