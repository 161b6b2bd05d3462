"""Who holds most and uses least."""

from slurmcap.analysis.efficiency import Efficiency, Held, Tres, measure_efficiency
from slurmcap.phrases import listed
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import NUMBER, SHARE, Column, Table, as_json
from slurmcap.units import money, number, percent
from slurmcap.warehouse.history import History

_NAMES: dict[Tres, str] = {"gpu": "GPUs", "cpu": "CPUs", "memory": "memory"}
_HOURS: dict[Tres, str] = {"gpu": "GPU-hours", "cpu": "CPU-hours", "memory": "GiB-hours"}
_TO_MEASURE: dict[Tres, str] = {
    "gpu": "export job steps with TRESUsageInTot, or ingest a job_id,mean_gpu_util CSV",
    "cpu": "export job steps with TotalCPU",
    "memory": "export job steps with MaxRSS and TRESUsageInTot",
}
_MOST_NAMED = 3


def build(history: History, review: Review) -> Section | None:
    found, currency = measure_efficiency(history), history.config.cost.currency
    if not found:
        return None
    measured = {tres: own for tres, own in found.items() if own.all.measured_hours}
    missing = [
        f"How much of the {_NAMES[tres]} jobs used is unknown. To see it, {_TO_MEASURE[tres]}."
        for tres in found
        if tres not in measured
    ]
    if not measured:
        return Section(
            "Efficiency", Finding("Whether jobs used what they held is unknown", missing)
        )
    details = [
        *(line for tres, own in measured.items() for line in _outliers(tres, own, currency)),
        *(_in_all(tres, own.all, currency) for tres, own in measured.items()),
        *missing,
    ]
    tables = [_table(tres, own, currency) for tres, own in measured.items()]
    finding = Finding(_headline(measured), details)
    return Section("Efficiency", finding, tables, figures=measured, json=as_json(tables))


def _table(tres: Tres, own: Efficiency, currency: str) -> Table:
    accounts = own.by_account.values()
    columns = [
        Column("Used, at most" if tres == "gpu" else "Used", "used_share", SHARE),
        Column(f"{_HOURS[tres]} unused", "unused_hours"),
        Column(f"Charged, {currency}", "unused_charge", NUMBER, bool(own.all.unused_charge)),
        Column(f"Worth, {currency}", "unused_cost", NUMBER, any(a.unused_cost for a in accounts)),
        Column(f"{_HOURS[tres]} held", "held_hours"),
        Column("Measured", "measured_share", SHARE),
    ]
    table = Table(f"{tres}_efficiency", "Account", columns)
    table.add("All", own.all, is_bold=True, is_sum=len(accounts) > 1)
    return table.add_parts(
        {name: own.by_account[name] for name in (*own.outliers, *own.by_account)}
    )


def _headline(measured: dict[Tres, Efficiency]) -> str:
    """The worst account for GPUs and for CPUs. Memory costs less, so it leads only alone."""
    worst = {tres: next(iter(own.outliers)) for tres, own in measured.items() if own.outliers}
    if leading := [tres for tres in worst if tres != "memory" or len(worst) == 1]:
        parts = [
            f"{worst[tres]} used {_share(tres, measured[tres].by_account[worst[tres]])} of the "
            f"{_NAMES[tres]} it held"
            for tres in leading
        ]
        return f"Account {', and '.join(parts)}"
    shares = [f"{_share(tres, own.all)} of the {_NAMES[tres]}" for tres, own in measured.items()]
    return f"Where use was measured, jobs used {listed(shares)} that they held"


def _outliers(tres: Tres, own: Efficiency, currency: str) -> list[str]:
    return [
        f"Account {name} left {_unused(tres, own.by_account[name], currency)}. It used "
        f"{_share(tres, own.by_account[name])}, where the others used "
        f"{_at_most(tres)}{percent(others)}."
        for name, others in list(own.outliers.items())[:_MOST_NAMED]
    ]


def _in_all(tres: Tres, held: Held, currency: str) -> str:
    part = f"In the {percent(held.measured_share)} of hours that were measured"
    lead = part if held.measured_share < 0.99 else "In all"
    return f"{lead}, jobs left {_unused(tres, held, currency)}."


def _unused(tres: Tres, held: Held, currency: str) -> str:
    amount = f"{'at least ' * (tres == 'gpu')}{number(held.unused_hours)} {_HOURS[tres]}"
    amount += " of memory unused" if tres == "memory" else " unused"
    if held.unused_charge:
        return f"{amount}, charged at {money(held.unused_charge, currency)}"
    return amount + f", worth {money(held.unused_cost, currency)}" * bool(held.unused_cost)


def _share(tres: Tres, held: Held) -> str:
    return f"{_at_most(tres)}{percent(held.used_share)}"


def _at_most(tres: Tres) -> str:
    """Slurm records only the peaks of GPUs' use."""
    return "at most " * (tres == "gpu")
