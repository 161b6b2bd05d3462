"""Jobs that were loaded before slurmcap stored their billing TRES."""

from dataclasses import dataclass

from slurmcap.errors import SlurmcapError
from slurmcap.units import counted
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class UnreadBilling:
    attempts: int
    attempts_in_period: int


def unread_billing(history: History) -> UnreadBilling:
    [row] = history.rows("unread_billing", UnreadBilling)
    return row


def require_billing(history: History) -> None:
    """Refuses to charge by billing hours that the exports may hold, but the database does not."""
    period = history.period
    if not any(r.billing_hour and r.since <= period.last_day for r in history.config.rates):
        return
    if count := unread_billing(history).attempts_in_period:
        raise SlurmcapError(
            f"A rate has billing_hour, but {counted(count, 'attempt')} of {period.label} would go "
            "uncharged: the release that loaded them did not store billing hours.\n"
            "Load their exports again with `slurmcap ingest --replace`, or give that rate a later "
            "`since`."
        )
