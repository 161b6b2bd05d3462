"""Lays out a cluster node by node, from its listing of nodes and from where its jobs ran."""

from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.hardware import Hardware, reconcile
from slurmcap.analysis.recorded.layout import Layout, measured_resource, read_capacity
from slurmcap.analysis.recorded.node_sets import allowed_nodes
from slurmcap.analysis.recorded.placements import Placements, list_hosts, place, seen_sizes, totals
from slurmcap.analysis.recorded.tables import moments, read_table, row_kinds, whole
from slurmcap.cluster.arrays import NONE, Bools, Ints, bools, floats, ints, offsets
from slurmcap.cluster.nodes import GPU, RESOURCES, Requests, make_nodes, make_requests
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
    attempts, hosts = _on_these_nodes(attempts, hosts, names)
    from_at = read_table(history, "covered_spans")["from_at"].to_list()
    placed = place(attempts, hosts, names, min(from_at, default=history.period.from_at.timestamp()))
    sets, node_set = allowed_nodes(attempts, placed, nodes)
    capacity = read_capacity(history)
    hardware, absences = reconcile(
        _hardware(nodes, placed, resource), _groups(attempts, nodes), capacity, placed, sets
    )
    pool_names = sorted({*capacity.amounts, *nodes["pool"]})
    pool = ints([pool_names.index(name) for name in nodes["pool"]])[hardware.like]
    sets = sets[:, hardware.like]
    largest = (sets * hardware.size[:, resource]).max(axis=1)[node_set]
    requests, ran_on = _requests(attempts, placed, node_set, largest, resource)
    return Layout(
        nodes=make_nodes(hardware.size, pool=pool, sets=sets, resource=resource),
        node_names=names + [""] * (len(pool) - len(names)),
        pool_names=pool_names,
        absences=absences,
        hosts={name: (row, hardware.size[row]) for row, name in enumerate(names)},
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
    """The view `nodes`, for every node that has the resource, with the pool that used it most."""
    ran = attempts.select(
        "pool", "hardware_pool", "gpu_fraction", "is_measured",
        seconds=pl.col("used_until_at") - pl.col("used_from_at"),
    )  # fmt: skip
    used = (
        ran[hosts["job"]]
        .with_columns(hosts["node_name"])
        .filter("is_measured")
        .group_by("node_name", "pool", "hardware_pool")
        .agg(pl.col("seconds").sum(), used_fraction=pl.col("gpu_fraction").mean())
        .sort("seconds", "pool", "hardware_pool")
        .unique("node_name", keep="last")
    )
    listed = read_table(history, "nodes").filter(pl.col(column) > 0)
    pools = read_table(history, "node_pools").select(
        "node_name", listed_pool=f"{history.period.resource}_pool"
    )
    [site] = read_table(history, "clusters").to_dicts()
    if column == "cpus":
        unused = pl.coalesce("listed_pool", pl.lit(site["cpu_pool"] or "all"))
    else:
        unused = pl.col("listed_pool").fill_null("untyped" if site["has_gpu_types"] else "all")
    return (
        used.join(listed, on="node_name", how="full", coalesce=True)
        .join(pools, on="node_name", how="left")
        .with_columns(pl.col("pool", "hardware_pool").fill_null(unused))
        .sort("node_name")
    )


def _on_these_nodes(
    attempts: pl.DataFrame, hosts: pl.DataFrame, names: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Drops the jobs without GPUs that touched no GPU node."""
    hosts = hosts.filter(pl.col("node_name").is_in(names))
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
    fraction = nodes["gpu_fraction"].fill_null(nodes["used_fraction"]).fill_null(1)
    return Hardware(
        size=np.where(listed > 0, size, of_kind[kind]),
        fraction=floats(fraction if resource == GPU else 1, nodes.height),
        is_listed=is_listed,
        since=moments(nodes["valid_from_at"], -np.inf),
        until=moments(nodes["valid_to_at"], np.inf),
        like=ints(range(nodes.height)),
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
    is_guest = ~attempts["is_measured"].to_numpy()[placed.job]
    total[placed.job[is_guest]] = (placed.share * hosts[placed.job, None])[is_guest]
    ran_on = np.full(offsets(count)[-1], NONE, np.int64)
    ran_on[np.repeat(hosts > 0, count)] = placed.node
    return make_requests(total, nodes=count, node_set=node_set), ran_on
