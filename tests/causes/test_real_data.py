"""Real Slurm's output and real traces, whose answers were worked out independently."""

import json

import pytest
from causes.paper import PROMISED, Explained
from histories import opened, run_cli

from slurmcap.analysis.causes import CAUSES, explain
from slurmcap.analysis.causes.names import FULL
from slurmcap.analysis.causes.verdict import HELD_BACK, SHORT
from slurmcap.analysis.recorded import read_recorded

LISTINGS = (
    *("closed/scontrol_node.txt", "closed/events_all.psv", "config/qos.psv", "config/assoc.psv"),
    "logs/slurmctld.log",
)
LAB_LIMITS = ("16 GPUs for each user in QOS deadline", "2 GPUs for account interns")


def assert_sums(recorded, explanation):
    is_own = recorded.flags("is_arrival") & (recorded.numbers("queued_seconds") >= 0)
    seconds = explanation.seconds[is_own, : len(CAUSES)].sum(axis=1)
    assert seconds.tolist() == recorded.numbers("queued_seconds")[is_own].tolist()


@pytest.mark.parametrize("version", ["22.05", "25.11"])
@pytest.mark.parametrize("listings", [(), LISTINGS], ids=["sacct alone", "with listings"])
def test_the_labs_scenarios(tmp_path, data, version, listings):
    files = [data / "slurm-lab" / version / name for name in ("closed/core_X_D.psv", *listings)]
    with opened(tmp_path, files) as history:
        found = Explained(history)
    assert_sums(found.recorded, found.explanation)
    assert found.recorded.cluster.nodes.capacity[:, 0].tolist() == [8, 8, 8, 4]
    assert sorted(found.limits) == [(name, not listings) for name in LAB_LIMITS]
    for job_id, cause in {11: "full", 71: "limit", 76: "limit"}.items():
        seconds = found.causes(job_id)
        # The rest is the second that Slurm takes to start a job.
        assert seconds[cause] >= sum(seconds.values()) - 1 > 0


@pytest.mark.parametrize(
    ("trace", "full", "verdict"), [("KTH-SP2", 0.467, SHORT), ("UniLu-Gaia", 0.0024, HELD_BACK)]
)
def test_the_share_of_full_in_the_traces(tmp_path, data, trace, full, verdict):
    # Each of Gaia's three queues has the promise. All jobs together would keep it.
    tiers = [PROMISED | {"name": queue, "qos": queue} for queue in ("interactive", "besteffort")]
    settings = {"tiers": [*tiers, PROMISED]}
    with opened(tmp_path, [data / "swf" / f"{trace}.swf.gz"], settings) as history:
        recorded = read_recorded(history)
        explanation = explain(history, recorded, infer=False)
        assert Explained(history).verdict.verdict == verdict
    assert_sums(recorded, explanation)
    seconds = explanation.seconds[:, : len(CAUSES)].sum(axis=0)
    assert seconds[FULL] / seconds.sum() == pytest.approx(full, rel=0.02 if full < 0.01 else 0.001)


@pytest.fixture(scope="module")
def why(data, tmp_path_factory):
    lab, folder = data / "slurm-lab/25.11", tmp_path_factory.mktemp("lab")
    for name, listings in {"bare": (), "logged": LISTINGS}.items():
        files = [lab / each for each in ("closed/core_X_D_by_jobid.psv", *listings)]
        run_cli("ingest", *files, "--timezone", "UTC", "--db", folder / name)
    return lambda *words, db="logged", status=0: run_cli(
        "why", *words, "--db", folder / db, status=status
    )


def test_why_gives_seconds_by_cause(why):
    story = json.loads(why("11", "--json").stdout)
    assert story["seconds_by_cause"] == dict.fromkeys(CAUSES, 0) | {"full": 29}


def test_why_names_the_limit_as_slurm_has_it(why):
    [limit] = json.loads(why("76", "--json").stdout)["limits"]
    assert (limit["setting"], limit["set_on"]) == ("MaxTRESPerUser=gres/gpu=16", "QOS deadline")
    assert "GrpTRES=gres/gpu=2, set on the association of account interns" in why("interns").stdout


def test_why_tells_of_holds_requeues_and_preemptors(why):
    story = json.loads(why("1", "--json").stdout)
    texts = [step["text"] for step in story["timeline"]]
    assert [text for text in texts if "Preempted" in text] == [
        "Preempted by job 10 (user u03, QOS deadline)",
        "Preempted by job 78 (user u03, QOS serving)",
    ]
    assert texts.count("Held after the requeue") == 2
    assert story["held_seconds"] == 2 * 121
    waited = sum(step["seconds"] for step in story["timeline"] if step["cause"])
    assert waited == sum(story["seconds_by_cause"].values()) == story["queued_seconds"] == 28


def test_without_the_log_the_preemptor_is_a_guess_and_the_limit_inferred(why):
    assert "Preempted, probably by job 9 " in why("2", db="bare").stdout
    assert "the inferred limit of 2 GPUs for account interns" in why("71", db="bare").stdout


@pytest.mark.parametrize(
    ("job_id", "words"),
    [("36", "never eligible"), ("79", "tasks or components"), ("58.batch", "8 CPUs")],
)
def test_why_on_unusual_jobs(why, job_id, words):
    assert words in why(job_id).stdout


def test_why_refuses_an_unknown_job(why):
    assert "has no job '99999'" in why("99999", status=1).stderr
    assert "submitted in 2025Q1" in why("11", "--quarter", "2025Q1", status=1).stderr
