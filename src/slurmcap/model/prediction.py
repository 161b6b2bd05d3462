"""The one way to a predicted wait: the replay, held to the record, with a range."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from slurmcap.cluster.scenario import Scenario
from slurmcap.model.correction import corrected, with_unexplained
from slurmcap.model.model import Model
from slurmcap.model.record import Record
from slurmcap.model.refusals import refuse_mistakes
from slurmcap.model.replays import replay_jobs
from slurmcap.model.result import Result, Stats
from slurmcap.model.uncertainty import with_ranges
from slurmcap.model.workload import Workload


@dataclass(frozen=True)
class Prediction(Result):
    """A result whose `stats` have ranges, where there is a record to measure them by."""

    record: Record | None = None

    def of(self, **names: object) -> Self:
        narrowed = super().of(**names)
        return replace(narrowed, record=self.record and self.record.of(**names))

    def stats(
        self, pool: str | None = None, tier: str | None = None, *, with_filler: bool = True
    ) -> Stats:
        own = self.of(pool=pool, tier=tier, is_filler=None if with_filler else False)
        stats = Result.stats(own)
        if own.record is None or own.record.check.has_failed:
            return stats
        return with_ranges(stats, own.record.observed, own.record.bare)


def predict(model: Model, workload: Workload, scenario: Scenario | None = None) -> Prediction:
    """With nothing changed, the fitted period's own jobs get their recorded waits.

    So do they in every scenario if the model has failed its check, which the caller must then say.
    """
    scenario, record = scenario or Scenario(), model.record
    refuse_mistakes(model, workload, scenario)
    if scenario.assumptions.scheduler != "fitted":
        return Prediction(**vars(replay_jobs(model, workload, scenario)))
    if record is None:
        bare = replay_jobs(model, workload, scenario)
        return Prediction(**vars(bare.carrying(pl.col("unexplained_seconds"))))
    is_today = workload is record.workload and scenario == Scenario()
    if record.check.has_failed or (is_today and record.waits):
        return Prediction(**vars(record.observed), record=record)
    result = with_unexplained(replay_jobs(model, workload, scenario), record)
    return Prediction(**vars(corrected(result, record, workload.to_at)), record=record)
