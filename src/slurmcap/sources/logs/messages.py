"""The messages of slurmctld.log that tell of a job or a node, from Slurm 17.11 on."""

import re

import polars as pl

# JobId=7, JobId=7_3(10), JobId=7+1(8), JobId=7_* or JobId=7_[4-9]; 17.11 also has `job 7`.
_ID = r"[0-9]{1,10}(?:_[0-9]+|_\*|_\[[^\]]*\]|\+[0-9]+)?(?:\([0-9]{1,10}\))?"
_PREFIX = r"(?:job_id |job |Job ?I[dD]=)"
_JOB = rf"{_PREFIX}(?P<job>{_ID})(?: SLUID=\S+)?(?: State=\S+ NodeCnt=[0-9]+)?"
_NODES = r"(?P<nodes>\S+)"

# Each is matched from the start of the message, so that users' text further on cannot pass for one.
MESSAGES = (
    ("submitted", rf"_slurm_rpc_submit_batch_(?:het_|pack_)?job:? {_JOB} "),
    ("allocated", rf"(?:sched: )?_slurm_rpc_allocate_resources:? {_JOB} NodeList={_NODES}"),
    ("started", rf"sched: Allocate {_JOB} (?:\S+ )*?NodeList={_NODES}"),
    (
        "backfilled",
        rf"(?:sched/backfill: _start_job|backfill): Started {_JOB}"
        rf"(?: in (?P<partition>\S+))? on {_NODES}",
    ),
    (
        "exited",
        rf"_?job_complete: {_JOB} "
        r"(?P<detail>WEXITSTATUS [0-9]+|WTERMSIG [0-9]+|OOM failure|cancelled (?:by|from) .*)",
    ),
    ("cancelled", rf"_slurm_rpc_kill_job2?: REQUEST_KILL_JOB {_JOB} (?P<detail>uid [0-9]+)"),
    ("cancelled", rf"_?job_signal:? (?P<detail>9 of running) {_JOB} successful"),
    ("cancelled", rf"_kill_dependent: (?P<detail>Job dependency [^,]*), cancelling {_JOB}"),
    ("cancelled", rf"deadline_ok: {_JOB} with .* (?P<detail>exceeded deadline)"),
    ("timed_out", rf"Time limit exhausted for {_JOB}"),
    ("timed_out", rf"(?:job_time_limit: )?(?P<detail>inactivity) time limit reached for {_JOB}"),
    (
        "preempted",
        rf"preempted {_JOB} (?:has been|had to be) (?P<detail>requeued|killed)"
        rf"(?: to reclaim resources for {_PREFIX}(?P<by>{_ID}))?",
    ),
    ("node_failed", rf"requeue (?:job )?{_JOB} due to failure of node {_NODES}"),
    ("node_failed", rf"_?job_complete: requeue {_JOB} due to node failure"),
    ("node_failed", rf"Killing {_JOB} on failed node {_NODES}"),
    ("requeued", rf"Requeuing {_JOB}"),
    ("requeued", rf"_?job_complete: requeue {_JOB} (?P<detail>per user/system request)"),
    ("held", rf"sched: \w+: hold on {_JOB} (?P<detail>by uid [0-9]+)"),
    ("released", rf"sched: \w+: release hold on {_JOB} (?P<detail>by uid [0-9]+)"),
    ("suspended", rf"_slurm_rpc_suspend\(suspend\) for {_PREFIX}?(?P<job>{_ID}) usec"),
    ("unsuspended", rf"_slurm_rpc_suspend\(resume\) for {_PREFIX}?(?P<job>{_ID}) usec"),
    ("resized", rf"sched: \w+: set(?:ting)? nodes to {_NODES} for {_JOB}"),
    ("reason", rf"update_node: node {_NODES} reason set to: (?P<detail>.*)"),
    ("state", rf"(?:update_node|drain_nodes): node {_NODES} state set to (?P<detail>[A-Z_+]+)"),
    (
        "invalid",
        rf"error: Setting node {_NODES} state to (?:DRAIN|INVAL)(?: with reason:(?P<detail>.*))?",
    ),
    ("lost", rf"error: Nodes {_NODES} not responding, setting DOWN"),
    ("unresponsive", rf"error: Nodes {_NODES} not responding$"),
    ("returned", rf"[Nn]ode {_NODES} returned to service"),
)
ANY_MESSAGE = "^(?:" + "|".join(re.sub(r"\?P<\w+>", "?:", each) for _, each in MESSAGES) + ")"


def classify(lines: pl.DataFrame) -> pl.DataFrame:
    """For each line that holds a known `message`: its `line`, its `kind` and what it names."""
    message = pl.col("message")
    known = lines.filter(message.str.contains(ANY_MESSAGE)).select("line", "message")
    kinds = [
        known.filter(message.str.contains(f"^{pattern}"))
        .with_columns(kind=pl.lit(kind), parts=message.str.extract_groups(f"^{pattern}"))
        .unnest("parts")
        for kind, pattern in MESSAGES
    ]
    job, by = pl.col("job"), pl.col("by")
    is_start = pl.col("kind") == "started"
    return pl.concat(kinds, how="diagonal").select(
        "line",
        "kind",
        "detail",
        job_id=_job_id(job),
        job_id_raw=_raw_id(job),
        by_job_id=_job_id(by),
        by_job_id_raw=_raw_id(by),
        node_list=pl.col("nodes").replace("(null)", None),
        partition_name=pl.when(is_start)
        .then(message.str.extract(r" Partition=(\S+)"))
        .otherwise("partition"),
        cpus=pl.when(is_start).then(message.str.extract(r" #CPUs=([0-9]{1,9})").cast(pl.Int64)),
    )


def _job_id(job: pl.Expr) -> pl.Expr:
    return job.str.replace(r"\([0-9]+\)$", "")


def _raw_id(job: pl.Expr) -> pl.Expr:
    """The number in brackets, else a plain id or the id of a whole array."""
    plain = job.str.extract(r"^([0-9]+)(?:_\*|_\[.*)?$")
    return pl.coalesce(job.str.extract(r"\(([0-9]+)\)$"), plain).cast(pl.Int64)
