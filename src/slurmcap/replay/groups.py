"""Sorts jobs into shapes, which fit in the same places, and those into the queue's groups."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from slurmcap.cluster.arrays import NONE, Floats, Ints, bools, floats, ints
from slurmcap.cluster.limits import DISTINCT_NODES, RUN_MINUTES, Limits
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import common_nodes, node_sets
from slurmcap.replay.heap import make_heaps
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy
from slurmcap.replay.state import JobGroups, QueueRows

Hashes = NDArray[np.uint64]


def make_groups(
    cluster: Cluster, jobs: Jobs, policy: Policy, limits: Limits, priority: Floats, owner: Ints
) -> JobGroups:
    """`owner` is each job's association."""
    nodes, requests, job_count = cluster.nodes, jobs.requests, len(jobs.tier)
    set_count = len(nodes.set_first) - 1
    is_blocked = policy.blocks_partitions & (jobs.partition != NONE)
    partition = np.where(is_blocked, set_count + jobs.partition, requests.node_set)
    partition_sets = np.zeros((partition.max() + 1, set_count), np.bool_)
    partition_sets[partition, requests.node_set] = True
    charges_so_far = np.cumsum(_hash(limits.charge_limit, limits.charge_asked))
    charges = np.diff(np.append(np.uint64(0), charges_so_far)[limits.job_first])

    of_shape = [
        *requests.total.T,
        requests.nodes,
        requests.node_set,
        requests.reservation,
        jobs.tier,
    ]
    if (limits.kind == DISTINCT_NODES).any():
        of_shape.append(charges)
    shapes = _hash(*of_shape)
    of_group = [shapes, charges, partition, priority, owner]
    if policy.backfill_jobs_per_user:
        of_group.append(jobs.user)
    # These two set a job aside for its time limit, and its whole group with it.
    if len(cluster.reservations.node) or (limits.kind == RUN_MINUTES).any():
        of_group.append(jobs.time_limit_seconds)
    key = _hash(*of_group)
    array = _large_arrays(jobs, key, policy.backfill_array_tasks)
    of_job, example = _numbered(key + array)
    shape, shape_group = _numbered(shapes[example])

    count, node_set = len(example), requests.node_set[example]
    return JobGroups(
        of_job=of_job,
        rows=_rows(jobs, of_job),
        example=example,
        head=ints(NONE, count),
        tail=ints(NONE, count),
        cursor=ints(NONE, count),
        shape=shape,
        shape_job=example[shape_group],
        node_set=node_set,
        partition=partition[example],
        partition_sets=partition_sets,
        set_has=node_sets(nodes),
        component=ints(connected_components(common_nodes(nodes))[1]),
        base_priority=priority[example],
        association=owner[example],
        user=jobs.user[example],
        shortest_limit=np.zeros(count),
        most_passed_over=np.where(array[example], policy.backfill_array_tasks, job_count + 1),
        visited_in=ints(NONE, count),
        passed_over=ints(0, count),
        refused_in=ints(NONE, count),
        refused_limit=np.zeros(count),
        is_set_aside=bools(False, count),
        limited_until=floats(-math.inf, count),
        next_set_aside=ints(NONE, count),
        first_set_aside=ints(NONE, len(limits.cap) + 1),
        order=make_heaps(np.bincount(node_set, minlength=set_count)),
    )


def _rows(jobs: Jobs, group: Ints) -> QueueRows:
    count = len(group)
    job = np.sort(group * count + np.arange(count)) % count  # a stable argsort, but faster
    row = np.empty(count, np.int64)
    row[job] = np.arange(count)
    return QueueRows(
        of_job=row,
        job=job,
        time_limit_seconds=jobs.time_limit_seconds[job],
        joined_at=np.empty(count),
        join_number=np.empty(count, np.int64),
        ahead=np.empty(count, np.int64),
        behind=np.empty(count, np.int64),
    )


def _large_arrays(jobs: Jobs, key: Hashes, most_tasks: int) -> Hashes:
    """A key for each job array of more tasks than that, and 0 for any other job.

    Identical jobs that one user made eligible within one second are taken for an array.
    """
    arrays, second = np.zeros(len(key), np.uint64), np.floor(jobs.eligible_at)
    seconds = np.sort(second)
    if (
        most_tasks
        and (busy := seconds[most_tasks:][seconds[most_tasks:] == seconds[:-most_tasks]]).size
    ):
        rows = np.flatnonzero(np.isin(second, busy))
        own = _hash(key[rows], second[rows], jobs.user[rows], jobs.time_limit_seconds[rows])
        array, _ = _numbered(own)
        arrays[rows] = own * (np.bincount(array)[array] > most_tasks)
    return arrays


def _numbered(keys: Hashes) -> tuple[Ints, Ints]:
    """A number for each row, the same where the keys are, and a row that has each number."""
    distinct, number = np.unique(keys, return_inverse=True)
    example = ints(0, len(distinct))
    example[number] = np.arange(len(keys))
    return number, example


def _hash(*columns: Ints | Floats | Hashes) -> Hashes:
    """SplitMix64. Grouping rows by a 64-bit hash is many times faster than sorting them."""
    bits = np.full(len(columns[0]), 0x9E3779B97F4A7C15, np.uint64)
    for column in columns:
        bits ^= column.view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(factor)
    return bits
