"""What happened, in the form of a what-if's result, so that the two are measured alike."""

import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, ints
from slurmcap.model import WORK, Model, Result, Workload
from slurmcap.model.fitting.whole_jobs import IS_PREEMPTED, as_tasks
from slurmcap.model.result import NAMES
from slurmcap.model.usage import mean_capacity, mean_use
from slurmcap.units import HOUR


def observed_result(
    recorded: Recorded, attempts: pl.DataFrame, model: Model, workload: Workload
) -> Result:
    is_lost = IS_PREEMPTED & ~pl.col("tier").is_in(model.resuming)
    node = recorded.ran_on[recorded.first_slot[:-1]]
    named = attempts["pool"].cast(pl.Enum(list(model.pools)), strict=False).to_physical()
    pool = ints(named.fill_null(0).to_numpy())
    pool[node != NONE] = recorded.cluster.nodes.pool[node[node != NONE]]
    held = (attempts[name].to_numpy() for name in ("used_from_at", "used_until_at"))
    return Result(
        attempts=as_tasks(attempts.filter("is_arrival")).select(
            *NAMES,
            *("job", "eligible_at", "run_seconds", "wait_seconds", "queued_seconds"),
            attempt="job",
            is_first=pl.col("job") == pl.col("attempt"),
            is_oversized=False,
            is_overlong=False,
            carried_seconds=0.0,
            is_preempted=IS_PREEMPTED,
            lost_hours=is_lost * WORK / HOUR,
            overhead_hours=0.0,
            replay=0,
        ),
        replays=1,
        tiers=model.tiers,
        capacity=mean_capacity(model, workload),
        in_use=mean_use(model, workload, attempts, pool, *held),
        resources={name: pool.resource for name, pool in model.pools.items()},
    )
