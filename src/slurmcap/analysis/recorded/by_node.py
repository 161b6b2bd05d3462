"""Lays out a cluster node by node, from its listing of nodes and from where its jobs ran."""

from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.gpu_parts import part_sizes
from slurmcap.analysis.recorded.hardware import Hardware, reconcile
from slurmcap.analysis.recorded.layout import (
    Capacity,
    Layout,
    Pool,
    read_capacity,
    read_node_sizes,
    resources_of,
)
from slurmcap.analysis.recorded.node_sets import allowed_nodes
from slurmcap.analysis.recorded.placements import Placements, list_hosts, place, seen_sizes, totals
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.analysis.recorded.tables import moments, read_table, row_kinds, whole
from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, floats, ints, offsets
from slurmcap.cluster.nodes import CPU, GPU, RESOURCES, Requests, make_nodes, make_requests
from slurmcap.config import Resource
from slurmcap.warehouse.history import History

# With more of the use than this on unknown nodes, the nodes would look emptier than they were.
MOST_UNPLACED_SHARE = 0.02

_COLUMNS = {"gpu": "gpu_parts", "cpu": "cpus"}


def lay_out_nodes(history: History, attempts: pl.DataFrame) -> Layout | None:
    """None where too few of the jobs say where they ran."""
    hosts = list_hosts(attempts)
    if hosts.is_empty() or not all(_is_placed(attempts, hosts, own) for own in history.resources):
        return None
    resources = resources_of(history, attempts)
    nodes = _describe_nodes(history, attempts, hosts, resources)
    names = nodes["node_name"].to_list()
    from_at = read_table(history, "covered_spans")["from_at"].to_list()
    since = min(from_at, default=history.period.from_at.timestamp())
    placed = place(attempts, _on_these_nodes(attempts, hosts, nodes), since)
    gpu_pools = dict(read_table(history, "gpu_types").select("gpu_type", "gpu_pool").rows())
    sets, node_set = allowed_nodes(attempts, placed, nodes, gpu_pools)
    hardware, absences = _hardware(nodes, placed), []
    pools: list[Pool] = []
    for resource in resources:
        capacity = _capacity(history.of(resource), nodes)
        groups = _groups(attempts, nodes, resource)
        hardware, gaps = reconcile(hardware, groups, capacity, placed, sets)
        absences += gaps
        own = {*capacity.amounts, *nodes.filter(resource=resource)["pool"]}
        pools += [(resource, name) for name in sorted(own)]
    pool = ints([pools.index(own) for own in nodes.select("resource", "pool").rows()])
    sets = sets[:, hardware.copy_of]
    largest = np.array([hardware.size[own].max(axis=0) for own in sets])
    requests, ran_on = _requests(attempts, placed, node_set, largest[node_set])
    rows: dict[str, list[tuple[int, Ints]]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name, []).append((row, hardware.size[row]))
    main = PLACES[history.period.resource]
    return Layout(
        nodes=make_nodes(hardware.size, pool=pool[hardware.copy_of], sets=sets, resource=main),
        node_names=names + [""] * (len(hardware.size) - len(names)),
        pools=pools,
        absences=absences,
        hosts=rows,
        requests=requests,
        ran_on=ran_on,
        has_inferred_nodes=not hardware.is_listed.all(),
    )


def _is_placed(attempts: pl.DataFrame, hosts: pl.DataFrame, resource: Resource) -> bool:
    seconds = attempts["used_until_at"] - attempts["used_from_at"]
    width = attempts[_COLUMNS[resource]] * (attempts["resource"] == resource)
    use = (width * (seconds + 1)).fill_null(0)
    placed = float(use.gather(hosts["job"].unique()).sum())
    return placed >= (1 - MOST_UNPLACED_SHARE) * float(use.sum())


def _describe_nodes(
    history: History, attempts: pl.DataFrame, hosts: pl.DataFrame, resources: list[Resource]
) -> pl.DataFrame:
    """A row for each node and each kind of hardware in it. One with GPUs is no CPU node as well."""
    ran = attempts.select(
        "resource", "pool", "hardware_pool",
        seconds=pl.col("used_until_at") - pl.col("used_from_at"),
    )  # fmt: skip
    used = (
        ran[hosts["job"]]
        .with_columns(hosts["node_name"])
        .group_by("resource", "node_name", "hardware_pool", "pool")
        .agg(pl.col("seconds").sum())
        .sort("seconds", "pool", "hardware_pool")
    )
    sizes = part_sizes(attempts, "hardware_pool")
    part_size = pl.col("hardware_pool").replace_strict(sizes, default=1, return_dtype=pl.Float64)
    is_gpu = pl.col("resource") == "gpu"
    return (
        pl.concat(_nodes_of(history.of(own), used.filter(resource=own)) for own in resources)
        .filter(is_gpu | ~is_gpu.any().over("node_name"))
        .with_columns(part_size=pl.when(is_gpu).then(part_size).otherwise(1))
        .with_columns(
            gpu_parts=pl.when(is_gpu)
            .then((pl.col("size") / pl.col("part_size")).clip(1))
            .otherwise("gpus"),
            cpus=pl.when(is_gpu).then("cpus").otherwise(pl.col("size").clip(1)),
        )
        .sort("node_name", "hardware_pool")
    )


def _nodes_of(history: History, used: pl.DataFrame) -> pl.DataFrame:
    """Those that have the history's resource. A node's pool is the one that used it most."""
    listed, keys = _listed_nodes(history), ["node_name", "hardware_pool"]
    used = used.drop("resource")
    unlisted = used.unique("node_name", keep="last").join(listed, on="node_name", how="anti")
    nodes = pl.concat(
        [listed.join(used.unique(keys, keep="last"), on=keys, how="left"), unlisted], how="diagonal"
    )
    return nodes.with_columns(
        pl.col("pool").fill_null(pl.col("hardware_pool")), resource=pl.lit(history.period.resource)
    )


def _listed_nodes(history: History) -> pl.DataFrame:
    """A node with two kinds of GPU is two rows, which share out its CPUs and memory."""
    listing = (
        read_table(history, "node_history")
        .filter(pl.col("valid_from_at").fill_null(-np.inf) < history.period.to_at.timestamp())
        .sort("valid_from_at")
        .unique("node_name", keep="last")
        .select(
            "node_name", "gpus", "gpus_by_type", "cpus", "memory_mib", "features", "partition_names"
        )
    )
    # Where a listing of nodes has no partitions, one of partitions may.
    partitions = read_table(history, "nodes").select("node_name", joined="partition_names")
    share = pl.col("size") / pl.col("size").sum().over("node_name")
    return (
        read_node_sizes(history)
        .filter("is_listed")
        .join(listing, on="node_name")
        .join(partitions, on="node_name")
        .with_columns(
            pl.col("cpus", "memory_mib") * share,
            pl.col("partition_names").fill_null(pl.col("joined")),
        )
    )


def _on_these_nodes(
    attempts: pl.DataFrame, hosts: pl.DataFrame, nodes: pl.DataFrame
) -> pl.DataFrame:
    """Gives `hosts` its row of `nodes`."""
    keys = ["node_name", "resource", "hardware_pool"]
    rows = nodes.select(keys).with_row_index("node")
    return (
        hosts.hstack(attempts.select(keys[1:])[hosts["job"]])
        .join(rows, on=keys, how="left", maintain_order="left")
        .join(
            rows.group_by("node_name").agg(first=pl.col("node").min()),
            on="node_name",
            maintain_order="left",
        )
        .with_columns(node=pl.coalesce("node", "first"))
    )


def _hardware(nodes: pl.DataFrame, placed: Placements) -> Hardware:
    _, pool = row_kinds(nodes.select("resource", "hardware_pool"))
    resource = ints([PLACES[own] for own in nodes["resource"]])
    seen, listed = seen_sizes(placed, pool, resource), totals(nodes)
    own = np.arange(nodes.height), resource
    is_listed = listed[own] > 0
    # CPUs and memory can be oversubscribed, and a listed size then holds no job back.
    size = np.maximum(seen, listed)
    size[own] = np.where(is_listed, listed[own], seen[own].clip(1))
    kinds, kind = row_kinds(pl.DataFrame({"pool": pool, "size": size[own]}))
    of_kind = np.zeros((kinds.height, RESOURCES), np.int64)
    np.maximum.at(of_kind, kind, size)
    return Hardware(
        size=np.where(listed > 0, size, of_kind[kind]),
        fraction=floats(nodes["part_size"]),
        is_listed=is_listed,
        since=moments(nodes["since"], -np.inf),
        until=moments(nodes["until"], np.inf),
        copy_of=ints(range(nodes.height)),
        resource=resource,
    )


def _capacity(history: History, nodes: pl.DataFrame) -> Capacity:
    """Of the history's resource, less the cores of GPU nodes, which come and go with the GPUs."""
    capacity = read_capacity(history)
    of_others = nodes.filter(pl.col("resource") != history.period.resource)
    elsewhere = read_table(history, "node_capacity").join(of_others, on="node_name", how="semi")
    starts = capacity.edges[:-1].clip(history.period.from_at.timestamp())
    for (pool,), own in elsewhere.filter("is_counted").group_by("hardware_pool"):
        from_at, to_at, size = own.select("from_at", "to_at", "size").to_numpy().T[:, :, None]
        taken = (size * ((from_at <= starts) & (starts < to_at))).sum(axis=0)
        capacity.amounts[pool] = capacity.amounts.get(pool, 0) - taken
        capacity.sources.setdefault(pool, ["nodes"] * len(starts))
    return capacity


def _groups(
    attempts: pl.DataFrame, nodes: pl.DataFrame, resource: Resource
) -> list[tuple[set[str], Bools]]:
    """Pools that the config cuts from the same hardware have their nodes between them."""
    keys, is_own = ["pool", "hardware_pool"], pl.col("resource") == resource
    pairs = pl.concat(
        own.filter(is_own).select(keys) for own in (attempts.filter("has_run"), nodes)
    )
    groups: list[set[Any]] = []
    for pair in map(set, pairs.unique().sort(keys).rows()):
        joined = pair.union(*(group for group in groups if group & pair))
        groups = [group for group in groups if not group & pair] + [joined]
    is_of_resource = nodes["resource"] == resource
    return [(group, bools(is_of_resource & nodes["pool"].is_in(list(group)))) for group in groups]


def _requests(
    attempts: pl.DataFrame, placed: Placements, node_set: Ints, largest: Ints
) -> tuple[Requests, Ints]:
    """`largest` has, for each attempt, the most of each resource that one of its nodes has."""
    total = totals(attempts)
    hosts = np.bincount(placed.job, minlength=attempts.height)
    # Until it starts, a job that names no number of nodes is recorded as wanting one.
    fewest = -(-total // largest.clip(1))
    fewest = np.where((attempts["resource"] == "gpu").to_numpy(), fewest[:, GPU], fewest[:, CPU])
    count = np.where(hosts > 0, hosts, np.maximum(whole(attempts["nodes"]), fewest).clip(1))
    ran_on = np.full(offsets(count)[-1], NONE, np.int64)
    ran_on[np.repeat(hosts > 0, count)] = placed.node
    return make_requests(total, nodes=count, node_set=node_set), ran_on
