"""A real mail server on loopback, and a small cluster to write to it about."""

import json
import random
import socket
from dataclasses import dataclass
from datetime import timedelta
from email import message_from_bytes, policy
from email.message import EmailMessage

from aiosmtpd.controller import Controller

DIRECTOR, CFO, ADMIN = "director@example.org", "cfo@example.org", "admin@example.org"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@dataclass
class Received:
    recipients: list[str]
    raw: bytes

    @property
    def message(self) -> EmailMessage:
        return message_from_bytes(self.raw, policy=policy.default)


class MailServer:
    """`replies` holds what to answer next for an address or for "DATA", before it relents."""

    def __init__(self, **options):
        self.port, self.options = free_port(), options
        self.received, self.replies, self._running = [], {}, None
        self.on_step = None  # called before the answer to RCPT or DATA

    def start(self):
        self._running = Controller(
            self, "127.0.0.1", self.port, server_hostname="test", ready_timeout=60, **self.options
        )
        self._running.start()
        return self

    def stop(self, *_):
        if self._running:
            self._running.stop()
        self._running = None

    __enter__, __exit__ = start, stop

    def inbox(self, address):
        return [each.message for each in self.received if address in each.recipients]

    def subjects(self, address):
        return [str(message["Subject"]) for message in self.inbox(address)]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.on_step:
            self.on_step("RCPT")
        if self.replies.get(address):
            if self.replies[address][0] == "hang up":
                server.transport.abort()
            return self.replies[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        reply = self.replies["DATA"].pop(0) if self.replies.get("DATA") else "250 Queued"
        if reply[0] not in "45":
            self.received.append(Received(envelope.rcpt_tos, envelope.original_content))
        if self.on_step:
            self.on_step("DATA")
        if reply == "hang up":
            server.transport.abort()
        return reply


def write_config(folder, port, schedule=None, more="", **mail):
    mail = {
        "host": "127.0.0.1",
        "port": port,
        "from": "Capacity <slurmcap@example.org>",
        "to": [DIRECTOR, CFO],
        "admin": [ADMIN],
        "retry_seconds": [0, 0],
    } | mail
    # On so few rows, a second thread only adds to the time.
    lines = ['timezone = "UTC"', "machine.threads = 1", more]
    for name, keys in {
        "mail": mail,
        "schedule": {"drop_folder": "drop"} | (schedule or {}),
    }.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    (folder / "drop").mkdir(exist_ok=True)
    (folder / "slurmcap.toml").write_text("\n".join(lines) + "\n")
    return folder / "slurmcap.toml"


def write_jobs(path, first_at, last_at, users=3):
    """A job every twelve hours, from the first moment to the last."""
    draw = random.Random(1)
    lines = ["submitted_at,started_at,runtime_seconds,gpus_needed,user_name,state"]
    for n in range((last_at - first_at) // timedelta(hours=12) + 1):
        at = first_at + timedelta(hours=12 * n)
        start = at + timedelta(seconds=draw.randrange(600))
        seconds, gpus = draw.randrange(600, 30000), draw.choice([1, 2, 4])
        lines.append(
            f"{at.isoformat()},{start.isoformat()},{seconds},{gpus},u{n % users},COMPLETED"
        )
    path.write_text("\n".join(lines) + "\n")
    return path


def assert_images_resolve(message):
    html = message.get_body(("html",)).get_content()
    named = {part.split('"')[0] for part in html.split('<img src="')[1:]}
    related = message.get_body(("related",))
    images = {f"cid:{part['Content-ID'][1:-1]}": part for part in related.iter_attachments()}
    assert html.count("<img") == len(named) > 0
    assert named == set(images)
    assert all(part.get_content().startswith(b"\x89PNG\r\n\x1a\n") for part in images.values())
