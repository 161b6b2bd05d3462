"""The shape of a sample of durations: the distribution that fits it best, and its humps."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal, stats

Sample = NDArray[np.float64]

FEWEST_VALUES = 30
# Quantiles this close together fit like the whole sample, in a fraction of the time.
MOST_FITTED = 4000
BINS_PER_DECADE = 4

_FAMILIES = {
    "exponential": stats.expon,
    "lognormal": stats.lognorm,
    "gamma": stats.gamma,
    "Weibull": stats.weibull_min,
}


@dataclass(frozen=True)
class Fit:
    family: str
    shape: float | None
    scale_seconds: float
    bic: float
    # The largest gap between the fitted and the observed cumulative share (Kolmogorov-Smirnov).
    ks_distance: float
    quality: Literal["good", "rough", "poor"]


@dataclass(frozen=True)
class Bin:
    from_seconds: float
    to_seconds: float
    share: float
    fitted_share: float | None


def fit_families(seconds: Sample) -> list[Fit]:
    """Maximum-likelihood fits, best first. None of the four can give a zero, so zeros are out."""
    sample = np.sort(seconds[seconds > 0])
    if len(sample) < FEWEST_VALUES or sample[-1] < 1.01 * sample[0]:
        return []
    thinned = sample
    if len(sample) > MOST_FITTED:
        thinned = np.quantile(sample, (np.arange(MOST_FITTED) + 0.5) / MOST_FITTED)
    fits = (_fit(family, sample, thinned) for family in _FAMILIES)
    return sorted((fit for fit in fits if fit), key=lambda fit: fit.bic)


def _fit(family: str, sample: Sample, thinned: Sample) -> Fit | None:
    unit = float(np.median(thinned))
    with np.errstate(all="ignore"):
        try:
            *shape, _, scale = _FAMILIES[family].fit(thinned / unit, floc=0)
        except (ValueError, RuntimeError):
            return None
        fitted = _FAMILIES[family](*shape, scale=scale * unit)
        # Gamma and Weibull contain the exponential, so only a price on parameters lets it win.
        bic = (len(shape) + 1) * np.log(len(sample)) - 2 * fitted.logpdf(sample).sum()
        distance = float(stats.ks_1samp(sample, fitted.cdf, method="asymp").statistic)
    if not np.isfinite(bic):
        return None
    chance = 1.36 / np.sqrt(len(sample))
    return Fit(
        family=family,
        shape=float(shape[0]) if shape else None,
        scale_seconds=float(scale * unit),
        bic=float(bic),
        ks_distance=distance,
        quality="good" if distance <= min(max(0.05, chance), 0.1) else _worse(distance, chance),
    )


def _worse(distance: float, chance: float) -> Literal["rough", "poor"]:
    return "rough" if distance <= max(0.1, chance) else "poor"


def _distribution(fit: Fit) -> Any:
    shape = () if fit.shape is None else (fit.shape,)
    return _FAMILIES[fit.family](*shape, scale=fit.scale_seconds)


def two_humps(seconds: Sample) -> tuple[float, float] | None:
    """Where the two peaks lie on a log scale, if there are two with a clear valley between."""
    logs = np.log10(seconds[seconds > 0])
    if len(logs) < 100:
        return None
    step = 0.02
    edges = np.arange(logs.min() - 1, logs.max() + 1, step)
    counts, _ = np.histogram(logs, edges)
    # Silverman's rule, but never so fine that whole seconds or round time limits make humps.
    width = max(0.15, 0.9 * logs.std() * len(logs) ** -0.2)
    density = ndimage.gaussian_filter1d(counts.astype(float), width / step, mode="constant")
    peaks, found = signal.find_peaks(density, prominence=0)
    if len(peaks) < 2:
        return None
    left, right = sorted(peaks[np.argsort(found["prominences"])[-2:]])
    valley = left + int(np.argmin(density[left:right]))
    lower_peak = min(density[left], density[right])
    noise = np.sqrt((lower_peak + density[valley]) * step / (2 * np.sqrt(np.pi) * width))
    is_deep = lower_peak - density[valley] > max(0.3 * lower_peak, 2.5 * noise)
    if is_deep and 0.1 <= counts[:valley].sum() / len(logs) <= 0.9:
        return float(10 ** (edges[left] + step / 2)), float(10 ** (edges[right] + step / 2))
    return None


def histogram(seconds: Sample, fit: Fit | None) -> list[Bin]:
    """Bins of equal width on a log scale. The first also holds whatever took under a second."""
    if len(seconds) == 0:
        return []
    steps = np.floor(np.log10(np.maximum(seconds, 1)) * BINS_PER_DECADE + 1e-9).astype(int)
    edges = 10 ** (np.arange(steps.min(), steps.max() + 2) / BINS_PER_DECADE)
    shares = np.bincount(steps - steps.min()) / len(seconds)
    fitted = np.diff(_distribution(fit).cdf(edges)).tolist() if fit else [None] * len(shares)
    return list(map(Bin, edges[:-1].tolist(), edges[1:].tolist(), shares.tolist(), fitted))


def longest_share(seconds: Sample) -> float | None:
    """The share of all the time that the longest 1% took."""
    if len(seconds) < 100 or seconds.sum() == 0:
        return None
    return float(np.sort(seconds)[-(len(seconds) // 100) :].sum() / seconds.sum())
