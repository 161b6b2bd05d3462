"""How the scheduler is set up. Change a setting with `policy._replace(...)`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from slurmcap.units import DAY, MINUTE, WEEK


class Policy(NamedTuple):
    """The defaults are Slurm's, with sched/backfill and select/cons_tres."""

    # A pass runs at its next tick after something changes, or at once if its interval is 0.
    main_interval_seconds: float = 1.0
    backfill_interval_seconds: float = 30.0  # bf_interval
    release_seconds: float = 0.0  # from a job's end until its share is free: epilog and clean-up

    backfill_depth: int = 500  # bf_max_job_test; 0 turns backfill off
    backfill_jobs_per_user: int = 0  # bf_max_job_user; 0 for no limit
    backfill_array_tasks: int = 20  # bf_max_job_array_resv: the rest wait unseen; 0 for no limit
    backfill_plans: int = 500  # how many waiting jobs get a planned start; in EASY, one
    backfill_window_seconds: float = float(DAY)  # bf_window: no start is planned beyond this
    backfill_resolution_seconds: float = 60.0  # bf_resolution
    plans_whole_nodes: bool = True  # backfill reserves the whole node, however small the job
    plans_coarsely: bool = True  # a planned start may be up to twice as far off as it need be
    blocks_partitions: bool = True  # only backfill passes a waiting job, even to other GPU types

    weight_qos: float = 0.0  # PriorityWeightQOS, and so on
    weight_partition: float = 0.0
    weight_size: float = 0.0  # negative for PriorityFavorSmall
    weight_age: float = 0.0
    weight_fair_share: float = 0.0
    max_age_seconds: float = float(WEEK)  # PriorityMaxAge
    half_life_seconds: float = float(WEEK)  # PriorityDecayHalfLife; infinite for no decay
    priority_period_seconds: float = 5.0 * MINUTE  # PriorityCalcPeriod

    preempt_seconds: float = 1.0  # from a preemption until the job that caused it starts
    requeue_hold_seconds: float = 121.0  # a requeued job is not eligible for this long
    reservation_notice_seconds: float = 2.0 * WEEK  # how far ahead a reservation is known


FCFS = Policy(
    main_interval_seconds=0.0,
    backfill_interval_seconds=0.0,
    backfill_depth=0,
    blocks_partitions=False,
)

# The textbook's EASY, but for the depth, which keeps a very long queue from being quadratic.
EASY = FCFS._replace(
    backfill_depth=2000,
    backfill_array_tasks=0,
    backfill_plans=1,
    backfill_window_seconds=math.inf,
    backfill_resolution_seconds=0.0,
    plans_whole_nodes=False,
    plans_coarsely=False,
)


@dataclass(frozen=True)
class Tier:
    """A QOS or partition, as far as interruptions go."""

    preempts: tuple[int, ...] = ()  # the tiers that it may preempt, by their place in the list
    exempt_seconds: float = 0.0  # PreemptExemptTime: its own jobs are safe for this long
    grace_seconds: float = 0.0  # GraceTime: once preempted, its jobs run on for this long
    requeues: bool = True  # after a preemption or a node failure; if not, the job ends there
    checkpoint_seconds: float = math.inf  # the work between checkpoints
    checkpoint_cost_seconds: float = 0.0  # the time to write one
    restart_cost_seconds: float = 0.0  # the time to resume from one
