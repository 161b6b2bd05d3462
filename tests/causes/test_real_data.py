"""Real Slurm's output and real traces, whose answers were worked out independently."""

import json
from contextlib import ExitStack
from functools import cache

import pytest
from causes.paper import PROMISED, Explained
from histories import opened, run_cli

from slurmcap import pipeline
from slurmcap.analysis.causes import CAUSES, explain
from slurmcap.analysis.causes.names import FULL
from slurmcap.analysis.causes.verdict import HELD_BACK, SHORT
from slurmcap.analysis.why.job import find_jobs
from slurmcap.analysis.why.lookup import open_lookup
from slurmcap.analysis.why.waits import find_whose
from slurmcap.config import Config
from slurmcap.review.why.findings import ahead_lines
from slurmcap.review.why.job import tell
from slurmcap.review.why.people import tell_of, waits_lines
from slurmcap.warehouse.period import Selection

CONFIG = Config.model_validate({"timezone": "UTC", "machine": {"threads": 1}})
JOBS = "closed/core_X_D_by_jobid.psv"
LISTINGS = (
    *("closed/scontrol_node.txt", "closed/events_all.psv", "config/qos.psv", "config/assoc.psv"),
    "logs/slurmctld.log",
)
LAB_LIMITS = ("16 GPUs for each user in QOS deadline", "2 GPUs for account interns")


def assert_sums(recorded, explanation):
    is_own = recorded.flags("is_arrival") & (recorded.numbers("queued_seconds") >= 0)
    seconds = explanation.seconds[is_own, : len(CAUSES)].sum(axis=1)
    assert seconds.tolist() == recorded.numbers("queued_seconds")[is_own].tolist()


@pytest.fixture(scope="module")
def lab(data, tmp_path_factory):
    """Loads these of the lab's files once, and gives a `Lookup` on them."""

    @cache
    def load(*names, version):
        site = pipeline.Site(tmp_path_factory.mktemp("lab") / "db", CONFIG)
        pipeline.ingest(site, [data / "slurm-lab" / version / name for name in names])
        return stack.enter_context(open_lookup(site.db, CONFIG, Selection()))

    with ExitStack() as stack:
        yield load


@pytest.mark.parametrize("version", ["22.05", "25.11"])
@pytest.mark.parametrize("listings", [(), LISTINGS], ids=["sacct alone", "with listings"])
def test_the_labs_scenarios(lab, version, listings):
    found = Explained(lab(JOBS, *listings, version=version).history)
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
        found = Explained(history)
        assert found.verdict.verdict == verdict
        recorded, explanation = found.recorded, explain(history, found.recorded, infer=False)
    assert_sums(recorded, explanation)
    seconds = explanation.seconds[:, : len(CAUSES)].sum(axis=0)
    assert seconds[FULL] / seconds.sum() == pytest.approx(full, rel=0.02 if full < 0.01 else 0.001)


@pytest.mark.parametrize("site", ["overridden-cap", "node-cap"])
def test_a_cap_that_slurm_did_not_apply_stands_unbroken(tmp_path, data, site):
    """No job waited there, though many would break the cap if it were read naively."""
    with opened(tmp_path, sorted((data / "sites" / site / "exports").iterdir())) as history:
        found = Explained(history)
    assert not found.explanation.seconds.any()
    assert found.explanation.rules == found.recorded.settings.limits != ()


@pytest.fixture
def logged(lab):
    return lab(JOBS, *LISTINGS, version="25.11")


def story_of(lookup, job_id):
    return tell(lookup, find_jobs(lookup, [job_id])[job_id])


def texts_of(lookup, job_id):
    story = story_of(lookup, job_id)
    return " ".join([story.request, *(step.text for step in story.timeline), *story.notes])


def test_why_gives_seconds_by_cause(logged):
    story = json.loads(run_cli("why", "11.batch", "--json", "--db", logged.db).stdout)
    assert story["seconds_by_cause"] == dict.fromkeys(CAUSES, 0) | {"full": 29}


def test_why_names_the_limit_as_slurm_has_it(logged):
    text = run_cli("why", "76", "--db", logged.db).stdout
    assert "MaxTRESPerUser=gres/gpu=16, set on QOS deadline" in text
    lines = waits_lines(tell_of(logged, find_whose(logged, None, "interns")))
    assert "GrpTRES=gres/gpu=2, set on the association of account interns" in " ".join(lines)


def test_why_tells_of_holds_requeues_and_preemptors(logged):
    story = story_of(logged, "1")
    texts = [step.text for step in story.timeline]
    assert [text for text in texts if "Preempted" in text] == [
        "Preempted by job 10 (user u03, QOS deadline)",
        "Preempted by job 78 (user u03, QOS serving)",
    ]
    assert texts.count("Held after the requeue") == 2
    assert story.held_seconds == 2 * 121
    waited = sum(step.seconds for step in story.timeline if step.cause)
    assert waited == sum(story.seconds_by_cause.values()) == story.queued_seconds == 28


def test_without_the_log_the_preemptor_is_a_guess_and_the_limit_inferred(lab):
    bare = lab(JOBS, version="25.11")
    assert "Preempted, probably by job 9 " in texts_of(bare, "2")
    assert "the inferred limit of 2 GPUs for account interns" in texts_of(bare, "71")


@pytest.mark.parametrize(
    ("job_id", "words"), [("36", "never eligible"), ("79", "tasks or components"), ("58", "8 CPUs")]
)
def test_why_on_unusual_jobs(logged, job_id, words):
    assert words in texts_of(logged, job_id)


@pytest.mark.parametrize(("jobs", "is_a_guess"), [("wide_X_D", False), ("core_X_D", True)])
def test_the_queue_is_in_the_order_of_slurms_own_expected_starts(lab, jobs, is_a_guess):
    """mid/squeue.psv has 174 start at 07:04, 175 at 07:05, 178 at 07:34 and 182 at 07:35."""
    midway = lab(f"mid/{jobs}.psv", "mid/scontrol_node.txt", "config/qos.psv", version="25.11")
    order = ["174", "175", "178", "182"]
    for place, job_id in enumerate(order):
        ahead = story_of(midway, job_id).ahead
        assert [each.job_id for each in ahead.queued] == order[:place]
        assert ("is a guess" in " ".join(ahead_lines(ahead))) == is_a_guess


def test_why_refuses_an_unknown_job(logged):
    asked = "why", "11", "--quarter", "2025Q1", "--db", logged.db
    assert "has no job '11' submitted in 2025Q1" in run_cli(*asked, status=1).stderr
