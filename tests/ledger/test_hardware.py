import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ledger.exports import events, loaded, nodes, outage, run, sacct
from pytest import approx  # noqa: PT013

from slurmcap.analysis.hardware import measure_hardware
from slurmcap.analysis.spares import spare_capacity
from slurmcap.cluster.hostlist import compress
from slurmcap.warehouse.views import create_macros

HOURS = 50 * 24
NAMES = [f"n{number:03}" for number in range(1, 202)]
TEN = nodes(dict.fromkeys(NAMES[:10]))
ONE_JOB = sacct([run(1, 0, 1000, hosts="n[001-002]", nodes=2, gpus=8)], HOURS)


def measured(folder, *texts):
    with loaded(folder, *texts) as history:
        return measure_hardware(history)


def chance_failures(names, each, seed):
    rng = np.random.default_rng(seed)
    return [
        (name, float(hour))
        for name in names
        for hour in rng.choice(np.arange(5, HOURS - 5, 5), rng.poisson(each), replace=False)
    ]


@pytest.mark.parametrize("bad", [[], ["n117"]])
@pytest.mark.parametrize("source", ["events", "jobs"])
def test_a_bad_node_among_200_is_found_and_no_other(tmp_path, source, bad):
    failures = chance_failures([name for name in NAMES if name not in bad], 0.5, seed=3)
    failures += [(name, 100 * n + 2) for name in bad for n in range(1, 9)]
    if source == "events":
        outages = events(*(outage(name, hour, hour + 2) for name, hour in failures))
        files = ONE_JOB, nodes(dict.fromkeys(NAMES)), outages
    else:
        # Each failure ends two jobs, and no file lists the nodes.
        killed = [
            run(n, hour - 1, 1, hosts=name, state="NODE_FAIL")
            for n, (name, hour) in enumerate(failures * 2, start=2)
        ]
        wide = run(1, 0, HOURS, hosts="n[001-201]", nodes=201, gpus=201, limit_minutes=HOURS * 60)
        files = [sacct([wide, *killed], HOURS)]
    hardware = measured(tmp_path, *files)
    assert [node.node_name for node in hardware.bad_nodes] == bad
    assert (hardware.all.nodes, hardware.all.incidents.failures) == (201, len(failures))
    assert hardware.all.node_days == approx(201 * 50 - (source == "events") * len(failures) / 12)


def test_a_kind_of_hardware_that_fails_more_is_not_a_bad_node(tmp_path):
    kinds = dict.fromkeys(NAMES[:100], "a100") | dict.fromkeys(NAMES[100:104], "h100")
    outages = [outage(name, hour, hour + 1) for name, hour in chance_failures(NAMES[100:104], 9, 4)]
    jobs = sacct([run(1, 0, 9, hosts="n001", gpu_type="a100")], HOURS)
    hardware = measured(tmp_path, jobs, nodes(kinds), events(*outages))
    assert hardware.bad_nodes == []
    assert hardware.by_hardware["h100"].incidents.failures == len(outages)
    assert hardware.spares["a100"].capacity == 0


def test_rates_repairs_and_checkpoints_on_paper(tmp_path):
    outages = events(
        # One failure of 11.5 hours: its reason was edited, and then it relapsed.
        outage("n001", 100, 104),
        outage("n001", 104, 110, "DRAIN", "ticket 7"),
        outage("n001", 110.5, 112),
        outage("n002", 200, 204, "DRAIN", "Xid 79"),
        outage("n003", HOURS - 8.5, None),
        # Neither a reboot during a drain, nor a power cut, is a node's failure.
        outage("n004", 300, 310, "DRAIN", "firmware"),
        outage("n004", 310, 312, "DOWN*"),
        *(outage(name, 500, 506) for name in NAMES[:10]),
    )
    hardware = measured(tmp_path, ONE_JOB, TEN, outages)
    seen, node_days = hardware.all.incidents, 500 - (11.5 + 4 + 8.5 + 12 + 60) / 24
    assert (seen.failures, seen.drains, seen.widespread_outages, seen.unrepaired) == (3, 1, 10, 1)
    assert seen.p50_repair_seconds == (11.5 + 4) / 2 * 3600
    assert hardware.all.per_thousand_node_days.value == approx(3000 / node_days)
    assert hardware.all.per_month == approx(3 * 30.4375 / 50)
    [size] = hardware.by_job_size
    assert size.mttf_seconds == approx(node_days / 3 / 2 * 86400)
    assert size.interval_seconds == approx((2 * 22.5 * size.mttf_seconds) ** 0.5, rel=0.01)
    assert hardware.spares["all"].most_nodes_out == 1


@pytest.mark.parametrize(
    ("outages", "spare_nodes"),
    [
        ([("n001", 100, 124)], 0),  # all ten are up 98% of the time
        ([(name, 100, 172) for name in NAMES[:3]], 3),  # three are out together for 6% of it
        # Never two at once, but by luck: with each out 9% of the time, chance asks for three.
        ([(name, 120 * n, 120 * n + 108) for n, name in enumerate(NAMES[:10])], 3),
    ],
)
def test_spares_cover_the_nodes_that_are_out(tmp_path, outages, spare_nodes):
    with loaded(tmp_path, ONE_JOB, TEN, events(*(outage(*each) for each in outages))) as history:
        [spares] = spare_capacity(history).values()
    assert (spares.nodes, spares.capacity) == approx((spare_nodes, 4 * spare_nodes))
    assert (spares.is_measured, spares.rule_capacity) == (True, 2)


def test_events_that_miss_most_failures_do_not_size_the_spares(tmp_path):
    killed = [run(n, 100 * n, 1, hosts=NAMES[n], state="NODE_FAIL") for n in range(1, 5)]
    hardware = measured(tmp_path, sacct(killed, HOURS), TEN, events(outage("n005", 401, 402)))
    assert (hardware.all.incidents.failures, hardware.has_all_outages) == (4, False)
    assert (hardware.spares["all"].capacity, hardware.spares["all"].is_measured) == (2, False)


def test_a_wide_job_blames_only_the_node_that_it_names(tmp_path):
    wide = {"hosts": "n[001-004]", "nodes": 4, "gpus": 4, "state": "NODE_FAIL"}
    jobs = [run(n, 100 * n, 50, **wide) for n in range(1, 9)]
    jobs += [
        run(9, 149, 1, hosts="n002", state="NODE_FAIL"),
        run(10, 900, 1, **wide, failed_node="n003"),
    ]
    with loaded(tmp_path, sacct(jobs, HOURS)) as history:
        hardware = measure_hardware(history)
        blamed = dict(history.frame("node_reliability", "node_name", "failures").rows())
    assert blamed == {"n001": 0, "n002": 1, "n003": 1, "n004": 0}
    assert hardware.all.incidents.failures == 9
    assert hardware.by_job_size[-1].observed_mttf_seconds.value == approx(401 * 3600 / 9)


def test_without_nodes_the_rate_is_unknown_and_not_nil(tmp_path):
    table = "submit_time,duration,gpus\n2026-01-01 00:00,3600,2\n2026-03-01 00:00,3600,2"
    hardware = measured(tmp_path, table, events(outage("n001", 5, 6)))
    assert hardware.all is None
    assert not hardware.spares["all"].is_measured


@settings(max_examples=15)
@given(st.sets(st.from_regex(r"(gpu|r1-n|x)[0-9]{0,3}", fullmatch=True), min_size=1))
def test_sql_expands_host_lists_as_python_does(names):
    with duckdb.connect() as con:
        create_macros(con)
        [(hosts,)] = con.execute("select hosts(?::varchar)", [compress(names)]).fetchall()
    assert sorted(hosts) == sorted(names)
