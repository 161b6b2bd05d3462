"""Who started ahead of whom, which shows priorities and backfill where no setting does."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, Ints, floats
from slurmcap.cluster.nodes import Nodes, common_nodes
from slurmcap.cluster.settings import Source

# Enough to tell a rule from chance, and the cost no longer grows with the history.
SAMPLED_STARTS, SAMPLED_WAITS = 2000, 20_000
FEWEST_CONTESTS = 10


@dataclass(frozen=True)
class Overtaking:
    """Tables of (kind of a job, kind of one that was already waiting when it arrived)."""

    contests: Floats  # sampled jobs that met one which was at least as easy to start
    wins: Floats  # the same, each counted by the share of those that it went ahead of
    meetings: int  # sampled jobs that met a waiting job of their own kind, of any size
    passes: int  # those of them that went ahead of one
    crossings: int  # sampled jobs that passed their own kind, and only jobs bound for other nodes
    backfilled_crossings: int

    def ranks(self) -> Ints:
        """For each kind, how many kinds it goes ahead of as a rule, directly or through others."""
        share = self.wins / self.contests.clip(1)
        outranks = (self.contests >= FEWEST_CONTESTS) & (share > 0.5) & (share > 2 * share.T)
        for _ in range(len(outranks).bit_length()):
            outranks |= outranks @ outranks
        ranks: Ints = outranks.sum(axis=1)
        return ranks

    @property
    def source(self) -> Source:
        """Where jobs hardly ever met in the queue, what is read from this is a guess."""
        return "inferred" if self.meetings >= FEWEST_CONTESTS else "assumed"

    @property
    def is_strictly_in_order(self) -> bool:
        return self.meetings >= 5 * FEWEST_CONTESTS and self.passes < 0.02 * self.meetings

    @property
    def blocks_partitions(self) -> bool:
        """With a queue for each GPU type, no crossing would have needed backfill."""
        return self.backfilled_crossings >= max(FEWEST_CONTESTS, self.crossings / 4)


def measure_overtaking(starts: pl.DataFrame, nodes: Nodes, kind_count: int) -> Overtaking:
    """`starts` are the attempts whose start is known, less those that a limit held back."""
    waited = evenly(starts.filter(pl.col("wait_seconds") > 0), SAMPLED_WAITS)
    columns = ("eligible_at", "started_at", "size", "asks_nodes", "time_limit_seconds")
    eligible_at, started_at, size, width, limit = (waited[name].to_numpy() for name in columns)
    kind, node_set = waited["kind"].to_numpy(), waited["node_set"].to_numpy()
    common = common_nodes(nodes)
    # Whether one node set has every node of another, and whether it has any.
    covers, overlaps = common == common.diagonal(), common > 0
    contests, wins = np.zeros((2, kind_count, kind_count))
    meetings = passes = crossings = backfilled_crossings = 0
    most = max(3 * FEWEST_CONTESTS, SAMPLED_STARTS // kind_count)
    for own in starts.partition_by("kind"):
        for job in evenly(own, most).iter_rows(named=True):
            met = np.flatnonzero(
                (eligible_at < job["eligible_at"]) & (started_at > job["eligible_at"])
            )
            passed = met[started_at[met] > job["started_at"]]
            has_passed_a_rival = overlaps[node_set[passed], job["node_set"]].any()
            if (kind[passed] == job["kind"]).any() and not has_passed_a_rival:
                crossings += 1
                backfilled_crossings += bool(job["is_backfilled"])
            met = met[
                covers[node_set[met], job["node_set"]] & (started_at[met] != job["started_at"])
            ]
            is_passed, is_alike = started_at[met] > job["started_at"], kind[met] == job["kind"]
            meetings += is_alike.any()
            passes += (is_alike & is_passed).any()
            is_easier = (size[met] <= job["size"]) & (width[met] <= job["asks_nodes"])
            is_easier &= ~(limit[met] > (job["time_limit_seconds"] or np.inf))
            rivals = np.bincount(kind[met], is_easier, kind_count)
            contests[job["kind"]] += rivals > 0
            wins[job["kind"]] += np.bincount(
                kind[met], is_easier & is_passed, kind_count
            ) / rivals.clip(1)
    return Overtaking(
        floats(contests), floats(wins), int(meetings), int(passes), crossings, backfilled_crossings
    )


def evenly(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    return rows.gather_every(-(-max(1, rows.height) // most))
