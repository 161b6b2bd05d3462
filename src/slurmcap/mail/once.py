"""Gets an archived mail to each of its recipients once, whatever cuts a run short."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

from slurmcap.config.mail import Mail
from slurmcap.mail import message
from slurmcap.mail.servers import Server
from slurmcap.mail.smtp import Outgoing, Receipt, Receipts, deliver

# Nothing can settle an unconfirmed mail, so it stops counting as a failure.
DOUBT_LASTS = timedelta(days=6)


@dataclass(kw_only=True)
class Delivered:
    """Who has had one mail."""

    to: Receipts = field(default_factory=dict)
    # Receipts for a copy that this one replaced, or from another server than the one in use.
    earlier_to: list[tuple[str, Receipt]] = field(default_factory=list)

    @property
    def arrivals(self) -> list[tuple[str, Receipt]]:
        """Each time that a copy may have reached somebody, through any server."""
        return [pair for pair in (*self.earlier_to, *self.to.items()) if pair[1].may_have_arrived]

    def had_by(self, server: Server) -> Receipts:
        """Those who have a copy, if mail goes through this server."""
        return {address: each for address, each in self.arrivals if each.counts_for(server)}

    def lacking(self, mailboxes: Sequence[str], server: Server) -> list[str]:
        had = set(map(str.lower, self.had_by(server)))
        return [address for address in message.addresses(mailboxes) if address.lower() not in had]

    def forget_deliveries(self, server: Server) -> None:
        """So that everyone gets it again. A trial does not make it forget the real delivery."""
        self.earlier_to = [pair for pair in self.arrivals if not pair[1].counts_for(server)]
        self.to.clear()


@dataclass(frozen=True)
class Mailing:
    read: Callable[[], EmailMessage]
    mailboxes: Sequence[str]
    delivered: Delivered
    save: Callable[[], None]  # writes `delivered` to the archive


def send_once(settings: Mail, mailings: Sequence[Mailing]) -> None:
    """Sends each to those who lack it. Call it under the archive's lock."""
    server, outgoing = Server.of(settings), []
    for each in mailings:
        record = each.delivered
        had, lacking = record.had_by(server), record.lacking(each.mailboxes, server)
        record.forget_deliveries(server)
        record.to.update(had | dict.fromkeys(lacking, Receipt(server=server)))
        each.save()
        if lacking:
            wire = message.addressed(each.read(), settings, each.mailboxes)
            outgoing.append(Outgoing(wire, record.to, each.save))
    deliver(settings, outgoing)


def shortfalls(receipts: Receipts) -> dict[str, str]:
    """What went wrong, by address."""
    found = {}
    for address, each in receipts.items():
        is_recent = each.changed_at and datetime.now(UTC) - each.changed_at < DOUBT_LASTS
        if each.status == "unconfirmed" and is_recent:
            found[address] = f"{address} may not have it: the server's answer never came."
        elif not each.may_have_arrived:
            verb = "refused" if each.status == "refused" else "put off"
            found[address] = f"{address} was {verb}: {each.reply}."
    return found
