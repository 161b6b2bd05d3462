"""Turns the limits into the arrays that the replay and the causes of waiting both use."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, Ints, floats, ints
from slurmcap.cluster.limits import DISTINCT_NODES, HELD, RUN_MINUTES, Limits, limits_from_charges
from slurmcap.cluster.settings.access import Access
from slurmcap.cluster.settings.fields import split_tres
from slurmcap.cluster.settings.precedence import (
    Charge,
    Names,
    inferred_charges,
    qos_in_order,
    stated_charges,
)
from slurmcap.cluster.settings.rows import Kind, Owner, Setting
from slurmcap.cluster.settings.time_limits import max_seconds
from slurmcap.cluster.settings.value import SlurmSettings

MATCHED_COLUMNS = ("qos", "partition_name", "account", "user_name", "gpu_type")
# Beside the limits themselves, these decide which limits a job meets.
_DECIDING = ("AccountingStorageEnforce", "QOS", "Flags", "Parent")
# The arrays hold whole numbers, so a UsageFactor such as 0.25 needs amounts in hundredths.
_PARTS, _MOST = 100, 10**14

Span = tuple[float, float]


def compile_limits(settings: SlurmSettings, jobs: pl.DataFrame) -> tuple[Limits, Ints]:
    """The limits on these jobs, job j being row j, and the place of each in `settings.limits`.

    The frame needs MATCHED_COLUMNS, `has_run` and whatever the limits count, as `Recorded.attempts`
    has them. So a cap on nodes or CPUs also holds where a flat pool's requests show neither.
    """
    held = cache(lambda column: amounts_of(jobs, column))
    factors = cache(lambda: usage_factors(settings, jobs))
    place = {row: number for number, row in enumerate(settings.limits)}
    shared = list(_shared_limits(settings, jobs))
    kind = ints([_kind_of(row) for row, _, _ in shared])
    scale = np.where(kind == RUN_MINUTES, _PARTS, 1)
    charges = [np.empty((4, 0), np.int64)]
    for number, (row, _, members) in enumerate(shared):
        for own, binds in members:
            amount = held(split_tres(row.tres)[0])[own] * scale[number]
            asked = amount * binds
            if kind[number] == RUN_MINUTES:
                # UsageFactor scales what a job holds and not what it asks, and 0 frees it.
                amount, asked = (
                    ints(np.round(amount * factors()[own])),
                    asked * (factors()[own] > 0),
                )
            charges.append(np.stack([own, ints(number, len(own)), amount, asked]))
    job, limit, amount, asked = np.hstack(charges)
    has_minutes = RUN_MINUTES in kind
    made = limits_from_charges(
        jobs.height,
        job,
        limit,
        amount,
        asked=asked,
        cap=[min(row.number, _MOST) for row, _, _ in shared] * scale,
        since=[since for _, (since, _), _ in shared],
        until=[until for _, (_, until), _ in shared],
        kind=kind,
        time_limit_seconds=_time_limits(settings, jobs) if has_minutes else math.nan,
    )
    return made, ints([place[row] for row, _, _ in shared])


def _kind_of(limit: Setting) -> int:
    if limit.name == "GrpTRESRunMins":
        return RUN_MINUTES
    return DISTINCT_NODES if limit.tres == "node" else HELD


def _time_limits(settings: SlurmSettings, jobs: pl.DataFrame) -> Floats:
    """A job that gave none has the longest allowed, or else its run time."""
    longest = pl.Series(max_seconds(settings, jobs)).replace(math.inf, None)
    return floats(
        jobs.select(pl.coalesce("time_limit_seconds", longest, "run_seconds", 0)).to_series()
    )


def amounts_of(jobs: pl.DataFrame, column: str) -> Ints:
    """What each job counts for. Unknown counts as nothing, but every job takes a node."""
    own = {
        "jobs": pl.repeat(1, pl.len()),
        "nodes": pl.col("nodes").fill_null(1),
        "billing": pl.coalesce("billing", "cpus"),
    }.get(column, pl.col(column))
    return ints(jobs.select(own.fill_null(0).round().clip(0).cast(pl.Int64)).to_series().to_numpy())


def usage_factors(settings: SlurmSettings, jobs: pl.DataFrame) -> Floats:
    """The UsageFactor of each job's own QOS. Its partition's QOS has no say in this."""
    qos = jobs["qos"].cast(pl.String).fill_null("")
    factors = {name: float(settings.qos(Kind(qos=name)).UsageFactor) for name in qos.unique()}
    return floats(qos.replace_strict(factors, return_dtype=pl.Float64).to_numpy())


def _shared_limits(
    settings: SlurmSettings, jobs: pl.DataFrame
) -> Iterator[tuple[Setting, Span, list[tuple[Ints, bool]]]]:
    """Each limit, once for each member that has it to itself and each time in which the same jobs
    counted towards it. With it come those jobs, and whether it binds them.
    """
    if not settings.limits:
        return
    access = Access(settings, jobs)
    deciding = _edges(row for row in settings.rows if row.name in _DECIDING)
    # A site can have thousands of limits, so they are matched with kinds of job, not with each job.
    names = jobs.select(pl.col(MATCHED_COLUMNS).cast(pl.String).fill_null("")).with_row_index()
    kinds = names.group_by(MATCHED_COLUMNS, maintain_order=True).agg("index")
    found: dict[tuple[Setting, object], list[tuple[Span, Ints, bool]]] = {}
    for (*own, gpu_type), rows in zip(kinds.drop("index").rows(), kinds["index"], strict=True):
        for (row, member, binds), spans in _charges(
            settings, access, Names(*own), deciding
        ).items():
            if _counts(row, gpu_type):
                parts = found.setdefault((row, member), [])
                parts += [(span, ints(rows.to_numpy()), binds) for span in spans]
    for (row, _), parts in found.items():
        for since, until in pairwise(sorted({edge for span, _, _ in parts for edge in span})):
            members = [(own, binds) for span, own, binds in parts if span[0] <= since < span[1]]
            if any(binds for _, binds in members):
                yield row, (since, until), members


def _counts(limit: Setting, gpu_type: str) -> bool:
    return split_tres(limit.tres)[1] in (None, gpu_type)


def _charges(
    settings: SlurmSettings, access: Access, job: Names, deciding: set[float]
) -> dict[Charge, list[Span]]:
    """When each of them applied to such a job."""
    found: dict[Charge, list[Span]] = {}
    for since, until in pairwise(sorted(_moments(settings, job, deciding))):
        partitions = access.open_partitions(job, since)
        own = job._replace(partition=(partitions or job.partition.split(","))[0])
        charges = list(stated_charges(settings, own, since))
        if not partitions and (barring := access.barring_list(own, since)):
            charges.append(Charge(barring, None, binds=True))
        for charge in charges:
            spans = found.setdefault(charge, [])
            spans.append((spans.pop()[0] if spans and spans[-1][1] == since else since, until))
    for charge in inferred_charges(settings, job):
        found[charge] = [(charge.limit.since, charge.limit.until)]
    return found


def _moments(settings: SlurmSettings, job: Names, deciding: set[float]) -> set[float]:
    """Those at which the limits on such a job may have changed."""
    owners: set[Owner] = set()
    for name in job.partition.split(","):
        owners.add(Owner("partition", partition=name))
        for moment in deciding:
            qos = qos_in_order(settings, job._replace(partition=name), moment)
            owners.update(Owner("qos", each) for each in qos)
            owners.update(settings.associations(job.account, job.user, name, moment))
    return deciding | _edges(row for owner in owners for row in settings.of(owner))


def _edges(rows: Iterator[Setting]) -> set[float]:
    return {-math.inf, math.inf}.union(*((row.since, row.until) for row in rows))
