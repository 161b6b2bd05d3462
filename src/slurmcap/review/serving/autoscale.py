from dataclasses import replace
from itertools import pairwise

from slurmcap.review import palette
from slurmcap.review.section import Finding
from slurmcap.review.serving.size import log_of, service_of
from slurmcap.review.table import DOLLARS, LATENCY, SHARE, Column, Table, Unit
from slurmcap.serving.autoscale import Comparison
from slurmcap.serving.simulation import Policy
from slurmcap.units import counted, duration, latency, number, per_second, percent, times

NAMES: dict[Policy, str] = {
    "utilization": "Scaling on utilization",
    "queue_depth": "Scaling on queue depth",
    "fixed": "A fixed fleet",
}
SWINGS = (
    "Scaling on queue depth swings: once the queue is empty it asks for almost no replicas, "
    "and the queue fills again. A higher `--min-replicas` steadies it."
)


def find(result: Comparison) -> Finding:
    """reports/serving/finding.js gives the same headline as the page's sliders move."""
    runs, load, scaling = result.policies, result.traffic, result.scaling
    # A policy that drops requests looks fast on those that are left, so drops rank first.
    best = min(
        runs, key=lambda p: (runs[p].drops, runs[p].p99_latency_seconds, runs[p].mean_replicas)
    )
    run = runs[best]
    if len({(each.drops, each.p99_latency_seconds) for each in runs.values()}) == 1:
        drops = f"{percent(run.drop_share)} of requests" if run.drops else "nothing"
        headline = f"Every policy drops {drops} and has a p99 latency of "
        headline += latency(run.p99_latency_seconds)
    elif run.drops:
        headline = f"Every policy drops requests: {NAMES[best].lower()} the fewest, "
        headline += percent(run.drop_share)
    else:
        headline = f"{NAMES[best]} has the lowest p99 latency without drops, "
        headline += latency(run.p99_latency_seconds)
    arrivals = log_of(load) if load.log else f"Arrivals are Poisson, {per_second(load.rate)}."
    if result.burst != 1:
        arrivals += f" For the middle fifth of the run they come {times(result.burst)} as fast."
    return Finding(
        f"{headline}, on {run.mean_replicas:,.1f} replicas on average",
        [
            f"{arrivals} {service_of(load)}",
            f"Each policy was sent the same {counted(result.requests, 'request')} over "
            f"{duration(result.duration_seconds)}.",
            f"The autoscalers aim at {percent(scaling.target_utilization)} utilization, or a queue "
            f"of {number(scaling.target_queue)} for each replica, with {scaling.min_replicas:,} to "
            f"{counted(scaling.max_replicas, 'replica')} that take "
            f"{duration(scaling.startup_seconds)} to start. The fixed fleet has "
            f"{scaling.replicas:,}, and the queue holds {counted(scaling.queue_limit, 'request')}.",
            *_on_swings(result),
        ],
        is_concern=bool(run.drops),
    )


def _on_swings(result: Comparison) -> list[str]:
    replicas = [moment.replicas for moment in result.policies["queue_depth"].over_time]
    if not any(b <= a / 2 and b < result.traffic.busy_replicas for a, b in pairwise(replicas)):
        return []
    return [SWINGS]


def unchanging(result: Comparison) -> list[str]:
    """What stays true of a run wherever the page's sliders stand."""
    load, scaling = result.traffic, result.scaling
    arrivals = f"Arrivals are Poisson, for {duration(result.duration_seconds)}."
    if load.log:
        arrivals = log_of(replace(load, rate=load.log.rate))
    return [
        f"{arrivals} Service time has a CV of {load.cs:.3g}, and a replica serves "
        f"{load.concurrency:,} at a time.",
        f"The autoscalers run {scaling.min_replicas:,} to "
        f"{counted(scaling.max_replicas, 'replica')}, and the queue holds "
        f"{counted(scaling.queue_limit, 'request')}.",
    ]


def table(result: Comparison) -> Table:
    columns = [
        Column("p95 latency", "p95_latency_seconds", LATENCY),
        Column("p99 latency", "p99_latency_seconds", LATENCY),
        Column("Dropped", "drops"),
        Column("Share dropped", lambda run: run.drop_share or None, SHARE, is_in_brackets=True),
        Column("Replicas", "mean_replicas", Unit("", "{:,.1f}".format)),
        Column("Peak", "peak_replicas"),
        Column("Cost an hour", "cost_per_hour", DOLLARS),
    ]
    table = Table("autoscale", "Policy", columns)
    for policy, run in result.policies.items():
        table.add(NAMES[policy], run, colour=palette.POLICIES[policy])
    return table
