"""Lays out a cluster whose jobs name no nodes: one row for each pool."""

from collections import defaultdict

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.gpu_parts import part_sizes
from slurmcap.analysis.recorded.layout import (
    Layout,
    NodeInterval,
    Pool,
    partitions_of,
    read_capacity,
    read_node_sizes,
    resources_of,
)
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.analysis.recorded.tables import row_kinds, whole
from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, floats, ints
from slurmcap.cluster.nodes import RESOURCES, amounts, make_nodes, make_requests
from slurmcap.warehouse.history import History

_UNITS = np.eye(RESOURCES, dtype=np.int64)


def lay_out_pools(history: History, attempts: pl.DataFrame) -> Layout:
    pools: list[Pool] = []
    sizes, absences = [], []
    hosts: dict[str, list[tuple[int, Ints]]] = {}
    fractions = {("gpu", name): size for name, size in part_sizes(attempts, "pool").items()}
    for resource in resources_of(history, attempts):
        capacity, unit = read_capacity(history.of(resource)), _UNITS[PLACES[resource]]
        names = sorted({*capacity.amounts, *attempts.filter(resource=resource)["pool"].unique()})
        nodes = read_node_sizes(history.of(resource))
        for row, name in enumerate(names, start=len(pools)):
            fraction = fractions.get((resource, name), 1)
            had = ints(np.rint(capacity.amounts.get(name, floats(0)) / fraction))
            pools.append((resource, name))
            sizes.append(unit * had.max())
            absences += [
                NodeInterval(row, *capacity.stretch(at), unit * (had.max() - had[at]))
                for at in np.flatnonzero(had < had.max()).tolist()
            ]
            # An outage or a reservation names hosts, whose sizes it then takes from their pools.
            own = nodes if len(names) == 1 else nodes.filter(hardware_pool=name)
            for host, size in own.select("node_name", "size").rows():
                hosts.setdefault(host, []).append((row, unit * round(size / fraction)))
    sets, node_set = _allowed_pools(attempts, pools, fractions)
    kinds, kind = row_kinds(attempts.select("resource", "pool"))
    pool = ints([pools.index(own) for own in kinds.rows()])[kind]
    is_gpu = (attempts["resource"] == "gpu").to_numpy()
    asked = amounts(whole(attempts["gpu_parts"]) * is_gpu, whole(attempts["cpus"]) * ~is_gpu)
    main = PLACES[history.period.resource]
    return Layout(
        nodes=make_nodes(sizes, pool=range(len(pools)), sets=sets, is_flat=True, resource=main),
        node_names=[""] * len(pools),
        pools=pools,
        absences=absences,
        hosts=hosts,
        requests=make_requests(asked, node_set=node_set),
        ran_on=np.where(attempts["has_run"].to_numpy(), pool, NONE),
    )


def _allowed_pools(
    attempts: pl.DataFrame, pools: list[Pool], fractions: dict[tuple[str, str], float]
) -> tuple[Bools, Ints]:
    """A job that names no GPU type may use any hardware that its partition's jobs ran on."""
    keys = ["partition_name", "wanted_gpu_type", "constraints", "resource", "pool", "hardware_pool"]
    kinds, kind = row_kinds(attempts.select(keys))
    reached: dict[tuple[str, str | None], set[Pool]] = defaultdict(set)
    on_hardware = attempts.filter("has_run", pl.col("pool") == pl.col("hardware_pool"))
    for resource, partition, name in (
        on_hardware.select("resource", "partition_name", "pool").unique().rows()
    ):
        reached[resource, partition].add((resource, name))
    rows = []
    for partition, gpu_type, constraints, resource, name, hardware_pool in kinds.rows():
        allowed = {(resource, name)}
        if gpu_type is None and constraints is None and name == hardware_pool:
            allowed = allowed.union(*(reached[resource, own] for own in partitions_of(partition)))
        # A request is one number, so it only suits pools that count GPUs in the same parts.
        fraction = fractions.get((resource, name))
        rows.append([pool in allowed and fractions.get(pool) == fraction for pool in pools])
    sets, place = np.unique(bools(rows).reshape(-1, len(pools)), axis=0, return_inverse=True)
    return sets, place[kind]
