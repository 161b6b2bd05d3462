"""CPU jobs and GPU jobs on the same nodes. Each node has 8 GPUs, 16 CPUs and 1000 MiB."""

import polars as pl
import pytest
from causes.paper import explained, job, nodes, write
from histories import HOUR, opened

from slurmcap.analysis.causes import CAUSES, explain
from slurmcap.analysis.causes.summary import summarise
from slurmcap.analysis.ledger import measure_ledger
from slurmcap.analysis.recorded import read_recorded

FILLER = {"tiers": [{"name": "idle", "qos": "low", "filler": True}]}
# An export covers the time from the first end that it shows.
OPENING = job(9, 0, 0, 0, 1)


def test_each_kind_waits_for_the_cores_that_the_other_holds(tmp_path):
    jobs = [job(1, 0, 0, 100, 1, cpus=12), job(2, 10, 100, 200, 0, cpus=16)]
    jobs += [job(3, 20, None, 50, 1), job(4, 150, 200, 300, 1)]
    jobs += [
        job(5, 0, 0, 40, 0, "c1", partition="cpu"),
        job(6, 10, 40, 50, 0, "c1", partition="cpu"),
    ]
    found = explained(tmp_path, jobs, nodes("n1"))
    assert found.causes(2) == {"full": 90}
    assert (found.causes(3), found.causes(4)) == ({"behind": 30}, {"fragmented": 50})
    assert found.causes(6) == {"full": 30}
    assert found.waiting.overall.all.waited_hours == 80 / HOUR


def test_without_node_lists_each_kind_has_its_own_pool(tmp_path):
    jobs = [job(1, 0, 0, 100, 8, ""), job(2, 10, 100, 200, 8, "")]
    cpu = {"cpus": 64, "partition": "cpu"}
    jobs += [job(3, 0, 0, 50, 0, "", **cpu), job(4, 10, 70, 90, 0, "", **cpu)]
    found = explained(tmp_path, jobs)
    assert (found.causes(2), found.causes(4)) == ({"full": 90}, {"full": 40, "unexplained": 20})


def test_idle_gpus_are_stranded_while_their_nodes_cores_are_taken(tmp_path):
    """GPU jobs take 2 CPUs with each GPU.

    hour        0    1    2    3    4
    GPUs used   2    2    0    0    8
    CPUs free   12   5    0    2    0
    stranded    0    4    8    7    0
    """
    jobs = [job(1, 0, 0, 2 * HOUR, 2, cpus=4), job(2, HOUR, HOUR, 3 * HOUR, 0, cpus=7)]
    jobs.append(job(3, 2 * HOUR, 2 * HOUR, 3 * HOUR, 0, cpus=9))
    jobs.append(job(4, 3 * HOUR, 3 * HOUR, 4 * HOUR, 0, cpus=14, qos="low"))
    jobs.append(job(5, 4 * HOUR, 4 * HOUR, 5 * HOUR, 8, cpus=16))
    with opened(tmp_path, write(tmp_path, [OPENING, *jobs], nodes("n1")), FILLER) as history:
        balance = measure_ledger(history).all
    hours = {name: entry.resource_hours for name, entry in balance.entries.items()}
    assert (hours["completed"], hours["stranded"]) == pytest.approx((12, 19))
    assert balance.stranded_by_filler_hours == pytest.approx(7)
    assert sum(hours.values()) == pytest.approx(balance.capacity_hours)


def test_cores_that_a_node_gives_out_twice_strand_nothing(tmp_path):
    jobs = [job(1, 0, 0, 2 * HOUR, 1, cpus=16), job(2, HOUR, HOUR, 2 * HOUR, 1, cpus=16)]
    with opened(tmp_path, write(tmp_path, [OPENING, *jobs], nodes("n1"))) as history:
        assert "stranded" not in measure_ledger(history).all.entries


def test_one_sweep_explains_all_of_the_universitys_waits(university_history):
    recorded = read_recorded(university_history)
    explanation = explain(university_history, recorded)
    assert recorded.cluster.nodes.capacity.sum(axis=0).tolist() == [56, 2432, 9_728_000]
    arrivals = recorded.attempts.with_columns(
        explained=explanation.seconds[:, : len(CAUSES)].sum(axis=1)
    ).filter("is_arrival")
    means = arrivals.group_by("partition_name").agg(pl.col("explained").filter("has_run").mean())
    true = {"cpu": 12_448, "gpu": 39_694, "chem": 11_090, "vision": 181_705}
    assert {name: dict(means.rows())[name] for name in true} == pytest.approx(true, rel=0.001)
    for resource, pool in {"gpu": "h100", "cpu": "chem"}.items():
        waiting = summarise(university_history.of(resource), recorded, explanation)
        assert waiting.pools[pool].all.shares["full"] > 0.9
        assert waiting.overall.all.shares["unexplained"] < 0.02
