"""The weight of age, where sacct's Priority is the one at submission and so does not show it."""

import numpy as np
import polars as pl

from slurmcap.model.fitting.overtaking import (
    FEWEST_CONTESTS,
    SAMPLED_STARTS,
    SAMPLED_WAITS,
    evenly,
)


def priority_per_second(starts: pl.DataFrame) -> float:
    """The rate of ageing that best explains the main scheduler's choices, or 0 if none is needed.

    It takes the job of highest priority. Where that had the lower figure, age made up the gap,
    which gives a least rate. Where it was the younger, age did not, which gives a greatest.
    """
    waited = evenly(starts.filter(pl.col("wait_seconds") > 0), SAMPLED_WAITS)
    columns = ("eligible_at", "started_at", "priority", "kind", "node_set")
    eligible_at, started_at, priority, kind, node_set = (waited[c].to_numpy() for c in columns)
    least, greatest = [], []
    chosen = evenly(starts.filter(~pl.col("is_backfilled")), SAMPLED_STARTS)
    for job in chosen.iter_rows(named=True):
        is_rival = (eligible_at < job["started_at"]) & (started_at > job["started_at"])
        is_rival &= (kind == job["kind"]) & (node_set == job["node_set"])
        lead = priority[is_rival] - job["priority"]
        later = eligible_at[is_rival] - job["eligible_at"]
        if (is_caught := (lead > 0) & (later > 0)).any():
            least.append((lead[is_caught] / later[is_caught]).max())
        if (is_passed := (lead < 0) & (later < 0)).any():
            greatest.append((lead[is_passed] / later[is_passed]).min())
    rates = np.sort(least)
    gains = np.arange(1, len(rates) + 1) - np.searchsorted(np.sort(greatest), rates)
    return float(rates[gains.argmax()]) if gains.max(initial=0) >= FEWEST_CONTESTS else 0.0
