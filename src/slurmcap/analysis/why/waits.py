"""The waits of one user's or one account's jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from slurmcap.analysis.causes import CAUSES
from slurmcap.analysis.causes.reasons import IS_LIMIT
from slurmcap.analysis.why.ahead import MOST_NAMED
from slurmcap.analysis.why.fair_share import read_tree
from slurmcap.analysis.why.lookup import Explained, Lookup
from slurmcap.analysis.why.reason import limits_in_reason
from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.settings import Setting, SlurmSettings
from slurmcap.cluster.settings.limits import MATCHED_COLUMNS
from slurmcap.config import Resource
from slurmcap.warehouse.period import Selection

RECENT_DAYS = 28


@dataclass(frozen=True)
class Whose:
    user_name: str | None
    accounts: list[str] | None  # the one that was named, then those below it
    attempts: int
    last_queued_at: datetime | None
    queued_since_at: datetime | None
    held_jobs: int

    def recent_days(self, lookup: Lookup) -> Selection | None:
        """Their last four weeks, and further back for a job that is still queued."""
        if not self.last_queued_at:
            return None
        last = (self.last_queued_at - timedelta(seconds=1)).astimezone(lookup.zone).date()
        first = last - timedelta(days=RECENT_DAYS - 1)
        if self.queued_since_at:
            first = min(first, self.queued_since_at.astimezone(lookup.zone).date())
        return lookup.days(first, max(last, self.last_queued_at.astimezone(lookup.zone).date()))


@dataclass(frozen=True)
class PartitionWaits:
    """Of the attempts that started."""

    partition_name: str | None
    resource: Resource
    count: int
    mean_seconds: float
    longest_seconds: float
    others_mean_seconds: float | None


@dataclass(frozen=True)
class LongWait:
    job_id: str | None
    user_name: str | None
    partition_name: str | None
    state: str | None
    queued_seconds: float
    cause: str  # the main one


def find_whose(lookup: Lookup, user: str | None, account: str | None) -> Whose | None:
    users: list[str | None] = [*lookup.names_for("user", user)] if user else [None]
    accounts: list[list[str] | None] = [None]
    if account:
        tree = read_tree(lookup, datetime.now(UTC))
        names = lookup.names_for("account", account)
        accounts = [sorted(tree.below(name), key=name.__ne__) for name in names]
    for user_name in users:
        for own in accounts:
            [found] = lookup.rows("activity", user_name=user_name, accounts=own)
            if found["attempts"]:
                return Whose(user_name, own, **found)
    return None


def arrivals_of(explained: Explained, whose: Whose) -> pl.DataFrame:
    """Everybody's, with `row`, `is_own`, the last `rule` that held each, and seconds by cause."""
    recorded, explanation = explained
    is_own = pl.lit(True)
    if whose.user_name:
        is_own &= pl.col("user_name") == whose.user_name
    if whose.accounts:
        is_own &= pl.col("account").is_in(whose.accounts)
    seconds = explanation.seconds[:, : len(CAUSES)]
    return (
        recorded.attempts.with_row_index("row")
        .hstack(pl.DataFrame(seconds, list(CAUSES), orient="row"))
        .with_columns(
            is_own=is_own.fill_null(False),
            rule=explanation.last_rule,
            cause=np.array(CAUSES)[seconds.argmax(axis=1)],
        )
        .filter(pl.col("eligible_at").is_between(recorded.from_at, recorded.to_at, closed="left"))
        .filter(is_continuation=False)
    )


def by_partition(arrivals: pl.DataFrame) -> list[PartitionWaits]:
    own, others = (pl.col("wait_seconds").filter(is_own=each) for each in (True, False))
    groups = (
        arrivals.group_by("partition_name", "resource")
        .agg(count=own.count(), mean=own.mean(), longest=own.max(), others=others.mean())
        .filter(pl.col("count") > 0)
        .sort("count", "partition_name", "resource", descending=[True, False, False])
    )
    return [PartitionWaits(*each) for each in groups.rows()]


def longest_waits(own: pl.DataFrame) -> pl.DataFrame:
    """Filler waits by design, so it comes last. Of the rest, those still queued come first.

    An array's tasks wait alike, so it has one of them here.
    """
    order = ~pl.col("is_filler"), pl.col("state").eq_missing("PENDING"), pl.col("queued_seconds")
    waited = own.filter(pl.col("queued_seconds") > 0)
    array = pl.coalesce(pl.col("job_id").str.extract("^([^_]+)_"), "job_id", "attempt_id")
    ranked = waited.sort(order, descending=True, maintain_order=True)
    return ranked.filter(array.is_first_distinct()).head(MOST_NAMED)


def limits_in_reasons(settings: SlurmSettings, own: pl.DataFrame) -> Iterator[list[Setting]]:
    """For the kinds of attempt that waited longest under a limit, and never started."""
    held = own.filter(IS_LIMIT, ~pl.col("has_run")).sort("limit", descending=True)
    kinds = held.unique(["reason", *MATCHED_COLUMNS], keep="first", maintain_order=True)
    for attempt in kinds.head(MOST_NAMED).iter_rows(named=True):
        left_at = attempt["eligible_at"] + (attempt["queued_seconds"] or 0)
        yield limits_in_reason(settings, attempt, left_at)


def limits_that_held(own: pl.DataFrame) -> list[int]:
    """The rules, by the time for which they held these attempts."""
    held = own.filter(pl.col("rule") != NONE).group_by("rule").agg(pl.col("limit").sum())
    return held.sort("limit", "rule", descending=True)["rule"].head(MOST_NAMED).to_list()
