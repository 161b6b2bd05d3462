"""`slurmcap init`, and the config as people save it."""

import codecs
from pathlib import Path

import pytest
from histories import HOUR, job, rows, write_export

from slurmcap.config import load_config

TIERS = {
    "prod": "production serving",
    "high": "time-bounded training",
    'low"[prio]': "best-effort training",
    "scavenger": "idle-filling",
}


def test_init_proposes_the_usual_tiers_and_its_file_works(cli):
    jobs = [job(n, n * HOUR, qos=qos) for n, qos in enumerate(TIERS, start=1)]
    cli("ingest", write_export(Path("jobs.psv"), jobs), "--timezone", "Asia/Tokyo")
    cli("init")
    assert {row["qos"]: row["tier"] for row in rows("select qos, tier from attempts")} == TIERS
    config = load_config()
    assert config.timezone == "Asia/Tokyo"
    assert [tier.name for tier in config.tiers if tier.filler] == ["idle-filling"]


def test_init_takes_filler_from_a_partition_whatever_the_qos_and_guesses_departments(cli):
    kinds = [("high", "mycpu"), ("normal", "highmem"), ("high", "preempt"), ("normal", "nopreempt")]
    accounts = ["bio01", "bio02", "phys-a", "phys-b"]
    jobs = [
        job(n, n * HOUR, gpus=n % 2, qos=qos, partition=partition, account=accounts[n])
        for n, (qos, partition) in enumerate(kinds)
    ]
    cli("ingest", write_export(Path("jobs.psv"), jobs))
    cli("init")
    tiers = [row["tier"] for row in rows("select tier from attempts order by job_id")]
    assert tiers == ["urgent", "shared", "preemptible", "shared"]
    text = Path("slurmcap.toml").read_text()
    assert all(f'# accounts = ["{each}"]' in text for each in ("bio[0-9]*", "phys-*"))


def test_init_works_without_data_and_overwrites_only_when_told(cli):
    cli("init")
    assert load_config().tiers == ()
    Path("slurmcap.toml").write_text("# mine")
    assert "--force" in cli("init", status=1).stderr
    assert Path("slurmcap.toml").read_text() == "# mine"
    cli("init", "--force")
    assert "[[tiers]]" in Path("slurmcap.toml").read_text()


TEXT = '# Zürich\ntimezone = "Europe/Zurich"\n[[tiers]]\nname = "Büro"\nqos = "a"\n'


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("cp1252"),
    ],
)
def test_a_config_as_editors_save_it(tmp_path, saved):
    (tmp_path / "clean.toml").write_text(TEXT)
    (tmp_path / "saved.toml").write_bytes(saved)
    assert load_config(tmp_path / "saved.toml") == load_config(tmp_path / "clean.toml")
