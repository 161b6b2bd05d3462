"""Other people's files and real Slurm's, each against an answer worked out without slurmcap."""

import pytest
from loading.database import truth
from sources.test_sacct_lab import ZONES

from slurmcap.errors import SlurmcapError

SONAR = (
    "JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,AveRSS,AveVMSize,"
    "ElapsedRaw,ExitCode,Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,ReqNodes,Reservation,Submit,"
    "Suspended,SystemCPU,TimelimitRaw,UserCPU,NodeList,Partition,AllocTRES,Priority,JobName"
)
# Exports with -D whose window holds every job.
WHOLE = {
    *ZONES,
    *"""
    all_steps_D.psv core_X_D.psv core_X_D_array.psv core_X_D_bitstr0.psv core_X_D_epoch.psv
    core_X_D_new_york_offset.psv core_X_D_no_window.psv core_X_D_start_only.psv fixed_widths.txt
    sacct_D.json.gz wide_X_D.psv wide_X_D_comma.csv wide_X_D_multichar.txt wide_X_D_noheader.psv
    wide_X_D_trailing_pipe.psv wide_X_D_unitsep.txt wide_steps_D.psv wide_steps_D_noconvert.psv
    wide_steps_D_unitsG.psv
    """.split(),  # noqa: SIM905
}
PARTIAL = {
    *"""
    core_X_D_by_jobid.psv core_X_D_end_in_future.psv core_X_D_state_filter.psv core_X_D_window1.psv
    core_X_D_window2.psv wide_X.psv wide_steps.psv
    """.split()  # noqa: SIM905
}


@pytest.mark.parametrize(
    ("name", "states"),
    [
        (
            "xdmod-pozidriv.log.gz",
            {"COMPLETED": 10134, "FAILED": 1007, "CANCELLED": 468, "PREEMPTED": 86, "TIMEOUT": 9},
        ),
        (
            "sonar.txt",
            {"COMPLETED": 49, "RUNNING": 32, "PENDING": 31}
            | {"CANCELLED": 5, "TIMEOUT": 3, "FAILED": 2},
        ),
        ("nrel-eagle.csv", {"COMPLETED": 985, "TIMEOUT": 15}),
    ],
)
def test_other_sites_exports(data, db, name, states):
    fields = SONAR.split(",") if name == "sonar.txt" else ()
    [file] = db.ingest(data / "sacct" / name, fields=fields).files
    assert dict(db.rows("select state, count(*) from attempts group by all")) == states
    assert file.rows == sum(states.values()) + file.steps


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("21_8_8", (1, 8062, False)),
        ("22_5_9", (16, 1_579_827, False)),
        ("23_2_6", (2, 0, True)),
        ("23_11_5", (2, 0, True)),
    ],
)
def test_json_of_each_version(data, db, version, expected):
    db.ingest(data / f"sacct/json/slurm_{version}.json")
    runaway = "is_runaway(state, ended_at, run_seconds, time_limit_seconds)"
    assert db.rows(f"select gpus, wait_seconds, {runaway} from attempts") == [expected]


def load_export(db, path):
    header = path.with_name("wide_X_D.psv").read_text().partition("\n")[0]
    zone = ZONES.get(path.name.replace("_offset", ""), "UTC")
    return db.ingest(path, timezone=zone, fields=header.split("|") * ("noheader" in path.name))


@pytest.mark.parametrize("name", sorted(WHOLE))
def test_a_whole_export_gives_slurms_totals(lab, db, name):
    if name == "core_X_D_array.psv" and lab.name == "22.05":
        return  # --array came with 23.02
    [file] = load_export(db, lab / "end" / name).files
    right = truth(lab, "end")
    assert db.rows("select count(*), sum(gpu_seconds) from attempts") == [
        (right["window_export"]["rows"], right["gpu_seconds_allocated"])
    ]
    assert file.rows == file.attempts + file.steps + file.duplicates


@pytest.mark.parametrize("name", sorted(PARTIAL))
def test_each_attempt_of_a_partial_export_is_one_of_slurms(lab, db, name):
    load_export(db, lab / "end" / name)
    right = {
        (row["job_id_raw"], row["submit"], row["state"], row["gpu_seconds_allocated"])
        for row in truth(lab, "end")["rows"]
    }
    read = db.rows("select job_id_raw, epoch(submitted_at), state, gpu_seconds from attempts")
    assert read
    # Without the record before it, 22.05's record after a resize counts from the job's own Start.
    resized = {12} if (lab.name, name) == ("22.05", "core_X_D_state_filter.psv") else set()
    assert {attempt[0] for attempt in set(read) - right} == resized


def test_no_other_file_gives_an_attempt(lab, db):
    for path in sorted((lab / "end").iterdir()):
        if path.name not in WHOLE | PARTIAL:
            try:
                result = load_export(db, path)
            except SlurmcapError as error:
                assert str(error).startswith(str(path))  # noqa: PT017
            else:
                assert not result.total_attempts, path.name
                assert not any(file.rejected for file in result.files), path.name


def test_waits_of_the_closed_history(lab, db):
    db.ingest(lab / "closed/core_X_D.psv")
    right = {"22.05": (292, 7.541, 2, 30), "25.11": (287, 8.024, 3, 30)}[lab.name]
    assert db.rows(
        """select count(*), round(avg(wait_seconds), 3), median(wait_seconds),
        quantile_cont(wait_seconds, 0.95) from attempts where gpus > 0 and wait_seconds >= 0"""
    ) == [right]
