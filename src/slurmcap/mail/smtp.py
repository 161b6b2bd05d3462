"""Hands one message to the mail server, and keeps track of who has it."""

import re
import smtplib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from slurmcap.config.mail import Mail
from slurmcap.errors import TemporaryError
from slurmcap.mail.connection import reply_text, session
from slurmcap.mail.message import sender

# `unconfirmed`: the server had the whole message, and its answer never came.
Status = Literal["pending", "refused", "unconfirmed", "sent"]


@dataclass(frozen=True)
class Receipt:
    status: Status = "pending"
    changed_at: datetime | None = None
    reply: str | None = None

    @property
    def may_have_arrived(self) -> bool:
        return self.status in ("sent", "unconfirmed")


Receipts = dict[str, Receipt]  # by address
_Note = Callable[[Sequence[str], Status, str | None], None]


def deliver(
    settings: Mail, message: bytes, receipts: Receipts, save: Callable[[], None] = lambda: None
) -> None:
    """Sends to those who are pending, updates `receipts`, and calls `save` after each change."""

    def note(addresses: Sequence[str], status: Status, reply: str | None) -> None:
        receipts.update(dict.fromkeys(addresses, Receipt(status, datetime.now(UTC), reply)))
        save()

    def pending() -> list[str]:
        return [address for address, each in receipts.items() if each.status == "pending"]

    for pause_seconds in (*settings.retry_seconds, None):
        try:
            with session(settings) as smtp:
                if accepted := _envelope(smtp, sender(settings).addr_spec, pending(), note):
                    _data(smtp, message, accepted, note)
        except TemporaryError:
            if pause_seconds is None and pending():
                raise
        if pause_seconds is None or not pending():
            return
        time.sleep(pause_seconds)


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
            note([address], "refused" if code >= 500 else "pending", reply_text(code, reply))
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
        code, reply = smtp.getreply()
    status: Status = "sent" if code == 250 else "refused" if code >= 500 else "pending"
    note(addresses, status, reply_text(code, reply))
