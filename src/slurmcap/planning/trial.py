"""One prediction, boiled down to the figures that the plan weighs. It can run on any machine."""

import math
from dataclasses import dataclass, replace

import polars as pl

from slurmcap.analysis.targets import achieved_seconds
from slurmcap.config import Resource
from slurmcap.model import Model, Result, Workload, predict
from slurmcap.planning.option import Option
from slurmcap.planning.promises import Judge, Promise, Waited
from slurmcap.planning.thresholds import FEWEST_JOBS

# The columns by which the plan says who would wait longer.
GROUPS = ("tier", "job_class", "account", "user_name")


@dataclass(frozen=True)
class Trial:
    option: Option
    growth: tuple[tuple[str, float], ...] = ()  # by pool: a factor on today's work
    without_user: str | None = None
    has_filler: bool = False


@dataclass(frozen=True)
class Waits:
    count: int
    mean_seconds: float | None  # None where jobs could never start
    p95_seconds: float | None


@dataclass(frozen=True)
class Figures:
    """Of the GPU jobs or of the CPU jobs, without filler."""

    waits: Waits  # without the jobs in a condo's partitions
    by_tier: dict[str, Waits]
    mean_seconds: dict[tuple[str, str], float]  # by one of GROUPS and its value
    utilization: float | None
    fairness: float | None
    never_started: int  # they ran in the record, and no longer can
    interrupted: int


@dataclass(frozen=True)
class Outcome:
    promises: dict[Promise, Waited]
    resources: dict[Resource, Figures]
    by_pool: dict[str, Waits]
    utilization: dict[str, float | None]  # by pool
    lost_hours: dict[str, float]  # by pool: to preemption and to checkpoints


@dataclass(frozen=True)
class Predictor:
    model: Model
    workload: Workload
    judge: Judge

    def run(self, trial: Trial) -> Outcome:
        return self._outcome(self.predicted(trial))

    def predicted(self, trial: Trial) -> Result:
        jobs = self.workload.jobs
        if not trial.has_filler:
            jobs = jobs.filter(~pl.col("is_filler"))
        workload = replace(self.workload, jobs=jobs)
        if trial.growth:
            factor = pl.col("pool").replace_strict(
                dict(trial.growth), default=1.0, return_dtype=pl.Float64
            )
            workload = workload.scaled(pl.when("is_filler").then(1.0).otherwise(factor))
        if trial.without_user:
            jobs = workload.jobs.filter(pl.col("user_name").ne_missing(trial.without_user))
            workload = replace(workload, jobs=jobs)
        found = predict(self.model, workload, trial.option.scenario(self.model.settings))
        return replace(found, record=None).of(is_filler=False)

    def _outcome(self, result: Result) -> Outcome:
        hours = (pl.col("lost_hours") + pl.col("overhead_hours")).sum() / result.replays
        return Outcome(
            promises=self.judge.waited(result),
            resources={
                own: _figures(result.of(resource=own), self.judge) for own in self.judge.promises
            },
            by_pool=_waits_by(result, "pool"),
            utilization={pool: _rounded(result.utilization(pool)) for pool in result.capacity},
            lost_hours=dict(
                result.attempts.group_by("pool").agg(hours.round(1)).sort("pool").rows()
            ),
        )


def _figures(result: Result, judge: Judge) -> Figures:
    rows = _ran(result)
    seconds = pl.col("queued_seconds")
    means = {
        (column, name): round(mean)
        for column in GROUPS
        for name, mean, count in rows.select(column, seconds)
        .filter(seconds.is_finite(), pl.col(column).is_not_null())
        .group_by(column)
        .agg(seconds.mean(), pl.len())
        .sort(column)
        .rows()
        if count >= FEWEST_JOBS * result.replays
    }
    return Figures(
        waits=_waits(rows.filter(judge.condo() == ""), result.replays),
        by_tier=_waits_by(result, "tier"),
        mean_seconds=means,
        utilization=_rounded(result.utilization()),
        fairness=_rounded(result.fairness()),
        never_started=result.never_started(),
        interrupted=result.preemptions(),
    )


def _ran(result: Result) -> pl.DataFrame:
    rows = result.attempts.select("pool", "partition_name", *GROUPS, "queued_seconds", "has_run")
    return rows.filter("has_run", pl.col("queued_seconds").is_not_null())


def _waits_by(result: Result, column: str) -> dict[str, Waits]:
    parts = _ran(result).select(column, "queued_seconds").partition_by(column, as_dict=True)
    return {str(name): _waits(own, result.replays) for (name,), own in sorted(parts.items())}


def _waits(rows: pl.DataFrame, replays: int) -> Waits:
    seconds = rows["queued_seconds"].to_numpy()
    figures = (
        (float(seconds.mean()), achieved_seconds(seconds, 95)) if rows.height else [math.inf] * 2
    )
    mean, p95 = (round(own, 1) if math.isfinite(own) else None for own in figures)
    return Waits(round(len(seconds) / replays), mean, p95)


def _rounded(share: float | None) -> float | None:
    """The last digits of a sum depend on how many threads made it."""
    return None if share is None else round(share, 4)
