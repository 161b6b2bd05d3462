"""What a cluster had, and how much of it a job held, against cases worked out on paper."""

import random

import pytest
from histories import opened
from sources.job_files import utc

from slurmcap.analysis.recorded.reading import read_recorded
from slurmcap.cluster import hostlist
from slurmcap.cluster.calendar import ABSENT
from slurmcap.cluster.nodes import GPU
from slurmcap.sources.reading import Stamp
from slurmcap.sources.stamp import format_stamp

JOBS = "JobID|Partition|State|Submit|Start|End|NodeList|AllocTRES\n"


def job(number, node, tres, start="2026-03-02T09", end="2026-03-02T10", partition="gpu"):
    times = f"{start}:00:00|{start}:00:00|{end}:00:00"
    return f"{number}|{partition}|COMPLETED|{times}|{node}|cpu=1,{tres},node=1\n"


@pytest.mark.parametrize("listing_is_first", [True, False])
def test_shares_are_parts_of_a_gpu_in_any_order_of_loading(db, listing_is_first):
    listing = (
        "NODELIST|GRES\n"
        "s1|gpu:l40:2,shard:16\n"
        "s2|gpu:a100:1,gpu:t4:2,shard:a100:8,shard:t4:4\n"
        "m1|gpu:4,mps:400\n"
    )
    jobs = JOBS + "".join(
        [
            job(1, "s1", "gres/shard=2"),
            job(2, "s2", "gres/shard:t4=3,gres/shard=3"),
            job(3, "m1", "gres/mps=30"),
            job(4, "s2", "gres/shard=1"),  # an eighth of an A100, or half of a T4
            job(5, "unlisted", "gres/shard=1"),
        ]
    )
    for file in (listing, jobs) if listing_is_first else (jobs, listing):
        db.ingest(file)
    assert db.rows("select gpus, gpu_hours, gpu_seconds from attempts order by job_id") == [
        (1, 0.25, 0),
        (2, 1.5, 0),
        (1, pytest.approx(0.3), 0),
        (1, None, 0),
        (1, None, 0),
    ]


def test_partitions_that_share_nodes_through_others_are_one_pool(db):
    chain = "".join(f"PartitionName=p{7 * n % 10} Nodes=n[{n}-{n + 1}]\n" for n in range(10))
    db.ingest(f"NodeName=n[0-11] CPUs=4\n{chain}PartitionName=own Nodes=n11\n")
    assert db.rows("select cpu_pool, count(*) from partition_pools group by all order by 1") == [
        ("own", 1),
        ("p0+p1+p2+others", 10),
    ]


def saved(folder, *texts):
    paths = [folder / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


def capacities(history):
    """Each pool's sizes in order of time, and how they are known."""
    rows = history.frame("capacity").sort("from_at").select("pool", "capacity", "capacity_source")
    return {
        pool: list(dict.fromkeys(own.drop("pool").rows())) for (pool,), own in rows.group_by("pool")
    }


def allocated(history, pool):
    hours = history.frame("period_attempts").filter(pool=pool)["resource_hours"].sum()
    return hours / history.frame("unused_capacity").filter(pool=pool)["capacity_hours"].item()


def site(data, folder, name, **selection):
    return opened(folder, [data / "sites" / name / "exports"], **selection)


def test_two_types_in_a_node(data, tmp_path):
    with site(data, tmp_path, "two-types-in-a-node", quarter="2026Q1") as history:
        assert capacities(history) == {"a100": [(3, "nodes")], "t4": [(2, "nodes")]}
        assert [allocated(history, pool) for pool in ("a100", "t4")] == pytest.approx(
            [0.875, 0.875], abs=0.015
        )
        recorded = read_recorded(history)
    assert recorded.node_names == ["g1", "g1"]
    assert recorded.cluster.nodes.capacity[:, GPU].tolist() == [3, 2]
    assert recorded.ran_on[:2].tolist() == [0, 1]


def test_shards(data, tmp_path):
    with site(data, tmp_path, "shards", quarter="2026Q1") as history:
        assert capacities(history) == {"l40s": [(5, "nodes")]}
        assert allocated(history, "l40s") == pytest.approx(0.875, abs=0.015)


def test_busy_shards_fill_their_nodes_in_the_replay_too(data, tmp_path):
    with site(data, tmp_path, "busy-shards", quarter="2026Q3") as history:
        assert capacities(history) == {"a100": [(64, "nodes")], "l40": [(8, "nodes")]}
        assert allocated(history, "l40") == pytest.approx(0.9, abs=0.03)
        recorded = read_recorded(history)
    assert recorded.cluster.nodes.capacity[:, GPU].tolist() == [8] * 12  # 8 A100s, or 8 shards
    assert set(recorded.requests.total[recorded.flags("is_gpu_shared"), GPU]) == {1}


def test_a_node_with_whole_gpus_and_slices_of_several_sizes(tmp_path):
    listing = "NODELIST|GRES\nm1|gpu:a100:1,gpu:a100_1g.10gb:4,gpu:a100_3g.40gb:1,gpu:t4:2\n"
    events = (
        "NodeName|TimeStart|TimeEnd|State|TRES|Reason\n"
        "m1|2026-03-02T10:00:00|2026-03-02T11:00:00|DOWN|cpu=8,gres/gpu=8|fan\n"
    )
    jobs = JOBS + job(1, "m1", "gres/gpu:a100_1g.10gb=2,gres/gpu:a100_3g.40gb=1,gres/gpu=3")
    jobs += job(2, "m1", "gres/gpu:t4=1,gres/gpu=1", "2026-03-02T11", "2026-03-02T12")
    with opened(tmp_path, saved(tmp_path, listing, events, jobs)) as history:
        assert capacities(history) == {"a100": [(pytest.approx(2), "nodes")], "t4": [(2, "nodes")]}
        down = dict(history.frame("withheld_nodes", "hardware_pool", "down").rows())
        assert down == pytest.approx({"a100": 2, "t4": 2})
        recorded = read_recorded(history)
    assert recorded.cluster.nodes.capacity[:, GPU].tolist() == [14, 2]  # sevenths, and whole T4s
    assert recorded.requests.total[:, GPU].tolist() == [5, 1]


def test_the_university_before_it_grew(data, tmp_path):
    with site(data, tmp_path, "university", quarter="2025Q3") as history:
        sizes = {pool: own[0][0] for pool, own in capacities(history).items()}
        assert sizes == {"a100": 24, "h100": 8, "v100": 16}
        assert history.frame("period_nodes").height == 12
        assert (read_recorded(history).cluster.nodes.capacity[:, 0] > 0).sum() == 12


def test_a_total_in_the_past_leaves_out_the_nodes_that_came_later(tmp_path):
    listing = "NODELIST|PARTITION|CPUS\na[1-2]|old|10\nb[1-2]|new|30\n"
    events = (
        "NodeName|TimeStart|TimeEnd|TRES\n"
        "|2025-01-01T00:00:00|2026-03-01T00:00:00|cpu=50,node=3\n"
        "|2026-03-01T00:00:00|Unknown|cpu=80,node=4\n"
    )
    jobs = JOBS + "".join(
        job(number, node, "mem=1G", f"2026-{month}-02T09", f"2026-{month}-02T10", partition)
        for number, (node, month, partition) in enumerate(
            [("a1", "02", "old"), ("a2", "02", "old"), ("b2", "02", "new"), ("b1", "03", "new")], 1
        )
    )
    with opened(tmp_path, saved(tmp_path, listing, events, jobs)) as history:
        assert capacities(history) == {
            "old": [(20, "recorded")],
            "new": [(30, "recorded"), (60, "recorded")],
        }
        nodes = dict(history.frame("period_nodes", "node_name", "from_at").rows())
        assert nodes["b1"] == utc("2026-03-01")
        recorded = read_recorded(history)
    outages = recorded.cluster.outages
    assert [recorded.node_names[node] for node in outages.node[outages.kind == ABSENT]] == ["b1"]


def test_a_dated_listing_gives_a_node_the_size_that_it_had_then(tmp_path):
    listings = [
        f"{format_stamp(Stamp('lab', utc(day)))}NODELIST|GRES\nn1|gpu:{gpus}\n"
        for day, gpus in (("2026-01-01", 4), ("2026-02-01", 4), ("2026-06-01", 8))
    ]
    with opened(tmp_path, saved(tmp_path, *listings, JOBS + job(1, "n1", "gres/gpu=1"))) as history:
        assert capacities(history) == {"all": [(4, "nodes")]}
        assert history.frame("node_history").height == 2
        assert history.frame("nodes")["gpus"].to_list() == [8]


def test_a_type_that_a_newer_export_of_events_lacks_is_gone(db):
    header = "NodeName|TimeStart|TimeEnd|TRES\n"
    old = "|2025-01-01T00:00:00|Unknown|gres/gpu:v100=8,gres/gpu=8,node=1\n"
    new = "|2026-01-01T00:00:00|Unknown|gres/gpu:h100=4,gres/gpu=4,node=1\n"
    db.ingest(header + old, header + new)
    assert db.rows(
        "select gpu_type, to_at from capacity_history where gpu_type > '' order by 1"
    ) == [
        ("h100", None),
        ("v100", utc("2026-01-01")),
    ]


@pytest.mark.parametrize("names", [("old", "new"), ("new", "old")])
def test_the_listing_that_the_jobs_fit_holds(data, tmp_path, names):
    folder = data / "defaults/newer-listing"
    files = [*(folder / f"{name}.conf" for name in names), *folder.glob("jobs*")]
    with opened(tmp_path, files, quarter="2026Q3") as history:
        assert capacities(history) == {"all": [(8, "nodes")]}
        assert allocated(history, "all") == pytest.approx(0.81, abs=0.01)


def scontrol(*names):
    return "".join(f"NodeName={name} CPUTot=8 Gres=gpu:4 RealMemory=1\n" for name in names)


def test_without_jobs_the_last_listing_holds_and_other_kinds_fill_it_in(db):
    db.ingest(scontrol("n1", "n2", "n3"), "NODELIST|PARTITION|GRES\nn[1-2]|gpu|gpu:2\n")
    assert db.rows("select node_name, gpus, cpus, partition_names from nodes order by 1") == [
        ("n1", 2, 8, ["gpu"]),
        ("n2", 2, 8, ["gpu"]),
    ]


def test_each_listing_holds_for_the_time_in_which_jobs_ran_on_its_nodes(db):
    runs = [("n1", "01-01"), ("n2", "01-01"), ("n2", "02-10"), ("n1", "06-01")]
    jobs = JOBS + "".join(
        job(number, node, "gres/gpu=1", f"2026-{day}T09", f"2026-{day}T10")
        for number, (node, day) in enumerate(runs, 1)
    )
    db.ingest(scontrol("n1", "n2", "n3"), scontrol("n1"), jobs)
    retired = utc("2026-02-11")
    assert db.rows("select node_name, valid_from_at, valid_to_at from nodes order by 1") == [
        ("n1", None, None),
        ("n2", None, retired),
        ("n3", None, retired),
    ]


def test_included_files_add_up_and_a_newer_one_replaces_its_like(db):
    db.ingest(
        "ClusterName=c\nMaxJobCount=9\nNodeName=gone CPUs=1\nPartitionName=old Nodes=gone\n",
        "NodeName=a[1-3] CPUs=1\n",
        "NodeName=b1 CPUs=1\n",
        "NodeName=a[1-2] CPUs=2\n",
        "ClusterName=c\nInclude nodes.conf\nPartitionName=new Nodes=a[1-2],b1\n",
    )
    assert db.each(
        "select node_name, cpus, partition_names from nodes order by 1",
        "select partition_name from partitions",
        "select setting from slurm_settings order by 1",
    ) == [
        [("a1", 2, ["new"]), ("a2", 2, ["new"]), ("b1", 1, ["new"])],
        [("new",)],
        [("clustername",), ("include",)],
    ]


def test_a_file_that_is_no_longer_included_leaves_with_its_nodes(db, tmp_path):
    main, kept, gone = (tmp_path / name for name in ("slurm.conf", "kept.conf", "gone.conf"))
    kept.write_text("NodeName=a[1-2] CPUs=1\n")
    gone.write_text("NodeName=b[1-6] CPUs=1\n")
    main.write_text("ClusterName=c\nInclude kept.conf\nInclude /etc/slurm/gone.conf\n")
    db.ingest(main, kept, gone)
    assert db.rows("select count(*) from nodes") == [(8,)]
    main.write_text("ClusterName=c\nInclude kept.conf\n")
    db.ingest(main)
    assert db.rows("select node_name from nodes order by 1") == [("a1",), ("a2",)]


def test_newer_policy_replaces_older(db):
    db.ingest(
        "Name|Priority|MaxTRESPU\nnormal|9|gres/gpu=8\ngone|1|gres/gpu=1\n",
        "Name|Priority|MaxTRESPU\nnormal|2|\n",
        "Account|User|Share|GrpJobs\nlab||5|3\nleft||1|\n",
        "Account|User|Share|GrpJobs\nlab||2|\n",
    )
    assert db.each(
        "select qos, priority from qos", "select account, shares from associations", "from limits"
    ) == [[("normal", 2)], [("lab", 2)], []]


def test_a_corrected_capacity_csv_loses_its_deleted_rows(db, tmp_path):
    path = tmp_path / "capacity.csv"
    for rows in ("2025-01-01,99\n2026-01-01,8\n2026-02-01,32\n", "2026-01-01,8\n"):
        path.write_text(f"date,gpus\n{rows}")
        db.ingest(path)
    assert db.rows("select from_at, to_at, capacity from capacity_history") == [
        (utc("2026-01-01"), None, 8)
    ]


def test_overlapping_records_do_not_inflate_a_guess(data, tmp_path):
    with opened(tmp_path, [data / "alcf-polaris.csv.gz"]) as history:
        [(size, source)] = capacities(history)["all"]
    assert source == "peak"
    assert 0.9 * 2240 <= size <= 2240


def test_a_size_is_guessed_from_the_nodes_that_jobs_ran_on(tmp_path):
    jobs = JOBS + "".join(
        job(2 * day + half, f"n{day}", "gres/gpu=2", f"2026-03-0{day}T09", f"2026-03-0{day}T10")
        for day in (1, 2, 3)
        for half in (0, 1)
    )
    with opened(tmp_path, saved(tmp_path, jobs)) as history:
        assert capacities(history) == {"all": [(12, "peak")]}


def test_a_reservation_of_cores_withholds_no_gpus(tmp_path):
    block = (
        "ReservationName={} StartTime=2026-03-02T09:00:00 EndTime=2026-03-02T10:00:00\n"
        "   Nodes={} NodeCnt=1\n{}   TRES=cpu=8\n\n"
    )
    reservations = block.format("a course", "n1", "     NodeName=n1 CoreIDs=0-7\n")
    reservations += block.format("repair", "n2", "")
    jobs = JOBS + job(1, "n1", "gres/gpu=1")
    files = saved(tmp_path, "NODELIST|GRES\nn[1-2]|gpu:4\n", reservations, jobs)
    with opened(tmp_path, files) as history:
        assert history.frame("withheld_nodes", "node_name", "reserved").rows() == [("n2", 4)]
        held = read_recorded(history).cluster.reservations
    assert dict(zip(held.node.tolist(), held.amount[:, GPU].tolist(), strict=True)) == {0: 0, 1: 4}


@pytest.mark.parametrize(
    "text",
    [
        "NODELIST,CPUS,AVAIL_FEATURES,GRES\nn[1,3],8,ib,big,gpu:a:2(S:0,2),gpu:b:1\n",
        "NODELIST,GRES,CPUS\nn1,n3,gpu:a:2,gpu:b:1,8\n",
        'ClusterName=c\n"NodeName=n[1,3] CPUs=8 Gres=gpu:a:2,gpu:b:1"\n',
        "NODELIST  CPUS  STATE GRES              \nn[1,3]    8     drainegpu:a:2,gpu:b:1   \n",
    ],
)
def test_awkward_listings(db, text):
    db.ingest(text)
    assert db.rows("select node_name, gpus, cpus from nodes order by 1") == [
        ("n1", 3, 8),
        ("n3", 3, 8),
    ]


def test_a_spreadsheets_totals_and_exponents(db):
    db.ingest(
        "NODELIST|CPUS\nn[1-2]|8\nTotal|16\n", "Account|User|Share|GrpJobs\nlab||1E+03|2E+01\n"
    )
    assert db.each(
        "select sum(cpus) from nodes",
        "select shares from associations",
        "select max_jobs from limits",
    ) == [[(16,)], [(1000,)], [(20,)]]


def test_host_lists_with_two_pairs_of_brackets_or_cut_short(db):
    draw = random.Random(1)
    ranges = ["1-3", "08-11", "7", "098-101,200", "9-10"]

    def term(prefix):
        pairs = (f"{letter}[{draw.choice(ranges)}]" for letter in "rn"[: draw.randrange(3)])
        return prefix + "".join(pairs) + draw.choice(["", "-ib"])

    lists = [",".join(map(term, "abc"[: draw.randint(1, 3)])) for _ in range(20)]
    db.ingest(JOBS + job(1, "n1", "gres/gpu=1"))
    [[(expanded, cut)]] = db.each(
        f"select list_transform({lists}, lambda each: hosts(each)), hosts('n[1-+')"
    )
    assert list(map(sorted, expanded)) == [sorted(hostlist.expand(each)) for each in lists]
    assert cut == []


def test_a_job_with_two_types_uses_both_pools(tmp_path):
    """For ten hours, one job holds 3 of 4 A100s and 1 of 2 T4s."""
    both = "gres/gpu=4,gres/gpu:a100=3,gres/gpu:t4=1"
    jobs, nodes = tmp_path / "jobs.psv", tmp_path / "nodes.psv"
    hours = [f"2026-03-02T{hour:02}" for hour in range(11)]
    jobs.write_text(JOBS + "".join(job(n, "n1", both, *hours[n : n + 2]) for n in range(10)))
    nodes.write_text("NODELIST|GRES\nn1|gpu:a100:4,gpu:t4:2\n")
    with opened(tmp_path, [jobs, nodes]) as history:
        totals = history.frame("totals", "pool", "attempts", "resource_hours", "utilization")
    assert {pool: tuple(rest) for pool, *rest in totals.rows()} == {
        "a100": (10, 30, 0.75),
        "t4": (0, 10, 0.5),
        None: (10, 40, pytest.approx(4 / 6)),
    }
