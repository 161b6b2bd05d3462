"""From Slurm's text to the replayed starts, in cases small enough to work out on paper.

Each case has a partition of its own, on nodes of 4 GPUs and 8 CPUs. Times are in hours.
"""

import math
import re
from datetime import timedelta

import polars as pl
import pytest
from histories import HOUR, START, opened, stamp

from slurmcap.analysis.recorded.settings import read_settings
from slurmcap.cluster.scenario import Scenario
from slurmcap.cluster.settings import CONF, Kind, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.text import as_written
from slurmcap.cluster.settings.time_limits import max_seconds
from slurmcap.model.fitting import fit
from slurmcap.model.replays import replay_jobs
from slurmcap.sources.stamp import Stamp, format_stamp

SLURM_CONF = """ClusterName=test
AccountingStorageEnforce=limits
PriorityWeightAssoc=1000
PriorityWeightFairshare=10
PriorityWeightTRES=GRES/gpu=400,License/ansys=5
PriorityFlags=CALCULATE_RUNNING,SMALL_RELATIVE_TO_TIME
SchedulerParameters=bf_continue,bf_max_job_user=1,bf_max_job_part=0,bf_min_age_reserve=600
TopologyPlugin=topology/none
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n[1-12] CPUs=8 RealMemory=1000 Gres=gpu:a100:4
PartitionName=assoc Nodes=n1 PreemptMode=OFF MaxTime=2-0
PartitionName=tres Nodes=n2 PreemptMode=OFF
PartitionName=usage Nodes=n3 PreemptMode=OFF
PartitionName=backfill Nodes=n4 PreemptMode=OFF
PartitionName=low Nodes=n5 GraceTime=1800
PartitionName=high Nodes=n5 PriorityTier=2
PartitionName=public Nodes=n6 PreemptMode=OFF
PartitionName=condo Nodes=n7 PreemptMode=OFF AllowAccounts=chem DenyAccounts=chem1
PartitionName=short Nodes=n8 PreemptMode=OFF AllowQos=normal
PartitionName=paid Nodes=n9 PreemptMode=OFF DenyQos=free
PartitionName=minutes Nodes=n10 PreemptMode=OFF
PartitionName=billed Nodes=n11 PreemptMode=OFF LLN=YES QOS=billed
PartitionName=dated Nodes=n12 PreemptMode=OFF QOS=dated
"""
ASSOCIATIONS = """Account|ParentName|User|Share|Priority|MaxJobs|GrpTRESRunMins|GrpTRESMins|MaxWall
root|||1|||||
lab|root||1|||||
chem|root||1|50||||
chem1|chem||1|||||
chem2|chem||1||1|||
metered|root||1|||gres/gpu=600|cpu=1000000|12:00:00
"""
QOS = """Name|Priority|UsageFactor|GrpTRES|MaxTRESPU|MaxWall
normal|0|1.000000|||
free|0|0.000000|license/ansys=2||3-00:00:00
billed|0|1.000000||billing=10|
dated|0|1.000000||gres/gpu:a100={}|
"""
HEADER = (
    "JobID|Cluster|User|Account|Partition|QOS|State|Submit|Start|End|TimelimitRaw|NodeList|"
    "ReqTRES|AllocTRES"
)
NODES = dict(re.findall(r"PartitionName=(\w+) Nodes=(\w+)", SLURM_CONF))


def job(user, partition, at, start, hours=1, gpus=4, **given):
    """`start` is the one worked out on paper. With None it is withdrawn after `hours`."""
    own = {"account": "lab", "qos": "normal", "limit": hours, "billing": 1} | given
    return own | {
        **{"user": user, "partition": partition, "at": at},
        **{"start": start, "hours": hours, "gpus": gpus},
    }


CASES = {
    # chem1 inherits chem's priority, and so goes ahead of a job that came first and has used less.
    "PriorityWeightAssoc": [
        job("a1", "assoc", 0, 0, account="chem1"),
        job("a2", "assoc", 0.1, 2, account="new"),
        job("a3", "assoc", 0.2, 1, account="chem1"),
    ],
    # 400 points for 4 GPUs of 4, against 100 for one.
    "PriorityWeightTRES": [
        job("t1", "tres", 0, 0),
        job("t2", "tres", 0.1, 2, gpus=1),
        job("t3", "tres", 0.2, 1),
    ],
    # u1 has run three times as long as u2, but free of charge.
    "UsageFactor": [
        job("u1", "usage", 0, 0, hours=3, qos="free"),
        job("u2", "usage", 0.1, 3),
        job("u2", "usage", 3.1, 5),
        job("u1", "usage", 3.2, 4),
    ],
    # Backfill tries only b2's first job, so its second misses the gap that b3's can use.
    "bf_max_job_user": [
        job("b1", "backfill", 0, 0, hours=4, gpus=2),
        job("b2", "backfill", 0.1, 4),
        job("b2", "backfill", 0.2, 5, gpus=1),
        job("b3", "backfill", 0.3, 0.3, gpus=1),
    ],
    "GraceTime": [
        job("g1", "low", 0, 0, hours=5),
        job("g2", "high", 1, 1.5),
    ],
    # chem lets chem1 in, whatever DenyAccounts says. lab waits for `public`, beside an idle condo.
    "AllowAccounts": [
        job("c1", "public", 0, 0, hours=6),
        job("c2", "condo,public", 0.1, None, hours=2),
        job("c3", "condo", 0.2, None),
        job("c4", "condo", 3, 3, account="chem1"),
    ],
    "AllowQos": [job("q1", "short", 0, None, qos="free"), job("q2", "short", 0.1, 0.1)],
    "DenyQos": [job("d1", "paid", 0, None, qos="free"), job("d2", "paid", 0.1, 0.1)],
    # Of 10 GPU-hours, the second needs 4, and has them once the first has only 6 left to run.
    "GrpTRESRunMins": [
        job("m1", "minutes", 0, 0, hours=8, gpus=1, account="metered"),
        job("m2", "minutes", 0.1, 2, hours=4, gpus=1, account="metered"),
    ],
    "billing": [
        job("p1", "billed", 0, 0, gpus=1, billing=6),
        job("p1", "billed", 0.1, 1, gpus=1, billing=6),
    ],
    # The account's MaxJobs is one for each of its users.
    "MaxJobs": [
        job("j1", "billed", 3, 3, gpus=1, account="chem2"),
        job("j1", "billed", 3.1, 4, gpus=1, account="chem2"),
        job("j2", "billed", 3.2, 3.2, gpus=1, account="chem2"),
    ],
    # The cap on A100s went from 1 to 2 at hour 3.
    "dated": [
        job("w1", "dated", 0, 0, hours=6, gpus=1),
        job("w1", "dated", 0.1, 3, gpus=1),
    ],
}


def line(number, own):
    start = own["start"]
    end = own["hours"] + (own["at"] if start is None else start)
    state = "CANCELLED" if start is None else "COMPLETED"
    if own["user"] == "g1":
        end, state = 1.5, "PREEMPTED"
    gpus = f"gres/gpu={own['gpus']},gres/gpu:a100={own['gpus']}"
    tres = f"billing={own['billing']},cpu=1,node=1,{gpus}"
    times = (stamp(None if at is None else round(at * HOUR)) for at in (own["at"], start, end))
    node = "None assigned" if start is None else NODES[own["partition"]]
    names = (own[name] for name in ("user", "account", "partition", "qos"))
    cells = (number, "test", *names, state, *times, own["limit"] * 60, node, tres)
    return "|".join(map(str, [*cells, "" if start is None else tres]))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    jobs = [own for case in CASES.values() for own in case]
    texts = [
        "\n".join([HEADER, *(line(*each) for each in enumerate(jobs, 1))]) + "\n",
        *(SLURM_CONF, ASSOCIATIONS),
        *(
            format_stamp(Stamp("test", START + timedelta(hours=hour))) + QOS.format(cap)
            for hour, cap in ((-1, 1), (3, 2))
        ),
    ]
    files = [folder / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(files, texts, strict=True):
        path.write_text(text)
    with opened(folder, files) as history:
        return read_settings(history), fit(history)


def starts(result, case):
    """In the order of the case's jobs."""
    own = result.attempts.filter(pl.col("user_name").is_in([job["user"] for job in CASES[case]]))
    started_at = pl.col("eligible_at") + pl.col("wait_seconds") - START.timestamp()
    hours = own.group_by("job").agg(start=started_at.mean() / HOUR).sort("job")["start"]
    return [None if hour is None else round(hour, 1) for hour in hours]


def replayed_with(fitted, settings):
    return replay_jobs(fitted.model, fitted.workload, Scenario(settings=settings))


@pytest.mark.parametrize("case", CASES)
def test_the_replay_starts_each_job_when_slurm_would(site, case):
    assert starts(site[1].model.record.bare, case) == [job["start"] for job in CASES[case]]


def test_without_its_setting_each_case_comes_out_otherwise(site):
    fitted = site[1]
    settings = fitted.model.settings
    names = {*CASES, "MaxTRESPerUser"}
    result = replayed_with(
        fitted, settings.without(row.key for row in settings.rows if row.name in names)
    )
    same = [case for case in CASES if starts(result, case) == [job["start"] for job in CASES[case]]]
    assert same == []


def test_a_proposed_list_keeps_out_even_those_who_ran(site):
    fitted = site[1]
    closed = Setting(Owner("partition", partition="short"), "AllowQos", ("free",))
    result = replayed_with(fitted, fitted.model.settings.with_rows([closed]))
    assert starts(result, "AllowQos") == [0, None]


def test_limits_that_are_not_enforced_hold_nobody(site):
    fitted = site[1]
    settings = fitted.model.settings.with_values(CONF, "proposed", AccountingStorageEnforce=())
    assert starts(replayed_with(fitted, settings), "billing") == [0, 0.1]


def test_what_is_not_modelled_is_listed(site):
    assert sorted(map(as_written, site[1].model.not_modelled)) == [
        "GrpTRES=license/ansys=2",
        "GrpTRESMins=cpu=1000000",
        "LLN=YES",
        "PriorityFlags=small_relative_to_time",
        "PriorityWeightTRES=license/ansys=5",
        "bf_min_age_reserve=600",
    ]


def test_each_row_says_how_it_is_known(site):
    loaded, fitted = site
    assert {row.source for row in loaded.rows} == {"loaded"}
    changed = {key.owner.place for key, *_ in loaded.differences(fitted.model.settings)}
    assert changed <= {"observed"}
    assert SlurmSettings().source_of(CONF, "PreemptType") == "assumed"


def test_a_setting_that_changed_has_each_of_its_values(site):
    loaded, hour = site[0], START.timestamp() + HOUR
    key = (Owner("qos", "dated"), "MaxTRESPerUser", "gres/gpu:a100")
    assert loaded.at(hour).differences(loaded) == [(key, 1, 2)]


def test_a_change_can_be_told_and_undone(site):
    today, normal = site[0].at(math.inf), Owner("qos", "normal")
    cap = Setting(normal, "MaxTRESPerUser", 16, "gres/gpu")
    changed = today.with_rows([cap]).with_values(normal, "proposed", GraceTime=300, Priority=0)
    assert changed.qos(Kind(qos="normal")).GraceTime == 300
    assert sorted(today.differences(changed)) == [
        ((normal, "GraceTime", ""), 0, 300),
        (cap.key, None, 16),
    ]
    undone = changed.without([cap.key]).with_values(normal, "proposed", GraceTime=0)
    assert undone.differences(today) == []


def test_the_longest_time_limit_comes_from_the_first_place_that_sets_it(site):
    rows = [
        ("normal", "tres", "lab"),
        ("normal", "tres", "metered"),
        ("free", "tres", "metered"),
        ("free", "assoc", "metered"),
    ]
    jobs = pl.DataFrame(rows, ["qos", "partition_name", "account"], orient="row")
    hours = max_seconds(site[0], jobs.with_columns(user_name=pl.lit("ann"))) / HOUR
    assert hours.tolist() == [math.inf, 12, 72, 48]
