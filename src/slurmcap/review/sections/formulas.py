"""How far the queueing formulas are off, and where they do not apply."""

from collections.abc import Mapping
from dataclasses import replace

from slurmcap.analysis.comparison import Caveat, PoolComparison, TierComparison
from slurmcap.analysis.working_hours import ByHours
from slurmcap.phrases import listed, sentence
from slurmcap.review import palette
from slurmcap.review.axis import Axis, wait_axis
from slurmcap.review.chart import Chart, Key, charted
from slurmcap.review.colours import tier_colours
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import SECONDS, SHARE, Column, Table, as_json, with_ratio
from slurmcap.units import duration, percent, times
from slurmcap.warehouse.history import History

MOST_POOLS = 3
# The formulas give no wait at a load of 100% or more.
_PREDICTED = replace(SECONDS, unknown="no steady state")


def build(history: History, review: Review) -> Section:
    pools = {name: pool.formulas for name, pool in review.pools.items() if pool.formulas}
    if not pools:
        return Section("Formulas", _finding(review))
    tables = [
        _waits_table(review, pools),
        _hours_table(review, pools),
        _inputs_table(review, pools),
    ]
    charts = [
        _chart(
            "Wait against load" + f" in the {name} pool" * review.has_pools,
            own,
            tier_colours(review),
        )
        for name, own in charted(pools)
    ]
    return Section("Formulas", _finding(review), tables, {"pools": charts}, pools, as_json(tables))


def _waits_table(review: Review, pools: dict[str, PoolComparison]) -> Table:
    columns = [
        Column("Load", "offered_load", SHARE),
        Column("Observed", "observed_mean_seconds", SECONDS),
        *with_ratio("Kingman", "predictions.kingman", _PREDICTED),
        *with_ratio("Allen–Cunneen", "predictions.allen_cunneen", _PREDICTED),
        Column("Attempts", "count"),
    ]
    table = Table("formula_waits", "Mean wait", columns)
    for name, own in pools.items():
        group = f"{name} pool" if review.has_pools else None
        whole = TierComparison(
            own.inputs.count, own.offered_load, own.inputs.mean_seconds, own.predictions
        )
        has_tiers = len(own.by_tier) > 1
        table.add(group or "All", whole, group=group if has_tiers else None, is_bold=True)
        table.add_parts(own.by_tier, group, tier_colours(review))
    return table


def _hours_table(review: Review, pools: dict[str, PoolComparison]) -> Table:
    columns = [
        Column("Load", "offered_load", SHARE),
        Column("Observed mean", "mean_seconds", SECONDS),
        Column("Kingman", "kingman_seconds", _PREDICTED),
        Column("Observed p95", "p95_seconds", SECONDS),
        Column("Attempts", "count"),
        Column("CV of gaps", "interarrival_cv"),
    ]
    table = Table("working_hours", "Arrived in", columns)
    for name, own in pools.items():
        rows = {"Working hours": own.by_hours.working, "Other hours": own.by_hours.other}
        group = f"{name} pool" if review.has_pools else None
        table.add_each({label: hours for label, hours in rows.items() if hours}, group)
    return table


def _inputs_table(review: Review, pools: dict[str, PoolComparison]) -> Table:
    columns = [
        Column(f"{review.unit}s", "capacity"),
        Column("Jobs an hour", "inputs.mean_per_hour"),
        Column("CV of gaps", "inputs.interarrival_cv"),
        Column("Mean run time", "inputs.mean_run_seconds", SECONDS),
        Column("CV of run time", "inputs.run_cv"),
        Column("CV of work", "inputs.work_cv"),
        Column("Mean job width", "inputs.mean_size"),
        Column("p95 observed", "inputs.p95_seconds", SECONDS),
        Column("p95 Kingman", "predictions.kingman.p95_seconds", SECONDS),
        Column("p95 Allen–Cunneen", "predictions.allen_cunneen.p95_seconds", SECONDS),
        Column("Queue by Little's law", "littles_law.expected_queue_length"),
    ]
    return Table("formula_inputs", "Pool", columns).add_each(pools)


def _finding(review: Review) -> Finding:
    pools = {name: pool.formulas for name, pool in review.pools.items() if pool.formulas}
    if not pools and review.totals.is_size_guessed:
        return Finding("The queueing formulas need the cluster's size")
    if not pools:
        return Finding("The queueing formulas need more jobs, with their sizes and run times")
    overloaded = [name for name, pool in pools.items() if "overload" in pool.caveats]
    kingman, allen_cunneen = review.predictions.kingman, review.predictions.allen_cunneen
    if overloaded:
        where = "The cluster" if len(review.pools) == 1 else f"The {listed(overloaded)} pool"
        headline = f"{where} was offered more work than it can do, so the formulas do not apply"
    elif kingman.ratio_to_observed is not None and allen_cunneen.ratio_to_observed is not None:
        headline = (
            f"Two textbook formulas give {times(kingman.ratio_to_observed)} and "
            f"{times(allen_cunneen.ratio_to_observed)} the real average wait"
        )
    else:
        headline = (
            f"The formulas predict an average wait of {duration(allen_cunneen.mean_seconds)} to "
            f"{duration(kingman.mean_seconds)}, with no observed wait to check them against"
        )
    details = ["They show how waits rise with load, and are too rough to size a purchase."]
    for name, pool in list(pools.items())[:MOST_POOLS]:
        if text := _by_hours(pool.by_hours):
            details.append(sentence(text) if len(review.pools) == 1 else f"In {name}, {text}")
    for caveat in dict.fromkeys(each for pool in pools.values() for each in pool.caveats):
        names = [name for name, pool in pools.items() if caveat in pool.caveats]
        text = _CAVEATS[caveat]
        is_everywhere = len(names) == len(review.pools)
        details.append(sentence(text) if is_everywhere else f"In {listed(names)}, {text}")
    return Finding(headline, details, is_concern=bool(overloaded))


def _by_hours(hours: ByHours) -> str | None:
    working, other = hours.working, hours.other
    if not working or not other or working.mean_seconds is None:
        return None
    return (
        f"jobs that arrived in working hours waited {duration(working.mean_seconds)} on average, "
        f"at a load of {percent(working.offered_load)}. The others waited "
        f"{duration(other.mean_seconds)}, at {percent(other.offered_load)}."
    )


_CAVEATS: dict[Caveat, str] = {
    "overload": "there is no steady state at this load, and the backlog keeps growing.",
    "unserved": "most of the queue was jobs that never started, so the true load was higher "
    "than the formulas were given.",
    "long_tail": "run times have a long tail, so a few jobs decide the formulas' result.",
    "bursts": "jobs arrive in clumps, which the formulas take in only roughly.",
    "interactive": "some work is interactive or serving. It needs headroom, and a queueing "
    "formula does not apply to it.",
    "light_load": "the load is under 70%, and Kingman's formula holds only in heavy traffic.",
    "few_jobs": "there are too few jobs for a steady state to show.",
}


def _chart(title: str, pool: PoolComparison, colours: Mapping[str, str]) -> Chart:
    """Utilization against wait. Waits under a second are drawn at one second."""
    mean = duration(pool.inputs.mean_seconds) if pool.inputs.mean_seconds else "nil or unknown"
    loads = [point.offered_load for point in pool.curve]
    kingman = [point.kingman_seconds or None for point in pool.curve]
    allen_cunneen = [point.allen_cunneen_seconds or None for point in pool.curve]
    weeks = [(w.load_utilization, max(1, w.mean_seconds)) for w in pool.weeks if w.load_utilization]
    means = {Key("observed", palette.INK, "dot"): pool.inputs.mean_seconds}
    if 1 < len(pool.by_tier) <= len(palette.TIERS):
        means |= {
            Key(n, colours[n], "dot"): t.observed_mean_seconds for n, t in pool.by_tier.items()
        }
    marks = {key: max(1, seconds) for key, seconds in means.items() if seconds is not None}
    known = [*filter(None, kingman), *(seconds for _, seconds in weeks), *marks.values()]
    chart = Chart(
        title,
        f"Mean wait against load. The load was {percent(pool.offered_load)}, and the observed mean "
        f"wait {mean}.",
        Axis("Load, as a share of capacity", "share", 0, max(1, pool.offered_load * 1.05)),
        wait_axis("Mean wait (log scale)", known or [1]),
    )
    chart.band(Key("85–90% band", palette.GRID), 0.85, 0.9)
    chart.plot(Key("Kingman", palette.KINGMAN, "line"), loads, kingman)
    chart.plot(Key("Allen–Cunneen", palette.ALLEN_CUNNEEN, "line"), loads, allen_cunneen)
    load = pool.offered_load
    chart.upright(Key(f"load, {percent(load)}", palette.MUTED, "dashed"), load)
    chart.plot(Key("one week", palette.MUTED, "ring"), [x for x, _ in weeks], [y for _, y in weeks])
    for key, seconds in marks.items():
        chart.plot(key, [load], [seconds], 1.9 if key.colour == palette.INK else 1.2)
    return chart
