from dataclasses import replace

from slurmcap.config import Target
from slurmcap.review.section import Finding
from slurmcap.review.table import LATENCY, SHARE, WORD, Column, Table, verdict
from slurmcap.serving.fleet import Outcome
from slurmcap.serving.size import Sizing
from slurmcap.serving.traffic import Profile
from slurmcap.units import counted, dollars, duration, latency, number, per_second, percent, times


def find(sizing: Sizing) -> Finding:
    fleet, is_one = counted(sizing.replicas, "replica"), sizing.replicas == 1
    verb = ("meets" if is_one else "meet") if sizing.is_met else ("misses" if is_one else "miss")
    headline = f"{fleet} {verb} {promises(sizing)} at {per_second(sizing.traffic.rate)}"
    if sizing.replicas != sizing.fewest_replicas:
        headline += f"; it takes {'only ' * sizing.is_met}{sizing.fewest_replicas:,}"
    parts, flight = sizing.mean_latency, sizing.in_flight
    details = [
        f"Utilization is {percent(sizing.utilization)}, and "
        f"{percent(sizing.probability_of_waiting)} of requests wait: {_achieved(sizing, sizing)}.",
        f"Mean latency is {latency(parts.total_seconds)}: network {latency(parts.network_seconds)} "
        f"+ queue {latency(parts.queue_seconds)} + compute {latency(parts.compute_seconds)} "
        f"+ overhead {latency(parts.overhead_seconds)}.",
        f"By Little's law, requests in flight average {number(flight.total)}, of which "
        f"{number(flight.waiting)} wait.",
        *_headroom(sizing),
    ]
    if sizing.cost_per_million is not None:
        details.append(
            f"It costs {dollars(sizing.cost_per_hour)} an hour, or "
            f"{dollars(sizing.cost_per_million)} a million requests."
        )
    return Finding(headline, details + _method(sizing), is_concern=not sizing.is_met)


def promises(sizing: Sizing) -> str:
    goals = ((sizing.target, "wait"), (sizing.latency_target, "latency"))
    return " and ".join(promised(goal, what) for goal, what in goals if goal)


def _achieved(sizing: Sizing, outcome: Outcome) -> str:
    goals = (
        (sizing.target, "wait", outcome.achieved_wait_seconds),
        (sizing.latency_target, "latency", outcome.achieved_latency_seconds),
    )
    return " and ".join(
        f"the p{goal.percentile:g} {what} is {latency(got)}" for goal, what, got in goals if goal
    )


def _headroom(sizing: Sizing) -> list[str]:
    room, out = sizing.headroom, sizing.headroom.one_replica_out
    burst = f"The target holds up to {per_second(room.max_rate)}"
    burst += (
        f", a burst of {percent(room.burst_factor - 1)}."
        if 1 <= room.burst_factor < 2
        else (f", {times(room.burst_factor)} this load.")
    )
    if out.is_met:
        return [burst, f"It also holds with one replica out: {_achieved(sizing, out)}."]
    if out.mean_wait_seconds is not None:
        effect = _achieved(sizing, out)
    else:
        effect = "the rest are overloaded" if out.replicas else "nothing is served"
    return [
        burst,
        f"With one replica out, {effect}. To allow for that, run {room.replicas_with_spare:,}.",
    ]


def _method(sizing: Sizing) -> list[str]:
    load = sizing.traffic
    if sizing.replay_replicas is None:
        return [f"The model is {sizing.model}. {service_of(load)}"]
    arrivals = log_of(load) if load.log else f"The gaps between requests have a CV of {load.ca:g}."
    return [
        f"{arrivals} {service_of(load)}",
        f"Replaying {'the log' if load.log else 'such a stream'} asks for "
        f"{sizing.replay_replicas:,} and the G/G/c formula for {sizing.formula_replicas:,}. The "
        f"figures are the {'replay' if sizing.model == 'replay' else 'formula'}'s.",
    ]


def log_of(load: Profile) -> str:
    log = load.log
    assert log
    facts = [
        f"The log has {counted(log.requests, 'request')} in {duration(log.span_seconds)}",
        f"{number(log.rate)} a second",
    ]
    if log.busiest_minute_rate:
        facts.append(f"{number(log.busiest_minute_rate)} in its busiest minute")
    scaled = f" It is played at {times(load.rate / log.rate)} speed." * (load.rate != log.rate)
    return f"{', '.join(facts)}, and a CV of gaps of {load.ca:.2f}.{scaled}"


def service_of(load: Profile) -> str:
    text = f"A request takes {latency(load.service_seconds)}"
    if load.prefill_seconds is not None:
        text += (
            f" (prefill {latency(load.prefill_seconds)} + decode {latency(load.decode_seconds)})"
        )
    return (
        f"{text} with a CV of {load.cs:.3g}, and a replica serves {load.concurrency:,} at a time."
    )


def promised(target: Target, what: str) -> str:
    """`a p95 wait of 100 ms`."""
    return f"a p{target.percentile:g} {what} of {latency(target.seconds)}"


def fleets_table(result: Sizing) -> Table:
    def waiting(fleet: Outcome) -> float | None:
        return None if fleet.mean_wait_seconds is None else fleet.probability_of_waiting

    columns = [
        Column("Target", lambda fleet: verdict(fleet.is_met), WORD),
        Column("Utilization", "utilization", SHARE),
        Column("Requests that wait", waiting, replace(SHARE, unknown="overloaded")),
        Column("Mean wait", "mean_wait_seconds", LATENCY),
        Column("p95 wait", "p95_wait_seconds", LATENCY),
        Column("p99 wait", "p99_wait_seconds", LATENCY),
        Column("p95 latency", "p95_latency_seconds", LATENCY),
        Column("p99 latency", "p99_latency_seconds", LATENCY),
    ]
    table = Table("replicas", "Replicas", columns)
    for fleet in result.fleets:
        table.add(fleet.replicas, fleet, is_bold=fleet.replicas == result.replicas)
    return table


def latency_table(result: Sizing) -> Table:
    mean = result.mean_latency
    columns = [
        Column("Mean time", lambda seconds: seconds, LATENCY),
        Column("Share", lambda seconds: seconds / mean.total_seconds, SHARE),
    ]
    parts = ("network", "queue", "compute", "overhead")
    rows = {name.capitalize(): getattr(mean, f"{name}_seconds") for name in parts}
    return Table("latency", "Part", columns).add_each(rows)
