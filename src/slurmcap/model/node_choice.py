"""Which nodes each job may use, once some have been added and others retired."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.layout import partitions_of
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import NONE, Bools, Ints
from slurmcap.cluster.scenario import NodeType

_WISHES = (
    "node_set",
    "partition_name",
    "resource",
    "gpu_fraction",
    "wanted_gpu_type",
    "constraints",
)


def node_choice(
    jobs: pl.DataFrame,
    had: Bools,
    like: Ints,
    capacity: Ints,
    retired: list[int],
    types: Mapping[int, NodeType],
) -> tuple[Bools, Ints]:
    """A table of (choice, node), and each job's choice.

    `had` is the table of (node set, node) as it was. A node is `like` one of those, or else has one
    of the new `types`. A job whose nodes are all retired may use any other of its partition.
    """
    wishes, choice = row_kinds(jobs.select(_WISHES))
    table = had[wishes["node_set"].to_numpy()][:, like] & (like != NONE)
    # A request is one number, so it only suits nodes that count GPUs in the same parts.
    partitions: dict[tuple[object, ...], Bools] = defaultdict(lambda: np.zeros(len(like), np.bool_))
    for allowed, (_, partition, resource, fraction, _, _) in zip(table, wishes.rows(), strict=True):
        partitions[partition, resource, fraction] |= allowed
    is_left = ~np.isin(np.arange(len(like)), retired)
    for allowed, wish in zip(table, wishes.rows(), strict=True):
        _, partition, resource, fraction, gpu_type, constraints = wish
        is_usable = capacity[:, PLACES[resource]] > 0
        is_displaced = not (allowed & is_usable & is_left).any()
        if is_displaced:
            allowed |= partitions[partition, resource, fraction]
        for row, kind in types.items():
            is_in_partition = not kind.partitions or set(kind.partitions) & {
                *partitions_of(partition)
            }
            is_wanted = constraints is None and gpu_type in (None, kind.gpu_type or kind.name)
            is_suited = is_usable[row] and (resource == "cpu" or fraction == 1)
            allowed[row] = bool(is_in_partition and is_suited and (is_wanted or is_displaced))
    return table, choice
