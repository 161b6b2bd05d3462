"""Reads the recorded schedule from the warehouse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.by_node import lay_out_nodes
from slurmcap.analysis.recorded.gpu_parts import in_parts
from slurmcap.analysis.recorded.layout import Layout, NodeInterval
from slurmcap.analysis.recorded.pools import lay_out_pools
from slurmcap.analysis.recorded.schedule import PLACES, Recorded
from slurmcap.analysis.recorded.settings import read_settings
from slurmcap.analysis.recorded.tables import read_table
from slurmcap.cluster.arrays import NONE, Ints, ints
from slurmcap.cluster.calendar import (
    ABSENT,
    DOWN,
    Outages,
    Reservations,
    make_outages,
    make_reservations,
)
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import CPU, RESOURCES
from slurmcap.cluster.settings.access import with_open_partitions
from slurmcap.warehouse.history import History


def read_attempts(history: History) -> pl.DataFrame:
    return read_table(history.of(None), "recorded_attempts")


def read_recorded(history: History, attempts: pl.DataFrame | None = None) -> Recorded:
    """The period's schedule, or that of these attempts, with the columns of `read_attempts`."""
    attempts = in_parts(read_attempts(history) if attempts is None else attempts).sort(
        pl.coalesce("eligible_at", "used_from_at"), "submitted_at", "job_id_raw", "attempt_id"
    )
    settings = read_settings(history)
    attempts = with_open_partitions(settings.at(history.period.to_at.timestamp() - 1), attempts)
    layout = lay_out_nodes(history, attempts) or lay_out_pools(history, attempts)
    reservations, names = _reservations(history, layout, attempts)
    own = attempts["reservation"].cast(pl.Enum(names), strict=False).to_physical()
    return Recorded(
        cluster=Cluster(layout.nodes, _outages(history, layout), reservations),
        node_names=layout.node_names,
        pool_names=[name for _, name in layout.pools],
        pool_resources=[resource for resource, _ in layout.pools],
        reservation_names=names,
        has_inferred_nodes=layout.has_inferred_nodes,
        attempts=attempts,
        requests=layout.requests._replace(reservation=ints(own.cast(pl.Int64).fill_null(NONE))),
        ran_on=layout.ran_on,
        from_at=history.period.from_at.timestamp(),
        to_at=history.period.to_at.timestamp(),
        settings=settings,
    )


def _intervals(history: History, view: str, *order: str) -> Iterator[dict[str, Any]]:
    """The rows that did not end before the period."""
    rows = read_table(history, view).with_columns(pl.col("to_at").fill_null(np.inf))
    since = pl.col("from_at").clip(history.period.from_at.timestamp())
    return rows.filter(pl.col("to_at") > since).sort(*order, "from_at").iter_rows(named=True)


def _outages(history: History, layout: Layout) -> Outages:
    down = [
        NodeInterval(node, row["from_at"], row["to_at"], size)
        for row in _intervals(history, "node_outages", "node_name")
        for node, size in layout.hosts.get(row["node_name"], ())
    ]
    kind = [ABSENT] * len(layout.absences) + [DOWN] * len(down)
    return make_outages(layout.nodes, **_columns(layout.absences + down), kind=kind)


def _reservations(
    history: History, layout: Layout, attempts: pl.DataFrame
) -> tuple[Reservations, list[str]]:
    gaps: list[NodeInterval] = []
    names: dict[str, int] = {}
    number = []
    for row in _intervals(history, "reservations", "reservation"):
        for node, amount in _reserved(row, layout, attempts):
            gaps.append(NodeInterval(node, row["from_at"], row["to_at"], amount))
            number.append(names.setdefault(row["reservation"], len(names)))
    return make_reservations(layout.nodes, **_columns(gaps), reservation=number), list(names)


def _reserved(
    row: dict[str, Any], layout: Layout, attempts: pl.DataFrame
) -> list[tuple[int, Ints]]:
    """Whole nodes, unless it counts fewer CPUs than its nodes have: then only what it counts."""
    stated = ints([row["gpus"] or 0, row["cpus"] or 0, 0])
    if row["node_names"]:
        hosts = [host for name in row["node_names"] for host in layout.hosts.get(name, ())]
    elif layout.nodes.is_flat.any():
        # Only where a resource has one pool is it known which pool was meant.
        resources = [resource for resource, _ in layout.pools]
        return [
            (pool, np.eye(RESOURCES, dtype=np.int64)[PLACES[own]] * stated)
            for pool, own in enumerate(resources)
            if resources.count(own) == 1 and stated[PLACES[own]]
        ]
    else:
        # sacctmgr leaves the nodes out by default, but the reservation's own jobs show some.
        is_own = (attempts["reservation"] == row["reservation"]).fill_null(False)
        ran_on = np.unique(layout.ran_on[np.repeat(is_own.to_numpy(), layout.requests.nodes)])
        hosts = [(node, layout.nodes.capacity[node]) for node in ran_on if node != NONE]
    if row["is_whole_nodes"] and not 0 < stated[CPU] < 0.9 * sum(size[CPU] for _, size in hosts):
        return hosts
    count = max(len(row["node_names"] or ()), len(hosts))
    return [(node, np.minimum(stated // count, size)) for node, size in hosts]


def _columns(gaps: list[NodeInterval]) -> dict[str, Any]:
    columns = {name: [getattr(gap, name) for gap in gaps] for name in NodeInterval._fields}
    return columns | {"amount": ints(columns["amount"]).reshape(-1, RESOURCES)}
