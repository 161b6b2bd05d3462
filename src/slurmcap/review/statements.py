"""An account's statement as a page and as a mail, and all accounts' charges as a CSV file."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from slurmcap import units
from slurmcap.phrases import listed
from slurmcap.plain_data import spreadsheet_cell
from slurmcap.review import palette
from slurmcap.review.mail_body import Body, body_of
from slurmcap.review.table import SECONDS, SHARE, TEXT, WORD, Column, Table, Unit
from slurmcap.review.templates import environment
from slurmcap.statements.amounts import Amounts
from slurmcap.statements.charges import Charges, Obstacle
from slurmcap.statements.details import Statement

_HOURS = {"cpu_hours": "CPU-hours", "gpu_hours": "GPU-hours", "billing_hours": "Billing hours"}
_PRICES = {"cpu_hour": "CPU-hour", "gpu_hour": "GPU-hour", "billing_hour": "Billing hour"}
_HELD = {"cpu": "CPU-hours", "gpu": "GPU-hours", "memory": "Memory, GiB-hours"}
_EXACT_HOURS = Unit("", "{:,.2f}".format)
_OBSTACLES: dict[Obstacle, str] = {
    "history": "the database has less of it than it had then. Load the rest",
    "rate": "no rate covers some of what was charged then. Restore it, or make it 0 to refund",
    "currency": "they are in another currency than the config has now",
}


def exact_money(amount: float | Decimal, currency: str, *, most_decimals: int = 2) -> str:
    figure = f"{abs(amount):,.{most_decimals}f}"
    cents = figure.index(".") + 3
    space = "\N{NO-BREAK SPACE}" * currency.isalpha()
    return f"{'−' * (amount < 0)}{currency}{space}{figure[:cents]}{figure[cents:].rstrip('0')}"


class Writer:
    """For one period. It keeps the compiled templates, as there may be hundreds of accounts."""

    def __init__(self, charges: Charges, *, is_anonymized: bool = False) -> None:
        self.charges, self.is_anonymized = charges, is_anonymized
        self.money = partial(exact_money, currency=charges.currency)
        self.jinja = environment()
        self.jinja.filters["exact_money"] = self.money
        self.where = "" if charges.cluster == "default" else f" on {charges.cluster}"

    def page(self, statement: Statement) -> str:
        template = self.jinja.get_template("statements/page.html.j2")
        return template.render(self._shown(statement), tables=self._tables(statement))

    def mail(self, statement: Statement) -> Body:
        shown = self._shown(statement)
        template = self.jinja.get_template("statements/mail.html.j2")
        html = template.render(shown, palette=palette)
        # The amount comes first, as a long name may have to be cut.
        due = statement.balance.due
        amount = "" if due is None else f" ({self.money(due)})"
        subject = f"Statement for {self.charges.period}{amount}: {statement.account}{self.where}"
        return body_of(html, shown["headline"], subject)

    def finance_mail(self) -> Body:
        charges = self.charges
        title = f"Charges{self.where}, {charges.period}"
        template = self.jinja.get_template("statements/finance.html.j2")
        html = template.render(
            charges=charges, title=title, headline=total(charges), palette=palette
        )
        return body_of(html, total(charges), title)

    def _shown(self, statement: Statement) -> dict[str, Any]:
        """What the page and the mail share. Of the period it gives no other account's part."""
        balance = statement.balance
        hours = [
            units.counted(float(amount), heading.removesuffix("s"))
            for name, heading in list(_HOURS.items())[:2]
            if (amount := getattr(balance.used, name))
        ]
        used = f"Used {' and '.join(hours)}" if hours else "No use in this period"
        if balance.due is None:
            headline = used
        else:
            kind = "credited" if balance.due < 0 else "due"
            headline = f"{self.money(abs(balance.due))} {kind}"
        return {
            "title": f"Statement for {statement.account}{self.where}, {self.charges.period}",
            "headline": headline,
            "used": used,
            "mostly_unused": [
                f"{units.percent(1 - each.used_share)} of the {_HELD[each.tres]}"
                for each in statement.efficiency
                if each.tres != "memory" and each.used_share is not None and each.used_share < 0.5
            ],
            "statement": statement,
            "balance": balance,
            "charges": replace(self.charges, balances={}),
            "is_anonymized": self.is_anonymized,
        }

    def _tables(self, statement: Statement) -> dict[str, Table]:
        money, used = Unit(self.charges.currency, self.money), statement.balance.used
        price = Unit(money.name, partial(self.money, most_decimals=6))

        def amounts(name: str, heading: str, rows: Sequence[tuple[str, Amounts]]) -> Table:
            table = _table(name, heading, _amount_columns(money, [used]), rows)
            if len(rows) > 1:
                table.add("All", used, is_bold=True, is_sum=True)
            return table

        changes = [c for each in statement.balance.corrections for c in (each.stated, each.now)]
        corrections = Table("corrections", "", _amount_columns(money, changes))
        for each in statement.balance.corrections:
            corrections.add("Stated before", each.stated, group=each.period)
            corrections.add("Now", each.now, group=each.period)
            corrections.add("Correction", each.change, group=each.period, is_bold=True, is_sum=True)

        rates = [Column(heading, name, price) for name, heading in _PRICES.items()]
        rates += [Column("From", "first_day", WORD), Column("To", "last_day", WORD)]
        waits = [
            Column("Jobs started", "started"),
            Column("Half waited at most", "p50_seconds", SECONDS),
            Column("95% waited at most", "p95_seconds", SECONDS),
            Column("Longest wait", "longest_seconds", SECONDS),
            Column("Still waiting", lambda row: row.still_pending or None),
        ]
        efficiency = [
            Column("Share used", "used_share", SHARE),
            Column("Charge for the unused", "unused_charge", money),
            Column("Held", "held_hours"),
            Column("Measured", "measured_hours"),
            Column("Unused", "unused_hours"),
        ]
        jobs = [
            Column("User", "user_name", TEXT),
            Column("Charge for the unused", "unused_charge", money),
            Column("GPU-hours unused", lambda job: job.unused_gpu_hours if job.gpu_hours else None),
            Column("GPU-hours held", lambda job: job.gpu_hours or None),
            Column("CPU-hours unused", "unused_cpu_hours"),
            Column("CPU-hours held", "cpu_hours"),
            Column("Name", "name", TEXT),
        ]
        tables = [
            corrections,
            amounts("partitions", "Partition", statement.partitions),
            amounts("users", "User", statement.users),
            _table("rates", "Partition", rates, [(r.partition_name, r) for r in statement.rates]),
            _table("waits", "Partition", waits, [(w.partition_name, w) for w in statement.waits]),
            _table(
                "efficiency", "", efficiency, [(_HELD[e.tres], e) for e in statement.efficiency]
            ),
            _table("jobs", "Job", jobs, [(j.job_id or "–", j) for j in statement.wasteful_jobs]),
        ]
        return {table.name: table for table in tables}


def _amount_columns(money: Unit, totals: Sequence[Amounts]) -> list[Column]:
    def as_float(name: str) -> Callable[[Amounts], float | None]:
        return lambda amounts: None if (value := getattr(amounts, name)) is None else float(value)

    has_charge = any(each.charge is not None for each in totals)
    return [
        Column("Charge", as_float("charge"), money, has_charge),
        *(
            Column(heading, as_float(name), _EXACT_HOURS, any(getattr(t, name) for t in totals))
            for name, heading in _HOURS.items()
        ),
    ]


def _table(
    name: str, heading: str, columns: Sequence[Column], rows: Sequence[tuple[str, object]]
) -> Table:
    """Without the columns that would be empty."""
    filled = [each for each in columns if any(each.of(row) is not None for _, row in rows)]
    table = Table(name, heading, filled)
    for label, row in rows:
        table.add(label, row)
    return table


def charges_csv(charges: Charges) -> bytes:
    """One row for each statement, and no total that a spreadsheet would count twice."""
    header = ["cluster", "period", "first_day", "last_day", "department", "account", *_HOURS]
    header += ["charge", "covered_before", "correction", "due", "currency", "is_complete"]
    period = [charges.cluster, charges.period, charges.days.first, charges.days.last]
    rows: list[Sequence[object]] = [
        [
            *(*period, each.department, account, *each.used.values),
            *(each.covered_before, each.correction, each.due),
            *(charges.currency, str(charges.is_complete).lower()),
        ]
        for account, each in charges.balances.items()
    ]
    file = io.StringIO()
    csv.writer(file).writerows(map(spreadsheet_cell, row) for row in [header, *rows])
    # Without the byte order mark, Excel reads UTF-8 as the system's own code page.
    return file.getvalue().encode("utf-8-sig")


def total(charges: Charges) -> str:
    accounts = units.counted(len(charges.balances), "account")
    due = [each.due for each in charges.balances.values() if each.due is not None]
    if not due:
        return f"{accounts}, and no charge, as no rate applies"
    return f"{accounts}, {exact_money(sum(due), charges.currency)} due in all"


def warnings(charges: Charges, statements: Sequence[Statement]) -> list[str]:
    """For the admin."""
    found = [
        f"The statements of {period} could not be corrected: {_OBSTACLES[obstacle]}."
        for period, obstacle in charges.uncorrected.items()
    ]
    without_rate = sorted({name for each in statements for name in each.partitions_without_rate})
    if without_rate and any(each.balance.used.charge is not None for each in statements):
        found.append(f"Some use of {listed(without_rate)} has no rate, and is not charged.")
    if not charges.is_complete:
        found.append(
            f"The data covers only {units.percent(charges.loaded_share)} of {charges.period}, and "
            "each statement says so."
        )
    return found
