"""Shutdowns, throttled arrays and retired hardware, on synthetic histories worked out on paper."""

from statistics import fmean

import pytest
from histories import DAY, HOUR, job, opened, stamp, write_export

# Through 2026Q1, a job of 3 hours every 6 hours: a demand of half a GPU.
STEADY = {n * 6 * HOUR: job(n + 1, n * 6 * HOUR, run=3 * HOUR) for n in range(360)}
EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason"


def registered(gpus, since=-365 * DAY, until=None):
    return f"test||{stamp(since)}|{stamp(until)}||cpu=64,gres/gpu={gpus}|Cluster Registered TRES"


def written(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def rows(history, view, *columns):
    return sorted(history.frame(view, *columns).rows())


def test_a_shutdown_is_covered_and_no_demand_wherever_it_falls(tmp_path):
    # As the first export opens, between the two, with trial jobs in it, and as the last closes.
    days = [(0, 8), (25, 46), (60, 64), (80, 90)]
    down = [
        f"test|n-1|{stamp(a * DAY)}|{stamp(b * DAY)}|DOWN*|cpu=64,gres/gpu=4|power" for a, b in days
    ]
    jobs = {at: own for at, own in STEADY.items() if not any(a <= at / DAY < b for a, b in days)}
    trials = [job(900 + n, 60 * DAY + n * 12 * HOUR, run=60) for n in range(8)]
    files = [
        write_export(tmp_path / "a", [own for at, own in jobs.items() if at < 31 * DAY]),
        write_export(tmp_path / "b", [own for at, own in jobs.items() if at >= 31 * DAY] + trials),
        written(tmp_path / "events", EVENTS, registered(4), *down),
    ]
    with opened(tmp_path, files, quarter=None) as history:
        assert rows(history, "covered_spans", "covered_seconds") == [(90 * DAY,)]
        outages = rows(history, "cluster_outages", "from_at", "to_at")
        assert [(end - start).days for start, end in outages] == [b - a for a, b in days]
        assert fmean(history.frame("daily_demand")["demand"]) == pytest.approx(0.5, rel=0.03)


def test_tasks_behind_a_throttle_are_pending_but_break_no_promise(tmp_path):
    array = job(900, 80 * DAY, run=None, state="PENDING", job_id="900_[0-2997:3%2]")
    tiers = {"tiers": [{"name": "all", "partition": "gpu", "target": "p95=1h"}]}
    with opened(tmp_path, [*STEADY.values(), array], tiers) as history:
        assert set(history.frame("wait_stats")["still_pending"]) == {1000}
        assert set(rows(history, "tier_promises", "unserved_past_target", "is_met")) == {(2, True)}
        # Each of the two is taken to run the usual 3 hours.
        demand = fmean(history.frame("daily_demand")["demand"])
        assert demand == pytest.approx(362 * 3 / (90 * 24), rel=0.01)


def test_a_retired_type_takes_no_share_of_the_nodes_that_replaced_it(tmp_path):
    jobs = [job(n + 1, n * DAY, gpu_type="a100") for n in range(90)]
    jobs += [job(n + 100, n * DAY, gpus=2, gpu_type="k80") for n in range(30)]
    listing = ("NODELIST|PARTITION|CPUS|GRES", "a100-[1-3]|gpu|32|gpu:a100:4")
    sizes = registered(8, until=30 * DAY), registered(12, since=30 * DAY)
    files = [
        write_export(tmp_path / "jobs", jobs),
        written(tmp_path / "sinfo", *listing),
        written(tmp_path / "events", EVENTS, *sizes),
    ]
    with opened(tmp_path, files, quarter="2026Q1") as history:
        # In January the 8 were one node of A100s, and one of K80s that was never full.
        assert rows(history, "capacity", "pool", "capacity") == [
            ("a100", 4),
            ("a100", 12),
            ("k80", 0),
            ("k80", 4),
        ]


def test_slices_that_name_no_device_are_one_pool(tmp_path):
    both = "gres/gpu:1g.10gb=4,gres/gpu:3g.40gb"
    line = job(1, 0, run=DAY, gpus=5).replace("gres/gpu=5", f"gres/gpu=5,{both}=1")
    listing = ("NODELIST|PARTITION|CPUS|GRES", "n-1|gpu|32|gpu:1g.10gb:4,gpu:3g.40gb:1")
    files = [write_export(tmp_path / "jobs", [line]), written(tmp_path / "sinfo", *listing)]
    with opened(tmp_path, files) as history:
        pools = history.frame("totals", "pool", "capacity", "resource_hours").drop_nulls().rows()
        assert pools == [("mig", pytest.approx(1), pytest.approx(24, rel=1e-3))]
