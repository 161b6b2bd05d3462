"""Slurm's settings in the replay's terms."""

import math
from collections.abc import Sequence

import numpy as np

from slurmcap.cluster.settings import Kind, SlurmSettings
from slurmcap.cluster.settings.preemption import terms_of, who_preempts
from slurmcap.cluster.settings.priority import is_multifactor
from slurmcap.replay import Policy, Tier


def policy_of(settings: SlurmSettings) -> Policy:
    """PriorityWeightTRES and PriorityWeightAssoc are not here, but in each job's priority."""
    conf, counts = settings.conf, is_multifactor(settings)
    is_off = "builtin" in conf.SchedulerType or conf.bf_interval < 0
    depth = max(0, int(conf.bf_max_job_test))
    return Policy(
        **settings.observed._asdict(),
        backfill_interval_seconds=max(0, conf.bf_interval),
        backfill_depth=0 if is_off else depth,
        backfill_plans=depth,
        backfill_jobs_per_user=max(0, int(conf.bf_max_job_user)),
        backfill_window_seconds=max(0, conf.bf_window),
        backfill_resolution_seconds=max(0, conf.bf_resolution),
        plans_coarsely=not conf.bf_window_linear,
        weight_qos=counts * conf.PriorityWeightQOS,
        weight_partition=counts * conf.PriorityWeightPartition,
        weight_size=counts * conf.PriorityWeightJobSize * (-1 if conf.PriorityFavorSmall else 1),
        weight_age=counts * conf.PriorityWeightAge,
        weight_fair_share=counts * conf.PriorityWeightFairshare,
        max_age_seconds=max(1, conf.PriorityMaxAge),
        half_life_seconds=conf.PriorityDecayHalfLife or math.inf,
        priority_period_seconds=conf.PriorityCalcPeriod,
    )


def tiers_of(settings: SlurmSettings, kinds: Sequence[Kind]) -> list[Tier]:
    """One for each kind."""
    terms = (terms_of(settings, kind) for kind in kinds)
    return [
        Tier(
            preempts=tuple(np.flatnonzero(victims).tolist()),
            exempt_seconds=own.exempt_seconds,
            grace_seconds=own.grace_seconds,
            requeues="cancel" not in own.mode,
        )
        for victims, own in zip(who_preempts(settings, kinds), terms, strict=True)
    ]
