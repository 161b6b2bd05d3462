"""One stream of jobs, run on real Slurm clusters that differ in one thing, and replayed here.

Every setting comes from the base run's configuration. The tolerance is 20% or 3 s.
"""

import csv
import re

import numpy as np
import pytest

from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, make_nodes, make_requests
from slurmcap.replay import Outcome, Policy, Tier, make_jobs, replay
from slurmcap.units import parse_duration

QOS = ["scavenger", "normal", "deadline"]
QOS_PRIORITY = np.array([1, 10, 50])
NO_PREEMPTION = (Tier(),) * 3
POLICY = Policy(
    backfill_interval_seconds=2,
    backfill_resolution_seconds=5,
    weight_qos=10_000,
    weight_age=1_000,
    max_age_seconds=3600,
    priority_period_seconds=60,
)


def read(data, run):
    with (data / "what-if" / run / "sacct.psv").open() as file:
        return list(csv.DictReader(file, delimiter="|"))


def numbers(rows, column, pattern=r"(\d+)"):
    return np.array([int(re.search(pattern, row[column])[1]) for row in rows])


def observed(data, run):
    rows = read(data, run)
    qos = np.array([QOS.index(row["QOS"]) for row in rows])
    return numbers(rows, "Start") - numbers(rows, "Eligible"), qos


def predicted(data, gpus, tiers=NO_PREEMPTION, policy=POLICY):
    rows = read(data, "32gpu")
    asked = [numbers(rows, "ReqTRES", rf"{key}=(\d+)") for key in ("gres/gpu", "cpu", "mem")]
    qos = np.array([QOS.index(row["QOS"]) for row in rows])
    jobs = make_jobs(
        make_requests(amounts(*asked), nodes=numbers(rows, "NNodes")),
        numbers(rows, "Eligible"),
        numbers(rows, "ElapsedRaw"),
        [parse_duration(row["Timelimit"]) for row in rows],
        tier=qos,
        qos_factor=QOS_PRIORITY[qos] / QOS_PRIORITY.max(),
    )
    cluster = make_cluster(make_nodes(amounts([8] * (gpus // 8), 64, 1_024_000)))
    schedule = replay(cluster, jobs, policy, tiers=tiers)
    return schedule, qos[schedule.job]


def close_to(seconds):
    return pytest.approx(seconds, rel=0.2, abs=3)


@pytest.mark.parametrize("gpus", [32, 40, 48])
def test_waits_at_each_capacity(data, gpus):
    real, _ = observed(data, f"{gpus}gpu")
    # A fraction of a second can reorder the queue, so one replay is only one draw.
    policies = (POLICY._replace(main_interval_seconds=tick) for tick in (0.9, 1, 1.1))
    waits = np.concatenate([predicted(data, gpus, policy=p)[0].wait_seconds for p in policies])
    assert waits.mean() == close_to(real.mean())
    assert np.percentile(waits, 95) == close_to(np.percentile(real, 95))


def test_waits_with_preemption(data):
    real, real_qos = observed(data, "32gpu-preempt")
    schedule, qos = predicted(data, 32, [Tier(), Tier(preempts=(0,)), Tier(preempts=(0,))])
    waits = schedule.wait_seconds
    assert waits.mean() == close_to(real.mean())
    for tier in (1, 2):
        real_p95 = np.percentile(real[real_qos == tier], 95)
        assert np.percentile(waits[qos == tier], 95) == close_to(real_p95)
    requeued = len(real) - len(set(schedule.job))
    assert (schedule.outcome == Outcome.PREEMPTED).sum() == pytest.approx(requeued, rel=0.25)
