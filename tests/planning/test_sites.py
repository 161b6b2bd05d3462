"""The advice on synthetic sites whose truth other schedulers have shown."""

import gzip
import re
import shutil

import pytest
from histories import run_cli
from planning.planted import plan

pytestmark = pytest.mark.usefixtures("one_replay_for_each_trial")


@pytest.fixture
def advice(data, tmp_path):
    def of(name, edit=str):
        folder = shutil.copytree(data / "sites" / name, tmp_path / f"{name}-{edit.__name__}")
        for path in (folder, folder / "exports", *(folder / "exports").iterdir()):
            path.chmod(0o700)
        jobs = folder / "exports/jobs.psv.gz"
        jobs.write_bytes(gzip.compress(edit(gzip.decompress(jobs.read_bytes()).decode()).encode()))
        options = "--db", folder / "db", "--config", folder / "slurmcap.toml"
        run_cli("ingest", folder / "exports", *options)
        return plan(*options)

    return of


def named(found, name):
    return next(option for option in found["options"] if option["name"] == name)


@pytest.mark.parametrize("name", ["overridden-cap", "node-cap"])
def test_where_no_job_waited_the_target_is_met(advice, name):
    found = advice(name)
    assert found["verdict"] in ("nothing", "retire")
    assert found["options"][0]["p95_seconds"] == 0


def test_nodes_go_to_the_partition_that_is_full(advice):
    found = advice("busy-partition")
    assert found["recommended"]["meets_targets"]
    assert "for the busy partition" in found["recommendation"]


def test_nodes_that_are_full_of_shard_jobs_get_more(advice):
    [(pool, more)] = advice("busy-shards")["recommended"]["capacity_change"].items()
    assert (pool, more > 0) == ("l40", True)


def test_a_qos_for_each_group_needs_what_one_qos_would(advice):
    def one_qos(text):
        header, *rows = (line.split("|") for line in text.splitlines())
        place = header.index("QOS")
        return "\n".join(
            map("|".join, [header, *([*r[:place], "normal", *r[place + 1 :]] for r in rows)])
        )

    many, one = advice("qos-per-group"), advice("qos-per-group", one_qos)
    assert many["recommended"]["capacity_change"] == one["recommended"]["capacity_change"] != {}


def test_one_users_cap_is_raised_for_each_user_and_not_for_all_together(advice):
    assert advice("one-capped-user")["recommended"]["commands"] == [
        "sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=8"
    ]


def test_preemption_by_partition_sets_the_tiers_apart(advice):
    lines = advice("job-factor")["recommended"]["commands"]
    assert "PreemptType=preempt/partition_prio" in lines
    assert any(re.fullmatch(r"PartitionName=fast .*PriorityTier=2", line) for line in lines)


def test_priorities_first_level_the_partitions_that_outrank_them(advice):
    found = advice("partition-tier")
    option = named(found, "priorities")
    assert "PartitionName=shared PriorityTier=10" in option["commands"]
    assert (
        option["waits_by_tier"]["urgent"]["p95_seconds"]
        < found["promises"][0]["observed"][-1]["seconds"] / 5
    )


def test_preemption_cuts_the_grace_time_and_requeues_its_victims(advice):
    found = advice("grace-time")
    best = found["recommended"]
    assert "sacctmgr -i modify qos normal set GraceTime=60 PreemptMode=REQUEUE" in best["commands"]
    assert 60 <= best["waits_by_tier"]["urgent"]["p95_seconds"] <= 300
    assert re.search(r"interrupts about \d+ running jobs", found["interrupts"])
