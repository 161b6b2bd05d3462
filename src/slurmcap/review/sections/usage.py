"""How full the cluster was, and how sure that is."""

from zoneinfo import ZoneInfo

from slurmcap.analysis.measures import Measures
from slurmcap.analysis.usage import Usage
from slurmcap.phrases import listed
from slurmcap.review import gaps, palette
from slurmcap.review.axis import Axis, spaced
from slurmcap.review.chart import Chart, Key, charted
from slurmcap.review.colours import class_colours
from slurmcap.review.results import Pool, Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import SHARE, WORD, Column, Table, as_json
from slurmcap.units import counted, number, percent
from slurmcap.warehouse.history import History

_CAPACITY_SOURCES = {
    "option": "--capacity",
    "config": "the config",
    "recorded": "the loaded records",
    "nodes": "the list of nodes",
    "shared": "a share of the total",
    "peak": "a guess from the jobs",
}


def build(history: History, review: Review) -> Section:
    tables = [_pools_table(review)]
    charts = [
        _chart(review, name, pool.usage)
        for name, pool in charted(_own_pools(review))
        if len(pool.usage.over_time) > 1 and pool.totals.utilization is not None
    ]
    return Section("Utilization", _finding(review), tables, {"pools": charts}, json=as_json(tables))


def _own_pools(review: Review) -> dict[str, Pool]:
    """Without the cores of GPU nodes, which are there for the GPUs and seldom all needed."""
    own = {
        name: pool
        for name, pool in review.pools.items()
        if 2 * pool.totals.gpu_job_hours <= (pool.totals.resource_hours or 0)
    }
    return own or review.pools


def _pools_table(review: Review) -> Table:
    def above_band(own: Measures) -> int | None:
        return None if own.totals.utilization is None else own.totals.bins_above_band

    def sources(own: Measures) -> str:
        return ", ".join(_CAPACITY_SOURCES[name] for name in own.totals.capacity_sources)

    is_known = any(own.totals.load_utilization is not None for own in review.pools.values())
    if review.totals.resource_hours is None or not is_known:
        return Table("utilization", "Pool", [])
    bins = f"{review.usage.over_time[0].bin.capitalize()}s"
    columns = [
        Column("Allocated", "totals.load_utilization", SHARE),
        Column("Against 85–90%", "usage.verdict", WORD),
        Column("With filler", "totals.utilization", SHARE, review.totals.filler_hours > 0),
        Column(f"{bins} above 90%", above_band),
        Column(bins, "totals.bins"),
        Column(f"{review.unit}-hours", "totals.resource_hours"),
        Column(f"{review.unit}s", "totals.capacity"),
        Column("Capacity from", sources, WORD),
    ]
    own = _own_pools(review)
    others = {f"{name} (GPU nodes)": pool for name, pool in review.pools.items() if name not in own}
    table = Table("utilization", "Pool", columns).add_parts(own | others)
    return table.add("All", review, is_bold=review.has_pools)


def _finding(review: Review) -> Finding:
    totals, unit = review.totals, review.unit
    if totals.resource_hours is None:
        return Finding(
            f"Utilization is unknown, as the data does not say how many {unit}s jobs had",
            ["To measure it, export AllocTRES from sacct."],
        )
    used = f"Jobs held {number(totals.resource_hours)} {unit}-hours"
    pools = _own_pools(review)
    loads = {name: p for name, p in pools.items() if p.totals.load_utilization is not None}
    if not loads and totals.is_size_guessed:
        headline = f"{used}, but utilization needs the cluster's size"
    elif not loads and review.missing_evidence.overturns("utilization"):
        headline = "Utilization is unknown, as the size of the shares that jobs held is not known"
    elif not loads:
        return Finding(
            "Utilization is unknown, as the data covers no stretch of time", [f"{used}."]
        )
    elif len(pools) == 1:
        [(name, pool)] = loads.items()
        subject = f"The {name} pool was" if review.has_pools else f"{unit}s were"
        headline = f"{subject} {_load(review, name)} allocated"
        if pool.usage.verdict:
            headline += f", {pool.usage.verdict} the usual aim of 85–90%"
    elif len(loads) == 2:
        first, second = loads
        headline = (
            f"The {first} pool was {_load(review, first)} allocated, and the {second} pool "
            f"{_load(review, second)}"
        )
    else:
        shares = [f"{_load(review, name)} in {name}" for name in loads]
        headline = f"The share of {unit}s allocated was {listed(shares)}"
    return Finding(
        headline,
        _usage_details(review, used),
        is_concern=any(pool.usage.verdict == "above" for pool in loads.values()),
    )


def _load(review: Review, pool: str) -> str:
    is_understated = bool(review.missing_evidence.overturns("utilization", pool))
    return f"{'at least ' * is_understated}{percent(review.pools[pool].totals.load_utilization)}"


def _usage_details(review: Review, used: str) -> list[str]:
    totals, unit = review.totals, review.unit
    is_guess, is_placed = totals.is_size_guessed, totals.placed_from_submit_share >= 0.01
    details = [f"{used}." if is_guess else f"{used}, on {counted(totals.capacity or 0, unit)}."]
    details += gaps.in_full([g for g in review.missing_evidence.gaps if g.kind != "holds"])
    if totals.filler_hours:
        share = f" With it, {percent(totals.utilization)} of all {unit}s were allocated."
        details.append(
            f"Filler work took {number(totals.filler_hours)} of those hours and is not counted as "
            f"load.{share * (totals.utilization is not None)}"
        )
    if totals.gpu_job_hours:
        details.append(
            f"GPU jobs held {number(totals.gpu_job_hours)} of those hours, and the cores of GPU "
            "nodes count as capacity, as they do in sreport."
        )
    users = f", from {counted(totals.users, 'user')}" if totals.users else ""
    details.append(f"{counted(totals.attempts, 'attempt')} ran{users}.")
    if is_placed:
        details.append("Start times are unknown, so each job's use is placed from its submit time.")
    if "shared" in totals.capacity_sources:
        details.append("Only the total capacity is known; it is shared among pools by peak use.")
    return details


def _chart(review: Review, pool: str, usage: Usage) -> Chart:
    moments, colours = usage.over_time, class_colours(review)
    step, form = {
        "day": (86400, "%-d %b"),
        "hour": (3600, "%-d %b %H:%M"),
        "minute": (60, "%H:%M"),
    }[moments[0].bin]
    start = moments[0].bin_at.timestamp()
    places = [round((moment.bin_at.timestamp() - start) / step) for moment in moments]
    layers = {
        Key(name, colours[name]): [moment.share_by_class.get(name, 0) for moment in moments]
        for name in colours
        if name in usage.hours_by_class
    }
    filler = [(m.utilization or 0) - (m.load_utilization or 0) for m in moments]
    if any(share > 1e-9 for share in filler):
        layers[Key("filler", palette.FILLER)] = filler
    loads = [moment.load_utilization or 0 for moment in moments]
    where = f" in the {pool} pool" * review.has_pools
    zone = ZoneInfo(review.coverage.timezone)
    labels = {
        place: moment.bin_at.astimezone(zone).strftime(form)
        for place, moment in zip(places, moments, strict=True)
    }
    chart = Chart(
        f"{review.unit}s allocated{where}, by job class and {moments[0].bin}",
        f"The share allocated in each {moments[0].bin}, from {percent(min(loads))} to "
        f"{percent(max(loads))} without filler.",
        Axis(low=-0.5, high=places[-1] + 0.5, ticks=spaced(labels, 3 if step == 3600 else 5)),
        Axis("Allocated", "share", high=max(1, *(m.utilization or 0 for m in moments)) * 1.02),
    )
    for key, shares in layers.items():
        chart.bars(key, places, shares, width=1)
    for edge in usage.band:
        chart.level(Key("85–90% band", palette.INK, "dashed"), edge)
    return chart
