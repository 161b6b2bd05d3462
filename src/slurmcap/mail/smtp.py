"""Hands messages to the mail server, and keeps track of who has each."""

import re
import smtplib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal

from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt

from slurmcap.config.mail import Mail
from slurmcap.errors import TemporaryError
from slurmcap.mail.connection import reply_text, session
from slurmcap.mail.message import sender
from slurmcap.mail.servers import Server

# `unconfirmed`: the server had the whole message, and its answer never came.
Status = Literal["pending", "refused", "unconfirmed", "sent"]

# RFC 5321, 4.5.3.2.6: a server may take this long over a whole message, and giving up sooner
# leaves it unknown whether the mail arrived.
FINAL_REPLY_SECONDS = 600
# RFC 5321, 4.5.3.1.10: older servers say "too many recipients" so, and it counts as temporary.
_TOO_MANY_RECIPIENTS = 552


@dataclass(frozen=True)
class Receipt:
    status: Status = "pending"
    changed_at: datetime | None = None
    reply: str | None = None
    server: Server | None = None  # older archives do not say

    def counts_for(self, server: Server) -> bool:
        return self.server is None or self.server.may_be(server)

    @property
    def may_have_arrived(self) -> bool:
        return self.status in ("sent", "unconfirmed")


Receipts = dict[str, Receipt]  # by address
_Note = Callable[[Sequence[str], Status, str | None], None]


@dataclass(frozen=True)
class Outgoing:
    message: bytes
    receipts: Receipts
    save: Callable[[], None] = lambda: None  # called after each change to the receipts

    @property
    def pending(self) -> list[str]:
        return [address for address, each in self.receipts.items() if each.status == "pending"]

    def note(
        self, server: Server, addresses: Sequence[str], status: Status, reply: str | None
    ) -> None:
        receipt = Receipt(status, datetime.now(UTC), reply, server)
        self.receipts.update(dict.fromkeys(addresses, receipt))
        self.save()


def deliver(settings: Mail, outgoing: Sequence[Outgoing]) -> None:
    """Sends each to those who are pending. All are tried before any is tried again."""

    def try_once() -> bool:
        failure = None
        for each in (each for each in outgoing if each.pending):
            note, is_reached = partial(each.note, Server.of(settings)), False
            try:
                with session(settings) as smtp:
                    is_reached = True
                    if accepted := _envelope(smtp, sender(settings).addr_spec, each.pending, note):
                        _data(smtp, each.message, accepted, note)
            except TemporaryError as error:
                # A server that hangs up on one address may still take the others.
                if not is_reached:
                    raise
                failure = error if each.pending else failure
        if failure:
            raise failure
        return any(each.pending for each in outgoing)

    pauses = (*settings.retry_seconds, 0)
    Retrying(
        retry=retry_if_exception_type(TemporaryError) | retry_if_result(bool),
        wait=lambda state: pauses[state.attempt_number - 1],
        stop=stop_after_attempt(len(pauses)),
        # The last error is raised; those who were only put off stay pending.
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(try_once)


def _envelope(smtp: smtplib.SMTP, origin: str, addresses: Sequence[str], note: _Note) -> list[str]:
    code, reply = smtp.mail(origin)
    if code != 250:
        raise smtplib.SMTPResponseException(code, reply)
    accepted = []
    for address in addresses:
        code, reply = smtp.rcpt(address)
        if code in (250, 251):
            accepted.append(address)
        else:
            is_final = code >= 500 and code != _TOO_MANY_RECIPIENTS
            note([address], "refused" if is_final else "pending", reply_text(code, reply))
    return accepted


def _data(smtp: smtplib.SMTP, message: bytes, addresses: Sequence[str], note: _Note) -> None:
    """As smtplib's own `data`, but with a note just before the line that commits the message.

    A run that dies before that line has sent nothing. One that dies after it must not send again.
    """
    code, reply = smtp.docmd("DATA")
    if code == 354:
        smtp.send(re.sub(rb"(?m)^\.", b"..", message.removesuffix(b"\r\n")) + b"\r\n")
        note(addresses, "unconfirmed", None)
        try:
            smtp.send(b".\r\n")
        except OSError:
            note(addresses, "pending", None)
            raise
        assert smtp.sock
        smtp.sock.settimeout(FINAL_REPLY_SECONDS)
        code, reply = smtp.getreply()
        smtp.sock.settimeout(smtp.timeout)
    status: Status = "sent" if code == 250 else "refused" if code >= 500 else "pending"
    note(addresses, status, reply_text(code, reply))
