"""From sacct alone, the fit finds the settings that real Slurm had, and the plan what it needed.

The exports are of synthetic jobs on Slurm 22.05, made by benchmarks/real_slurm.py.
"""

from pathlib import Path

import pytest
from histories import run_cli
from planning.planted import plan

from slurmcap.config import Config
from slurmcap.model.fitting import fit
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

RUNS = Path(__file__).with_name("runs")


def policy_of(export, folder):
    run_cli("ingest", export, "--db", folder / "db")
    with open_period(folder / "db", Config(), Selection()) as history:
        return fit(history).model.policy


def test_two_gpu_types_in_one_partition_with_backfill_every_ten_seconds(tmp_path):
    policy = policy_of(RUNS / "mixed.psv.gz", tmp_path)
    assert policy.backfill_interval_seconds == 10
    assert policy.blocks_partitions
    assert policy.weight_age == 0


def test_a_pool_that_only_takes_anothers_overflow_needs_no_nodes(tmp_path):
    # On real Slurm one more H100 node took the pools' p95 from 75 s and 54 s to 34 s and 33 s.
    run_cli("ingest", RUNS / "mixed.psv.gz", "--db", tmp_path / "db")
    sizes = ["--capacity", "h100=16", "--capacity", "a100=16"]
    pools = plan("--db", tmp_path / "db", "--target", "p95=48s", *sizes)["pools"]
    assert {name: pool["sizing"]["replay"] for name, pool in pools.items()} == {
        "h100": 24,
        "a100": 16,
    }


def test_no_backfill_and_an_age_that_saccts_priority_does_not_show(tmp_path):
    policy = policy_of(RUNS / "wide-no-backfill.psv.gz", tmp_path)
    assert policy.backfill_depth == 0
    # PriorityWeightAge=1000 and PriorityMaxAge=10
    assert policy.weight_age / policy.max_age_seconds == pytest.approx(1000 / 600, rel=0.1)
    assert not policy.blocks_partitions
