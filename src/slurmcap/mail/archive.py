"""The reviews that were mailed or scheduled: a folder for each cluster and period."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date, datetime
from email.message import EmailMessage
from pathlib import Path
from typing import Literal

from slurmcap.locks import locked
from slurmcap.mail import message
from slurmcap.mail.once import Delivered
from slurmcap.mail.records import read_file, read_record, write_record
from slurmcap.mail.servers import Server
from slurmcap.mail.smtp import Receipts
from slurmcap.private_files import replacing, write_text
from slurmcap.review.templates import environment

MAIL = "review.eml"
_RECORD = "delivery.json"

State = Literal["archived", "blocked", "held", "rejected", "unsent", "sent"]


@dataclass
class Entry(Delivered):
    """One archived review, and who has had it."""

    cluster: str
    period: str
    last_day: date
    # Written before its period was over, so it does not stand for the finished quarter.
    is_interim: bool
    headline: str
    blocking_problems: list[str]
    # Changes whenever the admin would need to see the review again.
    edition: str
    written_at: datetime
    admin: Receipts = field(default_factory=dict)
    # Of the config that it was written under. Older archives do not say.
    settings_digest: str | None = None
    is_anonymized: bool = False
    cluster_alias: str | None = None
    is_rejected: bool = False

    @property
    def shown_cluster(self) -> str:
        return self.cluster_alias or self.cluster

    @property
    def title(self) -> str:
        period = f"{self.period} so far" if self.is_interim else self.period
        return period if self.cluster == "default" else f"{self.shown_cluster}, {period}"

    @property
    def place(self) -> Path:
        return place_of(self.cluster, self.period + "-so-far" * self.is_interim)

    @property
    def is_out(self) -> bool:
        return any(each.may_have_arrived for each in self.to.values())

    def is_released(self, server: Server) -> bool:
        return any(each.counts_for(server) for each in self.to.values())

    def is_outdated(self, settings_digest: str, must_anonymize: bool) -> bool:
        """Whether today's config asks for another review than this one."""
        if self.settings_digest is None:
            # An older archive cannot tell, so only what was released before may go on going out.
            return must_anonymize or not self.to
        return self.settings_digest != settings_digest or must_anonymize > self.is_anonymized

    @property
    def state(self) -> State:
        if self.is_rejected:
            return "rejected"
        if self.to:
            return "sent" if all(each.may_have_arrived for each in self.to.values()) else "unsent"
        if self.blocking_problems:
            return "blocked"
        return "held" if self.admin else "archived"


def place_of(cluster: str, period: str) -> Path:
    return Path("reviews", file_name(cluster), file_name(period.replace(" ", "-")))


def file_name(name: str) -> str:
    """The name itself where it is safe in a path and a link, else one that no other name gets."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class Archive:
    def __init__(self, root: Path) -> None:
        self.root = root

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.root / ".reviews.lock")

    def find(self, place: Path) -> Entry | None:
        return read_record(self.root / place / _RECORD, Entry)

    def entries(self) -> list[Entry]:
        """The latest period first."""
        found = (read_record(path, Entry) for path in self.root.glob(f"reviews/*/*/{_RECORD}"))
        return sorted(filter(None, found), key=lambda e: (e.last_day, e.written_at), reverse=True)

    def store(self, entry: Entry, files: Mapping[str, bytes]) -> None:
        """The record goes first and comes back last, so a half-written review is not there."""
        folder, old = self.root / entry.place, self.find(entry.place)
        if old and old.edition == entry.edition and not old.is_rejected:
            entry.admin = old.admin
        entry.earlier_to = old.arrivals if old else []
        if old and old.is_out:
            self.keep_as_sent(old)
        for name in (_RECORD, "review.pdf"):
            (folder / name).unlink(missing_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as draft:
                draft.write_bytes(content)
        self.save(entry)

    def keep_as_sent(self, entry: Entry) -> None:
        """What people were told stays on record when they are told again."""
        last_at = max(each.changed_at or entry.written_at for each in entry.to.values())
        folder = self.root / entry.place / "earlier" / f"{last_at:%Y%m%dT%H%M%SZ}"
        with replacing(folder / MAIL) as draft:
            draft.write_bytes(read_file(self.root / entry.place / MAIL))
        write_record(folder / _RECORD, entry)

    def save(self, entry: Entry) -> None:
        write_record(self.root / entry.place / _RECORD, entry)

    def mail(self, entry: Entry) -> EmailMessage:
        return message.parse(read_file(self.root / entry.place / MAIL))

    def write_index(self) -> None:
        entries = self.entries()
        with_pdf = [each for each in entries if (self.root / each.place / "review.pdf").exists()]
        page = (
            environment().get_template("index.html.j2").render(entries=entries, with_pdf=with_pdf)
        )
        write_text(self.root / "index.html", page)
