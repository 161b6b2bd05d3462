"""Scatters the new jobs' waits around what they can expect, as earlier jobs' waits were."""

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.anchoring.expected import IS_NEW

# Short waits scatter far more than long ones. So jobs are banded by the wait that they expect.
MOST_BANDS, FEWEST_IN_A_BAND = 8, 50


def scattered(jobs: pl.DataFrame) -> pl.DataFrame:
    """The new jobs among those of `with_expected_waits`, each with `wait_seconds`."""
    earlier, parts = jobs.filter(~IS_NEW), []
    for (resource, tier), new in jobs.filter(IS_NEW).group_by(
        "resource", "tier", maintain_order=True
    ):
        alike = earlier.filter(resource=resource, tier=tier)
        alike = alike if alike.height >= FEWEST_IN_A_BAND else earlier.filter(resource=resource)
        parts.append(
            new.with_columns(wait_seconds=_like(alike, new["expected_seconds"].to_numpy()))
        )
    return pl.concat(parts) if parts else jobs.filter(IS_NEW)


def _like(earlier: pl.DataFrame, expected: Floats) -> Floats:
    if earlier.is_empty():
        return expected
    theirs, waits, weights = (
        earlier.sort("wait_seconds")
        .select("expected_seconds", "wait_seconds", "weight")
        .to_numpy()
        .T
    )
    bands = int(np.clip(len(theirs) // (2 * FEWEST_IN_A_BAND), 1, MOST_BANDS))
    # The bands narrow towards the longest waits, which decide the p95.
    above = np.geomspace(1, max(0.003, FEWEST_IN_A_BAND / len(theirs)), bands)[1:]
    edges = np.unique(np.quantile(theirs, 1 - above, method="lower"))
    edges = edges[edges < theirs.max()]
    their_band, band = np.searchsorted(edges, theirs), np.searchsorted(edges, expected)
    result, rng = expected.copy(), np.random.default_rng(0)
    for each in np.unique(band):
        alike, own = their_band == each, band == each
        result[own] *= rng.permutation(_over_their_mean(waits[alike], weights[alike], own.sum()))
    return result


def _over_their_mean(sorted_waits: Floats, weights: Floats, count: int) -> Floats:
    """So many ratios, whose mean is exactly 1. Random draws would miss a long tail's mean."""
    jobs, seconds = (np.append(0, each.cumsum()) for each in (weights, weights * sorted_waits))
    if not seconds[-1]:
        return np.ones(count)
    slices = np.diff(np.interp(np.linspace(0, jobs[-1], count + 1), jobs, seconds))
    return floats(slices.clip(0) * count / seconds[-1])
