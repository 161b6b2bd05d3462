"""Runs the imaginary jobs through the scheduler simulator."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.calendar import DOWN, FAILED, make_outages
from slurmcap.cluster.limits import Limit, Limits, make_limits
from slurmcap.cluster.model import Cluster, make_cluster
from slurmcap.cluster.nodes import amounts, make_requests
from slurmcap.demo import site
from slurmcap.demo.faults import Fault, draw_faults
from slurmcap.demo.workload import Job, draw_jobs
from slurmcap.replay import Jobs, Outcome, Schedule, make_jobs, replay


@dataclass(frozen=True)
class Scenario:
    """What was submitted and what broke, both as drawn and as the simulator takes them."""

    submitted: list[Job]
    faults: list[Fault]
    cluster: Cluster
    jobs: Jobs
    limits: Limits

    def run(self) -> Schedule:
        departments = list(site.DEPARTMENT_SHARES)
        parents = [len(site.ACCOUNTS) + departments.index(a.department) for a in site.ACCOUNTS]
        return replay(
            self.cluster,
            self.jobs,
            site.POLICY,
            limits=self.limits,
            tiers=site.tiers(),
            account_shares=[*(a.shares for a in site.ACCOUNTS), *site.DEPARTMENT_SHARES.values()],
            account_parents=[*parents, *(NONE for _ in departments)],
            until=site.EXPORTED_AT,
        )


class Attempt(NamedTuple):
    """One accounting record. Slurm keeps whole seconds."""

    job: Job
    restarts: int
    submitted_at: int
    eligible_at: int | None
    started_at: int | None
    ended_at: int | None
    outcome: Outcome
    nodes: list[int]
    failed_node: int | None
    is_backfilled: bool
    was_limited: bool


def draw_scenario(seed: int) -> Scenario:
    for_jobs, for_faults = np.random.default_rng(seed).spawn(2)
    submitted, faults = draw_jobs(for_jobs), draw_faults(for_faults)
    nodes = site.nodes()
    outages = make_outages(
        nodes,
        [fault.node for fault in faults],
        [fault.start_at for fault in faults],
        [fault.end_at for fault in faults],
        kind=[FAILED if fault.is_failure else DOWN for fault in faults],
    )
    jobs = _as_arrays(submitted)
    qos_names = np.array([job.qos for job in submitted])
    caps = [
        Limit(np.flatnonzero((qos_names == qos.name) & (jobs.user == user)), qos.gpus_per_user)
        for qos in site.QOSES
        if qos.gpus_per_user
        for user in np.unique(jobs.user)
    ]
    limits = make_limits(jobs.requests, caps)
    return Scenario(submitted, faults, make_cluster(nodes, outages), jobs, limits)


def _as_arrays(jobs: list[Job]) -> Jobs:
    row_of: dict[Job | None, int] = {None: NONE, **{job: row for row, job in enumerate(jobs)}}
    qos = [site.QOS_NAMES.index(job.qos) for job in jobs]
    priorities = np.array([each.priority for each in site.QOSES])
    asked = amounts(
        [job.gpus for job in jobs],
        [job.cpus for job in jobs],
        [job.memory_gib * 1024 for job in jobs],
    )
    requests = make_requests(
        asked,
        nodes=[job.nodes for job in jobs],
        node_set=[site.NODE_SETS.index((job.partition, job.gpu_type)) for job in jobs],
    )
    return make_jobs(
        requests,
        [job.submitted_at for job in jobs],
        [job.run_seconds for job in jobs],
        [job.limit_seconds for job in jobs],
        cancelled_at=[job.cancelled_at for job in jobs],
        after=[row_of[job.after] for job in jobs],
        tier=[site.tier_of(job.qos, job.is_interactive) for job in jobs],
        partition=[site.PARTITIONS.index(job.partition) for job in jobs],
        partition_tier=[job.partition.priority_tier for job in jobs],
        usage_rate=[site.billing(job.cpus, job.gpus) for job in jobs],
        qos_factor=priorities[qos] / priorities.max(),
        user=[job.user for job in jobs],
        account=[site.ACCOUNTS.index(job.account) for job in jobs],
    )


def attempts_of(scenario: Scenario) -> list[Attempt]:
    schedule = scenario.run()
    column = {name: np.asarray(values).tolist() for name, values in schedule._asdict().items()}
    attempts: list[Attempt] = []
    for row, index in enumerate(column["job"]):
        job, first = scenario.submitted[index], column["first_node"][row]
        previous = attempts[-1] if attempts and attempts[-1].job is job else None
        outcome = Outcome(column["outcome"][row])
        attempts.append(
            Attempt(
                job=job,
                restarts=previous.restarts + 1 if previous else 0,
                # A requeue resets Submit.
                submitted_at=int(column["ended_at"][row - 1] if previous else job.submitted_at),
                eligible_at=_whole(column["eligible_at"][row]),
                started_at=_whole(column["started_at"][row]),
                ended_at=_whole(column["ended_at"][row]),
                outcome=outcome,
                nodes=[] if first == NONE else column["node"][first : first + job.nodes],
                failed_node=column["cause"][row] if outcome == Outcome.NODE_FAIL else None,
                is_backfilled=column["is_backfilled"][row],
                was_limited=column["was_limited"][row],
            )
        )
    return attempts


def _whole(at: float) -> int | None:
    return None if math.isnan(at) else int(at)
