"""The cluster's shape as each command prints it, against how the lab was set up and driven."""

from datetime import timedelta

import pytest
from loading.database import truth
from sources.job_files import utc

from slurmcap.sources.reading import Stamp
from slurmcap.sources.stamp import format_stamp

H100 = ("h100", 8, 64, 1_024_000, ["all", "h100"], ["h100", "ib"])
NODES = [
    *((f"gpu0{number}", *H100) for number in (1, 2, 3)),
    ("gpu04", "a100", 4, 32, 512_000, ["a100", "all"], ["a100"]),
]
NODE_FACTS = "node_name, gpu_type, gpus, cpus, memory_mib, partition_names, features"
OUTAGES = "select node_name, epoch(from_at), epoch(to_at) from node_outages order by from_at"


@pytest.mark.parametrize(
    "name",
    [
        "mid/scontrol_node.txt",
        "end/scontrol_node_oneline.txt",
        "end/sinfo_nodes.psv",
        "config/slurm.conf",
    ],
)
def test_nodes(lab, db, name):
    db.ingest(lab / name)
    assert db.rows(f"select {NODE_FACTS} from nodes order by all") == NODES


@pytest.mark.parametrize("name", ["sinfo_gres.txt", "sinfo_gresused.txt"])
def test_sinfo_with_fewer_columns(lab, db, name):
    db.ingest(lab / "mid" / name)
    assert db.rows("select node_name, gpu_type, gpus, cpus from nodes order by all") == [
        (*node[:3], None) for node in NODES
    ]


@pytest.mark.parametrize("name", ["end/scontrol_partition.txt", "config/slurm.conf"])
def test_partitions(lab, db, name):
    db.ingest(lab / name)
    facts = "partition_name, len(node_names), is_default, time_limit_seconds"
    assert db.rows(f"select {facts}, default_time_limit_seconds from partitions order by all") == [
        ("a100", 1, False, 2 * 86_400, 120),
        ("all", 4, False, None, None),
        ("h100", 3, True, 7 * 86_400, 120),
    ]


@pytest.mark.parametrize("name", ["scontrol_config.txt", "slurm.conf"])
def test_settings(data, db, name):
    db.ingest(data / "slurm-lab/22.05/config" / name)
    settings = dict(db.rows("select setting, value from slurm_settings"))
    assert (settings["preempttype"], settings["priorityweightqos"]) == ("preempt/qos", "10000")
    assert not any("pass" in name for name in settings)


def test_policy(lab, db):
    db.ingest(lab / "config/qos.psv", lab / "config/assoc.psv")
    assert db.each(
        "select qos, priority, preempts, usage_factor from qos order by priority",
        "select cluster, scope, qos, accounts, max_gpus from limits order by all",
        "select user_name from associations where account = 'infra' order by all",
    ) == [
        [
            ("scavenger", 1, [], 0.25),
            ("normal", 10, ["scavenger"], 1),
            ("deadline", 50, ["scavenger"], 1),
            ("serving", 100, ["normal", "scavenger"], 1),
        ],
        [("lab", "account", None, ["interns"], 2), ("lab", "user", "deadline", None, 16)],
        [("u01",), ("u05",), (None,)],
    ]


def test_a_limit_holds_from_its_snapshot_until_the_next(db):
    days = [utc("2026-03-01") + timedelta(days=number) for number in range(3)]
    db.ingest(
        *(
            f"{format_stamp(Stamp('lab', day))}Name|Priority|MaxTRESPU\nnormal|1|gres/gpu={cap}\n"
            for day, cap in zip(days, (8, 8, 4), strict=True)
        )
    )
    assert db.rows("select max_gpus, valid_from_at, valid_to_at from limits order by 2") == [
        (8, days[0], days[2]),
        (4, days[2], None),
    ]


def test_two_listings_of_one_reservation(lab, db):
    db.ingest(lab / "config/reservations.psv", lab / "mid/scontrol_reservation.txt")
    facts = "reservation, node_names, allowed_users, epoch(to_at) - epoch(from_at)"
    assert db.rows(f"select {facts} from reservations") == [("launch", ["gpu03"], ["u05"], 60)]


def outages(lab):
    events = truth(lab, "closed")["node_events"]
    return sorted(((e["node"], e["start"], e["end"]) for e in events), key=lambda event: event[1])


def test_events_give_capacity_and_outages(lab, db):
    db.ingest(lab / "end/events_all.psv", lab / "closed/events_all.psv", lab / "logs/slurmctld.log")
    assert db.rows(OUTAGES) == outages(lab)
    capacity = "select gpu_type, max(capacity) from capacity_records where resource = 'gpu'"
    assert dict(db.rows(f"{capacity} group by all")) == {None: 28, "h100": 24, "a100": 4}


def test_a_log_alone_gives_the_outages_that_accounting_has(lab, db):
    db.ingest(lab / "logs/slurmctld.log")
    logged, right = db.rows(OUTAGES), outages(lab)
    assert [each[0] for each in logged] == [each[0] for each in right]
    assert [each[1:] for each in logged] == [pytest.approx(each[1:], abs=2) for each in right]


def test_events_name_the_preemptor_and_the_attempt(lab, db):
    db.ingest(lab / "logs/slurmctld.log", lab / "closed/core_X_D.psv")
    preempted = [row for row in truth(lab, "closed")["rows"] if row["state"] == "PREEMPTED"]
    events = db.rows(
        """select job_id_raw, epoch(submitted_at), gpus, by_job_id_raw from events
        where event = 'preempted' order by all"""
    )
    assert [event[:3] for event in events] == sorted(
        (row["job_id_raw"], row["submit"], row["gpus"]) for row in preempted
    )
    assert (events[0][0], events[0][3]) == (1, 10)


def test_sreport(lab, db):
    db.ingest(lab / "sreport")
    hours = db.rows(
        """select (epoch(to_at) - epoch(from_at)) / 3600, sum(allocated_seconds) from reported_usage
        where resource = 'gpu' and gpu_type is null group by all order by all"""
    )
    recorded = truth(lab, "closed")["gpu_seconds_as_recorded"]
    assert hours == [(1, recorded), (2, recorded)]


def test_numbers_and_dates_as_a_spreadsheet_saves_them(db):
    db.ingest(
        "NODELIST;CPUS;MEMORY\ng1;6.40E+01;1.024.000\ng2;32;512.000\n", "date,gpus\n46023,8\n"
    )
    assert db.each(
        "select cpus, memory_mib from nodes order by node_name",
        "select from_at from capacity_records",
    ) == [[(64, 1_024_000), (32, 512_000)], [(utc("2026-01-01"),)]]


def test_a_capacity_csv_holds_from_each_date_to_the_next(db):
    db.ingest("date,gpu_type,gpus\n2026-01-01,a100,8\n2026-02-01,h100,16\nsoon,h100,32\n")
    january, february = utc("2026-01-01"), utc("2026-02-01")
    assert db.each(
        "select gpu_type, from_at, to_at, capacity from capacity_records order by all",
        "select line, reason from rejected_rows",
    ) == [
        [
            ("a100", january, None, 8),
            ("h100", february, None, 16),
            (None, january, february, 8),
            (None, february, None, 24),
        ],
        [(4, "no readable date")],
    ]
