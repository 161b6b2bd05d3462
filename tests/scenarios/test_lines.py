"""Lines as admins type them, the shorthands, and what is printed, on a site read from its files."""

import math
import re
import subprocess

import polars as pl
import pytest
from histories import DAY, HOUR, job, opened, write_export

from slurmcap.analysis.recorded.settings import read_settings
from slurmcap.cluster.settings import CONF, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.not_modelled import not_modelled
from slurmcap.cluster.settings.text import as_written
from slurmcap.cluster.settings.wording import describe_owner
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines import Note, change_between, with_policy

FILES = [
    """ClusterName=test
AccountingStorageEnforce=safe,qos
AccountingStorageTRES=gres/gpu
PriorityType=priority/multifactor
PriorityWeightFairshare=10
PriorityWeightTRES=CPU=1,License/ansys=5
PriorityFlags=CALCULATE_RUNNING
SchedulerParameters=bf_continue,bf_window=2880,sched_interval=10
NodeName=n[1-4] CPUs=8 Gres=gpu:a100:4
PartitionName=gpu Nodes=n1 MaxTime=7-0 State=UP
PartitionName=Debug Nodes=n2 MaxTime=60
PartitionName=cpu Nodes=n3
PartitionName=idle Nodes=n4 MaxTime=7-0
""",
    """Name|Priority|Preempt|Flags|MaxTRESPU|MaxWall
normal|0|||cpu=64|
high|10|low|NoReserve||
low|0||||
""",
    """Account|ParentName|User|Partition|Share|MaxJobs
root||||1|
science|root|||1|5
bio|science|||1|5
bio||ann||1|5
bio||ann|gpu|1|5
bio||bob||1|2
chem|root|||parent|
chem||bob||1|
""",
]
GPU_JOBS = [("normal", "gpu", "bio", "ann"), ("normal", "Debug", "chem", "bob")]
TWO_QOS = [*GPU_JOBS, ("high", "gpu", "bio", "bob")]


def jobs_of(rows):
    frame = pl.DataFrame(rows, ["qos", "partition_name", "account", "user_name"], orient="row")
    on_cpus = frame.head(1).with_columns(partition_name=pl.lit("cpu"), gpus=0, gpu_type=None)
    return pl.concat([frame.with_columns(gpus=1, gpu_type=pl.lit("a100")), on_cpus])


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    files = [folder / f"{number}.txt" for number in range(len(FILES))]
    for path, text in zip(files, FILES, strict=True):
        path.write_text(text)
    with opened(folder, [*files, write_export(folder / "jobs.psv", [job(1, 0)])]) as history:
        return read_settings(history)


def changed(today, *lines, jobs=GPU_JOBS, **shorthands):
    return with_policy(today, jobs_of(jobs), lines, **shorthands)


def told(today, *lines, **given):
    return change_between(today, changed(today, *lines, **given))


def as_loaded(settings):
    return SlurmSettings(
        tuple(Setting(*r.key[:2], r.value, r.tres, "loaded") for r in settings.rows)
    )


TYPED = {
    "PriorityWeightFairShare = 100  # was 10": {"PriorityWeightFairshare": 100},
    "preempttype=preempt/qos PreemptMode=REQUEUE": {
        "PreemptType": "preempt/qos",
        "PreemptMode": "requeue",
    },
    "PriorityDecayHalfLife=14-0\r\nPriorityMaxAge=1:30": {
        "PriorityDecayHalfLife": 14 * DAY,
        "PriorityMaxAge": 120,
    },
    "PriorityWeightTRES=GRES/gpu=400,License/ansys=5": {
        "PriorityWeightTRES cpu": 0,
        "PriorityWeightTRES gres/gpu": 400,
    },
    "SchedulerParameters=sched_interval=10,bf_continue,bf_max_job_user=3": {
        "bf_window": DAY,
        "bf_max_job_user": 3,
    },
    "bf_window=60": {"bf_window": HOUR},
    "PartitionName=gpu State=UP \\\n MaxTime=2-0": {"partition gpu MaxTime": 2 * DAY},
    "sudo scontrol update partition=debug MaxTime=INFINITE Priority=3; scontrol reconfig": {
        "partition Debug MaxTime": math.inf,
        "partition Debug PriorityTier": 3,
        "partition Debug PriorityJobFactor": 3,
    },
    'PartitionName=gpu AllowQos="High,normal" QOS=low': {
        "partition gpu AllowQos": ("high", "normal"),
        "partition gpu QOS": "low",
    },
    "sacctmgr modify qos normal set GraceTime=300": {"QOS normal GraceTime": 300},
    "$ /usr/bin/sacctmgr -i mod qos set MaxJobs=4 where name=Normal,low": {
        "QOS normal MaxJobsPerUser": 4,
        "QOS low MaxJobsPerUser": 4,
    },
    "sacctmgr modify qos normal set MaxTRESPU=gres/gpu=8,mem=2G GrpCPUs=1K": {
        "QOS normal MaxTRESPerUser gres/gpu": 8,
        "QOS normal MaxTRESPerUser mem": 2048,
        "QOS normal GrpTRES cpu": 1024,
    },
    "sacctmgr modify qos normal set MaxTRESPerUser=cpu=-1": {"QOS normal MaxTRESPerUser cpu": None},
    "sacctmgr modify qos low set GrpTRES=gres/gpu:a100=2": {
        "QOS low GrpTRES gres/gpu:a100": 2,
        "AccountingStorageTRES": ("gres/gpu", "gres/gpu:a100"),
    },
    "sacctmgr modify qos high set Preempt+=normal Flags+=OverPartQOS": {
        "QOS high Preempt": ("low", "normal"),
        "QOS high Flags": ("noreserve", "overpartqos"),
    },
    "sacctmgr modify qos high set Preempt=''": {"QOS high Preempt": ()},
    "PartitionName=gpu QOS=cap\nsacctmgr add qos Cap GrpJobs=9 Description='for gpu'": {
        "partition gpu QOS": "cap",
        "QOS cap Name": "cap",
        "QOS cap GrpJobs": 9,
    },
    # Bob's 2 is his own. The others' 5 came from above.
    "sacctmgr modify account science set MaxJobs=7": {
        "account science MaxJobs": 7,
        "account bio MaxJobs": 7,
        "user ann in account bio MaxJobs": 7,
        "user ann in account bio in partition gpu MaxJobs": 7,
    },
    "sacctmgr modify user bob set MaxJobs=-1": {"user bob in account bio MaxJobs": 5},
    "sacctmgr modify user where name=bob account=chem cluster=test set GrpTRES=node=1": {
        "user bob in account chem GrpTRES node": 1
    },
    "sacctmgr modify user where partition=gpu set GrpJobs=1": {
        "user ann in account bio in partition gpu GrpJobs": 1
    },
    "sacctmgr modify account where parent=science set Share=30": {"account bio Fairshare": 30},
    "PriorityWeightFairshare=10": {},
}


@pytest.mark.parametrize("line", TYPED)
def test_a_line_changes_what_it_would_in_slurm(today, line):
    found = {
        " ".join(filter(None, (describe_owner(key.owner), *key[1:]))): value
        for key, _, value in today.differences(changed(today, line))
    }
    assert found == TYPED[line]


REFUSED = {
    "PriorityWeightFairshar=1": "nearest is 'PriorityWeightFairshare'",
    "TopologyPlugin=topology/tree": "TopologyPlugin is not a setting .* can simulate",
    "PriorityWeightAge=high": "PriorityWeightAge cannot be 'high'",
    "PriorityWeightAge=-5": "from 0 to",
    "PriorityFlags=CALCULATE_RUNNING,NO_FAIR_TREE": "simulate PriorityFlags=no_fair_tree",
    "PriorityFlags=NO_NORMAL_ALL": "Keep calculate_running",
    "PriorityWeightTRES=CPU=2": "license/ansys",
    "PreemptMode=SUSPEND,GANG": "simulate PreemptMode=suspend,gang",
    "PreemptType=preempt/qos": "does not start with .* PreemptMode=OFF",
    "SchedulerParameters=bf_continue,sched_interval=10,bf_busy_nodes": "simulate .*bf_busy_nodes",
    "SchedulerParameters=bf_interval=60": (
        "write SchedulerParameters=bf_continue,sched_interval=10,bf_interval=60,bf_window=2880$"
    ),
    "bf_window=0": "from 1 to 43200",
    "NodeName=n5 CPUs=8": "add_nodes",
    "PartitionName=gpus MaxTime=60": "no partition named 'gpus'.\nThe nearest is 'gpu'",
    "PartitionName=gpu MaxTime=2d": "2-0",
    "PartitionName=gpu State=DOWN": "State is not a setting of a partition",
    "PartitionName=gpu AllowAccounts=bio,chm": "nearest is 'chem'",
    "PartitionName=gpu MaxTime": "Key=value",
    "sacctmgr modify qos normel set Priority=1": "nearest is 'normal'",
    "sacctmgr modify qos normal set MaxSubmitJobs=1": "MaxSubmitJobs is not a setting of a QOS",
    "sacctmgr modify qos normal set GraceTime=00:05:00": "number of seconds",
    "sacctmgr modify qos normal set GrpTRES=gpu=1": "nearest is 'gres/gpu'",
    "sacctmgr modify qos normal set GrpTRES=gres/gpu:a10=1": "nearest is 'a100'",
    "sacctmgr modify qos normal set GrpTRES=cpu=1.5": "whole number",
    "sacctmgr modify qos normal set Priority+=1": r"no \+= for Priority",
    "sacctmgr modify qos low set Preempt=high": "circle: (low|high) preempts",
    "sacctmgr modify qos normal Priority=1": "Put `set`",
    "sacctmgr modify qos normal": "sets nothing",
    "sacctmgr modify qos 'normal set Priority=1": "quot",
    "sacctmgr modify account boi set GrpJobs=1": "nearest is 'bio'",
    "sacctmgr modify account science set Parent=bio": "cannot be moved",
    "sacctmgr modify account chem set Fairshare=3": "`parent`",
    "sacctmgr modify account bio where cluster=other set GrpJobs=1": "This one is 'test'",
    "sacctmgr modify user anne set MaxJobs=1": "nearest is 'ann'",
    "sacctmgr modify user ann account=chem set MaxJobs=1": "No association",
    "sacctmgr modify user ann set Fairshare=5": "user's Fairshare",
    "sacctmgr modify user ann set DefaultQOS=high": "DefaultQOS is not",
    "sacctmgr add qos high": "exists",
    "sacctmgr add user carl": "simulate `sacctmgr add user`",
    "sacctmgr delete qos low": "jobs of the QOS 'low'",
    "sacctmgr": "simulate `sacctmgr",
    "scontrol update NodeName=n1 State=DRAIN": "simulate `scontrol update NodeName=n1`",
    "x" * 200_000: "over 100,000",
}


@pytest.mark.parametrize("line", REFUSED, ids=lambda line: line[:70])
def test_a_line_that_cannot_be_followed_is_refused_by_name(today, line):
    with pytest.raises(SlurmcapError) as refusal:
        changed(today, line)
    assert re.search(REFUSED[line], str(refusal.value))
    assert str(refusal.value).count("\n") == 1


def test_no_policy_is_today(today):
    assert changed(today) is today
    change = told(today, "PriorityWeightFairshare=10")
    assert (change.apply.commands, change.undo.commands, change.notes) == ([], [], ())


def test_only_what_differs_is_printed_with_its_step_and_its_undoing(today):
    change = told(
        today,
        "PriorityWeightFairshare=10 PriorityWeightAge=500 bf_max_job_user=3",
        "scontrol update PartitionName=gpu MaxTime=2-0 PriorityTier=1",
        "sacctmgr modify account science set MaxJobs=7",
    )
    assert change.apply.commands == [
        "sacctmgr -i modify account science where cluster=test set MaxJobs=7",
        "PriorityWeightAge=500",
        "SchedulerParameters=bf_continue,sched_interval=10,bf_max_job_user=3,bf_window=2880",
        "PartitionName=gpu MaxTime=2-00:00:00",
        "scontrol reconfigure",
    ]
    assert change.undo.before == (
        "sacctmgr -i modify account science where cluster=test set MaxJobs=5",
    )
    assert change.undo.conf == (
        "PriorityWeightAge=0",
        "SchedulerParameters=bf_continue,sched_interval=10,bf_max_job_user=0,bf_window=2880",
        "PartitionName=gpu MaxTime=7-00:00:00",
    )
    assert change.notes == ()


def test_with_one_qos_the_cap_goes_on_each_user_of_it(today):
    change = told(today, max_gpus_per_user=16)
    assert change.apply.commands == ["sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=16"]
    assert change.undo.commands == ["sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=-1"]


def test_with_several_qos_the_partitions_share_a_new_one(today):
    change = told(today, max_gpus_per_user=16, jobs=TWO_QOS)
    assert change.apply.commands == [
        "sacctmgr -i add qos gpu_cap",
        "sacctmgr -i modify qos gpu_cap set MaxTRESPerUser=gres/gpu=16",
        *(f"PartitionName={name} QOS=gpu_cap" for name in ("Debug", "gpu", "idle")),
        "scontrol reconfigure",
    ]
    assert change.undo.commands[-3:] == [
        "# Delete QOS=gpu_cap from the line PartitionName=idle",
        "scontrol reconfigure",
        "sacctmgr -i delete qos gpu_cap",
    ]


def test_a_cap_keeps_a_tighter_one_if_it_can_and_else_says_so(today):
    site = as_loaded(changed(today, "sacctmgr modify qos high set MaxTRESPerUser=gres/gpu=2"))
    one_each = [("normal", "gpu", "bio", "bob"), ("high", "gpu", "bio", "bob")]
    commands = told(site, max_gpus_per_user=16, jobs=one_each).apply.commands
    assert len(commands) == 4
    assert all(re.search("modify user .* GrpTRES=gres/gpu=16", line) for line in commands)
    # Bob has two accounts here, and would get 16 in each.
    notes = told(site, max_gpus_per_user=16, jobs=TWO_QOS).notes
    assert notes == (Note("2 GPUs for each user in QOS high", "overridden"),)


def test_a_cap_that_would_be_overridden_or_counted_twice_is_refused(today):
    lines = ["sacctmgr modify qos low set MaxTRESPerUser=gres/gpu=99", "PartitionName=gpu QOS=low"]
    jobs = [*GPU_JOBS, ("normal", "gpu", "bio", "bob")]
    with pytest.raises(SlurmcapError, match="No line of Slurm's caps each user"):
        changed(as_loaded(changed(today, *lines)), max_gpus_per_user=16, jobs=jobs)


def test_a_cap_brings_the_accounting_that_it_needs(today):
    site = today.with_values(
        CONF, "loaded", AccountingStorageEnforce=("associations", "qos"), AccountingStorageTRES=()
    )
    lines = told(site, max_gpus_per_user=16).apply
    assert (lines.before, lines.step) == ((), "restart")
    assert lines.conf == (
        "AccountingStorageEnforce=associations,limits,qos",
        "AccountingStorageTRES=gres/gpu",
    )
    assert lines.after == ("sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=16",)


def test_max_time_cuts_what_is_longer_and_what_could_pass_it(today):
    passing = "sacctmgr modify qos high set Flags+=PartitionTimeLimit MaxWall=14-0"
    assert told(as_loaded(changed(today, passing)), max_seconds=2 * DAY).apply.commands == [
        "sacctmgr -i modify qos high set MaxWall=2-00:00:00",
        *(f"PartitionName={name} MaxTime=2-00:00:00" for name in ("cpu", "gpu", "idle")),
        "scontrol reconfigure",
    ]


@pytest.mark.parametrize("given", [{"max_gpus_per_user": 0}, {"max_seconds": 0}])
def test_a_shorthand_of_nothing_is_refused(today, given):
    with pytest.raises(SlurmcapError, match=r"cannot be '?0"):
        changed(today, **given)


def test_notes_say_what_was_inferred_or_not_loaded_or_is_needed():
    seen = Setting(Owner("qos", partition="gpu"), "MaxTRESPerUser", 4, "gres/gpu", "inferred")
    site = SlurmSettings((seen,)).with_values(CONF, "inferred", PriorityWeightAge=987.6)
    change = told(site, "PriorityWeightAge=5", max_gpus_per_user=16)
    assert "PriorityWeightAge=988" in change.undo.conf
    assert set(change.notes) == {
        Note("PriorityWeightAge", "inferred"),
        Note("4 GPUs for each user in partition gpu", "inferred"),
        Note("MaxTRESPerUser=gres/gpu of QOS normal", "not_loaded"),
        Note("AccountingStorageEnforce=limits", "needed"),
        Note("AccountingStorageTRES=gres/gpu", "needed"),
        Note("PriorityType=priority/multifactor", "needed"),
    }
    with pytest.raises(SlurmcapError, match="4 GPUs for each user in partition gpu"):
        changed(site, "sacctmgr modify qos normal set MaxTRESPerUser=gres/gpu=-1")


def test_a_line_that_does_nothing_alone_says_what_it_needs(today):
    change = told(today, "sacctmgr modify qos normal set Priority=5 Preempt=low")
    assert [note.setting for note in change.notes if note.why == "needed"] == [
        "PriorityWeightQOS above 0",
        "PreemptType=preempt/qos",
    ]


@pytest.mark.parametrize("name", ["a b", "$(echo x)", "`echo x`;*", "set", "-x", "a=b"])
def test_a_name_reaches_sacctmgr_as_text(name):
    jobs = [(name, "gpu", "bio", "ann")]
    then = changed(SlurmSettings(), max_gpus_per_user=2, jobs=jobs)
    [line] = change_between(SlurmSettings(), then).apply.commands
    script = f"sacctmgr() {{ printf '%s\\n' \"$@\"; }}; {line}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert words == ["-i", "modify", "qos", f"name={name}", "set", "MaxTRESPerUser=gres/gpu=2"]
    assert changed(SlurmSettings(), line, jobs=jobs).differences(then) == []


@pytest.mark.parametrize("name", ["a\nSlurmUser=b", "a,b", 'a"b'])
def test_a_name_that_no_line_can_hold_is_refused(name):
    with pytest.raises(SlurmcapError, match="can hold the name"):
        changed(SlurmSettings(), max_gpus_per_user=2, jobs=[(name, "gpu", "bio", "ann")])


def test_a_share_that_is_the_parents_is_named_as_not_modelled(today):
    assert "Share=parent" in map(as_written, not_modelled(today, math.inf))
