"""Carries a period's hardware, outages and reservations forward to another stretch of time."""

import math

import numpy as np

from slurmcap.cluster.arrays import Floats, Ints, ints
from slurmcap.cluster.calendar import ABSENT, Outages, Reservations, make_outages, make_reservations
from slurmcap.cluster.model import Cluster
from slurmcap.model.model import Model
from slurmcap.model.workload import Workload
from slurmcap.units import WEEK


def absent_at_end(outages: Outages, to_at: float) -> Ints:
    """The rows that say what was missing at a period's last moment."""
    is_open = (outages.start_at < to_at) & (outages.end_at >= to_at)
    return np.flatnonzero((outages.kind == ABSENT) & is_open)


def cluster_for(model: Model, workload: Workload) -> Cluster:
    if workload.as_of is None:
        return model.cluster
    nodes, outages, reservations = model.cluster
    gone = absent_at_end(outages, model.to_at)
    down, start_at, end_at = _repeated(outages, model, workload)
    is_down = outages.kind[down] != ABSENT
    rows = np.concatenate([gone, down[is_down]])
    always = np.full(len(gone), math.inf)
    future_outages = make_outages(
        nodes,
        outages.node[rows],
        np.concatenate([-always, start_at[is_down]]),
        np.concatenate([always, end_at[is_down]]),
        kind=outages.kind[rows],
        amount=outages.amount[rows],
    )
    rows, start_at, end_at = _repeated(reservations, model, workload)
    future_reservations = make_reservations(
        nodes,
        reservations.node[rows],
        start_at,
        end_at,
        reservation=reservations.reservation[rows],
        amount=reservations.amount[rows],
    )
    return Cluster(nodes, future_outages, future_reservations)


def _repeated(
    intervals: Outages | Reservations, model: Model, workload: Workload
) -> tuple[Ints, Floats, Floats]:
    """The period's intervals over and over, as far as the workload goes: rows, starts and ends."""
    length = model.to_at - model.from_at
    start_at = intervals.start_at.clip(model.from_at, model.to_at)
    end_at = intervals.end_at.clip(model.from_at, model.to_at)
    # Less than a week says nothing of how often nodes are out.
    if length < WEEK:
        return ints([]), start_at[:0], end_at[:0]
    rows = np.flatnonzero(start_at < end_at)
    first, last = ((at - model.from_at) // length for at in (workload.from_at, workload.to_at))
    shifts = np.arange(first, last + 1)[:, None] * length
    starts, ends = (start_at[rows] + shifts).ravel(), (end_at[rows] + shifts).ravel()
    return np.tile(rows, len(shifts)), starts, ends
