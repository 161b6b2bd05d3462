"""Messages that the captured logs lack, worded as in Slurm's source, with what Slurm then records.

Each story is a few lines of a made-up log, as `minute message`. All are read as one file, in which
each story has a job (J) and a node (N) of its own.
"""

from datetime import timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest
from sources.job_files import load_text, utc

NINE = utc("2026-03-02T09:00")
SUBMIT = "0 _slurm_rpc_submit_batch_job: JobId={J} InitPrio=1 usec=1"
START = "1 sched: Allocate JobId={J} NodeList={N} #CPUs=4 Partition=main"
KILL = "_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId={J} uid 1001"
EXIT = "_job_complete: JobId={J} WEXITSTATUS 0"
SIGNAL = "_job_complete: JobId={J} WTERMSIG 1"
REFUSAL = "_slurm_rpc_kill_job: job_str_signal() uid=1002 JobId={J} sig=9 returned: "
DRAIN = "drain_nodes: node {N} state set to DRAIN"

ENDS = {
    "JobId={J} timed out, assoc 4 is at or exceeds group wall limit 6 with 7": "TIMEOUT",
    "job_time_limit: inactivity time limit reached for JobId={J}": "TIMEOUT",
    "_preempt_job_dequeue: preempted JobId={J} had to be killed": "PREEMPTED",
    "Killing JobId={J} on DOWN node {N}": "NODE_FAIL",
    "Killing JobId={J} on defunct partition main": "NODE_FAIL",
    "Requeue job JobId={J} due to node failure": "NODE_FAIL",
    "error: Aborting JobId={J} due to use of invalid GRES configuration": "NODE_FAIL",
    "error: Incomplete hetjob being aborted JobId={J}": "FAILED",
    "_het_job_kill_now: Deallocate JobId={J} due to hetjob start failure": "REQUEUED",
    "error: Job allocate response msg send failure, killing JobId={J}": "CANCELLED",
    "_job_complete: JobId={J} OOM failure": "OUT_OF_MEMORY",
}
# What follows a submission at minute 0 and a start at minute 1, and each run's state and times.
RUNS = {
    **{line: ([f"9 {line}"], [(state, 1, 9)]) for line, state in ENDS.items()},
    "exit, then its cause": (
        [f"9 {SIGNAL}", "9 _job_complete: requeue JobId={J} due to node failure"],
        [("NODE_FAIL", 1, 9)],
    ),
    "cause, then an exit": (
        ["9 Batch JobId={J} missing from batch node {N} (not found BatchStartTime)", f"9 {SIGNAL}"],
        [("NODE_FAIL", 1, 9)],
    ),
    "exit in the grace time": (
        ["8 debug:  setting 90 sec preemption grace time for JobId={J} to reclaim", f"9 {EXIT}"],
        [("PREEMPTED", 1, 9)],
    ),
    "signal, then the time limit": (
        [f"5 {KILL}", "9 Time limit exhausted for JobId={J}"],
        [("TIMEOUT", 1, 9)],
    ),
    "signal, then a real scancel": ([f"5 {KILL}", f"50 {KILL}"], [("CANCELLED", 1, 50)]),
    "scancel twice": ([f"5 {KILL}", f"6 {KILL}"], [("CANCELLED", 1, 5)]),
    "scancel of a job that is forgotten": (
        [f"5 {KILL}", f"50 {KILL}", f"50 {REFUSAL}Invalid job id specified"],
        [("CANCELLED", 1, 5)],
    ),
    "scancel of a job that is stuck completing": (
        [f"5 {KILL}", "7 Resending TERMINATE_JOB request JobId={J} Nodelist={N}", f"50 {KILL}"],
        [("CANCELLED", 1, 5)],
    ),
    "scancel by another user": (
        [f"5 {KILL}", f"5 {REFUSAL}Access/permission denied"],
        [("RUNNING", 1, None)],
    ),
    "a step is killed": (
        ["5 Killing JobId={J} StepId=0 on failed node {N}"],
        [("RUNNING", 1, None)],
    ),
    "the node powers up": (
        ["4 Resetting JobId={J} start time for node power up", f"9 {EXIT}"],
        [("COMPLETED", 4, 9)],
    ),
    "a node is lost": (
        ["5 error: Removing failed node other from JobId={J}", f"9 {EXIT}"],
        [("RESIZING", 1, 5), ("COMPLETED", 5, 9)],
    ),
    "the next start is not logged": (
        ["5 Requeuing JobId={J}", f"30 {EXIT}"],
        [("REQUEUED", 1, 5), ("COMPLETED", None, 30)],
    ),
    "a late exit of a requeued job": (
        [
            "5 Requeuing JobId={J}",
            f"6 {SIGNAL}",
            "6 _job_complete: JobId={J} cancelled by interactive user",
            "9 sched/backfill: _start_job: HETJOB: Started JobId={J} in main on {N}",
        ],
        [("REQUEUED", 1, 5), ("RUNNING", 9, None)],
    ),
    "a reason that quotes a message": (
        ["5 update_node: node {N} reason set to: Time limit exhausted for JobId={J}"],
        [("RUNNING", 1, None)],
    ),
}
# What happens around a job that runs from minute 1 to 9, and the node's events.
NODES = {
    "a failed epilog": (
        [
            "9 error: job_epilog_complete: JobId={J} epilog error on {N}, draining the node",
            f"9 {DRAIN}",
        ],
        [("drained", 9, "Epilog error")],
    ),
    "a reason after its drain": (
        [f"20 {DRAIN}", "20 error: Duplicate jobid on nodes {N}, set to state DRAIN"],
        [("drained", 20, "Duplicate jobid")],
    ),
    "FAIL while a job runs": (
        ["5 update_node: node {N} state set to FAILING"],
        [("draining", 5, None), ("drained", 9, None)],
    ),
    "a reboot waits for the job": (
        ["5 reboot request queued for nodes {N}", "15 node {N} returned to service"],
        [("down", 9, "reboot issued"), ("resumed", 15, None)],
    ),
    "a reboot is cancelled": (
        ["5 reboot request queued for nodes {N}", "6 Canceling REBOOT on node {N}"],
        [],
    ),
    "a drain outlasts a node's being down": (
        [
            "20 error: Nodes {N} not responding, setting DOWN",
            "21 update_node: node {N} state set to DRAINED*",
            "30 node_did_resp: node {N} returned to service",
        ],
        [("down", 20, "Not responding"), ("drained", 30, "Not responding")],
    ),
    "down when the controller starts": (["20 Down nodes: {N}"], [("down", 20, None)]),
    "a bad registration": (
        ["20 error: Setting node {N} state to INVAL with reason:Low RealMemory", f"20 {DRAIN}"],
        [("drained", 20, "Low RealMemory")],
    ),
    "a drain only to power down": (
        [f"5 {DRAIN}", "5 powering down node {N}"],
        [("draining", 5, None), ("resumed", 5, None)],
    ),
}
STORIES = {name: lines for name, (lines, _) in RUNS.items()} | {
    name: [f"9 {EXIT}", *lines] for name, (lines, _) in NODES.items()
}
IDS = {name: number for number, name in enumerate(STORIES, 1)}


def log(lines, job=7):
    parts = (line.format(J=job, N=f"n{job}").split(" ", 1) for line in lines)
    return "".join(f"[{NINE + timedelta(minutes=int(at)):%FT%T}] {said}\n" for at, said in parts)


def minute(column):
    return (pl.col(column) - NINE).dt.total_minutes()


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    text = "".join(log([SUBMIT, START, *lines], IDS[name]) for name, lines in STORIES.items())
    return load_text(tmp_path_factory.mktemp("log"), text)


@pytest.fixture(scope="module")
def events(loaded):
    return loaded.readings[0].tables["log_events"]


@pytest.mark.parametrize("name", RUNS)
def test_how_a_run_ends(loaded, name):
    runs = loaded.records.filter(job_id_raw=IDS[name])
    assert runs.select("state", minute("started_at"), minute("ended_at")).rows() == RUNS[name][1]


@pytest.mark.parametrize("name", NODES)
def test_how_a_node_goes_and_returns(events, name):
    of_node = events.filter(pl.col("job_id").is_null(), node_name=f"n{IDS[name]}")
    assert of_node.select("event", minute("happened_at"), "detail").rows() == NODES[name][1]


def test_only_a_request_that_ended_a_job_is_a_cancellation(events):
    def requests(name):
        return events.filter(job_id_raw=IDS[name], detail="uid 1001")["event"].to_list()

    assert requests("signal, then a real scancel") == ["signalled", "cancelled"]
    assert requests("signal, then the time limit") == ["signalled"]
    assert requests("scancel by another user") == []


def test_starts_that_are_not_logged_are_counted(loaded):
    assert (loaded.warned("start is not in the log"), loaded.rejected.height) == (1, 0)


def test_lines_that_are_not_understood_are_listed(tmp_path):
    text = "-- Boot 5f1c --\n" + log([SUBMIT, START, "2 Node {N} now responding"])
    text += log(["3 JobId={J} killed by a future version", "4 node {N} was put DOWN"])
    text += "Mar 02 09:05:00 ctl slurmd[9]: JobId=7 killed\n" + "xhausted for JobId=7\n"
    loaded = load_text(tmp_path, text)
    unknown = "an unknown message that may be about a job or a node"
    assert loaded.rejected.select("line", "reason").rows() == [
        (5, unknown),
        (6, unknown),
        (8, "no readable time"),
    ]
    assert (loaded.total("rows"), loaded.total("routine")) == (8, 3)


def test_a_log_copied_from_a_terminal_or_a_web_page(tmp_path):
    text = log([SUBMIT, START, f"9 {EXIT}"]).replace(" JobId", "\u00a0JobId")
    loaded = load_text(
        tmp_path, "".join(f"\x1b[0;1;31m{line}\x1b[0m\n" for line in text.splitlines())
    )
    assert loaded.records.select("state", "run_seconds").rows() == [("COMPLETED", 480)]


def test_a_signal_that_format_3_stored_as_a_cancellation_is_mended():
    schema = Path(__file__).parents[2] / "sql/schema"
    database = duckdb.connect()
    for path in sorted(schema.glob("3/*.sql")):
        database.execute(path.read_text())
    database.execute(
        """insert into merged_records (cluster, job_id_raw, state, submitted_at, ended_at,
            run_seconds, origin)
        select 'c', id, 'CANCELLED', '2026-03-02 09:00Z', '2026-03-02 10:00Z', 3600, 'log'
        from range(7, 9) as ids (id);
        insert into records by name
        select 'f' as file_id, cluster, job_id_raw, state, submitted_at, ended_at
        from merged_records;
        insert into log_events (file_id, cluster, line, happened_at, event, job_id_raw, detail)
        values ('f', 'c', 1, '2026-03-02 10:00:20.5Z', 'exited', 7, 'WEXITSTATUS 0')"""
    )
    database.execute((schema / "4/log_exits.sql").read_text())
    mended = database.sql("select state, run_seconds from merged_records order by job_id_raw")
    assert mended.fetchall() == [("COMPLETED", 3620), ("CANCELLED", 3600)]
