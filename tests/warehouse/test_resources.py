"""GPU jobs and CPU jobs are measured side by side, and never added to each other."""

import csv
import shutil

import pytest
from histories import DAY, HOUR, job, opened, rows, run_cli, write_export

import slurmcap
from slurmcap import pipeline
from slurmcap.analysis.ledger import measure_ledger
from slurmcap.analysis.prices import cost_of, hourly_rate
from slurmcap.analysis.usage import read_totals
from slurmcap.analysis.waits import measure_waits
from slurmcap.config import Config, load_config
from slurmcap.errors import SlurmcapError
from slurmcap.pipeline.statements import statements
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection


def close(expected):
    return pytest.approx(expected, rel=1e-3)


# The figures of the university and of few-gpu-jobs are from the schedulers that made them.
def test_the_university_s_jobs_and_hours(university_history):
    gpu, cpu = (read_totals(university_history.of(each), None) for each in ("gpu", "cpu"))

    assert university_history.resources == ("gpu", "cpu")
    assert (gpu.attempts, gpu.resource_hours, gpu.capacity) == (2960, close(82_231.7), 56)
    assert (cpu.attempts, cpu.resource_hours, cpu.capacity) == (5273, close(2_915_184.5), 38 * 64)


@pytest.mark.parametrize(
    ("resource", "partition", "attempts", "mean", "p95"),
    [
        ("cpu", "cpu", 3651, 12_448, 48_440),
        ("gpu", "gpu", 2032, 39_694, 270_646),
        ("cpu", "chem", 340, 11_090, 63_900),
        ("gpu", "vision", 161, 181_705, 516_136),
    ],
)
def test_the_university_s_waits(university_history, resource, partition, attempts, mean, p95):
    own = measure_waits(university_history.of(resource), None).by_partition[partition]

    assert (own.count, own.mean_seconds, own.p95_seconds) == (attempts, close(mean), close(p95))


def test_a_tier_is_judged_on_each_resource_and_not_on_the_type_that_it_got(university_history):
    def verdicts(resource, pool=None):
        promises = measure_waits(university_history.of(resource), pool).promises
        return {tier: own.is_met for tier, own in promises.items()}

    assert verdicts("gpu") == {"owners": False, "shared": False}
    assert verdicts("cpu") == {"owners": False, "shared": True}
    assert verdicts("gpu", "a100") == {}
    assert measure_waits(university_history, "a100").by_tier["shared"].count > 0
    assert verdicts("gpu", "h100") == {"owners": False}  # the only type in its partition


def test_the_university_s_pools_are_its_nodes(university_history):
    def sizes(resource):
        return dict(university_history.of(resource).frame("capacity", "pool", "capacity").rows())

    assert sizes("gpu") == {"a100": 24, "v100": 16, "l40s": 8, "h100": 8}
    assert sizes("cpu") == {"cpu": 20 * 64, "chem": 4 * 64, "gpu": 12 * 64, "vision": 2 * 64}


def test_a_few_gpu_jobs_fill_their_gpus(data, tmp_path):
    folder = shutil.copytree(data / "sites/few-gpu-jobs", tmp_path / "site")
    site = pipeline.Site(folder / "slurmcap.duckdb", load_config(folder / "slurmcap.toml"))
    pipeline.ingest(site, sorted((folder / "exports").iterdir()))

    with open_period(site.db, site.config, Selection()) as history:
        assert history.resources == ("cpu", "gpu")
        assert read_totals(history.of("gpu"), None).utilization == pytest.approx(0.81, abs=0.005)


def ran(number, partition, nodes, cpus, *, gpus=0, hours=10, state="COMPLETED"):
    """A job that ran from the start of the year."""
    tres = f"cpu={cpus},node={nodes.count(',') + 1}" + (f",gres/gpu:a100={gpus}" * bool(gpus))
    cells = job(number, 0, run=hours * HOUR, partition=partition, state=state).split("|")
    return "|".join([*cells[:13], nodes, tres, tres, cells[-1]])


# Nobody has listed the nodes. `scavenge` lies over c1 and c2, k1 and g1, and gets preempted.
CENTRE = [
    ran(1, "batch", "c1", 8),
    ran(2, "long", "c1", 2),
    ran(3, "batch", "c2", 4),
    ran(4, "lab", "k1", 4),
    ran(5, "a100", "g1", 6, gpus=2),
    ran(6, "scavenge", "c2,k1", 8, state="PREEMPTED"),
    ran(7, "scavenge", "g1", 3),
    ran(8, "scavenge", "s1", 1),
    ran(9, "a100", "g1", 1, gpus=1, hours=0),  # an export covers the time from its first end
]
SETTINGS = {
    "capacity": [
        {"pool": "a100", "gpus": 4, "cpus": 12},
        {"pool": "batch+long", "cpus": 20},
        {"pool": "lab", "cpus": 10},
        {"pool": "scavenge", "cpus": 2},
    ],
    "cost": {
        **{"cpu_hour": 0.1, "purchase": 17_520, "life_years": 1, "running_per_year": 0},
        "pools": [
            {"pool": "a100", "purchase": 8760},
            {"pool": "lab", "purchase": 438, "running_per_year": 0},
        ],
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("centre")


@pytest.fixture(scope="module")
def centre(folder):
    with opened(folder, CENTRE, SETTINGS) as history:
        yield history


def by_pool(history, column):
    return dict(history.frame("totals", "pool", column).rows())


def test_each_core_is_in_the_pool_of_its_node(centre):
    cpus = centre.of("cpu")

    hours = {"batch+long": 140 + 40, "lab": 40 + 40, "a100": 60 + 30, "scavenge": 10, None: 360}
    assert by_pool(cpus, "resource_hours") == hours
    jobs = {"batch+long": 4, "lab": 1, "a100": 1, "scavenge": 1, None: 7}
    assert by_pool(cpus, "attempts") == jobs
    assert by_pool(centre, "resource_hours") == {"a100": 20, None: 20}


def test_the_ledger_of_cpus_has_the_cores_of_gpu_jobs(centre):
    entries = measure_ledger(centre.of("cpu")).by_pool["a100"].entries

    hours = {name: own.resource_hours for name, own in entries.items()}
    assert hours == {"gpu_jobs": 60, "completed": 30, "idle_without_queue": 30}


def test_the_price_of_a_gpu_is_never_that_of_a_core(centre):
    def rate(resource, pool):
        return hourly_rate(cost_of(centre, resource), pool, resource)

    assert rate("gpu", "a100") == 1
    assert [rate("cpu", pool) for pool in ("a100", "batch+long", "lab")] == [0.1, 0.1, 0.05]


@pytest.mark.parametrize(
    ("capacity", "gpus", "cpus"),
    [({}, 4, 44), ({None: 16}, 16, 44), ({"a100": 8}, 8, 44), ({"lab": 30}, 4, 64)],
)
def test_a_stated_capacity_goes_to_one_resource(centre, folder, capacity, gpus, cpus):
    selection = Selection(quarter="all", capacity=capacity)
    with open_period(folder / "history.duckdb", centre.config, selection) as history:
        assert [by_pool(history.of(r), "capacity")[None] for r in ("gpu", "cpu")] == [gpus, cpus]


def test_gpus_cannot_be_given_to_a_pool_of_cpus(centre, folder):
    config = Config.model_validate({"capacity": [{"pool": "lab", "gpus": 4}]})
    with (
        pytest.raises(SlurmcapError, match="of GPUs names the pool 'lab'"),
        open_period(folder / "history.duckdb", config, Selection(quarter="all")),
    ):
        pass


def test_a_query_that_ignores_the_resource_gets_one(centre, folder):
    db = folder / "history.duckdb"
    total = "select sum(resource_hours) as hours from period_attempts"
    apart = "select resource, sum(resource_hours) as hours from period_attempts group by all"

    assert rows(total, "--db", db) == [{"hours": 20}]
    assert rows(total, "--db", db, "--resource", "cpu") == [{"hours": 360}]
    assert {row["resource"]: row["hours"] for row in rows(apart, "--db", db)} == {
        "gpu": 20,
        "cpu": 300,
    }
    refusal = run_cli("sql", total, "--db", db, "--resource", "both", status=1)
    assert "add GPUs to CPUs" in refusal.output
    cores = "select sum(cpu_hours) as hours from period_attempts"
    assert rows(cores, "--db", db, "--resource", "both") == [{"hours": 360}]
    accounts = rows("hours_by_account", "--db", db, "--resource", "both")
    assert [(row["resource"], row["resource_hours"]) for row in accounts] == [
        ("gpu", 20),
        ("cpu", 360),
    ]
    with slurmcap.connect(db) as con:
        assert con.sql(total).fetchall() == [(20,)]


def test_partitions_that_compete_for_nodes_stay_one_pool(tmp_path):
    jobs = [*CENTRE[:4], ran(5, "wide", "c2", 1), ran(6, "wide", "k1", 1)]
    with opened(tmp_path, jobs) as history:
        assert history.resources == ("cpu",)
        assert by_pool(history, "resource_hours") == {"batch+lab+long+others": 200, None: 200}


def test_cores_that_nobody_held_are_taken_for_those_of_gpu_nodes(tmp_path):
    (tmp_path / "capacity.csv").write_text("date,cpus\n2025-01-01,40\n")
    jobs = write_export(tmp_path / "jobs.psv", [CENTRE[0], CENTRE[4], CENTRE[-1]])
    with opened(tmp_path, [jobs, tmp_path / "capacity.csv"]) as history:
        assert by_pool(history.of("cpu"), "capacity") == {"batch": 8, "a100": 32, None: 40}


def test_a_gpu_cluster_s_quarter_without_gpu_jobs_says_what_to_do(tmp_path):
    jobs = [job(1, 0), job(2, 100 * DAY, gpus=0, partition="batch")]
    with (
        pytest.raises(SlurmcapError, match=r"(?s)only CPU jobs in 2026Q2.*--resource cpu"),
        opened(tmp_path, jobs, quarter="2026Q2"),
    ):
        pass

    # Its accounts are charged all the same.
    site = pipeline.Site(tmp_path / "history.duckdb", Config(archive=tmp_path / "archive"))
    statements(site, Selection(quarter="2026Q2"), tmp_path / "out")
    [row] = csv.DictReader((tmp_path / "out/charges.csv").read_text("utf-8-sig").splitlines())
    assert (row["account"], float(row["cpu_hours"])) == ("lab", 1)
