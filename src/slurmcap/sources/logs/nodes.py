"""Follows each node through a log's messages, and through the runs that came and went on it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from slurmcap.cluster.hostlist import MAX_HOSTS
from slurmcap.errors import SlurmcapError
from slurmcap.sources.logs.jobs import ONE_INCIDENT, Run, hosts
from slurmcap.sources.logs.messages import Message

MAX_NODE_EVENTS = 2_000_000


@dataclass(slots=True)
class NodeEvent:
    line: int
    happened_at: datetime
    event: str
    node_name: str
    detail: str | None


@dataclass(slots=True)
class _Node:
    """As in Slurm, a node can be down and told to drain at once, and each is undone by itself."""

    is_down: bool = False
    is_told_to_drain: bool = False
    is_told_to_reboot: bool = False
    jobs: int = 0
    # Slurm's own word on whether jobs run here, as the log may not have their starts or ends.
    is_said_to_be_busy: bool | None = None
    reason: str | None = None
    last_event: NodeEvent | None = None

    @property
    def is_busy(self) -> bool:
        return self.jobs > 0 if self.is_said_to_be_busy is None else self.is_said_to_be_busy

    @property
    def state(self) -> str:
        if self.is_down:
            return "down"
        if self.is_told_to_drain:
            return "draining" if self.is_busy else "drained"
        return "resumed"

    def apply(self, kind: str, reason: str | None) -> None:
        self.reason = reason or self.reason
        match kind:
            case "job_started":
                self.jobs += 1
                # Not every return to service is logged, but no job starts on a node that is out.
                self.is_down = self.is_told_to_drain = False
                self.is_said_to_be_busy = None
            case "job_resized":
                self.jobs += 1
            case "job_ended":
                self.jobs -= 1
                if self.is_said_to_be_busy:
                    self.is_said_to_be_busy = None
            case "down":
                self.is_down, self.is_told_to_reboot, self.is_said_to_be_busy = True, False, False
            case "set_down":
                # To undrain a node that is down logs the same line as to set it down.
                self.is_told_to_drain &= not self.is_down
                self.is_down, self.is_said_to_be_busy = True, False
            case "drain":
                self.is_told_to_drain = True
            case "draining" | "drained":
                self.is_told_to_drain, self.is_said_to_be_busy = True, kind == "draining"
            case "reboot" | "reboot_cancelled":
                self.is_told_to_reboot = kind == "reboot"
            case "power_down":
                self.is_told_to_drain = self.is_told_to_reboot = False
            case "returned":
                self.is_down = self.is_told_to_reboot = False
            case "resumed":
                self.is_down = self.is_told_to_drain = self.is_told_to_reboot = False
        # The reboot itself, when the last job has left, is logged only at the level `debug`.
        if self.is_told_to_reboot and not self.is_busy:
            self.apply("down", "reboot issued")


def node_events(messages: Iterable[Message], runs: Iterable[Run]) -> list[NodeEvent]:
    """Each change of a node's state or reason, with the end of a drain, which has no line."""
    nodes: dict[str, _Node] = defaultdict(_Node)
    events: list[NodeEvent] = []
    for message, kind, node_list in _in_order(messages, runs):
        reason = None if message.job_id else message.detail
        for name in hosts(node_list):
            if kind == "unresponsive":
                events.append(NodeEvent(message.line, message.happened_at, kind, name, None))
                continue
            node = nodes[name]
            node.apply(kind, reason)
            if event := _new_event(node, name, message):
                events.append(event)
        # One short line can name a great many nodes.
        if len(nodes) > MAX_HOSTS or len(events) > MAX_NODE_EVENTS:
            raise SlurmcapError(
                f"it names over {MAX_HOSTS:,} nodes, or over {MAX_NODE_EVENTS:,} events of nodes. "
                "Load a shorter part of it."
            )
    return events


def _in_order(
    messages: Iterable[Message], runs: Iterable[Run]
) -> list[tuple[Message, str, str | None]]:
    steps = [(message, message.kind, message.node_list) for message in messages]
    for run in runs:
        is_resize = run.first.kind in ("resized", "lost_node")
        steps.append((run.first, "job_resized" if is_resize else "job_started", run.node_list))
        if run.last:
            steps.append((run.last, "job_ended", run.node_list))
    # At a resize the new run comes before the old one goes, so that its nodes never seem empty.
    return sorted(steps, key=lambda step: (step[0].position, step[1] == "job_ended"))


def _new_event(node: _Node, name: str, message: Message) -> NodeEvent | None:
    last, state = node.last_event, node.state
    # A node's first return is an event: it may end an outage that an earlier log began.
    if not last and state == "resumed" and message.kind not in ("returned", "resumed"):
        return None
    if last and last.event == state:
        if state == "resumed" or last.detail == node.reason:
            return None
        # Some reasons are logged just after the state that they explain.
        if message.happened_at - last.happened_at <= ONE_INCIDENT:
            last.detail = node.reason
            return None
    if state == "resumed":
        node.reason = None
    node.last_event = NodeEvent(message.line, message.happened_at, state, name, node.reason)
    return node.last_event
