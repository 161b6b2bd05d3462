"""Tells the admin what went wrong in an unattended run: at once, then weekly while it lasts."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from slurmcap.config.mail import Mail
from slurmcap.errors import SlurmcapError
from slurmcap.mail import message
from slurmcap.mail.smtp import Outgoing, Receipt, deliver

# A little under a week, so that the reminder does not slip a night.
REMIND_AFTER = timedelta(days=6, hours=20)


@dataclass(frozen=True)
class Problem:
    title: str  # stays the same while the problem does
    detail: str


def alert(
    settings: Mail, problems: Sequence[Problem], told_at: dict[str, datetime], now: datetime
) -> None:
    """Mails all the problems if any is news. `told_at` is by title, and is brought up to date."""
    news = [p for p in problems if p.title not in told_at or now - told_at[p.title] >= REMIND_AFTER]
    if not news or not settings.admin:
        return
    more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
    paragraphs = [
        *(f"{each.title}\n{each.detail}" for each in problems),
        f"-- \nslurmcap on {socket.gethostname()}. This went to the admin only, and is repeated "
        "each week while it lasts.",
    ]
    mail = message.plain_message(f"[slurmcap] {news[0].title}{more}", "\n\n".join(paragraphs))
    receipts = dict.fromkeys(message.addresses(settings.admin), Receipt())
    deliver(settings, [Outgoing(message.addressed(mail, settings, settings.admin), receipts)])
    if any(each.status == "sent" for each in receipts.values()):
        told_at.update({each.title: now for each in problems})
    if failed := [
        f"{a}: {r.reply or r.status}." for a, r in receipts.items() if r.status != "sent"
    ]:
        raise SlurmcapError("\n".join([*failed, "Check `admin` under [mail]."]))
