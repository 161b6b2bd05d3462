"""How reliable the nodes were, and what to do about it."""

from slurmcap.analysis.hardware import Hardware, Reliability
from slurmcap.analysis.wording import UNIT, Finding, listed
from slurmcap.review.assembly import Review
from slurmcap.units import counted, duration, long_date, number, percent

_EXPORT = "ingest the output of `sacctmgr -P show event All_Time` and of `scontrol show node`"


def find(review: Review) -> Finding:
    hardware, unit = review.hardware, UNIT[review.resource]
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
    rate = _rate(hardware, overall)
    details = [*_spares(hardware, unit), *_repair(overall), *_checkpoints(hardware)]
    if not (bad := hardware.bad_nodes):
        is_tested = hardware.is_long_enough and overall.incidents.failures > 1 and overall.nodes > 1
        return Finding(
            rate, details + ["No node failed more often than chance allows."] * is_tested
        )
    names = listed([node.node_name for node in bad])
    headline = f"Nodes {names} fail" if len(bad) > 1 else f"Node {names} fails"
    return Finding(f"{headline} more often than chance allows", [f"{rate}.", *details], True)


def _rate(hardware: Hardware, overall: Reliability) -> str:
    failures = overall.incidents.failures
    if not failures:
        return "No node failed by itself" if hardware.has_outage_records else "No node failed a job"
    count = f"Nodes failed {'at least ' * (not hardware.has_all_outages)}"
    count += "once" if failures == 1 else counted(failures, "time")
    if not hardware.is_long_enough:
        return f"{count}, in too short a time to give a rate"
    rate = overall.per_thousand_node_days.value
    return (
        f"{count}: {number(rate)} in a thousand node-days, or {number(overall.per_month)} a month"
    )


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
        return [f"No node was out {time}, so the usual 5% of spares was not needed."]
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
