"""The limits that the sweep does not follow, found from the Reason of a job that never ran."""

import math
import re
from collections.abc import Mapping
from typing import Any

from slurmcap.analysis.recorded.layout import partitions_of
from slurmcap.cluster.settings import Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.precedence import Names, qos_in_order

TIME_LIMITS = ("MaxWall", "MaxTime")
BUDGETS = ("GrpTRESMins", "GrpWall")

# The first pattern that matches a Reason gives the setting.
_SETTINGS = {
    "MaxWall": "MaxWall",
    "^PartitionTimeLimit": "MaxTime",
    "^PartitionNodeLimit": "MaxNodes",
    "GrpWall": "GrpWall",
    r"Grp\w*(?<!Run)Minutes": "GrpTRESMins",
    r"Max\w*MinutesPerJob": "MaxTRESMins",
    r"Max\w*PerJob": "MaxTRES",
    r"Max\w*PerNode": "MaxTRESPerNode",
    "^QOSMin": "MinTRES",
}
_TRES = ("gres", "cpu", "mem", "billing", "license", "node")


def limits_in_reason(
    settings: SlurmSettings, attempt: Mapping[str, Any], moment: float
) -> list[Setting]:
    """A limit on one job comes from the first place that sets it. Any budget may be spent."""
    reason = attempt["reason"] or ""
    name = next((own for pattern, own in _SETTINGS.items() if re.search(pattern, reason)), None)
    if attempt["has_run"] or not name:
        return []
    rows = [
        row
        for owner in _owners(settings, attempt, moment)
        for row in settings.of(owner)
        if row.name == name and row.holds_at(moment) and _can_hold(row, attempt)
    ]
    return rows if name in BUDGETS or reason.startswith("Partition") else rows[:1]


def _owners(settings: SlurmSettings, attempt: Mapping[str, Any], moment: float) -> list[Owner]:
    job = Names(*(attempt[c] or "" for c in ("qos", "partition_name", "account", "user_name")))
    if attempt["reason"].startswith("QOS"):
        return [Owner("qos", qos) for qos in qos_in_order(settings, job, moment)]
    if attempt["reason"].startswith("Assoc"):
        return settings.associations(job.account, job.user, job.partition, moment)
    return [Owner("partition", partition=name) for name in partitions_of(job.partition)]


def _can_hold(row: Setting, attempt: Mapping[str, Any]) -> bool:
    if row.name in TIME_LIMITS:
        return bool(row.number < (attempt["time_limit_seconds"] or math.inf))
    if row.name == "MaxNodes":
        return str(row.value).isdecimal() and row.number < (attempt["nodes"] or 0)
    tres = next((each for each in _TRES if each in attempt["reason"].lower()), "")
    return any(entry.startswith(tres) for entry in str(row.value).split(","))
