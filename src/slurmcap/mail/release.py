"""Decides who may have an archived review, and gets it to each of them once."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from typing import Literal

from slurmcap.config.mail import Mail
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.mail import message
from slurmcap.mail.archive import MAIL, Archive, Entry
from slurmcap.mail.once import Delivered, Mailing, send_once, shortfalls
from slurmcap.mail.servers import Server
from slurmcap.mail.smtp import Receipts
from slurmcap.own_files import replacing

Hold = Literal["blocked", "held"]


@dataclass(frozen=True)
class Delivery:
    review: str
    hold: Hold | None  # why it is for the admin only
    sent_to: list[str] = field(default_factory=list)
    already_sent_to: list[str] = field(default_factory=list)
    file: Path | None = None  # from a dry run
    note: str | None = None  # where some of it went through another server

    def __str__(self) -> str:
        return f"{self._outcome()} {self.note}" if self.note else self._outcome()

    def _outcome(self) -> str:
        why = {"blocked": "it failed a blocking check", "held": "it awaits approval"}
        only = f" It is for the admin only, as {why[self.hold]}." if self.hold else ""
        if self.file:
            return f"Wrote {self.file}, and sent nothing.{only}"
        if self.sent_to:
            had = f" {', '.join(self.already_sent_to)} had it already." * bool(self.already_sent_to)
            return f"Mailed the review ({self.review}) to {', '.join(self.sent_to)}.{had}{only}"
        return (
            f"Sent nothing: the review ({self.review}) was already mailed to "
            f"{', '.join(self.already_sent_to)}.{only} To mail it again, add --resend."
        )


def hold_of(entry: Entry, settings: Mail) -> Hold | None:
    if entry.is_released(Server.of(settings)):
        return None
    if entry.blocking_problems:
        return "blocked"
    return "held" if settings.hold_for_approval else None


def lacking(entry: Entry, settings: Mail) -> list[str]:
    """Those of the leadership who have had no copy."""
    return entry.lacking(settings.to, Server.of(settings))


def everyone_has_it(entry: Entry, settings: Mail) -> bool:
    return bool(entry.had_by(Server.of(settings))) and not lacking(entry, settings)


def doubt_about_server(entry: Entry, settings: Mail) -> str | None:
    """A relay with a new name looks just like a trial on a relay's port. Only the admin knows."""
    server = Server.of(settings)
    others = {
        str(r.server) for r in entry.had_by(server).values() if r.server not in (None, server)
    }
    if not others:
        return None
    return (
        f"It went through {', '.join(sorted(others))}, and the config now names {server}. If that "
        f"was only a trial, run {send_command(entry, '--resend')}."
    )


def release(archive: Archive, entry: Entry, settings: Mail, hold: Hold | None) -> Delivery:
    """Sends to those who lack it, and raises afterwards if any still do. Call it under the lock."""
    to, record = recipients(settings, hold), Delivered(to=entry.admin) if hold else entry
    new = record.lacking(to, Server.of(settings))
    read, save = lambda: _marked(archive.mail(entry), entry, hold), lambda: archive.save(entry)
    try:
        send_once(settings, [Mailing(read, to, record, save)])
    finally:
        archive.write_index()
    _require_delivered(entry, record.to, hold)
    note = None if hold else doubt_about_server(entry, settings)
    had = [address for address in message.addresses(to) if address not in new]
    return Delivery(entry.title, hold, new, had, note=note)


def rehearse(
    mail: EmailMessage, entry: Entry, settings: Mail, hold: Hold | None, out: Path
) -> Delivery:
    """Writes what would be sent, and records nothing."""
    to = settings.admin if hold else settings.to
    with replacing(out / MAIL) as draft:
        draft.write_bytes(message.addressed(_marked(mail, entry, hold), settings, to))
    return Delivery(entry.title, hold, file=out / MAIL)


def recipients(settings: Mail, hold: Hold | None) -> Sequence[str]:
    if hold and not settings.admin:
        raise SlurmcapError(
            "The review's data failed a blocking check, so it is for the admin only, and there is "
            'none. Nothing was sent.\nAdd admin = ["name@example.org"] under [mail] in the config.'
        )
    if not hold and not settings.to:
        raise SlurmcapError(
            "There is nobody to mail the review to.\n"
            'Add to = ["name@example.org"] under [mail] in the config, or look with --dry-run.'
        )
    return settings.admin if hold else settings.to


def send_command(entry: Entry, *options: str) -> str:
    words = ["slurmcap", "send", "--quarter", entry.period]
    cluster = [] if entry.cluster == "default" else ["--cluster", entry.shown_cluster]
    return f"`{shlex.join([*words, *cluster, *options])}`"


def review_command(entry: Entry) -> str:
    first, _, last = entry.period.partition(" to ")
    words = ["--from", first, "--to", last] if last else ["--quarter", entry.period]
    if entry.cluster != "default":
        words += ["--cluster", entry.shown_cluster]
    if entry.is_anonymized:
        words.append("--anonymize")
    return f"`{shlex.join(['slurmcap', 'review', *words, '--email'])}`"


def _marked(mail: EmailMessage, entry: Entry, hold: Hold | None) -> EmailMessage:
    if hold == "blocked":
        notice = [
            "Only the admin got this review, because its data failed a blocking check.",
            "Correct the data, and mail it with `slurmcap review --email`; a schedule tries again "
            f"by itself. To release this copy as it is, run {send_command(entry, '--force')}.",
        ]
        return message.with_notice(mail, "Blocked", notice)
    if hold == "held":
        notice = [
            "This review awaits your approval. Nobody else has it.",
            f"To release it as you see it here, run {send_command(entry)}.",
            "To amend it, change the config (its targets, notes or exclusions) or load better "
            f"data, and run {review_command(entry)}, with any other options that it was written "
            "with. The new copy comes to you for approval.",
            f"To reject it, run {send_command(entry, '--reject')}.",
        ]
        return message.with_notice(mail, "For approval", notice)
    return mail


def _require_delivered(entry: Entry, receipts: Receipts, hold: Hold | None) -> None:
    if not (failed := shortfalls(receipts)):
        return
    lines, statuses = list(failed.values()), {receipts[address].status for address in failed}
    if sent := [address for address, each in receipts.items() if each.status == "sent"]:
        lines.append(f"It was sent to {', '.join(sent)}.")
    if statuses != {"unconfirmed"}:
        again = "`slurmcap review --email`" if hold else send_command(entry)
        lines.append(f"Check the addresses under [mail]. {again} sends to those who lack it.")
    else:
        again = "`slurmcap review --email --resend`" if hold else send_command(entry, "--resend")
        lines.append(f"If it did not arrive, run {again}.")
    kind = TemporaryError if "pending" in statuses else SlurmcapError
    raise kind("\n".join([f"The review ({entry.title}) did not reach everyone.", *lines]))
