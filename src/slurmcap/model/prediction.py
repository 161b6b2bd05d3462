"""The one way to a predicted wait: the replay, held to the record, with a range."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import polars as pl

from slurmcap.cluster.scenario import Scenario
from slurmcap.model.anchoring.anchored import anchored
from slurmcap.model.anchoring.crowding import with_plain_replay
from slurmcap.model.anchoring.earlier import Earlier
from slurmcap.model.anchoring.ranges import EarlierWeeks
from slurmcap.model.correction import corrected, with_unexplained
from slurmcap.model.model import Model
from slurmcap.model.record import Record
from slurmcap.model.refusals import refuse_mistakes
from slurmcap.model.replays import replay_jobs
from slurmcap.model.result import NAMES, Result, Stats
from slurmcap.model.uncertainty import with_ranges
from slurmcap.model.workload import WORK, Workload
from slurmcap.units import DAY


@dataclass(frozen=True)
class Prediction(Result):
    """A result whose `stats` have ranges, where there is a record to measure them by."""

    record: Record | None = None
    earlier_weeks: EarlierWeeks | None = None  # in its place, for jobs that it has not seen

    def of(self, **names: object) -> Self:
        narrowed = super().of(**names)
        return replace(
            narrowed,
            record=self.record and self.record.of(**names),
            earlier_weeks=self.earlier_weeks and self.earlier_weeks.of(**names),
        )

    def stats(
        self, pool: str | None = None, tier: str | None = None, *, with_filler: bool = True
    ) -> Stats:
        own = self.of(pool=pool, tier=tier, is_filler=None if with_filler else False)
        stats = Result.stats(own)
        if own.earlier_weeks:
            return own.earlier_weeks.with_ranges(stats)
        resources = own.attempts["resource"]
        if own.record is None or resources.is_in(own.record.check.failed_resources).any():
            return stats
        return with_ranges(stats, own.record.observed, own.record.bare)


def predict(model: Model, workload: Workload, scenario: Scenario | None = None) -> Prediction:
    """With nothing changed, the fitted period's own jobs get their recorded waits.

    So do they in every scenario if the model has failed its check, which the caller must then say.
    """
    scenario, record = scenario or Scenario(), model.record
    refuse_mistakes(model, workload, scenario)
    if record is None or scenario.assumptions.scheduler != "fitted":
        return Prediction(**vars(replay_jobs(model, workload, scenario)))
    if workload.earlier:
        return _of_new_jobs(model, record, workload, workload.earlier, scenario)
    is_today = workload is record.workload and scenario == Scenario()
    if record.check.has_failed or (is_today and record.waits):
        return Prediction(**vars(record.observed), record=record)
    return Prediction(**vars(_what_if(model, record, workload, scenario)), record=record)


def _what_if(
    model: Model,
    record: Record,
    workload: Workload,
    scenario: Scenario,
    most_queued: float = math.inf,
) -> Result:
    failed = record.check.failed_resources
    workload = replace(workload, jobs=workload.jobs.filter(~pl.col("resource").is_in(failed)))
    result = with_unexplained(replay_jobs(model, workload, scenario, most_queued), record)
    result = corrected(result, record, workload.to_at)
    for resource in failed:
        result = result.with_waits_of(record.observed.of(resource=resource))
    return result


def _of_new_jobs(
    model: Model, record: Record, workload: Workload, earlier: Earlier, scenario: Scenario
) -> Prediction:
    if scenario != Scenario(add_nodes=scenario.add_nodes):
        raise ValueError("the record would blunt this change: ask it of the model's own jobs")
    today = {name: pool.capacity for name, pool in model.pools.items()}
    then = today | {
        name: today[name] + nodes * model.pools[name].node_size
        for name, nodes in scenario.add_nodes.items()
    }
    jobs = workload.jobs.with_row_index("job").filter("is_arrival")
    crowded = with_plain_replay(earlier, jobs, today, then)
    # Their real queue is unknown, and one array can make it longer than any before.
    busiest_day = jobs.select((pl.col("eligible_at") // DAY).unique_counts().max()).item() or 0
    most_queued = record.check.allowed_queue + busiest_day
    replay = partial(_what_if, model, record, workload, scenario, most_queued)
    found = anchored(crowded, earlier, record, replay)
    attempts = jobs.join(found.waits, on="job", maintain_order="left").select(
        *(*NAMES, "job", "attempt", "eligible_at", "run_seconds", "wait_seconds"),
        queued_seconds="wait_seconds",
        **dict.fromkeys(("replay", "carried_seconds", "lost_hours", "overhead_hours"), 0),
        **{"is_first": True, "is_oversized": False, "is_overlong": False, "is_preempted": False},
    )
    work = dict(jobs.group_by("pool").agg(WORK.sum()).rows())
    seconds = sum(end - start for start, end in workload.spans)
    in_use = {name: work.get(name, 0) / seconds for name in then}
    resources = record.observed.resources
    return Prediction(attempts, 1, model.tiers, then, in_use, resources, None, found.weeks)
