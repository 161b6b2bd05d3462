"""Settles each of the scheduler's mechanisms: from its settings if loaded, else from its record."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.causes.names import LIMIT
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.fitting import configured, preemption, priorities, timing
from slurmcap.model.fitting.configured import Configuration
from slurmcap.model.fitting.overtaking import FEWEST_CONTESTS, measure_overtaking
from slurmcap.model.fitting.whole_jobs import IS_PREEMPTED, KIND
from slurmcap.model.model import Kind, Source
from slurmcap.replay import Policy
from slurmcap.replay.priority import size_factors


@dataclass(frozen=True)
class Scheduler:
    policy: Policy
    kinds: list[Kind]
    sources: dict[str, Source]  # of "priority", "backfill", "handover" and "preemption"


def fit_scheduler(
    recorded: Recorded,
    explanation: Explanation,
    attempts: pl.DataFrame,
    config: Configuration,
    resuming: list[str],
) -> Scheduler:
    kinds = [Kind(*row) for row in attempts.unique("kind").sort("kind").select(KIND).rows()]
    kinds = configured.with_partition_tiers(kinds, config)
    starts = attempts.with_columns(
        size_factor=size_factors(recorded.cluster.nodes, recorded.requests),
        limit_seconds=explanation.seconds[:, LIMIT],
    ).filter("is_arrival", pl.col("limit_seconds") <= pl.col("wait_seconds") / 2)
    ends_at = floats(attempts["used_until_at"].drop_nulls().to_numpy())
    overtaking = measure_overtaking(starts, recorded.cluster.nodes, len(kinds))
    seen: Source = "schedule" if overtaking.meetings >= FEWEST_CONTESTS else "assumed"

    handover = timing.measured_handover(Policy(), starts, ends_at)
    policy = preemption.measured_hold(handover or Policy(), attempts)
    backfill = configured.configured_backfill(policy, config)
    policy = backfill or timing.measured_backfill(policy, starts, ends_at, overtaking)
    policy = policy._replace(blocks_partitions=overtaking.blocks_partitions)

    weighted = configured.configured_priorities(policy, kinds, config)
    figured = weighted or priorities.priorities_from_figures(policy, kinds, starts)
    policy, kinds = figured or priorities.priorities_from_overtaking(policy, kinds, overtaking)

    preempting = configured.configured_preemption(kinds, config)
    if not _bears_out(preempting, attempts, config):
        preempting = None
    kinds = preempting or preemption.measured_preemption(
        recorded, attempts, kinds, levels(policy, kinds)
    )
    sources: dict[str, Source] = {
        "priority": "configuration" if weighted else "schedule" if figured else seen,
        "backfill": "configuration" if backfill else seen,
        "handover": "schedule" if handover else "assumed",
        "preemption": "configuration" if preempting else "schedule",
    }
    return Scheduler(policy, [_resuming(k) if k.tier in resuming else k for k in kinds], sources)


def levels(policy: Policy, kinds: list[Kind]) -> Floats:
    """The kinds' priorities, as far as they do not depend on the job."""
    own = floats(
        [
            policy.weight_qos * k.qos_factor + policy.weight_partition * k.partition_factor
            for k in kinds
        ]
    )
    return floats(own + floats([kind.partition_tier for kind in kinds]) * (np.ptp(own) + 1))


def _bears_out(kinds: list[Kind] | None, attempts: pl.DataFrame, config: Configuration) -> bool:
    """Settings can be newer than the period, and a QOS can name victims with preemption off."""
    if kinds is None:
        return False
    can_preempt = np.array(
        [[place in k.handling.preempts for place in range(len(kinds))] for k in kinds]
    )
    if np.linalg.matrix_power(can_preempt, len(kinds)).any():  # a circle
        return False
    if attempts.select(IS_PREEMPTED.any()).item():
        return bool(can_preempt.any())
    return bool(config.settings)


def _resuming(kind: Kind) -> Kind:
    # What its checkpoints cost and lost is already in the recorded run times.
    return replace(kind, handling=replace(kind.handling, checkpoint_seconds=1.0))
