"""One replay as a small value, and all that is needed to run it on any machine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from slurmcap.analysis.targets import Promises
from slurmcap.cluster import scenario as what_if
from slurmcap.config import Resource
from slurmcap.model import Model, Result, Workload, predict
from slurmcap.model.hardware import whole_nodes
from slurmcap.planning.options.outcome import Outcome, summarize

ByPool = tuple[tuple[str, float], ...]


def by_pool(amounts: Mapping[str, float], usual: float = 0) -> ByPool:
    """In one form for one meaning, so that equal trials are replayed once."""
    rounded = ((pool, round(amount, 6)) for pool, amount in sorted(amounts.items()))
    return tuple((pool, amount) for pool, amount in rounded if amount != usual)


@dataclass(frozen=True)
class Scenario:
    """The demand that a replay meets."""

    growth: ByPool = ()  # factors on today's work
    weeks: tuple[int, ...] = ()  # drawn from the period's; without any, the period itself
    without_user: str | None = None
    is_recorded: bool = False  # the period just as it was, judged on the jobs that really ran


@dataclass(frozen=True)
class Apart:
    """Jobs that get nodes of their own."""

    pools: tuple[str, ...]
    column: str
    most: float
    share: float

    @property
    def applies(self) -> pl.Expr:
        is_own = pl.col("pool").is_in(list(self.pools)) & (pl.col(self.column) <= self.most)
        return is_own.fill_null(False)


@dataclass(frozen=True)
class Lever:
    """One change of policy."""

    name: str
    title: str
    apart: Apart | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)  # of a scenario
    commands: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    # If not, it rests on users changing their ways, so it is shown and never recommended.
    is_enforceable: bool = True


@dataclass(frozen=True)
class Choice:
    levers: tuple[Lever, ...] = ()
    add: ByPool = ()
    spot: ByPool = ()
    has_filler: bool = False  # filler stays in the replay, where it is in the others' way

    def with_nodes(self, amounts: Mapping[str, float]) -> Self:
        return replace(self, add=by_pool(amounts))


@dataclass(frozen=True)
class Trial:
    choice: Choice
    scenario: Scenario


@dataclass(frozen=True)
class Bench:
    model: Model
    recorded: Workload
    usual: Workload  # at most a quarter of it, on today's hardware
    promises: Promises
    resource: Resource
    set_aside: Mapping[str, float] = field(default_factory=dict)  # by pool, for serving
    spot_tiers: tuple[str, ...] = ()

    def run(self, trial: Trial) -> Outcome:
        workload, change = self._workload(trial), self._change(trial)
        apart = next((lever.apart for lever in trial.choice.levers if lever.apart), None)
        # The record is what such a replay is checked against, so it cannot also be held to it.
        model = replace(self.model, record=None) if trial.scenario.is_recorded else self.model
        result = _predict(model, workload, change, apart).of(resource=self.resource)
        if trial.scenario.is_recorded:
            result = replace(result, attempts=result.attempts.filter("has_run"))
            result = result.carrying(pl.col("unexplained_seconds"))
        return summarize(result, self.promises, workload.to_at)

    def _workload(self, trial: Trial) -> Workload:
        scenario = trial.scenario
        workload = self.recorded if scenario.is_recorded else self.usual
        jobs = workload.jobs
        if not trial.choice.has_filler:
            jobs = jobs.filter(~pl.col("is_filler"))
        workload = replace(workload, jobs=jobs)
        if scenario.weeks:
            workload = workload.resampled(scenario.weeks)
        if scenario.growth:
            factor = pl.col("pool").replace_strict(
                dict(scenario.growth), default=1.0, return_dtype=pl.Float64
            )
            workload = workload.scaled(pl.when("is_filler").then(1.0).otherwise(factor))
        jobs = workload.jobs
        if scenario.without_user:
            jobs = jobs.filter(pl.col("user_name").ne_missing(scenario.without_user))
        return replace(workload, jobs=jobs)

    def _change(self, trial: Trial) -> what_if.Scenario:
        choice = trial.choice
        add = dict(choice.add)
        if not trial.scenario.is_recorded:
            for name, amount in self.set_aside.items():
                pool = self.model.pools[name]
                most = math.floor(pool.capacity / pool.node_size) * pool.node_size
                add[name] = max(-most, add.get(name, 0) - amount)
        settings = {key: value for lever in choice.levers for key, value in lever.settings.items()}
        assumed = {
            k: settings.pop(k) for k in ("checkpoints", "time_limit_factor") if k in settings
        }
        added, spot = (
            {name: whole_nodes(self.model.pools[name], amount) for name, amount in each.items()}
            for each in (add, dict(choice.spot))
        )
        return what_if.Scenario(
            add_nodes=added,
            spot_nodes=spot,
            spot_tiers=self.spot_tiers,
            settings=settings.pop("settings", None),
            policy=what_if.TierPolicy(**settings),
            assumptions=what_if.Assumptions(**assumed),
        )


def _predict(
    model: Model, workload: Workload, change: what_if.Scenario, apart: Apart | None
) -> Result:
    """A what-if splits by class, so the jobs to set apart are a class for the time being."""
    if apart is None or not workload.jobs.select(apart.applies.any()).item():
        return predict(model, workload, change)
    marked = workload.jobs.with_columns(job_class=apart.applies.cast(pl.String))
    split = what_if.Split(job_classes=("true",), share=apart.share)
    result = predict(model, replace(workload, jobs=marked), replace(change, split=split))
    classes = workload.jobs["job_class"].gather(result.attempts["job"])
    return replace(result, attempts=result.attempts.with_columns(classes))
