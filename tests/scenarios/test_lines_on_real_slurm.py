"""The printed lines, applied to a real Slurm: what it then lists, and what it does with jobs.

The jobs run until the test ends them, and only their states are compared, so a slow machine
changes no result.
"""

import re
import subprocess
from contextlib import suppress
from datetime import timedelta
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from collect.lab import eventually, started
from histories import HEADER, HOUR, START, opened, stamp

from slurmcap.analysis.causes import explain
from slurmcap.analysis.recorded import read_recorded
from slurmcap.analysis.recorded.settings import read_settings
from slurmcap.cluster.scenario import Scenario, ShortJobs
from slurmcap.collect import commands
from slurmcap.model.fitting import fit
from slurmcap.model.replays import replay_jobs
from slurmcap.planning.option import Option
from slurmcap.planning.options import preemption, priorities, short_jobs
from slurmcap.planning.options.lines import from_lines
from slurmcap.planning.preparation import Evidence, read_situation
from slurmcap.scenarios.lines import change_between, with_policy
from slurmcap.sources.stamp import Stamp, format_stamp

POLICIES = {
    "cap": {"max_gpus_per_user": 2},
    "priorities": [
        "PriorityWeightQOS=1000",
        "sacctmgr modify qos high set Priority=10",
    ],
    "preemption": [
        "PreemptType=preempt/qos",
        "PreemptMode=CANCEL",
        "sacctmgr modify qos high set Preempt=normal,low",
        "sacctmgr modify qos low set Preempt= PreemptMode=requeue GraceTime=90 PreemptExemptTime=5",
    ],
    "weights and backfill": [
        "PriorityWeightAge=1 PriorityWeightAssoc=2 PriorityWeightFairshare=3",
        "PriorityWeightJobSize=4 PriorityWeightPartition=5 PriorityWeightTRES=Mem=6,GRES/gpu=7",
        "PriorityFavorSmall=YES PriorityFlags=NO_NORMAL_ALL PriorityMaxAge=3-0",
        "PriorityDecayHalfLife=0 PriorityCalcPeriod=2",
        "bf_interval=-1 bf_window=2880 bf_resolution=5 bf_max_job_test=9 bf_max_job_user=3",
    ],
    "partitions": {
        "max_seconds": 48 * HOUR,
        "lines": [
            "PreemptType=preempt/partition_prio PreemptMode=REQUEUE PreemptExemptTime=0:30",
            "PartitionName=gpu PreemptMode=OFF PriorityTier=5 AllowAccounts=vision DenyQos=low",
            "scontrol update PartitionName=other GraceTime=60 PriorityJobFactor=3 QOS=low",
            "PartitionName=other AllowQos=normal,high DenyAccounts=vision",
        ],
    },
    "limits and accounts": [
        "SchedulerType=sched/builtin",
        "sacctmgr modify qos normal set MaxTRESPU=gres/gpu:a100=2,mem=1G MaxTRESPA=node=1",
        "sacctmgr modify qos normal,high set MaxJobsPU=3 MaxJobsPA=4 MaxWall=1-12 UsageFactor=0.5",
        "sacctmgr modify qos low set GrpJobs=-1 GrpTRESRunMins=cpu=600 Flags=OverPartQOS",
        "sacctmgr modify account science set MaxJobs=30 Priority=7 GrpTRES=billing=100",
        "sacctmgr modify account speech set Parent=root Fairshare=40 MaxWall=600",
        "sacctmgr modify user bo partition=other set GrpTRES=gres/gpu=1",
        "sacctmgr modify user bo partition='' set MaxJobs=-1 GrpJobs=2",
    ],
}
# For the policies that the plan writes itself: tiers that a QOS tells apart, or a partition.
TIERS = {
    "qos": ({"qos": "high"}, {"qos": ["normal", "low"]}),
    "partition": ({"partition": "other"}, {"partition": "gpu"}),
}
PLANNED = [f"{policy} by {way}" for way in TIERS for policy in ("priorities", "preemption")]


class Job(NamedTuple):
    """In the record they arrive an hour apart. The test looks once the last has."""

    user: str
    qos: str
    partition: str
    gpus: int
    wait_hours: int = 0  # in the record
    ends: bool = False  # before the look
    minutes: int = 660  # its time limit


# The jobs, then their states today and under the policy.
TRIALS = {
    # Ada's second job is in another QOS and another partition, and is held all the same.
    "cap": (
        [
            Job("ada", "normal", "gpu", 2),
            Job("ada", "high", "other", 2),
            Job("bo", "low", "gpu", 2),
        ],
        ["RUNNING", "RUNNING", "RUNNING"],
        ["RUNNING", "PENDING", "RUNNING"],
    ),
    "priorities": (
        [
            Job("ada", "normal", "gpu", 4, ends=True),
            Job("ada", "normal", "gpu", 4, wait_hours=3),
            Job("bo", "high", "gpu", 4, wait_hours=12),
        ],
        ["ENDED", "RUNNING", "PENDING"],
        ["ENDED", "PENDING", "RUNNING"],
    ),
    "preemption": (
        [Job("ada", "normal", "gpu", 4), Job("bo", "high", "gpu", 4, wait_hours=9)],
        ["RUNNING", "PENDING"],
        ["PREEMPTED", "RUNNING"],
    ),
    "short jobs": (
        [
            Job("ada", "normal", "other", 2),
            Job("ada", "normal", "gpu", 2, minutes=602),
            Job("bo", "normal", "gpu", 2, minutes=600),
        ],
        ["RUNNING", "RUNNING", "RUNNING"],
        ["RUNNING", "PENDING", "RUNNING"],
    ),
}
TRIAL_HOURS, LOOK_HOUR = 48, 5
ACCOUNTS = {"ada": "vision", "bo": "speech"}
NODES = {"gpu": ("gpu1", "h100"), "other": ("gpu2", "a100")}


def record():
    lines = [HEADER]
    for trial, (jobs, *_) in enumerate(TRIALS.values()):
        for place, job in enumerate(jobs):
            at = trial * TRIAL_HOURS + place
            hours = (at, at, at + job.wait_hours, at + job.wait_hours + (4 if job.ends else 10))
            node, kind = NODES[job.partition]
            tres = f"cpu=1,node=1,gres/gpu={job.gpus}"
            cells = [at + 1, at + 1, "test", job.user, ACCOUNTS[job.user], job.partition, job.qos]
            cells += ["COMPLETED", *(stamp(hour * HOUR) for hour in hours), job.minutes, node, tres]
            lines.append("|".join(map(str, [*cells, f"{tres},gres/gpu:{kind}={job.gpus}", "x"])))
    return "\n".join(lines) + "\n"


def replayed_states(site, scenario, name):
    first_at = START.timestamp() + list(TRIALS).index(name) * TRIAL_HOURS * HOUR
    look_at = first_at + LOOK_HOUR * HOUR
    attempts = replay_jobs(site.model, site.workload, scenario).attempts
    started_at = pl.col("eligible_at") + pl.col("wait_seconds")
    state = (
        pl.when(started_at.is_null() | (started_at > look_at))
        .then(pl.lit("PENDING"))
        .when(started_at + pl.col("run_seconds") > look_at)
        .then(pl.lit("RUNNING"))
        .when("is_preempted")
        .then(pl.lit("PREEMPTED"))
        .otherwise(pl.lit("ENDED"))
    )
    own = attempts.filter(pl.col("eligible_at").is_between(first_at, look_at), replay=0)
    return own.sort("job").select(state).to_series().to_list()


def real_states(lab, jobs, expected):
    """Those that Slurm comes to, or has when the wait for the expected ones is given up."""
    ids, states = [], []

    def are(wanted):
        listed = lab.run("squeue", "-h", "--states=all", "--format=%i %T %r").splitlines()
        # A job that is pending for no reason has not been looked at yet.
        found = dict(line.split()[:2] for line in listed if not line.endswith("PENDING None"))
        states[:] = [found.get(own, "").replace("CANCELLED", "ENDED") for own in ids]
        return states == wanted

    for job in jobs:
        options = (f"--qos={job.qos}", f"--partition={job.partition}", f"--gres=gpu:{job.gpus}")
        ids.append(lab.submit(job.user, *options, f"--time={job.minutes}", script="sleep 600"))
        if len(ids) == 1:
            eventually(lambda: are(["RUNNING"]), "the first job")
    for own, job in zip(ids, jobs, strict=True):
        if job.ends:
            lab.run("scancel", own)
    with suppress(AssertionError):
        eventually(lambda: are(expected), "the states")
    lab.run("scancel", "--quiet", *reversed(ids))
    eventually(lambda: not lab.run("squeue", "-h"), "the jobs to end")
    return states


def edited(text, line):
    """slurm.conf, as an admin would edit it on reading this line."""
    if removal := re.fullmatch(r"# Delete (\S+) from the line (\S+)", line):
        return re.sub(rf"(?m)^({removal[2]} .*) {removal[1]}\b", r"\1", text)
    first, *words = line.split()
    if not words:
        return re.sub(rf"(?im)^{first.partition('=')[0]}=.*\n", "", text) + line + "\n"
    for word in words:
        text = re.sub(rf"(?m)^({first} .*) {word.partition('=')[0]}=\S+", r"\1", text)
        text = re.sub(rf"(?m)^({first} .*)", rf"\1 {word}", text)
    return text


def apply(lab, conf, lines):
    for command in lines.before:
        lab.run("sh", "-c", command)
    conf.write_text(reduce(edited, lines.conf, conf.read_text()))
    if lines.step == "restart":
        pid = lab.run("cat", "/run/slurmctld.pid")
        lab.run("kill", pid)
        eventually(lambda: pid not in lab.run("ps", "-eo", "pid=").split(), "slurmctld to stop")
        lab.run("slurmctld")
    elif lines.step:
        lab.run(*lines.step_command.split())
    ready = [*lab.prefix(), "sinfo", "-h", "--format=%t"]
    eventually(lambda: subprocess.run(ready, capture_output=True).stdout == b"idle\n", "the nodes")
    for command in lines.after:
        lab.run("sh", "-c", command)


class Listings:
    """What `collect` would save of the settings, each time as if an hour had passed."""

    def __init__(self, lab, folder):
        self.lab, self.folder, self.files, self.last, self.hours = lab, folder, [], {}, 0

    def collect(self):
        at = START + timedelta(hours=self.hours)
        for kind, command in (commands.snapshots(None) | commands.policy("test")).items():
            if "reservations" in kind or (kind == "nodes" and self.hours):
                continue
            if (text := self.lab.run(*command)) != self.last.get(kind):
                self.files.append(self.folder / f"{kind}-{self.hours}.txt")
                self.files[-1].write_text(format_stamp(Stamp("test", at)) + text + "\n")
            self.last[kind] = text
        self.hours += 1
        return at.timestamp() + 1


def situation(folder, files, way):
    urgent, other = TIERS[way]
    tiers = [{"name": "urgent", "target": "p95=5m", **urgent}, {"name": "other", **other}]
    with opened(folder, files, {"tiers": tiers}) as history:
        evidence = Evidence(None, explain(history, read_recorded(history)), fit(history), {})
        return read_situation(history, evidence, None, None)


def planned_settings(site, way):
    rank = priorities.by_qos if way == "qos" else priorities.by_partition
    for policy in (
        from_lines(site, "priorities", "", rank(site, ["urgent", "other"])),
        preemption.interrupting(site, "preemption", "", ["urgent"], ["other"]),
    ):
        yield f"{policy.name} by {way}", Option((policy,)).settings(site.model.settings)


@pytest.fixture(scope="module")
def run(require, tmp_path_factory):
    """For each policy, the settings and the jobs' states: those expected, and Slurm's."""
    folder, site = tmp_path_factory.mktemp("slurm"), Path(__file__).with_name("real_slurm")
    conf, expected, states = folder / "_etc_slurm/slurm.conf", {}, {}
    (jobs := folder / "jobs.psv").write_text(record())
    with started(require, folder, site) as lab:
        listings = Listings(lab, tmp_path_factory.mktemp("listings"))
        listings.collect()
        files = [*listings.files, jobs]
        sites = {way: situation(tmp_path_factory.mktemp(way), files, way) for way in TIERS}
        site = sites["qos"]
        # Those by QOS come first: undoing one by partition leaves each its own PreemptMode=OFF.
        changed = dict(planned_settings(site, "qos"))
        today = site.model.settings
        for name, policy in POLICIES.items():
            given = policy if isinstance(policy, dict) else {"lines": policy}
            changed[name] = with_policy(today, site.workload.jobs, **given)
        changed |= planned_settings(sites["partition"], "partition")

        def try_jobs(name, side, scenario):
            replayed = replayed_states(site, scenario, name)
            states[name, side] = (replayed, real_states(lab, TRIALS[name][0], replayed))

        for name, then in changed.items():
            change = change_between(today, then)
            for side, lines, settings in (
                ("apply", change.apply, then),
                ("undo", change.undo, today),
            ):
                apply(lab, conf, lines)
                expected[name, side] = (settings, listings.collect())
                if name in TRIALS:
                    try_jobs(name, side, Scenario(settings=settings))

        kept = short_jobs.policy(site, ShortJobs(10 * HOUR, (("h100", 1),)))
        for side, [line], scenario in (
            ("apply", kept.commands, Option((kept,)).scenario(today)),
            ("undo", kept.undo_commands, Scenario()),
        ):
            lab.run("sh", "-c", line)
            try_jobs("short jobs", side, scenario)
    with opened(tmp_path_factory.mktemp("all"), [*listings.files, jobs]) as history:
        return expected, read_settings(history), states


@pytest.mark.parametrize("side", ["apply", "undo"])
@pytest.mark.parametrize("name", [*POLICIES, *PLANNED])
def test_slurm_then_lists_the_settings_that_were_replayed(run, name, side):
    expected, collected, _ = run
    settings, at = expected[name, side]
    differences = settings.differences(collected.at(at))
    # That a QOS exists shows in its limit, and no listing has what is only observed.
    assert [
        (key, ours, slurms)
        for key, ours, slurms in differences
        if key.name != "Name" and key.owner.place != "observed"
    ] == []
    assert expected[name, "apply"][0].differences(expected[name, "undo"][0])


@pytest.mark.parametrize("name", TRIALS)
def test_real_jobs_then_do_as_the_replay_said(run, name):
    _, today, then = TRIALS[name]
    assert run[2][name, "apply"] == (then, then)
    assert run[2][name, "undo"] == (today, today)
