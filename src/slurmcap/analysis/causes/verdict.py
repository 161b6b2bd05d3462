"""Whether a pool is short of capacity, held back by something else, or healthy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from slurmcap.analysis.causes.names import CAUSES
from slurmcap.analysis.targets import promises_of
from slurmcap.analysis.usage import BAND
from slurmcap.analysis.waits import Tier

Name = Literal["short of capacity", "held back by scheduling or policy", "healthy"]
SHORT: Name = "short of capacity"
HELD_BACK: Name = "held back by scheduling or policy"
HEALTHY: Name = "healthy"

# Only the users with the most waiting or the most jobs can overturn a verdict.
USERS_CHECKED = 5


@dataclass(frozen=True)
class Verdict:
    verdict: Name
    missed_tiers: list[str]
    # Of those tiers' waiting. The pool was full of real work, whether or not a limit held too.
    shortage_share: float | None = None
    other_cause: str | None = None  # the largest of the rest: a cause, or "filler"
    other_share: float | None = None
    deciding_user: str | None = None
    verdict_without_user: Name | None = None


def pool_verdict(
    waits: pl.DataFrame, tiers: Mapping[str, Tier], load: float | None
) -> Verdict | None:
    """`load` is the pool's utilization without filler, if its capacity is known."""
    waits = waits.filter(~pl.col("is_filler"), ~pl.col("is_impossible"))
    if waits.is_empty():
        return None
    verdict = _verdict(waits, tiers, load)
    for user in _heaviest_users(waits):
        rest = waits.filter(pl.col("user_name").ne_missing(user))
        if rest.height and (other := _verdict(rest, tiers, load).verdict) != verdict.verdict:
            return replace(verdict, deciding_user=user, verdict_without_user=other)
    return verdict


def _verdict(waits: pl.DataFrame, tiers: Mapping[str, Tier], load: float | None) -> Verdict:
    promises = promises_of(tiers)
    found = set() if promises.is_question else promises.missed(waits)
    missed = [name for name in tiers if (name,) in found]
    if not missed:
        return Verdict(HEALTHY, [])
    own = waits.filter(pl.col("tier").is_in(missed))
    seconds = {name: float(own[name].sum()) for name in CAUSES}
    total = sum(seconds.values())
    # Where capacity is only the peak use, a limit that set the peak makes the pool look full.
    anyway = 0 if load is None else float(own["full_anyway"].sum())
    filler = float(own["full_of_filler"].sum())
    shortage = seconds.pop("full") - filler + anyway
    seconds |= {"limit": seconds["limit"] - anyway, "filler": filler}
    other = max(seconds, key=lambda cause: seconds[cause])
    # In a saturated pool the last few GPUs are always scattered, or kept for a wide job.
    is_saturated = (load or 0) > BAND[1] and other in ("fragmented", "behind")
    name = SHORT if shortage >= seconds[other] or is_saturated else HELD_BACK
    return Verdict(name, missed, shortage / total, other, seconds[other] / total)


def _heaviest_users(waits: pl.DataFrame) -> list[str]:
    users = waits.drop_nulls("user_name").group_by("user_name")
    totals = users.agg(pl.col("queued_seconds").sum(), pl.len())
    ranked = (
        totals.sort(column, "user_name", descending=True)["user_name"][:USERS_CHECKED]
        for column in ("queued_seconds", "len")
    )
    return list(dict.fromkeys(user for users in ranked for user in users))
