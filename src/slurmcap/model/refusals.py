"""Refuses a scenario that names what the cluster does not have, before anything is replayed."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from slurmcap.cluster.scenario import ALL_WORK, NodeType, Scenario
from slurmcap.cluster.settings import SlurmSettings
from slurmcap.cluster.settings.fields import LIMITS
from slurmcap.errors import SlurmcapError
from slurmcap.model.hardware import named_nodes
from slurmcap.model.model import Model
from slurmcap.model.workload import Workload
from slurmcap.units import number

# Far beyond any purchase or forecast, yet a slip of the finger cannot fill the memory.
MOST_GROWTH, MOST_WORK_GROWTH, MOST_NEW_NODES = 1000, 100, 100_000
MOST_LISTED = 20


def refuse_mistakes(model: Model, workload: Workload, scenario: Scenario) -> None:
    def present(column: str) -> list[str]:
        return workload.jobs[column].drop_nulls().unique().sort().to_list()

    if scenario != Scenario():
        require_sizes(workload)
    pools = [name for name, pool in model.pools.items() if pool.nodes]
    new = {kind.name: kind for kind in scenario.node_types}
    _require_known("pool", scenario.add_nodes, [*pools, *new])
    _require_known("pool", scenario.spot_nodes, pools)
    for name, count in [*scenario.add_nodes.items(), *scenario.spot_nodes.items()]:
        if name in new:
            _refuse_node_type(new[name], count, model)
        else:
            _refuse_count(model, name, count)
    for name in scenario.retire:
        if name not in pools:
            _require_known(
                "pool or node", named_nodes(name), [*pools, *filter(None, model.node_names)]
            )

    if scenario.settings and not scenario.settings.enforces_limits(math.inf):
        _refuse_limits(model, scenario.settings)
    policy = scenario.policy
    tiers = [*scenario.spot_tiers, *policy.order, *(policy.preemptible or ())]
    _require_known("tier", [*tiers, *scenario.assumptions.checkpoints], model.tiers)
    if scenario.split:
        _require_known("job class", scenario.split.job_classes, present("job_class"))
    if scenario.growth:
        owners = dict.fromkeys([ALL_WORK, *present("department"), *present("account")])
        _require_known("account or department", scenario.growth, owners)
    for name, factor in scenario.growth.items():
        if not 0 <= factor <= MOST_WORK_GROWTH:
            raise SlurmcapError(
                f"The work of {name!r} cannot grow by a factor of {factor:g}.\n"
                f"Give one from 0 to {MOST_WORK_GROWTH}, where 2 is twice today's work."
            )


def require_sizes(workload: Workload) -> None:
    if workload.jobs.height and not workload.has_sizes:
        raise SlurmcapError(
            "The data does not say how many CPUs or GPUs any job had, so no change can be "
            "simulated.\nExport the jobs from sacct, with AllocTRES."
        )


def _refuse_limits(model: Model, settings: SlurmSettings) -> None:
    for row in set(settings.limits) - set(model.settings.limits):
        if row.name in LIMITS and not row.is_inferred:
            raise SlurmcapError(
                f"{row.name} would change nothing, as Slurm is not set to enforce limits.\n"
                "Add AccountingStorageEnforce=limits to the scenario."
            )


def _refuse_count(model: Model, name: str, count: int) -> None:
    pool = model.pools[name]
    amount = count * pool.node_size
    if not 0 <= pool.capacity + amount <= MOST_GROWTH * max(pool.capacity, pool.node_size):
        raise SlurmcapError(
            f"The pool {name!r} has {number(pool.capacity)}, and cannot "
            f"{'lose' if amount < 0 else 'be replayed with another'} {number(abs(amount))}.\n"
            "Give a smaller number."
        )


def _refuse_node_type(kind: NodeType, count: int, model: Model) -> None:
    if kind.name in model.pools:
        raise SlurmcapError(
            f"The cluster already has a pool named {kind.name!r}.\n"
            "Give the new type of node another name, and its GPUs' type as `gpu_type`."
        )
    partitions = filter(None, (own.partition_name for own in model.kinds))
    each = {name for several in partitions for name in several.split(",")}
    _require_known("partition", kind.partitions, sorted(each))
    _require_known("pool", kind.speed, model.pools)
    if not 0 <= count <= MOST_NEW_NODES:
        raise SlurmcapError(
            f"{number(count)} new nodes of the type {kind.name!r} cannot be replayed.\n"
            f"Give a number from 0 to {number(MOST_NEW_NODES)}."
        )
    sizes = (kind.cpus, kind.memory_mib, *kind.speed.values())
    if kind.gpus < 0 or not all(0 < size < math.inf for size in sizes):
        raise SlurmcapError(
            f"No job could run on a node of the type {kind.name!r}.\n"
            "Give it CPUs, memory and speeds above 0, and 0 or more GPUs."
        )


def _require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            spelt = {each.casefold(): each for each in known}
            nearest = [spelt[n] for n in get_close_matches(name.casefold(), spelt, MOST_LISTED, 0)]
            way_out = f"Choose from, the nearest first: {', '.join(nearest)}."
            raise SlurmcapError(
                f"The period has no {what} named {name!r}.\n"
                + (way_out if nearest else "Its jobs name none, so leave that out.")
            )
