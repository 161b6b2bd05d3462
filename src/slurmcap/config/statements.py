"""Who gets each account's statement, and how often."""

from typing import Literal

from slurmcap.config.mail import Mailboxes
from slurmcap.config.values import Section


class Statements(Section):
    to: dict[str, Mailboxes] = {}  # noqa: RUF012
    finance: Mailboxes = ()
    every: Literal["month", "quarter", "year"] | None = None
    anonymize: bool | None = None  # by default, as under [review]
