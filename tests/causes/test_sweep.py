"""The sweep against the definitions, applied afresh to every job in every second."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from slurmcap.analysis.causes import CAUSES
from slurmcap.analysis.causes.job_groups import JobTraits
from slurmcap.analysis.causes.sweep import sweep
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import bools, floats, ints
from slurmcap.cluster.calendar import make_outages, make_reservations
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import amounts, make_nodes, make_requests
from slurmcap.cluster.settings import Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.limits import compile_limits

SIZE, POOLS, CAP = np.array([4, 8]), (0, 0, 0, 1), 7
SETS = ([0, 1, 2], [3], [0, 1, 2, 3])


def draw_jobs(random):
    jobs = []
    for at in np.sort(random.integers(0, 60, 30)).tolist():
        node_set = random.integers(3)
        on = random.choice(SETS[node_set], 1 if node_set == 1 else random.integers(1, 3), False)
        start = at + int(random.integers(0, 25))
        has_run = random.random() < 0.6
        jobs.append({
            "eligible_at": at, "queued_seconds": start - at, "on": on.tolist(), "nodes": len(on),
            "used_from_at": start if has_run else None,
            "used_until_at": start + random.integers(0, 20) if has_run else None,
            "gpus": len(on) * random.choice([0, 0, 1, 1, 2, 4]),
            "cpus": len(on) * random.choice([1, 5]),
            "node_set": node_set, "user_name": random.choice(["ann", "bob", "cy"]),
            "priority": random.integers(2), "time_limit_seconds": random.choice([3, 12]),
            "is_filler": random.random() < 0.2, "can_preempt": random.random() < 0.5,
        })  # fmt: skip
        jobs[-1]["can_preempt"] &= not jobs[-1]["is_filler"]
    return jobs


def swept(jobs, down, reserved, watched=-1):
    frame = pl.DataFrame(jobs, infer_schema_length=None).with_columns(
        *(pl.lit(None, pl.String).alias(name)
 for name in ("qos", "account", "partition_name", "gpu_type")
),
        resource=pl.when(gpus=0).then(pl.lit("cpu")).otherwise(pl.lit("gpu")),
        is_arrival=True, memory_mib=0, started_at=None,
    )  # fmt: skip
    sets = [[node in own for node in range(4)] for own in SETS]
    nodes = make_nodes(amounts([4] * 4, 8), pool=POOLS, sets=sets)
    cluster = Cluster(nodes, make_outages(nodes, *down), make_reservations(nodes, *reserved))
    requests = make_requests(
        amounts(frame["gpus"], frame["cpus"]), nodes=frame["nodes"], node_set=frame["node_set"]
    )
    ran_on = ints([node for job in jobs for node in job["on"]])
    recorded = Recorded(cluster, [], [], [], [], False, frame, requests, ran_on, 0.0, 100.0)
    nothing = [0] * len(jobs)
    traits = JobTraits(
        floats(frame["priority"]), bools(frame["can_preempt"]), ints(nothing), bools(nothing)
    )
    cap = Setting(Owner("qos"), "MaxTRESPerUser", CAP, "gres/gpu", "inferred")
    limits, _ = compile_limits(SlurmSettings((cap,)), frame)
    return sweep(recorded, traits, limits, watched)


def obstacle(job, running, now, down, reserved):
    held = sum(x["gpus"] for x in running if x["user_name"] == job["user_name"])
    if job["gpus"] and job["gpus"] + held > CAP:
        return "limit"
    free = np.tile(SIZE, (4, 1))
    for other in running:
        if not (other["is_filler"] and job["can_preempt"]):
            free[other["on"]] -= np.array([other["gpus"], other["cpus"]]) // other["nodes"]
    is_down = {down[0]} if down[1] <= now < down[2] else set()
    is_taken = {reserved[0]} if reserved[1] <= now < reserved[2] else set()
    is_near = (
        {reserved[0]} if reserved[1] - job["time_limit_seconds"] <= now < reserved[2] else set()
    )
    need, allowed = np.array([job["gpus"], job["cpus"]]) // job["nodes"], set(SETS[job["node_set"]])

    def fits(closed):
        return sum((free[node] >= need).all() for node in allowed - closed) >= job["nodes"]

    if fits(is_down | is_near):
        return None
    if fits(is_down):
        return "reserved"
    if fits(set()):
        return "down" if fits(is_near) else "reserved"
    usable = allowed - is_down - is_taken
    if not job["gpus"]:
        return "full" if sum(free[node, 1] for node in usable) < job["cpus"] else "fragmented"
    most = max(sum(free[node, 0] for node in usable if POOLS[node] == pool) for pool in POOLS)
    return "full" if most < job["gpus"] else "fragmented"


def by_definition(jobs, down, reserved):
    seconds = [Counter() for _ in jobs]
    for now in range(90):
        running = [
            x
            for x in jobs
            if x["used_from_at"] is not None and x["used_from_at"] <= now < x["used_until_at"]
        ]
        causes = {
            number: obstacle(job, running, now, down, reserved)
            for number, job in enumerate(jobs)
            if 0 <= now - job["eligible_at"] < job["queued_seconds"]
        }
        for number, cause in causes.items():
            job = jobs[number]
            is_behind = any(
                (other < number or jobs[other]["priority"] > job["priority"])
                and set(SETS[jobs[other]["node_set"]]) & set(SETS[job["node_set"]])
                and job["is_filler"] >= jobs[other]["is_filler"]
                for other in causes
                if causes[other] not in (None, "limit")
            )
            seconds[number][cause or ("behind" if is_behind else "unexplained")] += 1
    return [[own[cause] for cause in CAUSES] for own in seconds]


@pytest.mark.parametrize("seed", range(30))
def test_every_second_has_the_cause_that_the_definitions_give(seed):
    random = np.random.default_rng(seed)
    jobs = draw_jobs(random)
    down, reserved = ((random.integers(4), *np.sort(random.integers(0, 80, 2))) for _ in range(2))
    watched = int(np.argmax([job["queued_seconds"] for job in jobs]))
    totals = swept(jobs, down, reserved, watched)
    seconds = totals.seconds[:, : len(CAUSES)]
    assert seconds.sum(axis=1).tolist() == [job["queued_seconds"] for job in jobs]
    assert seconds.tolist() == by_definition(jobs, down, reserved)

    is_traced = totals.trace[:, 0] >= 0
    end_at = jobs[watched]["eligible_at"] + jobs[watched]["queued_seconds"]
    steps = np.diff(totals.trace_at[is_traced], append=end_at)
    assert np.bincount(totals.trace[is_traced, 0], steps, 7).tolist() == seconds[watched].tolist()
