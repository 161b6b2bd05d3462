"""The demo's files are read here as plain text, and must hold together as a real cluster's do."""

import csv
import re
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from slurmcap.cluster.hostlist import expand
from slurmcap.config import load_config
from slurmcap.demo import write_history
from slurmcap.errors import SlurmcapError
from slurmcap.units import DAY, WEEK

TESTS = Path(__file__).parents[1]
ZONE = ZoneInfo("America/New_York")
QUARTERS = [datetime(2026, month, 1, tzinfo=ZONE).timestamp() for month in (1, 4, 7, 10)]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return write_history(tmp_path_factory.mktemp("demo") / "new folder")


def text_of(history, ending):
    return next(path for path in history.files if path.name.endswith(ending)).read_text()


def table(history, ending):
    return list(csv.DictReader(text_of(history, ending).splitlines(), delimiter="|"))


def moment(text):
    if text in ("Unknown", "None"):
        return None
    return datetime.fromisoformat(text).replace(tzinfo=ZONE).timestamp()


@pytest.fixture(scope="module")
def rows(history):
    rows = [row for row in table(history, "sacct.psv") if "." not in row["JobID"]]
    for row in rows:
        row.update({key: moment(row[key]) for key in ("Submit", "Eligible", "Start", "End")})
        gpus = re.search(r"gres/gpu=(\d+)", row["ReqTRES"])
        row["gpus"] = int(gpus[1]) if gpus else 0
    return rows


@pytest.fixture(scope="module")
def ran(rows):
    return [{**row, "until": row["Start"] + int(row["ElapsedRaw"])} for row in rows if row["Start"]]


def peaks(holdings):
    """The most held at once under each key, from (key, start, end, amount)."""
    changes = defaultdict(list)
    for key, start, end, amount in holdings:
        changes[key] += [(start, amount), (end, -amount)]
    return {key: np.cumsum([c for _, c in sorted(each)]).max() for key, each in changes.items()}


def test_it_covers_three_quarters_with_every_kind_of_record(rows):
    assert 15_000 < len(rows) < 25_000
    assert {row["Cluster"] for row in rows} == {"synthetic-demo"}
    ends = [row["End"] for row in rows if row["End"]]
    assert min(ends) < QUARTERS[0] - 2 * DAY
    assert max(ends) > QUARTERS[-1] + 2 * DAY
    assert {row["State"].split()[0] for row in rows} == {
        *("COMPLETED", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", "CANCELLED"),
        *("PREEMPTED", "NODE_FAIL", "RUNNING", "PENDING"),
    }
    assert {"Dependency", "QOSMaxGRESPerUser", "BeginTime"} < {row["Reason"] for row in rows}
    assert any("_[" in row["JobID"] for row in rows)


def test_keys_are_unique_and_times_are_in_order(rows):
    assert len({(row["JobIDRaw"], row["Submit"]) for row in rows}) == len(rows)
    assert len({(row["JobIDRaw"], row["JobID"]) for row in rows}) == len(
        {row["JobIDRaw"] for row in rows}
    )
    for row in rows:
        times = [row[key] for key in ("Submit", "Eligible", "Start", "End") if row[key]]
        assert times == sorted(times)
        if row["Start"] and row["End"]:
            assert row["End"] - row["Start"] == int(row["ElapsedRaw"])


def test_a_requeue_resets_submit_and_holds_the_job(rows):
    by_job = sorted(rows, key=lambda row: (row["JobIDRaw"], row["Submit"]))
    requeues = [(a, b) for a, b in pairwise(by_job) if a["JobIDRaw"] == b["JobIDRaw"]]
    assert {before["State"] for before, _ in requeues} == {"PREEMPTED", "NODE_FAIL"}
    for before, after in requeues:
        assert (after["Submit"], after["Eligible"]) == (before["End"], before["End"] + 121)
        assert int(after["Restarts"]) == int(before["Restarts"]) + 1


def test_no_node_is_used_beyond_its_gpus_or_while_it_is_out(history, ran):
    gpus = dict(re.findall(r"NodeName=(\S+).*?Gres=(\S+)", text_of(history, "nodes.txt"), re.S))
    assert Counter(gpus.values()) == {
        **{"gpu:h100:8": 10, "gpu:a100:8": 4, "gpu:v100:4": 4, "gpu:l40s:4": 3},
        "(null)": 6,
    }
    sizes = {host: int(gres[-1]) if "gpu" in gres else 0 for host, gres in gpus.items()}
    holdings = [
        (host, row["Start"], row["until"], row["gpus"] // int(row["NNodes"]))
        for row in ran
        for host in expand(row["NodeList"])
    ]
    holdings += [
        (host, moment(event["TimeStart"]), moment(event["TimeEnd"]) or np.inf, sizes[host])
        for event in table(history, "events.psv")
        if (host := event["NodeName"])
    ]
    assert peaks(holdings) == sizes


def test_each_job_ran_in_its_partition_and_on_the_type_that_it_named(history, ran):
    listed = re.findall(
        r"PartitionName=(\S+).*? Nodes=(\S+)", text_of(history, "partitions.txt"), re.S
    )
    used = defaultdict(set)
    for row in ran:
        used[row["Partition"]].update(expand(row["NodeList"]))
        assert set(re.findall(r"gpu:(\w+)", row["ReqTRES"])) <= {row["NodeList"][:4]}
    assert all(used[name] <= set(expand(hosts)) for name, hosts in listed)
    assert {host[:4] for host in used["gpu"]} == {"a100", "v100"}
    assert {host[:4] for host in used["preempt"]} == {"a100", "v100", "h100", "l40s", "cpu-"}
    assert {row["Account"] for row in ran if row["Partition"] == "genomics"} == {"genomics"}


def test_the_cap_in_sacctmgr_is_reached_and_kept(history, ran):
    normal = next(row for row in table(history, "qos.psv") if row["Name"] == "normal")
    held = peaks(
        (row["User"], row["Start"], row["until"], row["gpus"])
        for row in ran
        if row["QOS"] == "normal"
    )
    assert f"gres/gpu={max(held.values())}" == normal["MaxTRESPU"]


def test_one_node_fails_far_more_than_the_rest(history):
    down = Counter(e["NodeName"] for e in table(history, "events.psv") if e["State"] == "DOWN")
    (_, worst), (_, next_worst) = down.most_common(2)
    assert worst > 2 * next_worst


def test_h100s_get_tight_once_a_new_lab_has_come(history, ran):
    def utilization(since, until):
        used = sum(
            row["gpus"] * max(0, min(row["until"], until) - max(row["Start"], since))
            for row in ran
            if row["Partition"] == "train"
        )
        return used / 80 / (until - since)

    first, second, third = (utilization(*quarter) for quarter in pairwise(QUARTERS))
    assert max(first, second) < 0.6 < 0.65 < third
    assert min(row["Submit"] for row in ran if row["Account"] == "agents") > QUARTERS[2]

    tiers = load_config(history.config).tiers
    target = next(tier.target for tier in tiers if tier.qos == ("deadline",))
    weeks = defaultdict(list)
    for row in ran:
        if row["QOS"] == "deadline" and QUARTERS[2] <= row["Eligible"] < QUARTERS[3]:
            weeks[(row["Eligible"] - QUARTERS[2]) // WEEK].append(row["Start"] - row["Eligible"])
    missed = sum(np.percentile(waits, 95) > target.seconds for waits in weeks.values())
    assert 2 < missed < len(weeks) - 2


def test_the_same_seed_writes_the_same_files(history, tmp_path):
    again = write_history(tmp_path)
    assert [path.read_bytes() for path in again.files] == [p.read_bytes() for p in history.files]


def test_the_columns_are_real_slurms(history, data):
    lab = data / "slurm-lab/25.11"
    for ending, real in [
        ("qos.psv", lab / "config/qos.psv"),
        ("events.psv", lab / "end/events_all.psv"),
        ("associations.psv", TESTS / "settings/real_slurm/exports/associations.txt"),
    ]:
        assert text_of(history, ending).splitlines()[0] == real.read_text().splitlines()[0]


def test_it_does_not_overwrite_a_sites_own_settings(tmp_path):
    own = tmp_path / "slurmcap.toml"
    own.write_text('timezone = "UTC"\n')
    with pytest.raises(SlurmcapError, match="another folder"):
        write_history(tmp_path)
    assert list(tmp_path.iterdir()) == [own]
    assert own.read_text() == 'timezone = "UTC"\n'
