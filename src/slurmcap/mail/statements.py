"""The statements that were mailed: a folder for each cluster and period."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.locks import locked
from slurmcap.mail import message
from slurmcap.mail.archive import file_name
from slurmcap.mail.once import Delivered, Mailing
from slurmcap.mail.records import read_file, read_record, write_record
from slurmcap.mail.servers import Server
from slurmcap.private_files import replacing
from slurmcap.statements.charges import Charges, Days
from slurmcap.warehouse.load import DEFAULT_CLUSTER

CSV = "charges.csv"
# In a folder, as every plain name may be an account's.
FINANCE = "finance/charges"
_RECORD = "charges.json"
_PLAIN_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


def file_stems(accounts: Collection[str]) -> dict[str, str]:
    """The account's name where that is safe, also on a file system that ignores case."""
    spellings = Counter(account.lower() for account in accounts)

    def stem(account: str) -> str:
        is_alone = spellings[account.lower()] == 1 or account == account.lower()
        if _PLAIN_NAME.fullmatch(account) and is_alone:
            return account
        readable = "_".join(re.findall("[A-Za-z0-9]+", account))[:60] or "account"
        # No plain name has a plus in it.
        return f"{readable}+{hashlib.sha256(account.encode()).hexdigest()[:12]}"

    return {account: stem(account) for account in accounts}


@dataclass(frozen=True)
class Addressee:
    name: str  # an account, or the CSV file
    stem: str
    mailboxes: Sequence[str]


def addressees(charges: Charges, config: Config) -> list[Addressee]:
    """Those who have an address."""
    to, stems = config.statements.to, file_stems(charges.balances)
    names = {CSV: f"account {CSV}"}  # Each name stands for one mail.
    found = [Addressee(names.get(a, a), stem, to.get(a, ())) for a, stem in stems.items()]
    found.append(Addressee(CSV, FINANCE, config.statements.finance))
    return [each for each in found if each.mailboxes]


class StatementArchive:
    """One cluster's. A trial of the mail has its own, so that it charges and fixes nothing."""

    def __init__(self, config: Config, cluster: str, all_clusters: Collection[str]) -> None:
        self.server = server = Server.of(config.mail)
        self.root = config.archive
        trial = f"@{file_name(server.host)}-{server.port}" * server.is_for_trials
        self.folder, unnamed = (
            self.root / "statements" / (file_name(name) + trial)
            for name in (cluster, DEFAULT_CLUSTER)
        )
        # A later export has given a name to the cluster that these were mailed for.
        if unnamed.exists() and DEFAULT_CLUSTER not in all_clusters:
            if len(all_clusters) > 1 or self.folder.exists():
                raise SlurmcapError(
                    f"{unnamed} holds the statements of a cluster that had no name then.\n"
                    "Put that cluster's name in place of `default` in the folder's name."
                )
            self.folder = unnamed

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.root / ".statements.lock")

    def place(self, days: Days) -> Path:
        """By its days, so that a quarter and the same dates are one period."""
        return self.folder / f"{days.first}-to-{days.last}"

    def find(self, days: Days) -> Charges | None:
        """Only if somebody may have one of its mails. Until then it can be written again."""
        return self._read_if_sent(self.place(days))

    def all_sent(self) -> list[Charges]:
        return list(filter(None, map(self._read_if_sent, sorted(self.folder.glob("*-to-*")))))

    def store(self, charges: Charges, files: Mapping[str, bytes]) -> None:
        """In place of any that was never sent."""
        folder = self.place(charges.days)
        shutil.rmtree(folder, ignore_errors=True)
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as draft:
                draft.write_bytes(content)
        write_record(folder / _RECORD, charges)

    def files(self, charges: Charges) -> dict[str, bytes]:
        stems = file_stems(charges.balances).values()
        names = [CSV, f"{FINANCE}.eml", *(s + end for s in stems for end in (".html", ".eml"))]
        return {name: read_file(self.place(charges.days) / name) for name in names}

    def mailing(self, charges: Charges, addressee: Addressee, *, again: bool = False) -> Mailing:
        folder = self.place(charges.days)
        receipts = folder / "receipts" / f"{addressee.stem}.json"
        delivered = read_record(receipts, Delivered) or Delivered()
        if again and delivered.arrivals:
            # It stays on record as sent, even if sending it again fails.
            write_record(folder / "receipts" / "earlier" / f"{addressee.stem}.json", delivered)
            delivered.forget_deliveries(self.server)
        return Mailing(
            lambda: message.parse(read_file(folder / f"{addressee.stem}.eml")),
            addressee.mailboxes,
            delivered,
            partial(write_record, receipts, delivered),
        )

    def _read_if_sent(self, folder: Path) -> Charges | None:
        records = (read_record(path, Delivered) for path in folder.glob("receipts/**/*.json"))
        if not any(each and each.arrivals for each in records):
            return None
        if charges := read_record(folder / _RECORD, Charges):
            return charges
        raise SlurmcapError(
            f"{folder / _RECORD} is gone, and with it what these statements charged.\nRestore it."
        )
