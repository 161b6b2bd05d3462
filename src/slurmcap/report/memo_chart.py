"""The memo's one chart: waits against utilization, with today marked."""

from slurmcap.report import palette
from slurmcap.report.canvas import Chart, Key, drawing, log_durations, percentages
from slurmcap.review.memo import Memo
from slurmcap.units import duration, percent


def waits_against_utilization(memo: Memo) -> Chart:
    """Waits under a second are drawn at one second."""
    has_pools = len(memo.curves) > 1
    method = "replaying the jobs" if memo.is_curve_replayed else "a rough formula"
    today = [
        f"{f'{curve.pool} ' * has_pools}{percent(curve.today.utilization)} full with a wait of "
        f"{duration(curve.today.seconds)}"
        for curve in memo.curves
        if curve.today
    ]
    chart = Chart(
        "How waits grow as the cluster fills",
        f"Estimated by {method}. Today: {'; '.join(today) or 'no waits are known'}.",
    )
    seconds, shares = [], []
    with drawing(chart) as axes:
        for curve, colour in zip(memo.curves, palette.POOLS, strict=False):
            own = [max(1, point.seconds) for point in curve.points]
            axes.plot([point.utilization for point in curve.points], own, color=colour, lw=2)
            chart.legend.append(Key(curve.pool if has_pools else f"by {method}", colour, "line"))
            seconds += own
            shares += [point.utilization for point in curve.points]
            if curve.today:
                place = (curve.today.utilization, max(1, curve.today.seconds))
                axes.plot(*place, "o", color=colour, markersize=10, markeredgecolor="white")
                label = axes.annotate(
                    "today", place, (-8, 6), textcoords="offset points", ha="right", weight="bold"
                )
                label.set_bbox({"color": "white", "alpha": 0.85, "pad": 1})
                shares.append(place[0])
                seconds.append(place[1])
        axes.set(
            yscale="log",
            ylim=(max(0.7, min(seconds) / 2), max(20, max(seconds) * 3)),
            xlim=(max(0, min(shares) - 0.12), max(1, *shares)),
            xlabel="Share of capacity in use",
            ylabel="95% start within" if memo.is_curve_replayed else "Average wait",
        )
        log_durations(axes.yaxis)
        percentages(axes.xaxis)
    if today:
        chart.legend.append(Key("today, as measured", palette.INK, "dot"))
    return chart
