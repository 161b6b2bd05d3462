"""How far a prediction can be trusted: its waits beside the observed ones and the formulas'."""

import math
from dataclasses import dataclass, field
from datetime import date
from typing import cast

import polars as pl

from slurmcap.analysis.comparison import Comparison, Prediction, Predictions
from slurmcap.analysis.waits import read_tiers
from slurmcap.cluster.settings import Setting
from slurmcap.config import Resource
from slurmcap.errors import SlurmcapError
from slurmcap.model import WORK, Model, Result, Stats, Waits, predict
from slurmcap.model.fitting import Fitted
from slurmcap.model.model import Mechanism
from slurmcap.model.record import Check, Record
from slurmcap.model.unseen import blind_test
from slurmcap.units import WEEK
from slurmcap.warehouse.history import History

# With less to fit on, a miss would say more about the sample than about the replay.
FEWEST_JOBS, SHORTEST_SECONDS = 200, 2 * WEEK


@dataclass(frozen=True)
class AllPredictions(Predictions):
    replay: Prediction = field(default_factory=Prediction)


@dataclass(frozen=True)
class Score:
    """One pool or tier, or all together. Ratios are the predicted figure over the observed one."""

    observed: Stats
    predicted: Stats
    mean_ratio: float | None
    p95_ratio: float | None
    period_before: Stats | None  # what simply repeating that period would predict

    @property
    def prediction(self) -> Prediction:
        own = self.predicted
        return Prediction(own.mean_seconds, own.p95_seconds, ratio_to_observed=self.mean_ratio)


@dataclass(frozen=True)
class WeekScore:
    week: date
    observed_mean_seconds: float | None
    predicted_mean_seconds: float | None


@dataclass(frozen=True)
class Accuracy:
    """`overall`, `pools` and `weeks` leave filler out, as the formulas do."""

    fitted_on: str
    is_in_sample: bool
    overall: Score
    pools: dict[str, Score]
    tiers: dict[str, Score]
    weeks: list[WeekScore]
    replay_share: float  # of the prediction: the rest comes from the record of earlier periods
    # These are of the replay alone, on the period that it was fitted to.
    check: Check
    replay_ratio: float | None
    unexplained_share: float | None
    never_started: int
    dependent_work_share: float | None  # arrived when a dependency, throttle or hold let it
    mechanisms: tuple[Mechanism, ...]
    not_modelled: tuple[Setting, ...]


@dataclass(frozen=True)
class Backtest:
    period: str
    resource: Resource
    observed: Waits
    predicted: Waits
    predictions: AllPredictions
    fitted_period: Stats  # without filler: what simply repeating that period would predict
    accuracy: Accuracy


def backtest(seen: History, unseen: History, comparison: Comparison) -> Backtest:
    accuracy, predicted = _tested(seen, unseen)
    by_tier = {tier: _observed(unseen, tier=tier) for tier in accuracy.tiers}
    return Backtest(
        period=unseen.period.label,
        resource=unseen.period.resource,
        observed=Waits(_observed(unseen), by_tier),
        predicted=predicted.waits(),
        predictions=beside(comparison.predictions, accuracy.overall),
        fitted_period=accuracy.overall.period_before or Stats(),
        accuracy=accuracy,
    )


def measure_accuracy(history: History, fitted: Fitted, earlier: History | None) -> Accuracy:
    """Out of sample if there is enough of an earlier period to fit on."""
    if earlier and _is_enough(earlier):
        try:
            return _tested(earlier, history, fitted.model)[0]
        except SlurmcapError:  # Its jobs all started after it had ended.
            pass
    replayed = fitted.replayed.of(resource=history.period.resource)
    return _accuracy(history, None, fitted.model, replayed, replay_share=1.0)


def _tested(seen: History, unseen: History, today: Model | None = None) -> tuple[Accuracy, Result]:
    """`today` is the model to describe, where that is not the one fitted on the seen period."""
    resource = unseen.period.resource
    model, workload, scenario = blind_test(seen, unseen)
    predicted = predict(model, workload, scenario).of(resource=resource)
    shares = predicted.earlier_weeks.replay_shares if predicted.earlier_weeks else {}
    before = seen.of(resource)
    return _accuracy(unseen, before, today or model, predicted, shares.get(resource, 0)), predicted


def beside(formulas: Predictions, score: Score | None) -> AllPredictions:
    replay = score.prediction if score else Prediction()
    return AllPredictions(formulas.kingman, formulas.allen_cunneen, replay)


def miss_factor(ratio: float | None) -> float | None:
    """2 for a prediction of half what happened, and for one of double."""
    return None if ratio is None else max(ratio, 1 / ratio) if ratio else math.inf


def _is_enough(earlier: History) -> bool:
    covered_seconds = earlier.frame("covered_spans", "covered_seconds").to_series().sum()
    return _observed(earlier).count >= FEWEST_JOBS and float(covered_seconds) >= SHORTEST_SECONDS


def _observed(
    history: History,
    pool: str | None = None,
    tier: str | None = None,
    is_filler: bool | None = None,
) -> Stats:
    where = {"pool": pool, "tier": tier, "job_class": None, "is_filler": is_filler}
    return history.row("wait_stats", Stats, **where) or Stats()


def _accuracy(
    history: History, before: History | None, model: Model, result: Result, replay_share: float
) -> Accuracy:
    def score(pool: str | None = None, tier: str | None = None) -> Score:
        with_filler = tier is not None
        which = (pool, tier, None if with_filler else False)
        observed = _observed(history, *which)
        predicted = result.stats(pool, tier, with_filler=with_filler)
        return Score(
            observed,
            predicted,
            ratio(predicted.mean_seconds, observed.mean_seconds),
            ratio(predicted.p95_seconds, observed.p95_seconds),
            _observed(before, *which) if before else None,
        )

    pools, tiers = (set(result.attempts[name]) for name in ("pool", "tier"))
    record = cast(Record, model.record).of(resource=history.period.resource)
    recorded, replayed = (
        each.stats(with_filler=False).mean_seconds for each in (record.observed, record.replayed)
    )
    return Accuracy(
        fitted_on=(before or history).period.label,
        is_in_sample=before is None,
        overall=score(),
        pools={pool: score(pool) for pool in sorted(pools)},
        tiers={tier: score(tier=tier) for tier in read_tiers(history) if tier in tiers},
        weeks=_weeks(history, result),
        replay_share=replay_share,
        check=record.check,
        replay_ratio=ratio(replayed, recorded),
        unexplained_share=record.replayed.carried_share(with_filler=False),
        never_started=record.replayed.never_started(),
        dependent_work_share=dependent_work_share(history),
        mechanisms=model.mechanisms,
        not_modelled=model.not_modelled,
    )


def ratio(predicted: float | None, observed: float | None) -> float | None:
    return predicted / observed if predicted is not None and observed else None


def _weeks(history: History, result: Result) -> list[WeekScore]:
    moment = pl.from_epoch(pl.col("eligible_at").cast(pl.Int64)).dt.replace_time_zone("UTC")
    week = moment.dt.convert_time_zone(history.period.timezone).dt.date().dt.truncate("1w")
    replayed = result.attempts.filter("has_run", ~pl.col("is_filler")).with_columns(week=week)
    recorded = history.frame("waits", "week", "wait_seconds", "is_filler").filter(is_filler=False)
    observed, predicted = (
        dict(each.group_by("week").agg(pl.col("wait_seconds").mean()).rows())
        for each in (recorded, replayed)
    )
    return [WeekScore(day, observed[day], predicted.get(day)) for day in sorted(observed)]


def dependent_work_share(history: History) -> float | None:
    """None where the source does not say when jobs became eligible."""
    columns = ("is_arrival", "is_filler", "held_seconds", "size", "run_seconds", "restarts")
    attempts = history.frame("period_attempts", *columns, "job_id", "submitted_at")
    # A requeued job is held for a while too, but the replay does that itself.
    is_first = pl.col("submitted_at") == pl.col("submitted_at").min().over("job_id")
    is_held = (pl.col("held_seconds") > 1) & (pl.col("restarts").fill_null(0) == 0)
    is_held &= is_first | pl.col("job_id").is_null()
    held, total = (
        attempts.with_columns(is_held=is_held)
        .filter("is_arrival", ~pl.col("is_filler"), pl.col("held_seconds").is_not_null())
        .select(held=WORK.filter("is_held").sum(), total=WORK.sum())
        .row(0)
    )
    return ratio(held, total)
