"""Follows each job through a log's messages, in the order of time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache

from slurmcap.cluster.hostlist import expand
from slurmcap.sources.logs.messages import Message

# The lines about one incident are written within this time.
ONE_INCIDENT = timedelta(seconds=2)
# Slurm forgets a job this long after its end (MinJobAge), and then refuses to cancel it.
_MIN_JOB_AGE = timedelta(minutes=5)
# Slurm logs these of no job that is still in the queue.
_PROOF_OF_A_RUN = ("exited", "timed_out", "preempted", "node_failed")
_OUTCOMES = ("COMPLETED", "FAILED", "REQUEUED")


@dataclass(slots=True)
class Run:
    """One attempt that started. Times are whole seconds, as in Slurm's accounting."""

    first: Message  # its start, or its end if the start was not logged
    submitted_at: datetime | None
    eligible_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    node_list: str | None = None
    partition_name: str | None = None
    is_backfilled: bool | None = None
    state: str = "RUNNING"
    exit_code: str | None = None
    failed_node: str | None = None
    suspended_at: datetime | None = None
    suspended_seconds: float = 0
    is_in_grace_time: bool = False
    last: Message | None = None  # the message that freed its nodes
    kill_requests: list[Message] = field(default_factory=list)  # since it was last seen alive


@lru_cache(maxsize=32)
def hosts(node_list: str | None) -> tuple[str, ...]:
    """No hosts for a list that the log cut short."""
    try:
        return tuple(expand(node_list or ""))
    except ValueError:
        return ()


class Jobs:
    """The runs that the messages tell of, and what came of each scancel.

    A job that scancel ended logs no end. So a request cancelled a run only if the run is not heard
    of again, which is known when its id is next used, or at the end of the log.
    """

    def __init__(self, messages: Iterable[Message]) -> None:
        self.runs: list[Run] = []
        # By their positions: requests that Slurm refused, that a job outlived, and that ended one.
        self.refused: set[int] = set()
        self._survived: set[int] = set()
        self._ending: set[int] = set()
        self._last_request: dict[str | None, Message] = {}
        self._submitted: dict[int, datetime] = {}  # a job's or a whole array's first submission
        self._requeued: dict[int, datetime] = {}
        self._served: dict[int, datetime | None] = {}  # the submission that last led to a run
        self._released: dict[int, datetime] = {}
        self._latest: dict[int, Run] = {}
        # The runs of each array, heterogeneous or plain job that are under way, by job id.
        self._running: dict[int, dict[str | None, Run]] = defaultdict(dict)
        for message in messages:
            self._apply(message)
        for run in self.runs:
            self._apply_kill_requests(run)
        self.runs = [run for run in self.runs if run.started_at or run.state != "CANCELLED"]
        self.signals = self._survived - self._ending

    def _apply(self, message: Message) -> None:
        kind = message.kind
        if kind == "kill_request":
            self._last_request[message.job_id] = message
            for run in self._named(message):
                run.kill_requests.append(message)
        elif kind in ("kill_refused", "kill_failed"):
            self._refuse(message)
        elif kind in ("suspended", "unsuspended"):
            for run in self._named(message):
                self._note_alive(run)
                _suspend_or_resume(run, message)
        elif message.job_id_raw is not None:
            self._apply_to_one_job(message, message.job_id_raw)

    def _apply_to_one_job(self, message: Message, raw_id: int) -> None:
        kind, run = message.kind, self._latest.get(raw_id)
        if kind in ("submitted", "allocated"):
            self._submit(message, raw_id)
        if kind in ("started", "backfilled", "allocated") and message.node_list:
            self._start(message, raw_id)
        elif kind == "released":
            self._released[raw_id] = _second(message)
        elif message.state:
            self._apply_end(message, raw_id, message.state)
        elif run and not run.last:
            self._change(run, message)
        if kind == "requeued":
            self._requeued[raw_id] = _second(message)

    def _submit(self, message: Message, raw_id: int) -> None:
        """Ids wrap around, so whatever had this one before is over."""
        for run in list(self._running.get(raw_id, {}).values()):
            self._close_without_end(run, message, "RUNNING")
        self._submitted[raw_id] = _second(message)
        self._last_request.pop(message.job_id, None)

    def _start(self, message: Message, raw_id: int) -> None:
        if (unfinished := self._latest.get(raw_id)) and not unfinished.last:
            self._close_without_end(unfinished, message, "REQUEUED")
        run = self._add(Run(message, self._submission(message, raw_id)))
        run.started_at, run.is_backfilled = _second(message), message.kind == "backfilled"
        run.node_list, run.partition_name = message.node_list, message.partition_name
        released_at = self._released.get(raw_id) or self._released.get(_leader(message))
        if released_at and run.submitted_at and released_at >= run.submitted_at:
            run.eligible_at = released_at

    def _submission(self, message: Message, raw_id: int) -> datetime | None:
        """When the job entered the queue, unless an earlier run has come of that already."""
        times = (self._requeued.get(raw_id), self._submitted.get(_leader(message)))
        submitted_at = max(filter(None, times), default=None)
        if submitted_at == self._served.get(raw_id):
            return None
        self._served[raw_id] = submitted_at
        return submitted_at

    def _add(self, run: Run) -> Run:
        self.runs.append(run)
        self._latest[run.first.job_id_raw or 0] = run
        self._running[_leader(run.first)][run.first.job_id] = run
        return run

    def _change(self, run: Run, message: Message) -> None:
        if message.kind == "terminating":
            self._apply_kill_requests(run)
        elif message.kind == "powered_up":
            run.started_at = _second(message)
        elif message.kind == "grace_time":
            run.is_in_grace_time = True
        elif message.kind == "resized":
            self._resize(run, message.node_list, message)
        elif message.kind == "lost_node":
            left = (node for node in hosts(run.node_list) if node != message.node_list)
            self._resize(run, ",".join(left), message)

    def _resize(self, run: Run, node_list: str | None, message: Message) -> None:
        """As in sacct, one record ends, and the next is submitted and started in that second."""
        self._note_alive(run)
        now = _second(message)
        if run.submitted_at != now:
            self._end(run, "RESIZING", message)
            run = self._add(
                Run(
                    message,
                    submitted_at=run.submitted_at and now,
                    started_at=now,
                    partition_name=run.partition_name,
                    is_backfilled=run.is_backfilled,
                )
            )
        run.node_list = node_list

    def _apply_end(self, message: Message, raw_id: int, state: str) -> None:
        run = self._latest.get(raw_id)
        if run and run.last and message.happened_at - run.last.happened_at <= ONE_INCIDENT:
            self._add_cause(run, message, state)
            return
        if not run or run.last:
            # Slurm 26.05 logs no start by backfill.
            if message.kind not in _PROOF_OF_A_RUN:
                return
            submitted_at = self._submission(message, raw_id)
            if run and not submitted_at:
                return
            run = self._add(Run(message, submitted_at))
            if request := self._last_request.pop(message.job_id, None):
                run.kill_requests.append(request)
        if message.kind != "cancelled":
            self._note_alive(run)
        is_preempted = run.is_in_grace_time and state != "NODE_FAIL"
        self._end(run, "PREEMPTED" if is_preempted else state, message)
        run.failed_node = message.node_list
        how, _, number = (message.detail or "").partition(" ")
        run.exit_code = {"WEXITSTATUS": f"{number}:0", "WTERMSIG": f"0:{number}"}.get(how)

    def _add_cause(self, run: Run, message: Message, state: str) -> None:
        """Of several lines about one end, a cause counts for more than an exit or a requeue."""
        is_late_exit = run.state == "REQUEUED" and message.kind == "exited"
        if run.state not in _OUTCOMES or state in _OUTCOMES or is_late_exit:
            return
        run.state, run.failed_node = state, message.node_list
        if state == "CANCELLED" and not run.started_at:
            # A job that is still in the queue logs the same two lines, so no run is proven.
            self._served.pop(run.first.job_id_raw or 0, None)

    def _end(self, run: Run, state: str, message: Message) -> None:
        # Accounting ends a job that is stopped while suspended at the moment of its suspension.
        run.state, run.ended_at, run.last = state, run.suspended_at or _second(message), message
        running = self._running[_leader(run.first)]
        running.pop(run.first.job_id, None)
        if not running:
            del self._running[_leader(run.first)]

    def _close_without_end(self, run: Run, message: Message, state: str) -> None:
        """Closes a run whose end was never logged, so that nothing says how long it ran."""
        self._apply_kill_requests(run)
        if not run.last:
            self._end(run, state, message)
            run.ended_at = None

    def _note_alive(self, run: Run) -> None:
        self._survived.update(request.position for request in run.kill_requests)
        run.kill_requests.clear()

    def _refuse(self, message: Message) -> None:
        # A request for several tasks fails as a whole if one of them is gone, but ends the others.
        if message.kind == "kill_failed" and "[" in (message.job_id or ""):
            return
        request = self._last_request.get(message.job_id)
        if request and message.happened_at - request.happened_at <= ONE_INCIDENT:
            self.refused.add(request.position)

    def _apply_kill_requests(self, run: Run) -> None:
        requests = [each for each in run.kill_requests if each.position not in self.refused]
        if run.last or not requests:
            return
        ending = requests[0]
        for later in requests:
            if (
                later.job_id == ending.job_id
                and later.happened_at - ending.happened_at > _MIN_JOB_AGE
            ):
                self._survived.add(ending.position)
                ending = later
        self._ending.add(ending.position)
        self._end(run, "CANCELLED", ending)

    def _named(self, message: Message) -> list[Run]:
        """The running attempts that an id such as 7, 7_3 or 7_[1-4] stands for."""
        job_id, leader = message.job_id or "", _leader(message)
        running = self._running.get(leader, {})
        if job_id.isdigit():
            own = self._latest.get(leader)
            return list(running.values()) or ([own] if own and not own.last else [])
        wanted = hosts(job_id) if "[" in job_id else (job_id,)
        return [running[each] for each in wanted if each in running]


def _suspend_or_resume(run: Run, message: Message) -> None:
    now = _second(message)
    if run.suspended_at:
        run.suspended_seconds += (now - run.suspended_at).total_seconds()
    run.suspended_at = now if message.kind == "suspended" else None


def _leader(message: Message) -> int:
    """The id under which the job was submitted: 7 for 7, 7_3 and 7+1."""
    return int((message.job_id or "").partition("_")[0].partition("+")[0])


def _second(message: Message) -> datetime:
    return message.happened_at.replace(microsecond=0)
