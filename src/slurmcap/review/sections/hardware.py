"""How reliable the nodes were, and what to do about it."""

from slurmcap.analysis.hardware import Hardware, Reliability, measure_hardware
from slurmcap.phrases import listed
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import NUMBER, SECONDS, SHARE, TEXT, Column, Table, Unit, as_json
from slurmcap.units import counted, duration, long_date, number, percent, sizes
from slurmcap.warehouse.history import History

_EXPORT = "ingest the output of `sacctmgr -P show event All_Time` and of `scontrol show node`"


def build(history: History, review: Review) -> Section:
    hardware = measure_hardware(history)
    tables = [
        _bad_nodes_table(hardware),
        _failures_table(hardware),
        _spares_table(hardware, review.unit),
        _checkpoints_table(hardware),
    ]
    return Section(
        "Node failures", _finding(review, hardware), tables, {}, hardware, as_json(tables)
    )


def _with_interval(heading: str, name: str, unit: Unit, is_shown: bool = True) -> list[Column]:
    return [
        Column(heading, f"{name}.value", unit, is_shown),
        Column(f"{heading}, low", f"{name}.low", unit, is_shown, is_in_brackets=True),
        Column(f"{heading}, high", f"{name}.high", unit, is_shown, is_in_brackets=True),
    ]


def _bad_nodes_table(hardware: Hardware) -> Table:
    columns = [
        Column("Failures", "failures"),
        Column("At its peers' rate", "expected_failures"),
        *_with_interval("In 1,000 node-days", "per_thousand_node_days", NUMBER),
        Column("Chance if healthy", lambda node: max(node.p_value, 1e-9), SHARE),
        Column("Usual reason", "reason", TEXT),
    ]
    return Table("bad_nodes", "Node", columns).add_each(
        {n.node_name: n for n in hardware.bad_nodes}
    )


def _failures_table(hardware: Hardware) -> Table:
    has_rates, has_outages = hardware.is_long_enough, hardware.has_outage_records
    rate = "In 1,000 node-days" + ("" if has_outages else " of use")
    columns = [
        Column("Nodes", "nodes"),
        Column("Failures", "incidents.failures"),
        *_with_interval(rate, "per_thousand_node_days", NUMBER, has_rates),
        Column("A month", "per_month", NUMBER, has_rates),
        Column("Median repair", "incidents.p50_repair_seconds", SECONDS, has_outages),
        Column("p95 repair", "incidents.p95_repair_seconds", SECONDS, has_outages),
        Column("Other drains", "incidents.drains", NUMBER, has_outages),
    ]
    table = Table("node_failures", "Hardware", columns)
    if hardware.all:
        table.add_parts(hardware.by_hardware).add("All", hardware.all, is_bold=bool(table))
    return table


def _spares_table(hardware: Hardware, unit: str) -> Table:
    columns = [
        Column(f"Spare {unit}s needed", lambda own: own.capacity if own.is_measured else None),
        Column("By the 5% rule", "rule_capacity"),
        Column("Spare nodes", "nodes"),
        Column("Share of pool", lambda own: own.share if own.is_measured else None, SHARE),
        Column("Out on average", "out_share", SHARE),
        Column("Most nodes out at once", "most_nodes_out"),
    ]
    is_measured = any(own.is_measured for own in hardware.spares.values())
    return Table("spares", "Pool", columns).add_each(hardware.spares if is_measured else {})


def _checkpoints_table(hardware: Hardware) -> Table:
    columns = [
        Column("Expected time to failure", "mttf_seconds", SECONDS),
        Column("Best interval", "interval_seconds", SECONDS),
        Column("Time lost", "lost_share", SHARE),
        Column("Time lost at 15 min", "usual_lost_share", SHARE),
        Column("Jobs ended", "interruptions"),
        *_with_interval("Observed time to failure", "observed_mttf_seconds", SECONDS),
    ]
    rows = {sizes(each.min_nodes, each.max_nodes): each for each in hardware.by_job_size}
    return Table("checkpoints", "Nodes", columns).add_each(rows)


def _finding(review: Review, hardware: Hardware) -> Finding:
    unit = review.unit
    overall = hardware.all
    if purged := hardware.purged_events:
        return Finding(
            f"Outages are unknown from {long_date(purged.first_day)} to "
            f"{long_date(purged.last_day)}, as Slurm had purged its events",
            [
                "So this review gives no failure rates, and the 5% rule stands in for spares. "
                "Review a later period for them, and collect more often than `PurgeEventAfter`."
            ],
        )
    if overall is None:
        return Finding(
            "Node failure rates are unknown, as the data does not show the nodes",
            [f"To measure them, {_EXPORT}. Until then, the 5% rule stands in for spares."],
        )
    # The CPUs of a centre are on all of its nodes, so their failures include the GPU nodes'.
    has_gpu_nodes = bool(review.totals.gpu_job_hours)
    rate = _rate(hardware, overall, "Nodes, with GPUs or without," if has_gpu_nodes else "Nodes")
    details = [*_spares(hardware, unit), *_repair(overall), *_checkpoints(hardware)]
    if not (bad := hardware.bad_nodes):
        is_tested = hardware.is_long_enough and overall.incidents.failures > 1 and overall.nodes > 1
        return Finding(
            rate, details + ["No node failed more often than chance allows."] * is_tested
        )
    names = listed([node.node_name for node in bad])
    headline = f"Nodes {names} fail" if len(bad) > 1 else f"Node {names} fails"
    return Finding(f"{headline} more often than chance allows", [f"{rate}.", *details], True)


def _rate(hardware: Hardware, overall: Reliability, nodes: str) -> str:
    failures = overall.incidents.failures
    if not failures:
        return "No node failed by itself" if hardware.has_outage_records else "No node failed a job"
    count = f"{nodes} failed {'at least ' * (not hardware.has_all_outages)}"
    count += "once" if failures == 1 else counted(failures, "time")
    if not hardware.is_long_enough:
        return f"{count}, in too short a time to give a rate"
    return f"{count}: {number(overall.per_month)} a month"


def _spares(hardware: Hardware, unit: str) -> list[str]:
    if not hardware.has_outage_records:
        return [f"Only failures that ended a job are seen. To see the rest, {_EXPORT}."]
    if not hardware.has_all_outages:
        return [
            "Most of the failures that ended jobs have no outage on record, so down time is "
            f"understated and the 5% rule stands in for spares. To mend that, {_EXPORT}."
        ]
    if not hardware.is_long_enough:
        return ["Spares and checkpoint intervals need at least two weeks of data."]
    if not any(each.is_measured for each in hardware.spares.values()):
        return [f"Too few nodes are known to size the spares. To mend that, {_EXPORT}."]
    time = f"{percent(hardware.spare_confidence)} of the time"
    if not hardware.spare_capacity:
        return [f"For {time} every node was up, so the usual 5% of spares was not needed."]
    return [
        f"Covering the nodes that are out, {time}, takes "
        f"{counted(hardware.spare_capacity, 'spare ' + unit)}: {percent(hardware.spare_share)} of "
        "capacity, beside the usual 5%."
    ]


def _repair(overall: Reliability) -> list[str]:
    seen, details = overall.incidents, []
    if seen.repairs:
        still = f"; {number(seen.unrepaired)} had not come back" * bool(seen.unrepaired)
        details.append(f"The median repair took {duration(seen.p50_repair_seconds)}{still}.")
    if seen.widespread_outages:
        details.append(
            f"Another {counted(seen.widespread_outages, 'outage')} hit many nodes at once. These "
            "count as down time, but not in the rates or the spares."
        )
    return details


def _checkpoints(hardware: Hardware) -> list[str]:
    if not hardware.by_job_size:
        return []
    widest = hardware.by_job_size[-1]
    nodes = "1 node" if widest.max_nodes == 1 else f"{widest.min_nodes}–{widest.max_nodes} nodes"
    return [
        f"Against node failures, the widest jobs ({nodes}) do best to checkpoint every "
        f"{duration(widest.interval_seconds)}. That loses {percent(widest.lost_share)} of their "
        f"time, and the usual 15 minutes {percent(widest.usual_lost_share)}."
    ]
