"""The promises that the plan has to keep, and how they fare in a record or a prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, cast

import polars as pl

from slurmcap.analysis.targets import Promises
from slurmcap.config import Resource, Target
from slurmcap.model import WORK, Result
from slurmcap.planning.thresholds import FEWEST_JOBS


class Promise(NamedTuple):
    """A tier's GPU jobs or its CPU jobs: all of them, or those that asked for one pool."""

    resource: Resource
    name: str  # of the tier, or `all` where one target stands for all jobs
    condo: str = ""  # the jobs in a condo's partitions are judged apart
    pool: str = ""


class Waited(NamedTuple):
    seconds: float  # at the target's percentile; infinite if that many jobs can never start
    backlog_share: float  # of the work: still queued at the end, and past its target


@dataclass(frozen=True)
class Judge:
    promises: Mapping[Resource, Promises]
    condos: Mapping[str, str]  # by partition, unless the centre buys for it
    # Each (tier, pool) whose jobs asked for that pool, where there is more than one.
    chosen_pools: frozenset[tuple[str, str]]
    to_at: float

    def target(self, promise: Promise) -> Target:
        return self.promises[promise.resource].target(promise.name)

    def condo(self) -> pl.Expr:
        name = pl.col("partition_name").cast(pl.String)
        return name.replace_strict(self.condos, default="", return_dtype=pl.String).fill_null("")

    def jobs_of(self, promise: Promise) -> pl.Expr:
        own = self.promises[promise.resource]
        tiers = list(own.targets) if own.is_shared else [promise.name]
        if promise.pool:
            tiers = [tier for tier in tiers if (tier, promise.pool) in self.chosen_pools]
        return pl.all_horizontal(
            pl.col("resource") == promise.resource,
            pl.col("tier").is_in(tiers),
            self.condo() == promise.condo,
            pl.col("pool") == promise.pool if promise.pool else True,
        )

    def waited(self, result: Result, fewest: int = FEWEST_JOBS) -> dict[Promise, Waited]:
        """Of the promises that have enough jobs to be judged."""
        found = {}
        for resource, promises in self.promises.items():
            # A job that no cluster ever ran, and that none could, is a mistake in the request.
            rows = result.attempts.lazy().filter(
                pl.col("has_run") | pl.col("queued_seconds").is_finite(), resource=resource
            )
            rows = rows.select(
                *("tier", "pool", "has_run", "queued_seconds"),
                condo=self.condo(),
                tasks=pl.lit(1),
                work=WORK,
                is_left=pl.col("eligible_at") + pl.col("wait_seconds") > self.to_at,
            )
            everyone = rows.with_columns(pool=pl.lit(""))
            chosen = [f"{tier}\n{pool}" for tier, pool in self.chosen_pools]
            by_pool = rows.filter(pl.format("{}\n{}", "tier", "pool").is_in(chosen))
            both = pl.concat([everyone, by_pool], how="vertical_relaxed").collect()
            backlogs = _backlog_shares(promises.label(both))
            for key, own in promises.achieved(both, "condo", "pool").items():
                if own.tasks >= fewest * result.replays:
                    promise = Promise(resource, *cast(tuple[str, ...], key))
                    found[promise] = Waited(round(own.seconds, 1), backlogs[key])
        return dict(sorted(found.items()))


def _backlog_shares(rows: pl.DataFrame) -> dict[tuple[object, ...], float]:
    is_stuck = pl.col("is_left") & (pl.col("queued_seconds") > pl.col("target_seconds"))
    share = pl.col("work").filter(is_stuck).sum() / pl.col("work").sum()
    shares = rows.group_by("promise", "condo", "pool").agg(share.fill_nan(0).round(6))
    return {tuple(key): own for *key, own in shares.rows()}
