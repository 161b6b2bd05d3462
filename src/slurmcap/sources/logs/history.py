"""Follows each job and node through a log's messages, in the order of time."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from slurmcap.cluster.hostlist import MAX_HOSTS, expand
from slurmcap.errors import SlurmcapError

MAX_NODE_EVENTS = 2_000_000

# scancel is logged before it is checked, and also when it only sends a signal. A job that exits
# this long afterwards was not stopped by it.
_KILL_WAIT = timedelta(minutes=2)
_END_STATES = {
    "timed_out": "TIMEOUT",
    "preempted": "PREEMPTED",
    "node_failed": "NODE_FAIL",
    "requeued": "REQUEUED",
}


class Message(NamedTuple):
    line: int
    happened_at: datetime
    kind: str
    job_id: str | None = None
    job_id_raw: int | None = None
    node_list: str | None = None
    partition_name: str | None = None
    cpus: int | None = None
    detail: str | None = None


class NodeEvent(NamedTuple):
    line: int
    happened_at: datetime
    event: str
    node_name: str
    detail: str | None


@dataclass(slots=True)
class Run:
    """One attempt that started. Times are whole seconds, as in Slurm's accounting."""

    start: Message
    submitted_at: datetime | None
    eligible_at: datetime | None
    started_at: datetime
    ended_at: datetime | None = None
    state: str = "RUNNING"
    exit_code: str | None = None
    failed_node: str | None = None
    suspended_at: datetime | None = None
    suspended_seconds: float = 0


@lru_cache(maxsize=32)
def hosts(node_list: str | None) -> tuple[str, ...]:
    """No hosts for a list that the log cut short."""
    try:
        return tuple(expand(node_list or ""))
    except ValueError:
        return ()


class Nodes:
    """Turns messages about nodes into events, among them the end of a drain, which has no line."""

    def __init__(self) -> None:
        self.events: list[NodeEvent] = []
        self._jobs: dict[str, int] = defaultdict(int)
        self._reasons: dict[str, str | None] = {}
        self._states: dict[str, tuple[str, str | None]] = {}
        self._told_to_drain: set[str] = set()

    def hear(self, message: Message) -> None:
        for node in hosts(message.node_list):
            if message.kind == "lost":
                self._reasons[node] = "Not responding"
            elif message.kind in ("reason", "invalid"):
                self._reasons[node] = (message.detail or "").strip() or None
            if message.kind == "unresponsive":
                self.events.append(NodeEvent(*message[:2], "unresponsive", node, None))
            elif event := self._event(message, node):
                self._change(node, event, message)

    def check_size(self) -> None:
        """One short line can name a great many nodes."""
        nodes = max(len(self._jobs), len(self._states), len(self._reasons))
        if nodes > MAX_HOSTS or len(self.events) > MAX_NODE_EVENTS:
            raise SlurmcapError(
                f"it names over {MAX_HOSTS:,} nodes, or over {MAX_NODE_EVENTS:,} events of nodes. "
                "Load a shorter part of it."
            )

    def occupy(self, message: Message) -> None:
        for node in hosts(message.node_list):
            self._jobs[node] += 1
            # Not every return to service is logged, but no job starts on a node that is out.
            if self._state(node) != "resumed":
                self._change(node, "resumed", message)

    def vacate(self, node_list: str | None, message: Message) -> None:
        for node in hosts(node_list):
            self._jobs[node] -= 1
            if not self._jobs[node] and self._state(node) == "draining":
                self._change(node, "drained", message)

    def _event(self, message: Message, node: str) -> str | None:
        state = (message.detail or "") if message.kind == "state" else ""
        if message.kind == "lost" or state.startswith("DOWN"):
            return "down"
        if message.kind == "invalid" or re.search("DRAIN|FAIL|INVAL", state):
            self._told_to_drain.add(node)
            # DRAINING says that jobs are running, even if they started before the log did.
            is_busy = state.endswith("ING") or (self._jobs[node] > 0 and state != "DRAINED")
            return "draining" if is_busy else "drained"
        if message.kind == "returned":
            return "drained" if node in self._told_to_drain else "resumed"
        return "resumed" if state.startswith(("IDLE", "ALLOC", "MIX", "COMP", "PLAN")) else None

    def _state(self, node: str) -> str:
        return self._states.get(node, ("resumed", None))[0]

    def _change(self, node: str, event: str, message: Message) -> None:
        if event == "resumed":
            self._reasons.pop(node, None)
            self._told_to_drain.discard(node)
        state = (event, self._reasons.get(node))
        if self._states.get(node) != state:
            self._states[node] = state
            self.events.append(NodeEvent(*message[:2], event, node, state[1]))


class History:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.nodes = Nodes()
        self._submitted: dict[int, datetime] = {}  # a job's or a whole array's first submission
        self._requeued: dict[int, datetime] = {}
        self._released: dict[int, datetime] = {}
        self._latest: dict[int, Run] = {}
        # The runs of each array, heterogeneous or plain job that are under way, by raw id.
        self._running: dict[int, dict[int, Run]] = defaultdict(dict)

    def hear(self, message: Message) -> None:
        if message.job_id is None:
            self.nodes.hear(message)
        elif message.kind == "cancelled":
            for run in self._named(message):
                self._end(run, "CANCELLED", message)
        elif message.kind in ("suspended", "unsuspended"):
            for run in self._named(message):
                _wake(run, _second(message))
                run.suspended_at = _second(message) if message.kind == "suspended" else None
        elif message.job_id_raw is not None:
            self._hear_of_job(message, message.job_id_raw)
        self.nodes.check_size()

    def _hear_of_job(self, message: Message, raw_id: int) -> None:
        kind, run = message.kind, self._latest.get(raw_id)
        if kind in ("submitted", "allocated"):
            self._submitted[raw_id] = _second(message)
            self._requeued.pop(raw_id, None)
        if kind in ("started", "backfilled", "allocated") and message.node_list:
            self._start(message, raw_id)
        elif kind == "released":
            self._released[raw_id] = _second(message)
        elif kind == "exited" and run:
            self._exit(run, message)
        elif kind in _END_STATES and run and run.ended_at is None:
            self._end(run, _END_STATES[kind], message)
            run.failed_node = message.node_list
        if kind == "requeued":
            self._requeued[raw_id] = _second(message)

    def _start(self, message: Message, raw_id: int) -> None:
        leader = _leader(message)
        if unfinished := self._running[leader].get(raw_id):
            # Its end was never logged, so nothing says how long it ran.
            self._end(unfinished, "REQUEUED", message)
            unfinished.ended_at = None
        submitted_at = self._requeued.pop(raw_id, None) or self._submitted.get(leader)
        if submitted_at and (earlier := self._latest.get(raw_id)):
            submitted_at = submitted_at if submitted_at != earlier.submitted_at else None
        released_at = self._released.get(raw_id) or self._released.get(leader)
        is_release_of_this = released_at and submitted_at and released_at >= submitted_at
        run = Run(
            message, submitted_at, released_at if is_release_of_this else None, _second(message)
        )
        self.runs.append(run)
        self._latest[raw_id] = self._running[leader][raw_id] = run
        self.nodes.occupy(message)

    def _exit(self, run: Run, message: Message) -> None:
        outlived_cancel = (
            run.state == "CANCELLED"
            and run.ended_at is not None
            and message.happened_at - run.ended_at > _KILL_WAIT
        )
        if run.ended_at is not None and not outlived_cancel:
            return
        how, _, number = (message.detail or "").partition(" ")
        states = {"OOM": "OUT_OF_MEMORY", "cancelled": "CANCELLED"}
        is_success = (how, number) == ("WEXITSTATUS", "0")
        self._end(run, "COMPLETED" if is_success else states.get(how, "FAILED"), message)
        run.exit_code = {"WEXITSTATUS": f"{number}:0", "WTERMSIG": f"0:{number}"}.get(how)

    def _end(self, run: Run, state: str, message: Message) -> None:
        # Accounting ends a job that is stopped while suspended at the moment of its suspension.
        run.state, run.ended_at = state, run.suspended_at or _second(message)
        leader = _leader(run.start)
        if self._running[leader].pop(run.start.job_id_raw or 0, None):
            self.nodes.vacate(run.start.node_list, message)
        if not self._running[leader]:
            del self._running[leader]

    def _named(self, message: Message) -> list[Run]:
        """The running attempts that an id such as 7, 7_3 or 7_[1-4] stands for."""
        job_id, leader = message.job_id or "", _leader(message)
        family = self._running.get(leader, {}).values()
        if job_id.isdigit():
            own = self._latest.get(leader)
            return list(family) or ([own] if own and own.ended_at is None else [])
        wanted = hosts(job_id) if "[" in job_id else (job_id,)
        return [run for run in family if run.start.job_id in wanted]


def _wake(run: Run, moment: datetime) -> None:
    if run.suspended_at:
        run.suspended_seconds += (moment - run.suspended_at).total_seconds()


def _leader(message: Message) -> int:
    """The id under which the job was submitted: 7 for 7, 7_3 and 7+1."""
    return int((message.job_id or "").partition("_")[0].partition("+")[0])


def _second(message: Message) -> datetime:
    return message.happened_at.replace(microsecond=0)
