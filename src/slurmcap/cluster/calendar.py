"""When nodes could not be used: outages, and reservations.

Times are seconds since the epoch. An interval includes its start and not its end, and either
may be infinite. Intervals on one node may overlap: their amounts then add up.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.cluster.arrays import Floats, Ints, floats, ints, offsets
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import RESOURCES, Nodes

ABSENT = 0  # not yet installed, or retired: this is how capacity changes over time
DOWN = 1  # down or drained: nothing starts there, and what runs there carries on
FAILED = 2  # down, and a replay also ends the jobs that run there


class Outages(NamedTuple):
    """One row for each node and interval. The scheduler does not see an outage coming."""

    node: Ints
    start_at: Floats
    end_at: Floats
    amount: Ints  # (row, resource)
    kind: Ints


class Reservations(NamedTuple):
    """One row for each reservation and node, by node and then by start.

    Other jobs may not start there if their time limit would run into it.
    """

    node: Ints
    start_at: Floats
    end_at: Floats
    amount: Ints  # (row, resource)
    reservation: Ints  # what `Requests.reservation` refers to
    node_first: Ints  # node n has the rows node_first[n] to node_first[n + 1]


def make_outages(
    nodes: Nodes,
    node: ArrayLike = (),
    start_at: ArrayLike = (),
    end_at: ArrayLike = (),
    *,
    kind: ArrayLike = DOWN,
    amount: ArrayLike | None = None,
) -> Outages:
    """Outages of whole nodes, or of these `amounts` of them, as a flat pool needs."""
    node, start_at, end_at, amount = _intervals(nodes, node, start_at, end_at, amount)
    return Outages(node, start_at, end_at, amount, ints(kind, len(node)))


def make_reservations(
    nodes: Nodes,
    node: ArrayLike = (),
    start_at: ArrayLike = (),
    end_at: ArrayLike = (),
    *,
    reservation: ArrayLike = 0,
    amount: ArrayLike | None = None,
) -> Reservations:
    """Reservations of whole nodes, or of these `amounts` of them."""
    node, start_at, end_at, amount = _intervals(nodes, node, start_at, end_at, amount)
    order = np.lexsort((start_at, node))
    return Reservations(
        node=node[order],
        start_at=start_at[order],
        end_at=end_at[order],
        amount=amount[order],
        reservation=ints(reservation, len(node))[order],
        node_first=offsets(np.bincount(node, minlength=len(nodes.pool))),
    )


def _intervals(
    nodes: Nodes, node: ArrayLike, start_at: ArrayLike, end_at: ArrayLike, amount: ArrayLike | None
) -> tuple[Ints, Floats, Floats, Ints]:
    node = ints(node)
    start_at, end_at = floats(start_at, len(node)), floats(end_at, len(node))
    if ((node < 0) | (node >= len(nodes.pool))).any():
        raise ValueError("an interval names a node that the cluster does not have")
    if not (start_at <= end_at).all():
        raise ValueError("an interval must not end before it starts")
    taken = nodes.capacity[node] if amount is None else amount
    return node, start_at, end_at, ints(np.broadcast_to(taken, (len(node), RESOURCES)))


@kernel
def reserved_from(
    reservations: Reservations, node: int, resource: int, since: float, until: float, own: int
) -> int:
    """The most of a node that is kept at once from a job that runs from `since` to `until`.

    `own` is the reservation that the job may use, or NONE.
    """
    most = 0
    rows = range(reservations.node_first[node], reservations.node_first[node + 1])
    for row in rows:
        if reservations.start_at[row] >= until:
            break
        if reservations.end_at[row] > since:
            moment = max(since, reservations.start_at[row])
            most = max(most, _reserved_at(reservations, node, resource, moment, own))
    return most


@kernel
def _reserved_at(
    reservations: Reservations, node: int, resource: int, moment: float, own: int
) -> int:
    total = 0
    for row in range(reservations.node_first[node], reservations.node_first[node + 1]):
        is_open = reservations.start_at[row] <= moment < reservations.end_at[row]
        if is_open and reservations.reservation[row] != own:
            total += reservations.amount[row, resource]
    return total
