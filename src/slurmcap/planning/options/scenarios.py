"""Turns the forecast into quarters that might come."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import polars as pl

from slurmcap.model import WORK, Workload
from slurmcap.planning.demand.forecast import INTERVAL_SHARE
from slurmcap.planning.options.trials import Scenario, by_pool
from slurmcap.planning.results import Forecast
from slurmcap.units import WEEK

# Each stands for a fifth of the forecast's range. The expected quarter is the one in the middle.
QUIETER, BUSIER = (0.3, 0.1), (0.7, 0.9)
DRAWS = 200
# Scaling drops or repeats whole days of a user's work, which is too coarse for less than this.
LEAST_CHANGE = 0.02
# Beyond this, today's jobs say nothing about the work to come.
MOST_GROWTH = 10


def growth_to(forecast: Forecast, demand: float) -> float:
    """The factor on today's work."""
    factor = min(demand / forecast.observed, MOST_GROWTH) if forecast.observed else 1.0
    return 1.0 if abs(factor - 1) < LEAST_CHANGE else factor


def expected_growth(forecast: Forecast, ahead: int = 0) -> float:
    return growth_to(forecast, forecast.quarters[ahead].expected) if forecast.quarters else 1.0


def grown(factors: Mapping[str, float]) -> Scenario:
    return Scenario(by_pool(factors, usual=1))


def drawn(
    workload: Workload, forecasts: Mapping[str, Forecast], quantiles: tuple[float, ...]
) -> list[Scenario]:
    """Whole weeks drawn at random, which keeps the rhythm and the bursts, at these demands.

    Each is the draw that is as busy among the draws as its quantile says, so that scaling has
    little left to do.
    """
    weeks = np.array(workload.weeks)
    if len(weeks) < 2 or not forecasts or not all(each.is_available for each in forecasts.values()):
        return []
    work = {pool: _weekly_work(workload, pool)[weeks] for pool in forecasts}
    draws = np.random.default_rng(0).integers(len(weeks), size=(DRAWS, len(weeks)))
    ranked = draws[
        np.argsort(np.sum(list(work.values()), axis=0)[draws].sum(axis=1), kind="stable")
    ]
    scenarios = []
    for quantile in quantiles:
        draw = ranked[round(quantile * DRAWS)]
        factors = {
            pool: growth_to(
                forecast, _demand_at(forecast, quantile) * float(work[pool].sum()) / total
            )
            for pool, forecast in forecasts.items()
            if (total := float(work[pool][draw].sum()))
        }
        scenarios.append(Scenario(by_pool(factors, usual=1), tuple(weeks[draw].tolist())))
    return scenarios


def _demand_at(forecast: Forecast, quantile: float) -> float:
    ahead, normal = forecast.quarters[0], NormalDist()
    widths = normal.inv_cdf(quantile) / normal.inv_cdf((1 + INTERVAL_SHARE) / 2)
    # A quarter with no work at all cannot be replayed.
    return max(ahead.expected / 10, ahead.expected + widths * (ahead.high - ahead.expected))


def _weekly_work(workload: Workload, pool: str) -> np.ndarray:
    jobs = workload.jobs.filter("is_arrival", ~pl.col("is_filler"), pool=pool)
    week = ((jobs["eligible_at"] - workload.from_at) // WEEK).to_numpy().astype(int).clip(0)
    work = jobs.select(WORK).to_series().to_numpy()
    return np.bincount(week, work, max(workload.weeks) + 1)
