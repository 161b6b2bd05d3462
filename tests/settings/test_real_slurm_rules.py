"""One run of Slurm 22.05, in which each user tried one rule. real_slurm/run.sh made its exports."""

from pathlib import Path

import polars as pl
import pytest
from histories import opened

from slurmcap.analysis.causes import explain
from slurmcap.analysis.causes.names import LIMIT
from slurmcap.analysis.recorded import read_recorded
from slurmcap.cluster.scenario import Scenario
from slurmcap.cluster.settings.text import as_written
from slurmcap.model.fitting import fit
from slurmcap.model.scheduler import scheduler_for

EXPORTS = sorted((Path(__file__).parent / "real_slurm/exports").iterdir())
# How many of each user's jobs Slurm ran at once, and the limit that held the last one back.
RULES = {
    "lifted": (3, "MaxJobsPerUser=3"),  # and not the association's MaxJobs=1
    "partfirst": (2, "MaxJobsPerUser=2"),  # the partition's QOS, and not the job's 1
    "overpart": (1, "MaxJobsPerUser=1"),  # the job's QOS, which has OverPartQOS
    "notlifted": (1, "GrpTRES=cpu=1"),  # MaxTRESPerUser is another limit, so both hold
    "grplifted": (2, "GrpTRES=cpu=2"),  # the QOS's, and not the account's 1
    "counted": (1, "MaxJobs=1"),  # a job that it does not bind still counts towards it
    "both": (2, "GrpTRES=cpu=2"),  # the account's, though the user's own is 3
    "nodes": (2, "MaxTRESPerUser=node=1"),  # two share the node, and the third would not fit
    "minutes": (2, "GrpTRESRunMins=cpu=10"),  # each asks for 4
    "double": (1, "GrpTRESRunMins=cpu=10"),  # each holds 8
    "half": (4, "GrpTRESRunMins=cpu=10"),  # each holds 2
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("rules"), EXPORTS) as history:
        recorded = read_recorded(history)
        explanation = explain(history, recorded)
        return recorded.attempts, explanation, fit(history, recorded, explanation)


def waits(result, user):
    own = result.attempts.filter(user_name=user).group_by("job").agg(pl.mean("wait_seconds"))
    return own["wait_seconds"].sort().to_list()


@pytest.mark.parametrize("user", RULES)
def test_the_replay_and_the_causes_follow_the_limit_that_slurm_did(run, user):
    attempts, explanation, fitted = run
    at_once, limit = RULES[user]
    real = waits(fitted.observed, user)
    assert [wait > 10 for wait in real] == [False] * at_once + [True]
    assert waits(fitted.model.record.bare, user) == pytest.approx(real, abs=3)
    last = attempts["user_name"].eq(user).arg_true()[-1]
    rule = explanation.rules[explanation.last_rule[last]]
    assert (as_written(rule), rule.source) == (limit, "loaded")
    assert explanation.seconds[last, LIMIT] == pytest.approx(real[-1], abs=3)


def test_slurm_broke_none_of_the_limits_as_they_are_read(run):
    assert [row for row in run[1].rules if row.since > 0 or row.is_inferred] == []


def test_a_preemptor_waits_out_the_grace_time(run):
    fitted = run[2]
    [real], [replayed] = waits(fitted.observed, "urgent"), waits(fitted.model.record.bare, "urgent")
    assert replayed == pytest.approx(60, abs=4)
    assert 60 <= real <= 60 + 35  # Slurm looks for jobs that are out of time every 30 seconds


def test_a_denied_account_waits_and_never_starts(run):
    attempts, explanation, fitted = run
    [job] = attempts["user_name"].eq("barred").arg_true()
    assert not attempts["has_run"][job]
    assert as_written(explanation.rules[explanation.last_rule[job]]) == "DenyAccounts=outside"
    assert waits(fitted.model.record.bare, "barred") == [None]


def test_the_weights_of_tres_and_associations_give_slurms_own_priorities(run):
    attempts, _, fitted = run
    jobs = fitted.workload.jobs
    points = scheduler_for(fitted.model, Scenario(), jobs, None).job_columns["fixed_priority"]
    real = attempts["priority"].gather(jobs["attempt"])
    assert real.n_unique() >= 4
    assert points == pytest.approx(real.to_list(), abs=1)


def test_defaults_are_not_listed_as_not_modelled(run):
    assert run[2].model.not_modelled == ()
