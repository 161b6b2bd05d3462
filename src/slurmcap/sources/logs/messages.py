"""The messages of slurmctld.log that start or end a job, or take a node out or bring it back."""

import re
from datetime import datetime
from typing import NamedTuple

import polars as pl


class Message(NamedTuple):
    """A line that a rule matched. `position` counts the messages in the order of time."""

    position: int
    line: int
    happened_at: datetime
    kind: str
    state: str | None
    job_id: str | None
    job_id_raw: int | None
    node_list: str | None
    partition_name: str | None
    cpus: int | None
    detail: str | None


class Rule(NamedTuple):
    kind: str
    pattern: str
    state: str | None = None  # what accounting then records for a job that was running
    detail: str | None = None  # where the pattern has none: why a job ended, or a node's reason


# JobId=7, JobId=7_3(10), JobId=7+1(8), JobId=7_* or JobId=7_[4-9]; 17.11 also has `job 7`.
_ID = r"[0-9]{1,10}(?:_[0-9]+|_\*|_\[[^\]]*\]|\+[0-9]+)?(?:\([0-9]{1,10}\))?"
_NAMED = r"(?:job_id |[Jj]ob |Job ?I[dD]=)"
_JOB = rf"{_NAMED}(?P<job>{_ID})(?: SLUID=\S+)?(?: State=\S+ NodeCnt=[0-9]+)?"
_OTHER_JOB = rf"{_NAMED}{_ID}(?: SLUID=\S+)?"
_NODES = r"(?P<nodes>[^\s:]+)"
_COMPLETE = "_?job_complete:"

# The first rule that matches a line counts. Most lines match one of the first few.
JOB_RULES = (
    Rule("submitted", rf"_slurm_rpc_submit_batch_(?:het_|pack_)?job:? {_JOB}(?: |$)"),
    Rule("exited", rf"{_COMPLETE} {_JOB} (?P<detail>WEXITSTATUS 0)$", "COMPLETED"),
    Rule("started", rf"sched: Allocate {_JOB} (?:\S+ )*?NodeList={_NODES}"),
    Rule("backfilled", rf"Started {_JOB}(?: in (?P<partition>\S+))? on {_NODES}"),
    Rule("allocated", rf"_slurm_rpc_allocate_resources:? {_JOB} NodeList={_NODES}"),
    Rule("powered_up", rf"Resetting {_JOB} start time for node power up"),
    # The job ends by itself. The line after an exit status can give another cause.
    Rule("exited", rf"{_COMPLETE} {_JOB} (?P<detail>W(?:EXITSTATUS|TERMSIG) [0-9]+)", "FAILED"),
    Rule("exited", rf"{_COMPLETE} {_JOB} (?P<detail>OOM failure)", "OUT_OF_MEMORY"),
    Rule("node_failed", rf"{_COMPLETE} {_JOB} cancelled (?:by|from) node failure", "NODE_FAIL"),
    Rule("exited", rf"{_COMPLETE} {_JOB} (?P<detail>cancelled (?:by|from) .*)", "CANCELLED"),
    # scancel is logged before it is checked, and also when it only sends a signal.
    Rule("kill_request", rf"REQUEST_KILL_JOB {_JOB} (?P<detail>uid [0-9]+)"),
    Rule("kill_refused", rf"job_str_signal\(\) (?:uid=\S+ )?{_JOB} sig.*permission denied"),
    Rule("kill_refused", rf"Security violation,? (?:JOB_CANCEL|\S+KILL_JOB) RPC for {_JOB}"),
    Rule("kill_failed", rf"job_str_signal\(\) (?:uid=\S+ )?{_JOB} sig"),
    Rule("terminating", rf"Resending TERMINATE_JOB request {_JOB}"),
    Rule("cancelled", rf"(?P<detail>9 of running) {_JOB} successful(?: 0x8?0*4)?$", "CANCELLED"),
    Rule("cancelled", rf"(?P<detail>9 of (?:suspended|configuring)) {_JOB} succ", "CANCELLED"),
    Rule("cancelled", rf"Job allocate response msg send failure, killing {_JOB}", "CANCELLED"),
    Rule("cancelled", rf"Cancelling aborted (?:hetjob|pack job) submit: {_JOB}", "CANCELLED"),
    # These remove a job from the queue.
    Rule("cancelled", rf"(?P<detail>Job dependency [^,]*), cancelling {_JOB}"),
    Rule("cancelled", rf"{_JOB} with .* (?P<detail>exceeded deadline)"),
    Rule("cancelled", rf"Script for {_JOB} lost", detail="script lost"),
    # Limits.
    Rule("timed_out", rf"Time limit exhausted for {_JOB}", "TIMEOUT"),
    Rule("timed_out", rf"(?P<detail>inactivity) time limit reached for {_JOB}", "TIMEOUT"),
    Rule("timed_out", rf"Reservation ended for {_JOB}", "TIMEOUT", "reservation ended"),
    # The rest of this line names an account, which `--anonymize` would not find in a job's detail.
    Rule("timed_out", rf"{_JOB} timed out, .*at or exceeds", "TIMEOUT", "QOS or account limit"),
    # Preemption.
    Rule(
        "preempted",
        rf"preempted {_JOB} (?:has been|had to be) (?P<detail>requeued|killed)"
        rf"(?: to reclaim resources for {_NAMED}(?P<by>{_ID}))?",
        "PREEMPTED",
    ),
    Rule("grace_time", rf"setting [0-9]+ sec preemption grace time for {_JOB}"),
    # Failures under the job.
    Rule("node_failed", rf"requeue (?:job )?{_JOB} due to failure of node {_NODES}", "NODE_FAIL"),
    Rule("node_failed", rf"[Rr]equeue (?:job )?{_JOB} due to node failure", "NODE_FAIL"),
    Rule("node_failed", rf"Requeue het job leader {_JOB} due to node failure", "NODE_FAIL"),
    Rule("node_failed", rf"Killing {_JOB} on (?:failed|DOWN) node {_NODES}", "NODE_FAIL"),
    Rule("node_failed", rf"Batch {_JOB} missing from (?:batch node {_NODES}|node 0)", "NODE_FAIL"),
    Rule("node_failed", rf"front end node \S+ has vanished, killing {_JOB}", "NODE_FAIL"),
    Rule("aborted", rf"Killing {_JOB} on (?P<detail>defunct partition)", "NODE_FAIL"),
    Rule("aborted", rf"(?P<detail>Invalid nodes) \(\S*\) for {_JOB}", "NODE_FAIL"),
    Rule("aborted", rf"Aborting {_JOB} due to (?P<detail>.*)", "NODE_FAIL"),
    Rule("aborted", rf"(?P<detail>Incomplete hetjob) being aborted {_JOB}", "FAILED"),
    # Requeues. Slurm accounts for a launch that failed as NODE_FAIL, whatever this line says.
    Rule("requeued", rf"Requeuing {_JOB}", "REQUEUED"),
    Rule("requeued", rf"requeue {_JOB} (?P<detail>per user/system request)", "NODE_FAIL"),
    Rule("requeued", rf"Deallocate {_JOB} due to (?P<detail>.* start failure)", "REQUEUED"),
    # Changes to a job that goes on.
    Rule("held", rf"hold on {_JOB} (?P<detail>by uid [0-9]+)"),
    Rule("released", rf"release hold on {_JOB} (?P<detail>by uid [0-9]+)"),
    Rule("suspended", rf"_slurm_rpc_suspend\(suspend\) for {_NAMED}?(?P<job>{_ID}) usec"),
    Rule("unsuspended", rf"_slurm_rpc_suspend\(resume\) for {_NAMED}?(?P<job>{_ID}) usec"),
    Rule("suspended", rf"gang: suspending {_JOB}$"),
    Rule("unsuspended", rf"gang: resuming {_JOB}$"),
    Rule("resized", rf"set(?:ting)? nodes to {_NODES} for {_JOB}"),
    Rule("lost_node", rf"Removing failed node {_NODES} from {_JOB}"),
)

# A node's reason is the one that sacctmgr shows for the same event.
NODE_RULES = (
    Rule("reason", rf"node {_NODES} reason set to: ?(?P<detail>.*)"),
    Rule("unresponsive", rf"Nodes? {_NODES} not responding$"),
    Rule("down", rf"Nodes? {_NODES} not responding, setting DOWN", detail="Not responding"),
    Rule("down", rf"node {_NODES} not resumed by ResumeTimeout", detail="ResumeTimeout reached"),
    Rule("down", rf"Node {_NODES} unexpectedly rebooted", detail="Node unexpectedly rebooted"),
    Rule("down", rf"Issuing reboot request for nodes {_NODES}", detail="reboot issued"),
    Rule("down", rf"node {_NODES} state set to FUTURE", detail="Set to State=FUTURE"),
    Rule("down", rf"Setting node {_NODES} state to DOWN"),
    Rule("down", rf"Down nodes: {_NODES}"),  # when the controller starts
    Rule("set_down", rf"node {_NODES} state set to DOWN"),
    Rule("draining", rf"node {_NODES} state set to (?:DRAINING|FAILING)"),
    Rule("drained", rf"node {_NODES} state set to DRAINED"),
    # REBOOT is how a drain shows on a node that waits to reboot.
    Rule("drain", rf"node {_NODES} state set to (?:DRAIN|FAIL|INVAL|REBOOT)"),
    Rule("drain", rf"Setting node {_NODES} state to (?:DRAIN|INVAL)(?:.*?reason:(?P<detail>.*))?"),
    Rule("drain", rf"{_OTHER_JOB} epilog error on {_NODES}, draining", detail="Epilog error"),
    Rule("drain", rf"Prolog or job env setup failure on node {_NODES},", detail="Prolog error"),
    Rule("drain", rf"(?P<detail>Prolog/Epilog failure|Duplicate jobid) on nodes {_NODES}, set"),
    Rule(
        "reason",
        rf"error: slurmd error running {_OTHER_JOB} on \S+={_NODES}",
        detail="batch job complete failure",
    ),
    Rule("reboot", rf"reboot request queued for nodes {_NODES}"),
    Rule("reboot_cancelled", rf"Canceling REBOOT on node {_NODES}"),
    Rule("power_down", rf"powering down node {_NODES}"),
    Rule("returned", rf"[Nn]ode {_NODES} returned to service"),
    Rule("resumed", rf"node {_NODES} state set to (?:IDLE|ALLOC|MIX|COMPLETING|PLANNED|RESERVED)"),
)
RULES = JOB_RULES + NODE_RULES

# Only the level, the plugin and the function, whose name changes between versions, may come before
# a pattern. So users' text further on in a line cannot pass for a message.
_START = r"^(?:(?:error|debug[0-9]?|sched|sched/[a-z]+|backfill|HETJOB|[a-z]*_[a-z0-9_]+): +)*?"
_PATTERNS = "|".join(re.sub(r"\?P<\w+>", "?:", rule.pattern) for rule in RULES)
ANY_MESSAGE = f"{_START}(?:{_PATTERNS})"

# A line that no rule matches is routine, unless it has the words of an event.
_WORDS_OF_JOBS = (
    r"(?:\b(?:allocate|started|killing|killed|cancell?ed|cancell?ing|requeued?|requeuing|preempted"
    r"|timed out|exhausted|ended|aborting|wexitstatus|wtermsig)\b|job_complete:|request_kill_job)"
)
_LIKE_AN_EVENT = (
    rf"(?i:{_WORDS_OF_JOBS}.*jobid=|jobid=.*{_WORDS_OF_JOBS})"
    r"|[Nn]odes? \S+ (?:.* )?(?:DOWN|down|DRAIN|drain|state set to|to service)"
)
# These have such words, but change nothing, or come with another line that tells what changed.
_ROUTINE = (
    rf"job_complete: (?:{_OTHER_JOB} (?:State=.* )?done|invalid )",
    r"^debug[0-9]?: ",
    r"^(?:\S+ )?(?:\S+\[[0-9]+\]|slurm(?:d|dbd|stepd|scriptd|restd)): ",  # other programs in syslog
    r"^message repeated [0-9]+ times",
    r"^(?:error: )?(?:(?:slurm_)?job_(?:submit|modify)|lua|SPANK)",
    r"^(?:error: )?(?:select/|burst_buffer/|gres|mpi/|switch/)",
    r"fed_mgr|_reconcile_fed_job|allocated no nodes",
    r"(?:BACKFILL|SELECT_TYPE|STEPS|POWER|HETJOB|FEDR|GANG|TRACE_JOBS|RESERVATION|AGENT): ",
    r"StepI[dD]=|[Ss]tep [0-9]",
    r"Security violation|returned an error|[Uu]nable to|could not be|kill failure|[Ff]ailed to",
    r"invalid JobId|routed to|removed pending request|sent from wrong node|error Job/step",
    r"Killing (?:non-startable|interactive|orphan)|will be killed|moving all resources",
    r"[Aa]ttempting to requeue|setting requeue to|skipping requeue|Force purge|gang waking",
    r"of (?:pending|running|requeuing) JobId|killed by signal|epilog_slurmctld|prolog_slurmctld",
    r"already powering down|We don't know who started|Aborting and removing",
)


def classify(lines: pl.DataFrame) -> pl.DataFrame:
    """For each line that holds a known `message`: its `line`, its `kind` and what it names."""
    message = pl.col("message")
    rest = lines.filter(message.str.contains(ANY_MESSAGE)).select("line", "message")
    found = [pl.DataFrame(schema=_FOUND)]
    for rule in RULES:
        if rest.is_empty():
            break
        pattern = f"{_START}(?:{rule.pattern})"
        is_match = rest["message"].str.contains(pattern)
        if is_match.any():
            matched = rest.filter(is_match).with_columns(
                message.str.extract_groups(pattern).alias("parts"),
                kind=pl.lit(rule.kind),
                state=pl.lit(rule.state, pl.String),
                fixed_detail=pl.lit(rule.detail, pl.String),
            )
            found.append(matched.unnest("parts"))
            rest = rest.filter(~is_match)
    job, by = pl.col("job"), pl.col("by")
    start = pl.when(pl.col("kind") == "started").then(message)
    return pl.concat(found, how="diagonal").select(
        "line",
        "kind",
        "state",
        detail=pl.coalesce("detail", "fixed_detail").str.strip_chars().replace("", None),
        job_id=_job_id(job),
        job_id_raw=_raw_id(job),
        by_job_id=_job_id(by),
        by_job_id_raw=_raw_id(by),
        node_list=pl.col("nodes").replace("(null)", None),
        partition_name=pl.coalesce(start.str.extract(r" Partition=(\S+)"), "partition"),
        cpus=start.str.extract(r" #CPUs=([0-9]{1,9})").cast(pl.Int64),
    )


_FOUND = pl.Schema(
    {"line": pl.Int64()}
    | dict.fromkeys(
        ("message", "kind", "state", "fixed_detail", "job", "by", "nodes", "partition", "detail"),
        pl.String(),
    )
)


def looks_like_an_event(message: pl.Expr) -> pl.Expr:
    """Whether a message that no rule matches may still tell what became of a job or a node."""
    return message.str.contains(_LIKE_AN_EVENT) & ~message.str.contains("|".join(_ROUTINE))


def _job_id(job: pl.Expr) -> pl.Expr:
    return job.str.replace(r"\([0-9]+\)$", "")


def _raw_id(job: pl.Expr) -> pl.Expr:
    """The number in brackets, else a plain id or the id of a whole array."""
    plain = job.str.extract(r"^([0-9]+)(?:_\*|_\[.*)?$")
    return pl.coalesce(job.str.extract(r"\(([0-9]+)\)$"), plain).cast(pl.Int64)
