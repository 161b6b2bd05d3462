"""What each owner of nodes used, what others borrowed there, and how long the owner waited."""

from slurmcap.analysis.condos import Holding, measure_condos
from slurmcap.phrases import UNIT, listed
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import SECONDS, SHARE, TEXT, WORD, Column, Table, as_json
from slurmcap.units import counted, duration, number, percent
from slurmcap.warehouse.history import History

MOST_SENTENCES = 4


def build(history: History, review: Review) -> Section | None:
    if not (holdings := measure_condos(history)):
        return None
    tables = [_use_table(holdings), _waits_table(holdings), _owners_table(holdings)]
    return Section("Owned nodes", _finding(holdings), tables, json=as_json(tables))


def _by_resource(table: Table, holdings: list[Holding]) -> Table:
    for resource, unit in UNIT.items():
        own = {each.condo.condo: each for each in holdings if each.use.resource == resource}
        table.add_each(own, f"{unit}s")
    return table


def _use_table(holdings: list[Holding]) -> Table:
    columns = [
        Column("Owns", "use.capacity"),
        Column("Hours used", "use.owner_hours"),
        Column("Share used", "use.owner_share", SHARE, is_in_brackets=True),
        Column("Hours borrowed by others", "use.borrowed_hours"),
        Column("Share borrowed", "use.borrowed_share", SHARE, is_in_brackets=True),
        Column("Accounts that borrowed", "use.borrowing_accounts"),
        Column("Owner's hours elsewhere", "use.elsewhere_hours"),
    ]
    return _by_resource(Table("condo_use", "Condo", columns), holdings)


def _waits_table(holdings: list[Holding]) -> Table:
    columns = [
        Column("Attempts", "waits.count"),
        Column("Mean wait", "waits.mean_seconds", SECONDS),
        Column("Median wait", "waits.p50_seconds", SECONDS),
        Column("p95 wait", "waits.p95_seconds", SECONDS),
        Column("Within target", "waits.within_target_share", SHARE),
        Column("Still pending", "waits.still_pending"),
    ]
    return _by_resource(Table("condo_waits", "Condo", columns), holdings)


def _owners_table(holdings: list[Holding]) -> Table:
    columns = [
        Column("Accounts", lambda own: ", ".join(own.condo.owner_accounts), TEXT),
        Column("Partitions", lambda own: ", ".join(own.condo.partition_names), TEXT),
        Column("Nodes", lambda own: len(own.condo.node_names) or None),
        Column("Known from", "condo.source", WORD),
        Column("Who buys more", lambda own: "the centre" if own.centre_buys else "the owner", WORD),
    ]
    return Table("condo_owners", "Condo", columns).add_each({h.condo.condo: h for h in holdings})


def _finding(holdings: list[Holding]) -> Finding:
    longest_first = sorted(holdings, key=lambda own: -(own.waits.p95_seconds or 0))
    details = [_story(own) for own in longest_first[:MOST_SENTENCES]]
    sized = {h.condo.condo: h.use for h in holdings[::-1] if h.use.owner_share is not None}
    if not sized:
        count = counted(len({own.condo.condo for own in holdings}), "set")
        way_out = "For the share that was used, ingest slurm.conf or `scontrol show node`."
        return Finding(
            f"The cluster has {count} of owned nodes, of unknown size", [*details, way_out]
        )
    if len(sized) > 3:
        low, *_, high = sorted(use.owner_share or 0 for use in sized.values())
        used = f"from {percent(low)} to {percent(high)} of their nodes, in {len(sized)} groups"
    else:
        used = listed(
            [f"{percent(sized[name].owner_share)} of the {name} nodes" for name in sorted(sized)]
        )
    return Finding(f"Owners used {used}", details)


def _story(own: Holding) -> str:
    use, waits, unit = own.use, own.waits, UNIT[own.use.resource]
    text = f"In {own.condo.condo}, the owner used {number(use.owner_hours)} {unit}-hours"
    if use.borrowed_hours is not None:
        text += (
            f" and others borrowed {number(use.borrowed_hours) if use.borrowed_hours else 'none'}"
        )
    if not waits.count:
        return f"{text}."
    half, most = map(_soon, (waits.p50_seconds, waits.p95_seconds))
    if half == most:
        return f"{text}. 95% of the owner's jobs there started {most}."
    return f"{text}. Half of the owner's jobs there started {half}, and 95% {most}."


def _soon(seconds: float | None) -> str:
    return "at once" if seconds is not None and seconds <= 1 else f"within {duration(seconds)}"
