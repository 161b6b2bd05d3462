"""A synchronized step lasts as long as its slowest worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slurmcap.queueing import tails
from slurmcap.queueing.tails import SHARES, Floats

if TYPE_CHECKING:
    import polars as pl

GANG_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
_PERCENTILES = {"p50": 50, "p99": 99, "p999": 99.9}
_DISTRIBUTIONS = {
    "exponential": tails.gamma_quantiles,
    "gamma": tails.gamma_quantiles,
    "lognormal": tails.lognormal_quantiles,
    "normal": tails.normal_quantiles,
}
# A tail that rests on fewer measurements than this may well be longer than it looks.
_FEWEST_IN_TAIL = 3


@dataclass(frozen=True)
class Gang:
    """A tax is the extra time over one worker's same figure: 0.25 is a quarter longer."""

    workers: int
    mean_seconds: float
    p50_seconds: float
    p99_seconds: float
    p999_seconds: float
    mean_tax: float
    p50_tax: float | None
    p99_tax: float | None
    p999_tax: float | None
    # The figures that lie beyond what the sample can show, and so are only "at least".
    lower_bounds: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Observed:
    """The gang in the file itself, which tests whether its workers are independent."""

    workers: int
    steps: int
    mean_seconds: float
    predicted_mean_seconds: float


@dataclass(frozen=True)
class Stragglers:
    distribution: str
    samples: int | None
    mean_seconds: float
    cv: float
    gangs: list[Gang]
    observed: Observed | None
    warnings: list[str]


def from_distribution(name: str, mean: float, cv: float, sizes: Sequence[int]) -> Stragglers:
    def quantiles(shares: Floats) -> Floats:
        return _DISTRIBUTIONS[name](mean, cv, shares)

    grid = quantiles(SHARES)
    gangs = _gangs(quantiles, lambda workers: tails.mean_of_slowest(grid, workers), sizes)
    return Stragglers(name, None, mean, cv, gangs, None, [])


def from_file(path: Path, sizes: Sequence[int]) -> Stragglers:
    from slurmcap.sources.serving.steps import read_steps

    steps = read_steps(path)
    seconds = np.sort(steps.frame["seconds"].to_numpy())
    count = len(seconds)

    def mean_of_slowest(workers: int) -> float:
        return float((seconds * np.diff(np.linspace(0, 1, count + 1) ** workers)).sum())

    gangs = _gangs(lambda shares: np.quantile(seconds, shares), mean_of_slowest, sizes)
    return Stragglers(
        distribution="measured",
        samples=count,
        mean_seconds=float(seconds.mean()),
        cv=float(seconds.std() / seconds.mean()),
        gangs=[_within_sample(gang, count) for gang in gangs],
        observed=_observe(steps.frame, mean_of_slowest),
        warnings=steps.warnings,
    )


def _gangs(
    quantiles: Callable[[Floats], Floats], mean: Callable[[int], float], sizes: Sequence[int]
) -> list[Gang]:
    def figures(workers: int) -> Floats:
        shares = [tails.share_for_slowest(each, workers) for each in _PERCENTILES.values()]
        return np.array([mean(workers), *quantiles(np.array(shares))])

    seconds = {workers: figures(workers) for workers in sorted({1, *sizes})}
    return [
        Gang(workers, *own.tolist(), *(own / seconds[1] - 1).round(12).clip(0).tolist())
        for workers, own in seconds.items()
    ]


def _within_sample(gang: Gang, samples: int) -> Gang:
    """Where even one worker's figure is only a lower bound, the tax on it is unknown."""
    unknown: dict[str, Any] = {f"{name}_tax": None for name in _beyond(samples, 1)}
    return replace(gang, lower_bounds=_beyond(samples, gang.workers), **unknown)


def _beyond(samples: int, workers: int) -> list[str]:
    beyond = [
        name
        for name, percentile in _PERCENTILES.items()
        if samples * (1 - tails.share_for_slowest(percentile, workers)) < _FEWEST_IN_TAIL
    ]
    return ["mean", *beyond] if "p50" in beyond and workers > 1 else beyond


def _observe(frame: "pl.DataFrame", predict: Callable[[int], float]) -> Observed | None:
    import polars as pl

    if not {"step", "worker"} <= set(frame.columns):
        return None
    workers = frame["worker"].n_unique()
    steps = frame.drop_nulls().group_by("step")
    whole = steps.agg(pl.len(), pl.col("worker").n_unique(), pl.col("seconds").max()).filter(
        len=workers, worker=workers
    )
    if workers < 2 or whole.is_empty():
        return None
    mean = float(whole["seconds"].to_numpy().mean())
    return Observed(workers, whole.height, mean, predict(workers))
