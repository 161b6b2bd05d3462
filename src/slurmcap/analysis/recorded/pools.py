"""Lays out a cluster whose jobs name no nodes: one row for each pool."""

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.layout import (
    Gap,
    Layout,
    measured_resource,
    partitions_of,
    read_capacity,
)
from slurmcap.analysis.recorded.tables import read_table, row_kinds, whole
from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, ints
from slurmcap.cluster.nodes import RESOURCES, flat_pools, flat_requests
from slurmcap.warehouse.history import History


def lay_out_pools(history: History, attempts: pl.DataFrame) -> Layout:
    resource, column = measured_resource(history)
    attempts = attempts.filter("is_measured")
    capacity = read_capacity(history)
    names = sorted({*capacity.amounts, *attempts["pool"].unique()})
    fractions = _usual_fractions(attempts) if column == "gpus" else {}
    nothing = np.zeros(len(capacity.edges) - 1)
    sizes = ints(
        [np.rint(capacity.amounts.get(name, nothing) / fractions.get(name, 1)) for name in names]
    )
    largest = sizes.max(axis=1)
    unit = np.eye(RESOURCES, dtype=np.int64)[resource]
    sets, node_set = _allowed_pools(attempts, names)
    pool = ints(attempts["pool"].cast(pl.Enum(names)).to_physical().to_numpy())
    return Layout(
        nodes=flat_pools(largest, sets=sets, resource=resource),
        node_names=[""] * len(names),
        pool_names=names,
        absences=[
            Gap(row, *capacity.stretch(at), unit * (largest[row] - size))
            for (row, at), size in np.ndenumerate(sizes)
            if size < largest[row]
        ],
        hosts={
            host: (row, unit * size) for host, (row, size) in _hosts(history, names, column).items()
        },
        attempts=attempts,
        requests=flat_requests(whole(attempts[column]), node_set=node_set, resource=resource),
        ran_on=np.where(attempts["has_run"].to_numpy(), pool, NONE),
    )


def _usual_fractions(attempts: pl.DataFrame) -> dict[str, float]:
    """Capacity counts whole GPUs, and a request counts MIG slices."""
    held = pl.col("gpus") * (pl.col("used_until_at") - pl.col("used_from_at"))
    usual = attempts.group_by("pool").agg((held * pl.col("gpu_fraction")).sum() / held.sum())
    return {pool: fraction for pool, fraction in usual.rows() if fraction > 0}


def _allowed_pools(attempts: pl.DataFrame, names: list[str]) -> tuple[Bools, Ints]:
    """A job that names no GPU type may use any hardware that its partition's jobs ran on."""
    keys = ["partition_name", "wanted_gpu_type", "constraints", "pool", "hardware_pool"]
    kinds, kind = row_kinds(attempts.select(keys))
    reached: dict[str | None, set[str]] = {}
    on_hardware = attempts.filter("has_run", pl.col("pool") == pl.col("hardware_pool"))
    for partition, pool in on_hardware.select("partition_name", "pool").unique().rows():
        reached.setdefault(partition, set()).add(pool)
    rows = []
    for partition, gpu_type, constraints, pool, hardware_pool in kinds.rows():
        allowed = {pool}
        if gpu_type is None and constraints is None and pool == hardware_pool:
            allowed = allowed.union(*(reached.get(each, ()) for each in partitions_of(partition)))
        rows.append([name in allowed for name in names])
    sets, place = np.unique(bools(rows).reshape(-1, len(names)), axis=0, return_inverse=True)
    return sets, place[kind]


def _hosts(history: History, names: list[str], column: str) -> dict[str, tuple[int, int]]:
    """The pool and size of each host that an outage or a reservation may name."""
    sized = [
        read_table(history, view).select("node_name", column) for view in ("node_outages", "nodes")
    ]
    pools = dict(
        read_table(history, "node_pools")
        .select("node_name", f"{history.period.resource}_pool")
        .rows()
    )
    return {
        host: (names.index(pools[host]) if len(names) > 1 else 0, size)
        for host, size in pl.concat(sized).drop_nulls().sort(column).rows()
        if len(names) == 1 or pools.get(host) in names
    }
