"""The work that a scenario loses or moves. None of it leaves the replay, so no wait gains by it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.cluster.nodes import node_sets
from slurmcap.cluster.scenario import Scenario
from slurmcap.config import Resource
from slurmcap.model import WORK, Model, Prediction, Workload
from slurmcap.model.hardware import retired_nodes
from slurmcap.model.time_limits import with_time_limits
from slurmcap.units import HOUR


@dataclass(frozen=True)
class Jobs:
    count: int
    users: int
    hours: float  # all that they ran, in GPU-hours or CPU-hours


@dataclass(frozen=True)
class LostWork:
    cannot_run: Jobs  # too large for every node, or for a limit
    past_time_limit: Jobs
    moved: Jobs  # they asked for retired nodes, and take others: not lost, if they can
    asked_too_long: Jobs  # they end within a new time limit: not lost, if they ask for less
    preempted_hours: float

    @property
    def hours(self) -> float:
        return self.cannot_run.hours + self.past_time_limit.hours + self.preempted_hours


def lost_work(
    model: Model, workload: Workload, scenario: Scenario, prediction: Prediction, resource: Resource
) -> LostWork:
    """`prediction` is narrowed to `resource`."""
    limits = with_time_limits(model, scenario, workload.jobs, workload.as_of)["time_limit_seconds"]
    # The replay cuts a job that cannot run into pieces, so its own rows lack the whole size.
    whole = workload.jobs.select(
        "attempt", "node_set", hours=WORK / HOUR, is_cut=pl.col("time_limit_seconds") > limits
    ).unique("attempt")
    jobs = prediction.attempts.filter("is_first", "has_run").join(whole, on="attempt")

    def those(condition: pl.Expr) -> Jobs:
        own = jobs.filter(condition)
        return Jobs(
            count=-(-own.height // prediction.replays),
            users=own["user_name"].drop_nulls().n_unique(),
            hours=float(own["hours"].sum()) / prediction.replays,
        )

    fits = ~pl.col("is_oversized")
    return LostWork(
        cannot_run=those(~fits),
        past_time_limit=those(fits & pl.col("is_overlong")),
        moved=those(fits & pl.col("node_set").is_in(_emptied_sets(model, scenario, resource))),
        asked_too_long=those(fits & pl.col("is_cut")),
        preempted_hours=_preempted_hours(prediction, is_today=scenario == Scenario()),
    )


def _preempted_hours(prediction: Prediction, *, is_today: bool) -> float:
    """The recorded hours, changed as the replay's change: a fall in proportion, a rise in hours.

    Otherwise the replay's own error would pass for an effect of the scenario.
    """
    then, record = prediction.lost_hours(), prediction.record
    if record is None or is_today:
        return then
    recorded, replayed = record.observed.lost_hours(), record.replayed.lost_hours()
    return recorded * then / replayed if then < replayed else recorded + then - replayed


def _emptied_sets(model: Model, scenario: Scenario, resource: Resource) -> list[int]:
    nodes = model.cluster.nodes
    had = node_sets(nodes) & (nodes.capacity[:, PLACES[resource]] > 0)
    left = np.delete(had, retired_nodes(model, scenario), axis=1)
    emptied: list[int] = np.flatnonzero(had.any(axis=1) & ~left.any(axis=1)).tolist()
    return emptied
