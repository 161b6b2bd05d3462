"""The GPUs that the config's serving workloads need, and how many the history already holds."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from slurmcap.config import Config
from slurmcap.config.serving import Workload
from slurmcap.errors import SlurmcapError
from slurmcap.serving.size import Sizing, size
from slurmcap.serving.traffic import describe
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Need:
    """One workload. With a `problem`, it is counted in no pool."""

    pool: str | None
    tier: str | None
    gpus_per_replica: float
    spare_replicas: int
    current_replicas: int | None
    needed_replicas: int | None = None  # with the spares
    needed_gpus: float | None = None
    # Of the fleet with its spares, unlike those of `sizing`.
    cost_per_hour: float | None = None
    cost_per_million: float | None = None
    sizing: Sizing | None = None
    problem: str | None = None


@dataclass(frozen=True)
class PoolGpus:
    """To count serving once, keep the history's jobs and add `extra_gpus`."""

    needed_gpus: float
    held_gpus: float  # the part of the need that already runs as Slurm jobs
    extra_gpus: float
    tiers: list[str]
    tier_gpus: float  # all that those tiers held, which may be more than they need


@dataclass(frozen=True)
class Serving:
    workloads: dict[str, Need]
    pools: dict[str, PoolGpus]
    warnings: list[str]


@dataclass(frozen=True)
class _Held:
    pool: str
    tier: str
    mean_in_use: float


def measure_serving(history: History) -> Serving | None:
    config = history.config
    if not config.serving:
        return None
    if history.period.resource != "gpu":
        needs = {each.name: _need(each, config, None) for each in config.serving}
        return Serving(needs, {}, ["This review is of CPUs, so no pool counts these GPUs."])
    pools = sorted(history.frame("known_pools", "pool")["pool"].drop_nulls())
    needs = {each.name: _need(each, config, pools) for each in config.serving}
    held = {(h.pool, h.tier): h.mean_in_use for h in history.rows("held_by_tier", _Held)}
    placed = [need for need in needs.values() if need.needed_gpus]
    return Serving(
        workloads=needs,
        pools={
            pool: _pool([need for need in placed if need.pool == pool], held)
            for pool in pools
            if any(need.pool == pool for need in placed)
        },
        warnings=[
            f"{name} names the tier {need.tier}, which ran no job in the {need.pool} pool in this "
            "period, so all of its GPUs count as extra. Check `tier` and `pool`."
            for name, need in needs.items()
            if need.needed_gpus and need.tier and not held.get((need.pool or "", need.tier))
        ],
    )


def _need(workload: Workload, config: Config, pools: Collection[str] | None) -> Need:
    each, spares = workload.gpus_per_replica, workload.spare_replicas
    need = Need(workload.pool, workload.tier, each, spares, workload.replicas)
    price = workload.price
    if price is None and config.cost.gpu_hour is not None:
        price = each * config.cost.gpu_hour
    try:
        pool = workload.pool if pools is None else _place(workload, pools)
        endpoint = workload.model_copy(update={"replicas": None, "price": price})
        sizing = size(describe(endpoint, config), endpoint)
    except SlurmcapError as error:
        return replace(need, problem=" ".join(str(error).split()))
    replicas = sizing.replicas + spares

    def with_spares(cost: float | None) -> float | None:
        return None if cost is None else cost * replicas / sizing.replicas

    return replace(
        need,
        pool=pool,
        needed_replicas=replicas,
        needed_gpus=replicas * each,
        cost_per_hour=with_spares(sizing.cost_per_hour),
        cost_per_million=with_spares(sizing.cost_per_million),
        sizing=sizing,
    )


def _place(workload: Workload, pools: Collection[str]) -> str:
    if workload.pool is None and len(pools) == 1:
        return next(iter(pools))
    if workload.pool is None or workload.pool not in pools:
        cause = f"There is no pool {workload.pool}" if workload.pool else "It names no pool"
        raise SlurmcapError(f"{cause}. Set `pool` to one of: {', '.join(pools)}.")
    return workload.pool


def _pool(needs: list[Need], held: dict[tuple[str, str], float]) -> PoolGpus:
    """Workloads that share a tier share its GPUs, and one tier's surplus is no use to another."""
    tiers = sorted({need.tier for need in needs if need.tier})
    has = {tier: held.get((needs[0].pool or "", tier), 0) for tier in tiers}
    wants = {tier: sum(n.needed_gpus or 0 for n in needs if n.tier == tier) for tier in tiers}
    needed = sum(need.needed_gpus or 0 for need in needs)
    counted = sum(min(has[tier], wants[tier]) for tier in tiers)
    return PoolGpus(needed, counted, max(0, needed - counted), tiers, sum(has.values()))
