"""A job counts once from whatever files it comes, and no load loses one."""

import random
import shutil
from dataclasses import dataclass

import duckdb
import pytest

from slurmcap.errors import SlurmcapError
from slurmcap.warehouse import storage

JULY = 1782864000
DAY = 86400
FOREVER = JULY + 1000 * DAY
TIMES = "select epoch(submitted_at), epoch(started_at), epoch(ended_at), gpus from attempts"
SACCT = "JobID JobIDRaw User State Submit Start End AllocTRES NodeList"
TABLES = [
    "job_id submit_time start_time end_time gpus user state",
    "job_id submit_time start_time runtime_seconds gpus state",
    "id_job submit_time start_time end_time gpus user state",
    "submit_time start_time runtime_seconds gpus user state",
    "submit_time start_time end_time gpus state",
]


@dataclass(frozen=True)
class Job:
    id: int
    submit: int
    start: int
    end: int
    gpus: int = 1
    user: str = "ann"
    array_id: int | None = None
    node: str = "n1"

    def cells(self, now):
        start, end = (time if time <= now else "" for time in (self.start, self.end))
        state = "COMPLETED" if end else "RUNNING" if start else "PENDING"
        job_id = f"{self.array_id}_{self.id}" if self.array_id else self.id
        return {
            **dict.fromkeys(["JobID", "job_id"], job_id),
            **dict.fromkeys(["User", "user"], self.user),
            **dict.fromkeys(["State", "state"], state),
            **dict.fromkeys(["Submit", "submit_time"], self.submit),
            **dict.fromkeys(["Start", "start_time"], start),
            **dict.fromkeys(["End", "end_time"], end),
            "JobIDRaw": self.id,
            "id_job": self.array_id or self.id,
            "runtime_seconds": start and min(now, self.end) - start,
            "gpus": self.gpus,
            "AllocTRES": f"cpu=1,gres/gpu={self.gpus}",
            "NodeList": self.node if start else "None assigned",
        }


def export(jobs, columns=SACCT, now=FOREVER):
    names = columns.split()
    cells = [job.cells(now) for job in jobs if job.submit <= now]
    rows = [names, *([str(row[name]) for name in names] for row in cells)]
    return "".join(("|" if "JobID" in names else ",").join(row) + "\n" for row in rows)


def spread(first_id, first_day, count=10, **fields):
    """A job every other day, each with a run time of its own."""
    times = (JULY + (first_day + 2 * n) * DAY + first_id % 977 + 7 * n for n in range(count))
    return [
        Job(first_id + n, time, time + 60, time + 3600 + 61 * n + first_id % 977, **fields)
        for n, time in enumerate(times)
    ]


def busy_day(rng):
    """Arrays whose tasks are often identical, and other users' jobs in the same second."""
    jobs = []
    for _ in range(14):
        submit, first = JULY + rng.randrange(8) * 3001, len(jobs) + 1
        gpus, user, tasks = rng.choice([1, 4]), rng.choice(["ann", "bo"]), rng.choice([1, 1, 5])
        for number in range(first, first + tasks):
            start = submit + rng.choice([0, 0, 5003, 20011])
            end = start + rng.choice([601, 601, 9001, 30011])
            jobs.append(Job(number, submit, start, end, gpus, user, first if tasks > 1 else None))
    return jobs


def times_of(jobs):
    return sorted((job.submit, job.start, job.end, job.gpus) for job in jobs)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_order_or_repetition_of_forms_gives_the_same_attempts(new_db, seed):
    rng = random.Random(seed)
    jobs = busy_day(rng)
    forms = [SACCT, *TABLES]
    files = [export(jobs, forms[[0, 3, 4, 5][seed]])]
    for form in rng.sample(forms, 3):
        now = rng.choice([JULY + 12000, JULY + 25000, FOREVER])
        files.append(export(rng.sample(jobs, len(jobs) - rng.randrange(8)), form, now))
    together, apart = new_db(), new_db()
    together.ingest(*files, files[1])
    rng.shuffle(files)
    apart.ingest(*files[:2])
    apart.ingest(*files[1:])
    everything = "from attempts order by all"
    times, rows = together.each(TIMES, everything)
    assert sorted(times) == times_of(jobs)
    assert apart.rows(everything) == rows


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_loads_loses_a_job_that_was_not_replaced(db, tmp_path, seed):
    rng = random.Random(seed)
    jobs = spread(1, 0, count=60)
    loaded = set()
    for first in rng.choices(range(0, 50, 5), k=6):
        path = tmp_path / rng.choice(["jobs.psv", "jobs.psv", "other.psv"])
        path.write_text(export(jobs[first : first + 10], rng.choice([SACCT, TABLES[3]])))
        loaded |= set(jobs[first : first + 10])
        assert db.ingest(path, replace=rng.random() < 0.7).total_attempts == len(loaded)
    assert sorted(db.rows(TIMES)) == times_of(loaded)


@pytest.mark.parametrize(
    "names", ["jobs.psv ids.csv", "jobs.psv noids.csv", "mon.csv tue.csv", "tue.csv wider.csv"]
)
def test_twenty_jobs_in_two_files(data, db, names):
    files = [data / "defaults/twice" / name for name in names.split()]
    assert db.ingest(*files).total_attempts == 20


def test_tasks_of_one_id_in_two_months_tables_are_all_kept(db):
    tasks = [Job(n, JULY, JULY + n // 4 * DAY, JULY + n * DAY, array_id=1) for n in range(1, 7)]
    db.ingest(export(tasks[:2], TABLES[2]), export(tasks[2:], TABLES[2]))
    assert sorted(db.rows(TIMES)) == times_of(tasks)


def test_a_table_that_cannot_be_merged_for_sure_is_refused(db):
    jobs = spread(1, 0)
    db.ingest(export(jobs))
    renamed = export(jobs, TABLES[3]).replace("ann", "5f3a")
    to_the_minute = [Job(j.id, *(t // 60 * 60 for t in (j.submit, j.start, j.end))) for j in jobs]
    for table in (renamed, export(to_the_minute, TABLES[0])):
        with pytest.raises(SlurmcapError, match="count twice"):
            db.ingest(table)


def test_own_output_in_the_folder_changes_nothing(cli, tmp_path):
    (tmp_path / "jobs.psv").write_text(export(spread(1, 0)))
    cli("ingest", "jobs.psv")
    before = cli("sql", "from attempts order by all", "--format", "json").stdout
    (tmp_path / "attempts.json").write_text(before)
    for view, form in [("attempts", "csv"), ("jobs", "parquet"), ("events", "csv")]:
        cli("sql", f"from {view}", "--format", form, "--out", f"{view}.{form}")
    assert cli("ingest", ".").stderr.count("own output") == 4
    assert cli("sql", "from attempts order by all", "--format", "json").stdout == before
    assert "has 10 attempts" in cli("ingest", "attempts.csv", "--db", "new.duckdb").stdout
    assert "has 10 attempts" in cli("ingest", "jobs.psv", "--db", "new.duckdb").stdout


def test_doubles_that_format_3_stored_are_merged_when_it_is_opened(db, monkeypatch):
    jobs = spread(1, 0)
    db.ingest(export(jobs), export(jobs, TABLES[3]))
    old = db.path.with_name("old.duckdb")
    with duckdb.connect(old) as con:
        monkeypatch.setattr(storage, "formats", lambda: [3])
        storage._migrate(con, 0)
        monkeypatch.undo()
        con.execute(f"attach '{db.path}' as new (read_only)")
        copies = {"files": "files", "file_spans": "file_spans", "records": "records"}
        for table, source in (copies | {"merged_records": "records"}).items():
            shared = set(con.table(table).columns) & set(con.table(f"new.{source}").columns)
            con.execute(f"insert into {table} by name select {','.join(shared)} from new.{source}")
    old.replace(db.path)
    assert sorted(db.rows(TIMES)) == times_of(jobs)


def test_replace_keeps_the_months_that_came_through_one_path(data, db, tmp_path):
    path = tmp_path / "jobs.psv"
    for month in ("jul", "aug", "sep"):
        shutil.copy(data / f"defaults/replace/{month}.psv", path)
        db.ingest(path)
    assert db.ingest(path, replace=True).total_attempts == 30


def test_replace_drops_a_corrected_version_but_not_another_period(db, tmp_path):
    path, july, august = tmp_path / "jobs.psv", spread(1, 0), spread(100, 31)
    long_job = Job(99, JULY - DAY, JULY - DAY, JULY + 40 * DAY)
    for jobs in (july, [long_job, *august], august[:-1]):
        path.write_text(export(jobs))
        db.ingest(path, replace=True)
    assert sorted(db.rows(TIMES)) == times_of(july + august[:-1])


def test_replace_leaves_a_file_in_its_cluster(db):
    east, west = export(spread(1, 0)), export(spread(500, 0))
    db.ingest(east, cluster="east")
    db.ingest(west, cluster="west")
    assert db.ingest(east, replace=True).clusters == ["east", "west"]


def test_a_listing_that_is_changed_back_is_the_last_loaded_again(db, tmp_path):
    path = tmp_path / "slurm.conf"
    for gpus in (4, 8, 4):
        path.write_text(f"NodeName=g1 Gres=gpu:{gpus}\n")
        db.ingest(path)
    before = db.path.read_bytes()
    db.ingest(path)
    assert db.path.read_bytes() == before
    last = "select arg_max(gpus, load_number) from node_records join files using (file_id)"
    assert db.rows(last) == [(4,)]


def test_an_unnamed_export_of_another_cluster_is_refused(data, db):
    alpha, beta = (data / f"defaults/two-clusters/{name}.psv.gz" for name in ("alpha", "beta"))
    with pytest.raises(SlurmcapError, match="--cluster"):
        db.ingest(beta, alpha)
    db.ingest(alpha)
    with pytest.raises(SlurmcapError, match="--cluster"):
        db.ingest(beta)
    assert db.ingest(beta, cluster="beta").clusters == ["alpha", "beta"]


def test_two_unnamed_clusters_with_the_same_ids_are_refused(db):
    with pytest.raises(SlurmcapError, match="--cluster"):
        db.ingest(export(spread(1, 0)), export(spread(1, 40, node="m1")))


def test_new_nodes_another_partition_and_wrapped_ids_are_the_same_cluster(db):
    july = spread(67_000_000, 0, count=20)
    other_partition = [Job(j.id, j.submit, j.start, j.end, node="c1") for j in july[1::2]]
    db.ingest(export(july[::2]))
    later = [spread(67_001_000, 50, node="new1"), spread(1, 80, node="newer1")]
    assert db.ingest(export(other_partition), *map(export, later)).total_attempts == 40


def test_a_file_cut_inside_its_last_cell(data, db):
    db.ingest(data / "defaults/cut/cut.psv")
    db.ingest(data / "defaults/cut/whole.psv")
    assert db.rows("select gpus from attempts") == [(16,)] * 3


@pytest.mark.parametrize(
    "columns", ["JobID State Submit Start End AllocTRES", "submit_time start_time end_time gpus"]
)
def test_a_cut_file_never_outranks_the_whole_one(db, columns):
    """Six such pairs, as their checksums would otherwise decide. Half lack the last newline."""
    wholes = [export(spread(10 * n + 1, 9 * n, count=2, gpus=16), columns) for n in range(6)]
    cuts = [whole[:-2] for whole in wholes]
    db.ingest(*cuts[:3], *wholes[::2], *(whole[:-1] for whole in wholes[1::2]), *cuts[3:])
    assert db.rows("select gpus from attempts") == [(16,)] * 12


def test_a_copy_cut_short_replaces_nothing(db, tmp_path):
    path, whole = tmp_path / "jobs.psv", export(spread(1, 0))
    for text in (whole, whole[: len(whole) // 2].rstrip()):
        path.write_text(text)
        assert db.ingest(path, replace=True).total_attempts == 10
