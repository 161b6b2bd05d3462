"""Several accounts of one history give one history, whatever their order."""

import pytest
from loading.database import truth
from sources.job_files import HEADER, row

from slurmcap.errors import SlurmcapError

ONE_VERSION = pytest.mark.parametrize("lab", ["25.11"], indirect=True)
TOTALS = "select count(*), sum(gpu_seconds) from attempts"
RAW = "JobID|JobIDRaw|User|State|Submit|Start|End|AllocTRES\n"


def attempt(job_id, state, submit, start, end, gpus=1, user="ann", raw=None):
    times = "|".join(f"2026-03-{time}:00" if time else "Unknown" for time in (submit, start, end))
    return f"{job_id}|{raw or job_id}|{user}|{state}|{times}|cpu=1,gres/gpu={gpus}\n"


def in_each_order(new_db, files):
    """Loads them together, then one by one forwards and backwards. Gives the first database."""
    together, forwards, backwards = new_db(), new_db(), new_db()
    together.ingest(*files[1:], files[0])
    for first, last in zip(files, reversed(files), strict=True):
        forwards.ingest(first)
        backwards.ingest(last)
    history = together.history()
    assert forwards.history() == history
    assert backwards.history() == history
    return together


def test_exports_taken_at_different_times(lab, new_db):
    files = [lab / "mid/sacct_D.json.gz", lab / "end/wide_steps_D.psv", lab / "closed/core_X_D.psv"]
    db = in_each_order(new_db, files)
    right = truth(lab, "closed")
    ran = "select job_id_raw, epoch(submitted_at), state, gpu_seconds from attempts where has_run"
    assert sorted(db.rows(ran)) == sorted(
        (row["job_id_raw"], row["submit"], row["state"], row["gpu_seconds_allocated"])
        for row in right["rows"]
        if row["ran"]
    )


@ONE_VERSION
def test_an_export_without_raw_ids_joins_one_with_them(lab, new_db):
    db = in_each_order(new_db, [lab / "end/fixed_widths.txt", lab / "end/core_X_D.psv"])
    right = truth(lab, "end")
    assert db.rows(TOTALS) == [(right["window_export"]["rows"], right["gpu_seconds_allocated"])]


def test_logs_add_nothing_to_saccts_use(lab, new_db):
    files = [
        lab / "logs/slurmctld.log",
        lab / "logs/jobcomp.txt",
        lab / "closed/core_X_D_by_jobid.psv",
    ]
    right = truth(lab, "closed")
    db = in_each_order(new_db, files)
    assert db.rows("select distinct cluster, origin from attempts") == [("lab", "sacct")]
    assert db.rows(TOTALS) == [(right["db_rows"], right["gpu_seconds_allocated"])]


@ONE_VERSION
def test_a_log_and_jobcomp_are_one_history(lab, new_db):
    db = in_each_order(new_db, [lab / "logs/slurmctld.log", lab / "logs/jobcomp.txt"])
    assert db.rows("select count(*) from attempts where has_run and not is_continuation") == [
        (truth(lab, "closed")["run_attempts"],)
    ]


def test_a_whole_folder_loads_and_names_what_it_passed_over(lab, db):
    result = db.ingest(lab / "closed", lab / "config", lab / "logs", lab / "sreport")
    assert {name.rpartition("/")[2] for name in result.passed_over} == {
        *("squeue.psv", "cluster.psv", "gres.conf", "tres.psv", "reservation.psv"),
        *("account_by_user.psv", "account_by_user.txt"),
    }
    assert result.clusters == ["lab"]
    assert db.rows(TOTALS) == [(314, truth(lab, "closed")["gpu_seconds_allocated"])]


def test_loading_twice_changes_nothing(db):
    db.ingest(HEADER + row(1))
    before = db.path.read_bytes()
    result = db.ingest(HEADER + row(1))
    assert (len(result.already_loaded), result.new_attempts) == (1, 0)
    assert db.path.read_bytes() == before


def test_a_row_that_a_file_repeats_is_a_duplicate(db):
    [file] = db.ingest(HEADER + row(1) + row("1.0") + row(2) + row(1) + row("x")).files
    assert (file.rows, file.attempts, file.steps, file.duplicates, file.rejected) == (5, 2, 1, 1, 1)
    assert db.rows("select line, reason from rejected_rows") == [(6, "no readable JobID")]


def test_identical_rows_of_a_plain_csv_are_different_jobs_but_only_once(db):
    text = "submit_time,duration,gpus\n" + "2026-03-02 09:00:00,60,1\n" * 2
    db.ingest(text, text + "2026-03-02 10:00:00,60,1\n")
    assert db.rows(TOTALS) == [(3, 180)]


def test_jobcomp_ends_a_running_job_but_sacct_knows_its_gpus(db):
    db.ingest(
        RAW + attempt(1, "RUNNING", "02T09:00", "02T09:00", None, gpus=8),
        "JobId=1 UserId=ann(1) GroupId=ann(1) Name=a JobState=COMPLETED Partition=gpu TimeLimit=90 "
        "StartTime=2026-03-02T09:00:00 EndTime=2026-03-02T10:00:00 NodeList=g1 NodeCnt=1 ProcCnt=1 "
        "WorkDir=/ ReservationName= Tres=cpu=1,gres/gpu=1 Account=a QOS=normal WcKey= Cluster=lab "
        "SubmitTime=2026-03-02T09:00:00 EligibleTime=2026-03-02T09:00:00 DerivedExitCode=0:0 "
        "ExitCode=0:0\n",
    )
    assert db.rows("select state, gpu_seconds from attempts") == [("COMPLETED", 8 * 3600)]


def test_a_requeue_on_the_hour_is_no_wrong_zone_between_epochs(db):
    header = "JobID|State|Submit|Start|End\n"
    db.ingest(header + "1|PREEMPTED|1772442000|1772442000|1772445600\n")
    assert db.ingest(header + "1|PENDING|1772445600|Unknown|Unknown\n").total_attempts == 2


def test_replace_drops_what_the_file_gave_before(db, tmp_path):
    path = tmp_path / "jobs.txt"
    path.write_text(HEADER + row(1) + row(2) + row("x"))
    db.ingest(path, HEADER + row(2))
    path.write_text(HEADER + row(3))
    db.ingest(path, replace=True)
    assert db.each("select job_id from attempts order by all", "from rejected_rows") == [
        [("2",), ("3",)],
        [],
    ]


def test_a_refused_file_undoes_the_whole_load(db):
    db.ingest(HEADER + row(1))
    with pytest.raises(SlurmcapError, match="no Submit"):
        db.ingest(HEADER + row(2), "JobID|State|Elapsed\n3|FAILED|00:00:01\n")
    assert db.rows("select job_id from attempts") == [("1",)]


@pytest.mark.parametrize("name", ["core_X_D_kolkata.psv", "core_X_D_new_york.psv"])
def test_the_same_jobs_in_the_wrong_zone_are_refused(data, db, name):
    end = data / "slurm-lab/25.11/end"
    before = db.ingest(end / "core_X_D_epoch.psv").total_attempts
    with pytest.raises(SlurmcapError, match="wrong time zone"):
        db.ingest(end / name)
    assert db.rows("select count(*) from attempts") == [(before,)]


@pytest.mark.parametrize("name", ["slurmctld.log", "jobcomp.txt"])
def test_a_log_in_the_wrong_zone_is_refused(data, db, name):
    lab = data / "slurm-lab/25.11"
    db.ingest(lab / "closed/core_X_D_epoch.psv")
    with pytest.raises(SlurmcapError, match="wrong time zone"):
        db.ingest(lab / "logs" / name, timezone="Europe/Berlin")


def test_a_file_loaded_in_the_wrong_zone_is_put_right_by_replace(db):
    db.ingest(HEADER + row(1))
    with pytest.raises(SlurmcapError, match="--replace"):
        db.ingest(HEADER + row(1), timezone="Asia/Tokyo")
    db.ingest(HEADER + row(1), timezone="Asia/Tokyo", replace=True)
    assert db.rows("select hour(submitted_at) from attempts") == [(0,)]


@pytest.mark.parametrize("second_start", ["02T09:10", "02T10:00"], ids=["22.05", "later"])
def test_a_resized_job_waits_once_and_holds_no_second_twice(db, second_start):
    db.ingest(
        RAW
        + attempt(1, "RESIZING", "02T09:00", "02T09:10", "02T10:00", gpus=4)
        + attempt(1, "COMPLETED", "02T10:00", second_start, "02T11:00")
    )
    assert db.each(
        "select is_continuation, wait_seconds, gpu_seconds from attempts order by submitted_at",
        "select state, attempts, gpu_seconds from jobs",
    ) == [[(False, 600, 12_000), (True, None, 3600)], [("COMPLETED", 1, 15_600)]]


def test_a_reused_id_is_another_job(db):
    db.ingest(
        RAW
        + attempt(1, "PREEMPTED", "02T09:00", "02T09:00", "02T10:00")
        + attempt(1, "FAILED", "02T10:00", "02T10:05", "02T11:00")
        + attempt(1, "COMPLETED", "20T09:00", "20T09:00", "20T10:00")
        + attempt(1, "TIMEOUT", "20T10:30", "20T10:30", "20T11:00", user="bob")
    )
    assert db.rows("select state, attempts from jobs order by submitted_at") == [
        ("FAILED", 2),
        ("COMPLETED", 1),
        ("TIMEOUT", 1),
    ]


def test_an_arrays_range_goes_on_as_its_last_task(new_db):
    waiting = RAW + attempt("7_[1-2]", "PENDING", "02T09:00", None, None, raw=7)
    done = RAW + "".join(
        attempt(f"7_{task}", "COMPLETED", "02T09:00", "02T10:00", "02T11:00", raw=9 - task)
        for task in (1, 2)
    )
    db = in_each_order(new_db, [waiting, done])
    assert db.rows("select job_id, tasks from attempts order by all") == [("7_1", 1), ("7_2", 1)]


def test_clusters_with_the_same_ids_stay_apart(db):
    db.ingest(HEADER + row(1), cluster="east")
    result = db.ingest(HEADER + row(1), cluster="west")
    assert (result.clusters, result.total_attempts) == (["east", "west"], 2)


def test_jobs_without_a_cluster_take_its_name_from_slurm_conf(new_db):
    db = in_each_order(new_db, [HEADER + row(1), "ClusterName=Lab\nNodeName=g1 Gres=gpu:4\n"])
    assert db.rows("select cluster from attempts join nodes using (cluster)") == [("lab",)]


def test_of_the_clusters_in_sacctmgr_the_one_with_jobs_gets_the_unnamed_nodes(db):
    db.ingest("Cluster|Account|User|Share\neast|a||1\nwest|a||1\n", "NodeName=g1 Gres=gpu:4\n")
    db.ingest(f"Cluster|{HEADER}west|{row(1)}")
    assert db.rows("select cluster from nodes") == [("west",)]


def test_measured_use_comes_from_steps_or_from_monitoring(db):
    times = "2026-03-02T09:00:00|2026-03-02T09:00:00|2026-03-02T09:10:00"
    db.ingest(
        "JobID|JobIDRaw|Submit|Start|End|ElapsedRaw|AllocTRES|TotalCPU|MaxRSS|TRESUsageInTot\n"
        f"1|1|{times}|600|gres/gpu=2|05:00||\n"
        f"1.0|1.0|{times}|300|gres/gpu=2|05:00|2G|gres/gpuutil=160\n"
        f"2_1|3|{times}|600|gres/gpu=1|||\n",
        "job_id,mean_gpu_util\n2_1,25\n",
    )
    assert db.each(
        "select job_id, used_cpu_seconds, peak_memory_mib, gpu_busy_share from attempts order by 1",
        "select job_id, gpu_busy_share from monitored_gpu_use",
    ) == [[("1", 300, 2048, 0.4), ("2_1", None, None, None)], [("2_1", 0.25)]]
