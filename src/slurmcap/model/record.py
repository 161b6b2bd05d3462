"""What happened, beside the replay of the same period, and whether the replay passed that check."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from slurmcap.cluster.arrays import Floats
from slurmcap.config import Resource
from slurmcap.model.result import Result
from slurmcap.model.workload import Workload

# Jobs that are alike in these are held to the record together.
GROUP = ("pool", "tier", "partition_name")
HAS_WAIT = pl.col("has_run") & pl.col("wait_seconds").is_not_null()


@dataclass(frozen=True)
class Check:
    """The replay of the fitted period with nothing changed, against the record."""

    # Its queue grew far beyond the real one. It then predicts nothing, and no advice rests on it.
    has_failed: bool
    recorded_queue: int  # the most jobs that waited at once
    allowed_queue: float  # the replay was to stop with more than this
    # Where only the other resource's queue ran away, the main one's jobs are replayed without its.
    failed_resources: tuple[Resource, ...] = ()


@dataclass(frozen=True)
class Record:
    """After a failed check the replays are empty, as the jobs that did start waited least."""

    workload: Workload
    observed: Result
    bare: Result  # the replay alone
    replayed: Result  # with the unexplained waiting
    check: Check

    def of(self, **names: object) -> Self:
        observed, bare, replayed = (
            each.of(**names) for each in (self.observed, self.bare, self.replayed)
        )
        return replace(self, observed=observed, bare=bare, replayed=replayed)

    @cached_property
    def waits(self) -> dict[tuple[object, ...], tuple[Floats, Floats]]:
        """By GROUP: the recorded waits and the replayed ones, each sorted."""
        observed, replayed = (
            each.attempts.filter(HAS_WAIT)
            .select(*GROUP, "wait_seconds")
            .sort("wait_seconds")
            .partition_by(GROUP, as_dict=True)
            for each in (self.observed, self.replayed)
        )
        return {
            key: (own["wait_seconds"].to_numpy(), replayed[key]["wait_seconds"].to_numpy())
            for key, own in observed.items()
            if key in replayed
        }

    @cached_property
    def jobs(self) -> pl.DataFrame:
        """By `attempt`: each job's first wait in the record, and on average in the replay."""
        recorded = self.observed.attempts.unique("attempt", keep="first")
        return (
            self.replayed.attempts.filter("is_first")
            .group_by("attempt")
            .agg(
                replayed_seconds=pl.col("wait_seconds").mean(),
                was_oversized=pl.col("is_oversized").any(),
            )
            .join(recorded.select("attempt", recorded_seconds="wait_seconds"), on="attempt")
        )
