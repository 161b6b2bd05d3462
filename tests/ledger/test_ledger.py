from collections import Counter
from datetime import date

import pytest
from histories import opened
from hypothesis import given, settings
from hypothesis import strategies as st
from ledger.exports import at, events, gpu_activity, loaded, nodes, outage, reservations, run, sacct
from pytest import approx  # noqa: PT013

from slurmcap.analysis.ledger import measure_ledger
from slurmcap.analysis.prices import hourly_rate
from slurmcap.analysis.usage import read_totals
from slurmcap.config import Config

DAY_ONE = date(2026, 1, 1)
TWO_NODES = nodes({"n1": None, "n2": None})
PRICED = {"cost": {"gpu_hour": 2.75}}


def hours(balance):
    return {name: entry.resource_hours for name, entry in balance.entries.items()}


def test_a_schedule_worked_out_on_paper(tmp_path):
    """Eight GPUs for ten hours.

    hour    0    1    2    3    4    5    6    7    8    9
    used    4    4    2    1    3    1    2    1    0    0
    down              4    4
    booked                                3    4
    idle    4    4    2    3    5    7    3    3    8    8
    queue        2                   8
    """
    jobs = [
        run(1, 0, 2, gpus=4),
        run(2, 2, 1, wait=1, gpus=2, state="FAILED"),
        run(3, 3, 1, state="TIMEOUT"),
        run(4, 4, 1, gpus=3, state="PREEMPTED"),
        run(5, 5, 1, state="NODE_FAIL"),
        run(6, 6, None, wait=1, gpus=8, state="CANCELLED"),
        run(7, 6, 1, hosts="n2", reservation="demo"),
        run(8, 6, 2, state="CANCELLED"),
    ]
    booked = reservations(("demo", "n2", 6, 8, "cpu=32"))
    with loaded(
        tmp_path, sacct(jobs, 10), TWO_NODES, events(outage("n2", 2, 4)), booked, settings=PRICED
    ) as history:
        ledger = measure_ledger(history)
    assert hours(ledger.all) == approx(
        {"completed": 9, "failed": 2, "timed_out": 1, "cancelled": 2, "preempted": 3}
        | {"node_failure": 1, "down": 8, "reserved": 7}
        | {"idle_with_queue": 11, "idle_without_queue": 36}
    )
    assert ledger.all.wanted_idle_hours == approx(2 + 7)
    assert (ledger.all.capacity_hours, ledger.all.cost) == approx((80, 220))
    assert ledger.all.entries["down"].cost == approx(22)


ENTRY = {"COMPLETED": "completed", "FAILED": "failed", "REQUEUED": "other_use"}
KINDS = {"a1": "a100", "a2": "a100", "h1": "h100"}
SPAN = st.tuples(st.integers(-3, 23), st.integers(1, 12))
JOB = st.tuples(
    SPAN, st.integers(0, 5), st.integers(1, 4), st.sampled_from([*KINDS]), st.sampled_from([*ENTRY])
)
HELD = st.tuples(SPAN, st.sampled_from([*KINDS]))


def hour_by_hour(jobs, outages, booked, pool):
    own = [name for name in KINDS if KINDS[name] == pool]
    counted = Counter()
    for hour in range(24):
        down, held = (
            {node for (a, n), node in each if node in own and a <= hour < a + n}
            for each in (outages, booked)
        )
        free, is_waiting = 4 * len(own), False
        for (start, length), wait, gpus, node, state in jobs:
            is_waiting |= node in own and start - wait <= hour < start
            if node in own and start <= hour < start + length:
                counted[ENTRY[state]] += gpus
                free -= gpus
        counted["beyond_capacity"] += min(free, 0)
        idle = "idle_with_queue" if is_waiting else "idle_without_queue"
        for entry, most in ("down", 4 * len(down)), ("reserved", 4 * len(held - down)), (idle, 99):
            counted[entry] += (taken := max(0, min(free, most)))
            free -= taken
    return {entry: amount for entry, amount in counted.items() if amount}


@settings(max_examples=6)
@given(
    st.lists(JOB, min_size=4, max_size=25),
    st.lists(HELD, min_size=1, max_size=3, unique_by=lambda each: each[1]),
    st.lists(HELD, min_size=1, max_size=4),
)
def test_any_schedule_sums_to_capacity(tmp_path_factory, jobs, outages, booked):
    jobs = [*jobs, ((1, 1), 0, 1, "a1", "COMPLETED")]
    runs = [
        run(number, a, n, wait=wait, gpus=gpus, hosts=node, gpu_type=KINDS[node], state=state)
        for number, ((a, n), wait, gpus, node, state) in enumerate(jobs, start=1)
    ]
    files = [
        sacct(runs, 24),
        nodes(KINDS),
        events(*(outage(node, a, a + n) for (a, n), node in outages)),
        reservations(*((f"r{i}", node, a, a + n, "") for i, ((a, n), node) in enumerate(booked))),
    ]
    day = {"first_day": DAY_ONE, "last_day": DAY_ONE}
    with loaded(tmp_path_factory.mktemp("any"), *files, **day) as history:
        ledger, totals = measure_ledger(history), read_totals(history, None)
    for pool, capacity in {"a100": 8 * 24, "h100": 4 * 24}.items():
        assert hours(ledger.by_pool[pool]) == approx(hour_by_hour(jobs, outages, booked, pool))
        assert sum(hours(ledger.by_pool[pool]).values()) == approx(capacity)
    assert sum(hours(ledger.all).values()) == approx(12 * 24) == totals.capacity_hours
    assert ledger.all.used_share == approx(totals.utilization)


def test_maintenance_is_reserved_and_a_sleeping_node_is_idle(tmp_path):
    outages = events(
        outage("n2", 0, 1, "MAINT"),
        outage("n2", 2, 5, "IDLE~", "powered down"),
        outage("n2", 8, None, "DRAIN"),
    )
    cores = reservations(("cores", "n1", 5, 7, "cpu=4"))
    with loaded(tmp_path, sacct([run(1, 0, 1)], 10), TWO_NODES, outages, cores) as history:
        balance = measure_ledger(history).all
    assert hours(balance) == approx(
        {"completed": 1, "reserved": 4, "down": 8, "idle_without_queue": 67}
    )


def test_pools_that_split_hardware_share_its_down_time_and_filler_is_no_queue(tmp_path):
    rules = {
        "pools": [{"name": "ours", "account": "us"}],
        "tiers": [{"name": "spare", "qos": "low", "filler": True}],
    }
    jobs = [run(1, 0, 1, gpus=3, account="us"), run(2, 9, 1, wait=8, qos="low")]
    files = sacct(jobs, 10), TWO_NODES, events(outage("n2", 2, 4))
    with loaded(tmp_path, *files, settings=rules) as history:
        pools = measure_ledger(history).by_pool
    assert hours(pools["ours"]) == approx({"completed": 3, "down": 6, "idle_without_queue": 51})
    assert hours(pools["all"]) == approx({"completed": 1, "down": 2, "idle_without_queue": 17})
    assert pools["all"].entries["completed"].filler_hours == 1


def test_idle_time_is_not_split_where_waits_are_unknown(tmp_path):
    table = "submit_time,duration,gpus\n2026-01-01 00:00,3600,2\n2026-01-01 04:00,3600,2"
    with loaded(tmp_path, table, capacity={None: 4}) as history:
        assert hours(measure_ledger(history).all) == approx({"other_use": 2, "idle": 14})


def test_jobs_of_unknown_size_do_not_leave_the_cluster_idle(tmp_path):
    table = "JobID|State|Submit|Start|End\n" + "\n".join(
        f"{n}|COMPLETED|{at(n)}|{at(n)}|{at(n + 1)}" for n in (1, 5)
    )
    with loaded(tmp_path, table, capacity={None: 4}) as history:
        assert measure_ledger(history).all is None


@pytest.mark.parametrize(
    ("cost", "resource", "price"),
    [
        ({}, "gpu", None),
        ({"gpu_hour": 0}, "gpu", 0),
        ({"gpu_hour": 4}, "cpu", None),
        ({"currency": "€"}, "gpu", None),
        ({"purchase": 35_040, "life_years": 4, "running_per_year": 4380}, "gpu", 1.5),
        ({"cpu_hour": 0.05}, "cpu", 0.05),
    ],
)
def test_the_only_prices_are_the_site_s(cost, resource, price):
    assert hourly_rate(Config.model_validate({"cost": cost}).cost, "all", resource) == price


@pytest.mark.parametrize(("others", "total"), [({"gpu_hour": 1}, 80 + 40 * 3), ({}, None)])
def test_each_pool_has_its_own_price(tmp_path, others, total):
    cost = {"currency": "€", "pools": [{"pool": "h*", "gpu_hour": 3}], **others}
    jobs = [run(1, 0, 2, hosts="h1", gpu_type="h100"), run(2, 0, 1, hosts="a1", gpu_type="a100")]
    with loaded(tmp_path, sacct(jobs, 10), nodes(KINDS), settings={"cost": cost}) as history:
        ledger = measure_ledger(history)
    assert (ledger.all.cost, ledger.by_pool["h100"].cost) == (total, 120)
    assert ledger.all.entries["completed"].cost == (total and 2 * 3 + 1)


def test_hardly_used_gpus_and_time_limits(tmp_path):
    jobs = [
        run(1, 0, 2, gpus=2, limit_minutes=240),
        run(2, 0, 1, limit_minutes=600),
        run(3, 2, 5, limit_minutes=300, state="TIMEOUT"),
        run(4, 8, 1, limit_minutes=9000, state="FAILED"),
    ]
    with loaded(
        tmp_path, sacct(jobs, 10), "job_id,mean_gpu_util\n1,5\n2,80", settings=PRICED
    ) as history:
        limits = measure_ledger(history).time_limits_by_class["small"]
        activity = gpu_activity(history)
    assert activity["hardly_used_hours"] == 4
    assert (activity["measured_share"], activity["mean_busy_share"]) == approx((5 / 11, 1 / 5))
    assert (limits.attempts, limits.p50_limit_ratio) == (3, 2)
    assert (limits.limit_used_share, limits.reached_limit_share) == approx((10 / 23, 1 / 3))


def test_gpus_that_all_read_zero_were_not_measured(tmp_path):
    with loaded(tmp_path, sacct([run(1, 0, 2)], 10), "job_id,mean_gpu_util\n1,0") as history:
        assert gpu_activity(history) is None


def lab_files(lab):
    names = "closed/core_X_D.psv", "closed/events_all.psv", "sreport/utilization.psv"
    return [lab / name for name in names]


@pytest.mark.parametrize(
    ("version", "allocated", "quirks", "down"),
    [("25.11", 4629, {}, 1304), ("22.05", 4793, {"resize": 20}, 1376)],
)
def test_real_sreport_is_reconciled_to_the_second(data, tmp_path, version, allocated, quirks, down):
    lab = data / "slurm-lab" / version
    with opened(tmp_path, [*lab_files(lab), lab / "mid/scontrol_reservation.txt"]) as history:
        [report] = measure_ledger(history).sreport
    assert report.allocated.recorded_seconds == allocated
    assert report.allocated.explained_seconds == quirks
    # gpu03, with 8 GPUs, came back 90 seconds before it was reserved.
    assert report.down.explained_seconds == {"reservation_gap": 720}
    assert report.down.recorded_seconds == down - 720
    assert report.allocated.unexplained_seconds == report.down.unexplained_seconds == 0


def test_what_cannot_be_explained_is_left_over(data, tmp_path):
    lab = data / "slurm-lab/25.11"
    # Without --duplicates, earlier attempts are missing.
    with opened(tmp_path, [lab / "closed/wide_X.psv", *lab_files(lab)[1:]]) as history:
        [report] = measure_ledger(history).sreport
    assert report.allocated.unexplained_seconds > 0
    assert report.down.unexplained_seconds == 720
    assert not report.allocated.is_reconciled


def test_sreport_counts_idle_reservations_and_a_lost_controller(tmp_path):
    report = (
        "Cluster Utilization 2026-01-01T00:00:00 - 2026-01-01T09:59:59\n"
        "Usage reported in TRES Hours\n"
        "Cluster|TRES Name|Allocated|Down|PLND Down|Idle|Planned|Reported\n"
        "test|gres/gpu|10|8|0|62|0|80"
    )
    jobs = [run(1, 0, 2), run(2, 6, 1, hosts="n2", reservation="demo")]
    booked = reservations(("demo", "n2", 6, 8, "cpu=32,gres/gpu=4"))
    lost = events(outage("", 3, 4, "DOWN", "slurmctld disconnect"), outage("n1", -2, -1))
    with loaded(tmp_path, sacct(jobs, 10), report, booked, lost) as history:
        [found] = measure_ledger(history).sreport
    assert found.allocated.explained_seconds == {"idle_reservations": 7 * 3600}
    assert found.down.explained_seconds == {"controller": 8 * 3600}
    assert found.is_reconciled


def test_a_real_trace_sums_to_its_processors(data, tmp_path):
    with opened(tmp_path, [data / "swf/KTH-SP2.swf.gz"], quarter="1997Q1") as history:
        ledger = measure_ledger(history)
    assert ledger.all.used_hours == approx(162_409, rel=1e-3)
    # The clocks went forward in that quarter.
    assert sum(hours(ledger.all).values()) == approx(100 * (90 * 24 - 1))
    assert ledger.all.rate is ledger.all.cost is None
