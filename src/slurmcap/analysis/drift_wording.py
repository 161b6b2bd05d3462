"""The names and units of the measures of drift, which its finding, table and charts share."""

from slurmcap.units import duration, number, percent

_LABELS = {
    "demand_hours": "weekly demand in {unit}-hours",
    "arrivals": "the number of jobs a week",
    "hourly_cv": "burstiness (CV of hourly arrivals)",
    "mean_size": "the mean job's size in {unit}s",
    "p50_run_seconds": "the median run time",
    "multi_node_share": "the multi-node share of demand",
    "p95_queued_seconds": "the weekly p95 wait",
    "job_failure_share": "the share of jobs that fail",
    "cluster_failure_share": "the share of jobs that a node fails",
}


def label(measure: str, unit: str) -> str:
    return _LABELS[measure].format(unit=unit)


def shown(measure: str, value: float) -> str:
    if measure.endswith("_seconds"):
        return duration(value)
    return percent(value) if measure.endswith("_share") else number(value)
