"""Which nodes each job was allowed to use.

Where no listing says, a partition is the nodes that its jobs ran on. That loses little: had
another of its nodes been free while its jobs waited, they would have run there too.
"""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.layout import partitions_of
from slurmcap.analysis.recorded.placements import Placements
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Bools, Ints, bools

_PLAIN_FEATURES = re.compile(r"[\w.:=-]+(?:[&,|][\w.:=-]+)*")


def allowed_nodes(
    attempts: pl.DataFrame, placed: Placements, nodes: pl.DataFrame, pools: dict[str, str]
) -> tuple[Bools, Ints]:
    """The table of (node set, node), and each attempt's set. `pools` is by GPU type."""
    partitions = _seen(attempts["partition_name"], placed, nodes.height)
    gpu_types = _seen(attempts["gpu_type"], placed, nodes.height)
    constrained = _seen(attempts["constraints"], placed, nodes.height)
    shared = np.zeros(nodes.height, np.bool_)
    shared[placed.node[attempts["is_gpu_shared"].to_numpy()[placed.job]]] = True
    features: dict[str, Bools] = defaultdict(lambda: np.zeros(nodes.height, np.bool_))
    is_split = nodes["node_name"].is_duplicated()
    for place, node in enumerate(nodes.iter_rows(named=True)):
        for name in node["partition_names"] or ():
            partitions[name][place] = True
        for name in node["features"] or ():
            features[name][place] = True
        for entry in node["gpus_by_type"] or ():
            if not is_split[place] or pools.get(entry["gpu_type"]) == node["hardware_pool"]:
                gpu_types[entry["gpu_type"]][place] = True
                shared[place] |= bool(entry["gpu_shards"] or entry["mps_count"])

    keys = ["partition_name", "wanted_gpu_type", "constraints", "hardware_pool"]
    keys += ["resource", "is_gpu_shared", "gpu_fraction"]
    kinds, kind = row_kinds(attempts.select(keys))
    table = np.ones((kinds.height, nodes.height), np.bool_)
    for allowed, row in zip(table, kinds.iter_rows(), strict=True):
        partition, gpu_type, wanted, hardware, resource, is_shared, part_size = row
        own = np.any([partitions[name] for name in partitions_of(partition)], axis=0)
        is_of_resource = bools(nodes["resource"] == resource)
        if resource == "gpu":
            _narrow(allowed, is_of_resource)
        if not (own & allowed).any():
            own = is_of_resource & bools(nodes["hardware_pool"] == hardware)
        _narrow(allowed, own)
        if resource == "gpu":
            # A request is one number, so it only suits nodes that count GPUs in the same parts.
            _narrow(allowed, bools(nodes["part_size"] == part_size))
        if is_shared:
            _narrow(allowed, shared)
        if gpu_type:
            _narrow(allowed, gpu_types[gpu_type])
        if wanted:
            _narrow(allowed, _with_features(wanted, features, nodes.height) | constrained[wanted])
    table[kind[placed.job], placed.node] = True
    sets, set_of_kind = np.unique(table, axis=0, return_inverse=True)
    return sets, set_of_kind[kind]


def _seen(column: pl.Series, placed: Placements, count: int) -> dict[str, Bools]:
    """For each value, the nodes on which an attempt with it ran."""
    kinds, kind = row_kinds(column.to_frame())
    table = np.zeros((kinds.height, count), np.bool_)
    table[kind[placed.job], placed.node] = True
    seen = dict(zip(kinds.to_series(), table, strict=True))
    return defaultdict(lambda: np.zeros(count, np.bool_), seen)


def _narrow(allowed: Bools, to: Bools) -> None:
    """A condition that no node is known to meet says nothing."""
    if (allowed & to).any():
        allowed &= to


def _with_features(wanted: str, features: dict[str, Bools], count: int) -> Bools:
    """Slurm reads `a&b|c` from left to right. Brackets and counts are left to the evidence."""
    if not _PLAIN_FEATURES.fullmatch(wanted):
        return np.zeros(count, np.bool_)
    first, *rest = re.split(r"([&,|])", wanted)
    found = features[first]
    for operator, name in zip(rest[::2], rest[1::2], strict=True):
        found = found | features[name] if operator == "|" else found & features[name]
    return found
