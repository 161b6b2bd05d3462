"""Lays out a cluster whose jobs name no nodes: one row for each pool."""

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.gpu_parts import part_sizes
from slurmcap.analysis.recorded.layout import (
    Layout,
    NodeInterval,
    measured_resource,
    partitions_of,
    read_capacity,
    read_node_sizes,
)
from slurmcap.analysis.recorded.tables import row_kinds, whole
from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, ints
from slurmcap.cluster.nodes import RESOURCES, flat_pools, flat_requests
from slurmcap.warehouse.history import History


def lay_out_pools(history: History, attempts: pl.DataFrame) -> Layout:
    resource, column = measured_resource(history)
    attempts = attempts.filter("is_measured")
    capacity = read_capacity(history)
    names = sorted({*capacity.amounts, *attempts["pool"].unique()})
    fractions = part_sizes(attempts, "pool") if column == "gpu_parts" else {}
    nothing = np.zeros(len(capacity.edges) - 1)
    sizes = ints(
        [np.rint(capacity.amounts.get(name, nothing) / fractions.get(name, 1)) for name in names]
    )
    largest = sizes.max(axis=1)
    unit = np.eye(RESOURCES, dtype=np.int64)[resource]
    sets, node_set = _allowed_pools(attempts, names, fractions)
    pool = ints(attempts["pool"].cast(pl.Enum(names)).to_physical().to_numpy())
    return Layout(
        nodes=flat_pools(largest, sets=sets, resource=resource),
        node_names=[""] * len(names),
        pool_names=names,
        absences=[
            NodeInterval(row, *capacity.stretch(at), unit * (largest[row] - size))
            for (row, at), size in np.ndenumerate(sizes)
            if size < largest[row]
        ],
        hosts=_hosts(history, names, fractions, unit),
        attempts=attempts,
        requests=flat_requests(whole(attempts[column]), node_set=node_set, resource=resource),
        ran_on=np.where(attempts["has_run"].to_numpy(), pool, NONE),
    )


def _allowed_pools(
    attempts: pl.DataFrame, names: list[str], fractions: dict[str, float]
) -> tuple[Bools, Ints]:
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
        # A request is one number, so it only suits pools that count GPUs in the same parts.
        allowed = {name for name in allowed if fractions.get(name) == fractions.get(pool)}
        rows.append([name in allowed for name in names])
    sets, place = np.unique(bools(rows).reshape(-1, len(names)), axis=0, return_inverse=True)
    return sets, place[kind]


def _hosts(
    history: History, names: list[str], fractions: dict[str, float], unit: Ints
) -> dict[str, list[tuple[int, Ints]]]:
    """The pools and sizes of each host that an outage or a reservation may name."""
    hosts: dict[str, list[tuple[int, Ints]]] = {}
    sizes = read_node_sizes(history).select("node_name", "hardware_pool", "size")
    for host, hardware, size in sizes.rows():
        pool = names[0] if len(names) == 1 else hardware
        if pool in names:
            amount = unit * round(size / fractions.get(pool, 1))
            hosts.setdefault(host, []).append((names.index(pool), amount))
    return hosts
