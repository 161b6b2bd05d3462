"""The longest time limit that each job may have."""

import math

import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.cluster.settings.precedence import Names, qos_in_order
from slurmcap.cluster.settings.rows import Kind
from slurmcap.cluster.settings.value import TODAY, SlurmSettings


def max_seconds(settings: SlurmSettings, jobs: pl.DataFrame) -> Floats:
    """Infinite where nothing sets one."""
    names = jobs.select(
        pl.col("qos", "partition_name", "account", "user_name").fill_null("")
    ).rows()
    found = {own: _max_seconds(settings, Names(*own)) for own in set(names)}
    return floats([found[own] for own in names])


def _max_seconds(settings: SlurmSettings, job: Names) -> float:
    """The first MaxWall that is set, within the partition's MaxTime unless the QOS may pass it."""
    walls = [settings.qos(Kind(qos=qos)).MaxWall for qos in qos_in_order(settings, job, TODAY)]
    chain = settings.associations(job.account, job.user, job.partition)
    walls += [settings.association(owner).MaxWall for owner in chain]
    wall = next(filter(math.isfinite, walls if settings.enforces_limits(TODAY) else ()), math.inf)
    kind = Kind(qos=job.qos, partition_name=job.partition)
    if "partitiontimelimit" in settings.qos(kind).Flags and math.isfinite(wall):
        return wall
    return min(wall, settings.partition(kind).MaxTime)
