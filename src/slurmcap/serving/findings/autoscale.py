from itertools import pairwise

from slurmcap.analysis.wording import Finding, times
from slurmcap.serving.autoscale import Comparison, Run
from slurmcap.serving.findings.size import log_of, service_of
from slurmcap.serving.simulation import Policy
from slurmcap.serving.wording import dollars, latency, per_second
from slurmcap.units import counted, duration, number, percent

NAMES: dict[Policy, str] = {
    "utilization": "Scaling on utilization",
    "queue_depth": "Scaling on queue depth",
    "fixed": "A fixed fleet",
}


def find(result: Comparison) -> Finding:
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
        f"{headline}, on {run.mean_replicas:,.1f} replicas",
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
    return [
        "Scaling on queue depth swings: once the queue is empty it asks for almost no replicas, "
        "and the queue fills again. A higher --min-replicas steadies it."
    ]


HEADINGS = ("Policy", "p95 latency", "p99 latency", "Dropped", "Replicas", "Peak", "Cost an hour")


def cells(run: Run) -> list[str]:
    return [
        latency(run.p95_latency_seconds),
        latency(run.p99_latency_seconds),
        f"{run.drops:,} ({percent(run.drop_share)})" if run.drops else "0",
        f"{run.mean_replicas:,.1f}",
        f"{run.peak_replicas:,}",
        dollars(run.cost_per_hour),
    ]
