"""The settings that change which job starts when, and that the replay does not follow.

Left out are those that only decide what a job may ask for, such as MaxTRESPerJob. The
replay is given the jobs that were accepted, as they were accepted.
"""

import re
from dataclasses import replace

from slurmcap.cluster.settings.fields import is_modelled
from slurmcap.cluster.settings.rows import Place, Setting
from slurmcap.cluster.settings.value import SlurmSettings

# Each name comes with a pattern of the values, in lower case, at which it changes nothing.
_UNSET = "none|unlimited|infinite"
_ZERO = r"none|0(\.0*)?( \w+)?"
_BUDGETS = dict.fromkeys(
    ("GrpTRESMins", "GrpWall", "GrpSubmit", "GrpJobsAccrue", "MinPrioThreshold"), _UNSET
)
SCHEDULER_PARAMETERS = {
    **dict.fromkeys(("bf_max_job_part", "bf_max_job_user_part", "bf_max_job_assoc"), "0"),
    **dict.fromkeys(("bf_max_job_start", "bf_job_part_count_reserve"), "0"),
    **dict.fromkeys(("bf_min_age_reserve", "bf_min_prio_reserve"), "0"),
    **dict.fromkeys(("partition_job_depth", "sched_max_job_start", "bf_hetjob_prio"), "0"),
    "bf_max_job_array_resv": "20",
    "default_queue_depth": r"\d{3,}",
    **dict.fromkeys(("assoc_limit_stop", "bf_busy_nodes", "pack_serial_at_end"), "no"),
    **dict.fromkeys(("preempt_youngest_first", "preempt_strict_order", "bf_licenses"), "no"),
    **dict.fromkeys(("bf_one_resv_per_job", "bf_running_job_reserve", "bf_topopt_enable"), "no"),
    **dict.fromkeys(("bf_node_space_size", "bf_hetjob_immediate"), "no"),
    "preempt_reorder_count": "1",
}
HARMLESS_AT: dict[Place, dict[str, str]] = {
    "conf": {
        "TopologyPlugin": "topology/(none|default|flat)",
        "PriorityUsageResetPeriod": "none",
        "PrioritySiteFactorPlugin": "(site_factor/)?none",
        "PreemptParameters": "send_user_signal",
        "Licenses": _UNSET,
        "CompleteWait": _ZERO,
        "SuspendTime": f"{_UNSET}|-1( sec)?",
        "JobRequeue": "1",
        "MCSPlugin": "mcs/none",
    },
    "partition": {
        "OverSubscribe": "no|exclusive|force:1",  # an exclusive job is recorded with whole nodes
        "ExclusiveUser": "no",
        "ExclusiveTopo": "no",
        "LLN": "no",
        "MaxCPUsPerNode": _UNSET,
        "MaxCPUsPerSocket": _UNSET,
        "State": "up",
    },
    "qos": {
        **_BUDGETS,
        **dict.fromkeys(("MaxSubmitPU", "MaxSubmitPA", "MaxJobsAccruePU"), _UNSET),
        **dict.fromkeys(("MaxJobsAccruePA", "MaxTRESRunMinsPU", "MaxTRESRunMinsPA"), _UNSET),
        "UsageThres": _ZERO,
        "LimitFactor": r"-?1(\.0*)?",
    },
    "association": {**_BUDGETS, "MaxSubmit": _UNSET, "MaxJobsAccrue": _UNSET},
}
# Entries of lists whose other entries are modelled, or harmless.
_ENTRIES = {
    "PriorityFlags": "accrue_always|incr_only|depth_oblivious|no_fair_tree|small_relative_to_time",
    "SelectTypeParameters": "cr_lln",
    "PreemptMode": "suspend|gang|within|priority",
    "Flags": "noreserve|relative|usagefactorsafe",
}
_NO_WEIGHT = ("PriorityWeightTRES", 0)


def not_modelled(settings: SlurmSettings, moment: float) -> tuple[Setting, ...]:
    """Of those that held then. Of a list, only the entries that are not modelled."""
    then = settings.at(moment)
    left = (_left_out(row) for row in then.rows if row.source == "loaded")
    # A cap on nodes is given no time in force where it is not known which jobs shared a node.
    unfollowed = (row for row in settings.limits if row.tres == "node" and row.since > row.until)
    return (*filter(None, left), *_unequal_shares(then), *unfollowed)


def _unequal_shares(settings: SlurmSettings) -> list[Setting]:
    """The replay gives the users of an account equal shares, and none its parent's."""
    users = [row for row in settings.named("association", "Fairshare") if row.owner.user]
    usual = {row.owner.account: row.value for row in sorted(users, key=lambda row: -row.number)}
    unequal = [row for row in users if row.value != usual[row.owner.account]]
    unequal += settings.named("association", "Share")
    return unequal if settings.conf.PriorityWeightFairshare else []


def _left_out(row: Setting) -> Setting | None:
    if row.name in _ENTRIES:
        entries = row.value if isinstance(row.value, tuple) else str(row.value).lower().split(",")
        left = tuple(entry for entry in entries if re.fullmatch(_ENTRIES[row.name], entry))
        return replace(row, value=left) if left else None
    if row.tres:
        return None if is_modelled(row.tres) or (row.name, row.value) == _NO_WEIGHT else row
    harmless = HARMLESS_AT[row.owner.place].get(row.name) or SCHEDULER_PARAMETERS.get(row.name)
    return row if harmless and not re.fullmatch(harmless, str(row.value).lower()) else None
