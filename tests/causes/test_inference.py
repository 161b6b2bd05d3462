"""Caps planted in the simulator, which the loaded export does not mention."""

import numpy as np
import pytest
from causes.paper import explained, job
from histories import DAY, HOUR

from slurmcap.cluster import hostlist
from slurmcap.cluster.limits import Limit, make_limits
from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, make_nodes, make_requests
from slurmcap.cluster.settings.limits import compile_limits
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.replay import Policy, make_jobs, replay

USERS, COUNT = 12, 6000


def simulated(seed, load, capped=(), days=80, since=-np.inf):
    """64 GPUs under Slurm's backfill. Users submit in bursts, and the first ones submit most."""
    random = np.random.default_rng(seed)
    burst = np.sort(random.integers(COUNT // 6, size=COUNT))
    weights = 1 / np.arange(1, USERS + 1)
    user = random.choice(USERS, COUNT, p=weights / weights.sum())[burst]
    gpus = random.choice([1, 2, 4, 8, 16], COUNT, p=[0.4, 0.25, 0.2, 0.12, 0.03])[burst]
    at = np.sort(random.integers(days * DAY, size=COUNT // 6))[burst]
    run = np.ceil(random.lognormal(0, 0.8, COUNT) * load * 64 * days * DAY / gpus.sum() / 1.38)
    requests = make_requests(amounts(gpus), nodes=-(-gpus // 8))
    caps = [Limit(np.flatnonzero(user == each), 16, since=since) for each in capped]
    minutes = np.ceil(run * 2 / HOUR) * 60
    jobs = make_jobs(requests, at, run, minutes * 60)
    cluster = make_cluster(make_nodes(amounts([8] * 8)))
    schedule = replay(cluster, jobs, Policy(), limits=make_limits(requests, caps))
    starts = zip(schedule.job, schedule.started_at, schedule.first_node, strict=True)
    return [
        job(
            row + 1, int(at[row]), int(start), int(start + run[row]), gpus[row],
            hostlist.compress(f"n{n}" for n in schedule.node[first : first + requests.nodes[row]]),
            user=f"u{user[row]}", minutes=int(minutes[row]),
        )
        for row, start, first in starts
    ]  # fmt: skip


@pytest.mark.parametrize(("seed", "load"), [(1, 0.4), (2, 0.75), (3, 0.95)])
def test_no_cap_is_reported_where_there_is_none(tmp_path, seed, load):
    found = explained(tmp_path, simulated(seed, load))
    assert found.waiting.overall.all.waited_hours > 100
    assert found.limits == []


def test_one_users_cap_is_not_taken_for_everyones(tmp_path):
    found = explained(tmp_path, simulated(4, 0.5, capped=[1]))
    assert found.limits == [("16 GPUs for user u1", True)]


def test_a_cap_on_each_user_is_found_and_holds_for_the_next_quarter(tmp_path):
    jobs = simulated(5, 0.7, capped=range(USERS), days=170)
    found = explained(tmp_path, jobs, quarter="2026Q1")
    assert found.limits == [("16 GPUs for each user", True)]
    assert found.waiting.overall.all.shares["unexplained"] < 0.02
    newcomer = found.recorded.attempts[:1].with_columns(user_name=np.array(["new"]))
    limits, _ = compile_limits(found.explanation.settings, newcomer)
    assert (limits.cap.tolist(), limits.until.tolist()) == ([16], [np.inf])


def test_a_cap_that_came_in_mid_quarter_is_dated(tmp_path):
    found = explained(tmp_path, simulated(6, 0.5, capped=range(USERS), since=40 * DAY))
    [rule] = found.explanation.rules
    assert describe_limit(rule) == "16 GPUs for each user"
    assert 35 * DAY < rule.since - found.recorded.from_at <= 40 * DAY + 1
