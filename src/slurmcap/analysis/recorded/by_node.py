"""Lays out a cluster node by node, from its listing of nodes and from where its jobs ran."""

from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.gpu_parts import part_sizes
from slurmcap.analysis.recorded.hardware import Hardware, reconcile
from slurmcap.analysis.recorded.layout import (
    Layout,
    measured_resource,
    read_capacity,
    read_node_sizes,
)
from slurmcap.analysis.recorded.node_sets import allowed_nodes
from slurmcap.analysis.recorded.placements import Placements, list_hosts, place, seen_sizes, totals
from slurmcap.analysis.recorded.tables import moments, read_table, row_kinds, whole
from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, floats, ints, offsets
from slurmcap.cluster.nodes import RESOURCES, Requests, make_nodes, make_requests
from slurmcap.warehouse.history import History

# With more of the use than this on unknown nodes, the nodes would look emptier than they were.
MOST_UNPLACED_SHARE = 0.02


def lay_out_nodes(history: History, attempts: pl.DataFrame) -> Layout | None:
    """None where too few of the jobs say where they ran."""
    resource, column = measured_resource(history)
    hosts = list_hosts(attempts)
    if not _is_placed(attempts, hosts, column):
        return None
    nodes = _describe_nodes(history, attempts, hosts, column)
    names = nodes["node_name"].to_list()
    attempts, hosts = _on_these_nodes(attempts, hosts, nodes)
    from_at = read_table(history, "covered_spans")["from_at"].to_list()
    placed = place(attempts, hosts, min(from_at, default=history.period.from_at.timestamp()))
    gpu_pools = dict(read_table(history, "gpu_types").select("gpu_type", "gpu_pool").rows())
    sets, node_set = allowed_nodes(attempts, placed, nodes, gpu_pools)
    capacity = read_capacity(history)
    hardware, absences = reconcile(
        _hardware(nodes, placed, resource), _groups(attempts, nodes), capacity, placed, sets
    )
    pool_names = sorted({*capacity.amounts, *nodes["pool"]})
    pool = ints([pool_names.index(name) for name in nodes["pool"]])[hardware.copy_of]
    sets = sets[:, hardware.copy_of]
    largest = (sets * hardware.size[:, resource]).max(axis=1)[node_set]
    requests, ran_on = _requests(attempts, placed, node_set, largest, resource)
    rows: dict[str, list[tuple[int, Ints]]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name, []).append((row, hardware.size[row]))
    return Layout(
        nodes=make_nodes(hardware.size, pool=pool, sets=sets, resource=resource),
        node_names=names + [""] * (len(pool) - len(names)),
        pool_names=pool_names,
        absences=absences,
        hosts=rows,
        attempts=attempts,
        requests=requests,
        ran_on=ran_on,
        has_inferred_nodes=not hardware.is_listed.all(),
    )


def _is_placed(attempts: pl.DataFrame, hosts: pl.DataFrame, column: str) -> bool:
    seconds = attempts["used_until_at"] - attempts["used_from_at"]
    use = (attempts[column] * (seconds + 1)).fill_null(0)
    return bool(
        use.gather(hosts["job"].unique()).sum() > (1 - MOST_UNPLACED_SHARE) * float(use.sum())
    )


def _describe_nodes(
    history: History, attempts: pl.DataFrame, hosts: pl.DataFrame, column: str
) -> pl.DataFrame:
    """A row for each node that has the resource and each kind of hardware in it.

    Its pool is the one that used it most.
    """
    listed = _listed_nodes(history)
    ran = attempts.select(
        "pool", "hardware_pool", "is_measured",
        seconds=pl.col("used_until_at") - pl.col("used_from_at"),
    )  # fmt: skip
    keys = ["node_name", "hardware_pool"]
    used = (
        ran[hosts["job"]]
        .with_columns(hosts["node_name"])
        .filter("is_measured")
        .group_by(*keys, "pool")
        .agg(pl.col("seconds").sum())
        .sort("seconds", "pool", "hardware_pool")
    )
    unlisted = used.unique("node_name", keep="last").join(listed, on="node_name", how="anti")
    nodes = pl.concat(
        [listed.join(used.unique(keys, keep="last"), on=keys, how="left"), unlisted], how="diagonal"
    )
    sizes = part_sizes(attempts, "hardware_pool") if column == "gpu_parts" else {}
    part_size = pl.col("hardware_pool").replace_strict(sizes, default=1, return_dtype=pl.Float64)
    return (
        nodes.with_columns(pl.col("pool").fill_null(pl.col("hardware_pool")), part_size=part_size)
        .with_columns(gpu_parts=pl.col("gpus") / part_size)
        .with_columns((pl.col("size") / part_size).clip(1).alias(column))
        .sort(keys)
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
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Gives `hosts` its row of `nodes`, and drops jobs without GPUs that touched no GPU node."""
    keys = ["node_name", "hardware_pool"]
    rows = nodes.select(keys).with_row_index("node")
    hosts = (
        hosts.with_columns(attempts["hardware_pool"].gather(hosts["job"]))
        .join(rows, on=keys, how="left", maintain_order="left")
        .join(
            rows.group_by("node_name").agg(first=pl.col("node").min()),
            on="node_name",
            maintain_order="left",
        )
        .with_columns(node=pl.coalesce("node", "first"))
    )
    is_kept = bools(attempts["is_measured"].to_numpy())
    is_kept[hosts["job"].to_numpy()] = True
    job = (np.cumsum(is_kept) - 1)[hosts["job"].to_numpy()]
    return attempts.filter(is_kept), hosts.with_columns(job=job)


def _hardware(nodes: pl.DataFrame, placed: Placements, resource: int) -> Hardware:
    _, pool = row_kinds(nodes.select("hardware_pool"))
    seen, listed = seen_sizes(placed, pool, resource), totals(nodes)
    is_listed = listed[:, resource] > 0
    # CPUs and memory can be oversubscribed, and a listed size then holds no job back.
    size = np.maximum(seen, listed)
    size[:, resource] = np.where(is_listed, listed[:, resource], seen[:, resource].clip(1))
    kinds, kind = row_kinds(pl.DataFrame({"pool": pool, "size": size[:, resource]}))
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


def _groups(attempts: pl.DataFrame, nodes: pl.DataFrame) -> list[tuple[set[str], Bools]]:
    """Pools that the config cuts from the same hardware have their nodes between them."""
    keys = ["pool", "hardware_pool"]
    pairs = pl.concat([attempts.filter("is_measured", "has_run").select(keys), nodes.select(keys)])
    groups: list[set[Any]] = []
    for pair in map(set, pairs.unique().sort(keys).rows()):
        joined = pair.union(*(group for group in groups if group & pair))
        groups = [group for group in groups if not group & pair] + [joined]
    return [(group, bools(nodes["pool"].is_in(list(group)))) for group in groups]


def _requests(
    attempts: pl.DataFrame, placed: Placements, node_set: Ints, largest: Ints, resource: int
) -> tuple[Requests, Ints]:
    total = totals(attempts)
    hosts = np.bincount(placed.job, minlength=attempts.height)
    # Until it starts, a job that names no number of nodes is recorded as wanting one.
    asked = np.maximum(whole(attempts["nodes"]), -(-total[:, resource] // largest.clip(1)))
    count = np.where(hosts > 0, hosts, asked.clip(1))
    # A job without GPUs may have had other nodes besides these.
    is_unmeasured = ~attempts["is_measured"].to_numpy()[placed.job]
    total[placed.job[is_unmeasured]] = (placed.share * hosts[placed.job, None])[is_unmeasured]
    ran_on = np.full(offsets(count)[-1], NONE, np.int64)
    ran_on[np.repeat(hosts > 0, count)] = placed.node
    return make_requests(total, nodes=count, node_set=node_set), ran_on
