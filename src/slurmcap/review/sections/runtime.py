"""What the run times look like."""

import math

from slurmcap.analysis.runtimes import Shape
from slurmcap.review import palette
from slurmcap.review.axis import Axis
from slurmcap.review.chart import Chart, Key, charted
from slurmcap.review.colours import class_colours, tier_colours
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import MEAN_AND_PERCENTILES, SHARE, WORD, Column, Table
from slurmcap.units import duration, number, percent
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section:
    runtime = review.runtime
    if not runtime.count:
        return Section("Run times", _finding(review))
    limits = runtime.histogram[0].from_seconds, runtime.histogram[-1].to_seconds
    of_class, of_tier = class_colours(review), tier_colours(review)
    by_class = [
        _chart(f"Run times of {name} jobs", shape, of_class[name], limits)
        for name, shape in charted(runtime.by_class)
        if shape.fits and len(runtime.by_class) > 1
    ]
    by_tier = [
        _chart(f"Run times of the {name} tier", shape, of_tier[name], limits)
        for name, shape in charted(review.in_tier_order(runtime.by_tier))
        if len(runtime.by_tier) > 1
    ]
    overall = _chart("Run times of all jobs", runtime, palette.FILLER, limits)
    charts = {"by_class": [overall, *by_class], "by_tier": by_tier}
    return Section("Run times", _finding(review), [_table(review)], charts)


def _table(review: Review) -> Table:
    def best_fit(shape: Shape) -> str | None:
        return f"{shape.fits[0].family}, {shape.fits[0].quality}" if shape.fits else None

    def misplaced(shape: Shape) -> float | None:
        return shape.fits[0].ks_distance if shape.fits else None

    def features(shape: Shape) -> str | None:
        found = ["long tail"] * shape.has_long_tail + ["two humps"] * shape.has_two_humps
        return ", ".join(found) or None

    columns = [
        Column("Attempts", "count"),
        *MEAN_AND_PERCENTILES,
        Column("CV", "cv"),
        Column("Best fit", best_fit, WORD),
        Column("Jobs that the fit misplaces", misplaced, SHARE, is_in_brackets=True),
        Column("Shape", features, WORD),
    ]
    return (
        Table("run_times", "", columns)
        .add("All", review.runtime, is_bold=True)
        .add_each(review.runtime.by_class, "By job class")
        .add_parts(review.in_tier_order(review.runtime.by_tier), "By tier", tier_colours(review))
    )


def _finding(review: Review) -> Finding:
    runtime = review.runtime
    if not runtime.count:
        return Finding("Run times are unknown, as no job that arrived in the period has finished")
    headline = f"Half of the jobs ran for {duration(runtime.p50_seconds)} or less"
    details = []
    if runtime.has_long_tail:
        headline += f", but a few long ones lift the average to {duration(runtime.mean_seconds)}"
        if runtime.longest_percent_share:
            details.append(
                f"The longest 1% of jobs took {percent(runtime.longest_percent_share)} of all the "
                f"run time, and run times have a CV of {number(runtime.cv)}."
            )
    else:
        headline += f", and the average was {duration(runtime.mean_seconds)}"
    if runtime.hump_seconds:
        short, long = map(duration, runtime.hump_seconds)
        details.append(
            f"Run times have two humps, near {short} and {long}, so no one average describes them."
        )
    if runtime.fits:
        best = runtime.fits[0]
        details.append(
            f"The {best.family} distribution fits best, and the fit is {best.quality}: it is off "
            f"by up to {percent(best.ks_distance)} of the jobs."
        )
    return Finding(headline, details)


def _chart(title: str, shape: Shape, colour: str, limits: tuple[float, float]) -> Chart:
    chart = Chart(
        title,
        f"The spread of run times: the median is {duration(shape.p50_seconds)} and the 95th "
        f"percentile {duration(shape.p95_seconds)}.",
        Axis("Run time (log scale)", "seconds", *limits, is_log=True),
        Axis("Share of jobs", "share"),
    )
    bins = shape.histogram
    edges = [bins[0].from_seconds, *(each.to_seconds for each in bins)]
    chart.histogram(Key("observed", colour), edges, [each.share for each in bins])
    if shape.fits:
        best = shape.fits[0]
        middles = [math.sqrt(each.from_seconds * each.to_seconds) for each in bins]
        key = Key(f"{best.family}, a {best.quality} fit", palette.INK, "line")
        chart.plot(key, middles, [each.fitted_share or 0 for each in bins])
    return chart
