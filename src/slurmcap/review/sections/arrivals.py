"""How bursty the arrivals were."""

from collections.abc import Sequence

from slurmcap.analysis.arrivals import Pattern, Rate, Rhythm
from slurmcap.review import palette
from slurmcap.review.axis import Axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import Column, Table
from slurmcap.units import counted, number
from slurmcap.warehouse.history import History

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# A CV for each hour of the day needs several days.
FEWEST_HOURS_FOR_CVS = 7 * 24

_RATES = [Column("Mean an hour", "mean_per_hour"), Column("p95 an hour", "p95_per_hour")]
_CVS = [Column("CV of hourly counts", "hourly_cv"), Column("CV of gaps", "interarrival_cv")]


def build(history: History, review: Review) -> Section:
    tasks, once = review.arrivals, review.arrivals.per_submission
    if not tasks.count:
        return Section("Arrivals", _finding(review))
    classes = tasks.by_class if len(tasks.by_class) > 1 else {}
    by_hour = Table("arrivals_by_hour", "", [*_RATES, *_CVS])
    charts: dict[str, list[Chart]] = {"all": [], "by_class": []}
    if tasks.hours >= 24:
        charts["all"] += [
            _rates_chart("Arrivals by hour of the day", tasks.by_hour_of_day, once.by_hour_of_day),
            _rates_chart("Arrivals by weekday", tasks.by_weekday, once.by_weekday),
        ]
    if tasks.hours >= FEWEST_HOURS_FOR_CVS:
        charts["all"] += _cv_charts("Burstiness", tasks)
        for name in sorted(classes, key=lambda name: -classes[name].count)[:4]:
            charts["by_class"] += _cv_charts(f"Burstiness of {name} jobs,", classes[name])
        for name, own in [("Every task", tasks), *classes.items()]:
            by_hour.add_each({_when(r): r for r in (*own.by_hour_of_day, *own.by_weekday)}, name)
    return Section("Arrivals", _finding(review), [_streams_table(review), by_hour], charts)


def _streams_table(review: Review) -> Table:
    tasks, once = review.arrivals, review.arrivals.per_submission
    columns = [Column("Arrivals", "count"), *_RATES, Column("p95 ÷ mean", "peak_ratio"), *_CVS]
    table = Table("arrivals", "", columns).add("Every task", tasks, is_bold=True)
    table.add_each(tasks.by_class, "By job class")
    table.add_parts({name: pool.arrivals for name, pool in review.pools.items()}, "By pool")
    if once.count != tasks.count:
        table.add_each({"All": once, **once.by_class}, "Each array counted once")
    return table


def _when(rate: Rate) -> str:
    return WEEKDAYS[rate.weekday - 1] if rate.weekday else f"{rate.hour_of_day:02}:00"


def _cv_charts(title: str, own: Rhythm) -> list[Chart]:
    return [
        _cv_chart(f"{title} by hour of the day", own.by_hour_of_day),
        _cv_chart(f"{title} by weekday", own.by_weekday),
    ]


def _finding(review: Review) -> Finding:
    tasks, submissions = review.arrivals, review.arrivals.per_submission
    if tasks.mean_per_hour is None:
        return Finding("Arrival rates are unknown, as no job arrived in the covered time")
    rate = f"{counted(tasks.mean_per_hour, 'job')} an hour on average"
    if tasks.verdict is None:
        return Finding(f"{rate} arrived, over too short a time to tell whether they come in bursts")
    words = {"steady": "fairly evenly", "bursty": "in bursts", "very bursty": "in sharp bursts"}
    headline = f"Work arrived {words[tasks.verdict]}: {rate}"
    if tasks.p95_per_hour:
        headline += f", {number(tasks.p95_per_hour)} in a busy hour"
    details = [
        f"Hourly counts have a CV of {number(tasks.hourly_cv)}, where random (Poisson) arrivals "
        f"would have {number(tasks.poisson_hourly_cv)}. Above 1.5 is bursty, and above 2 a plan "
        "that assumes random arrivals is fiction."
    ]
    if submissions.count < 0.95 * tasks.count and submissions.verdict:
        details.append(
            f"With each array counted once, {number(submissions.mean_per_hour)} submissions "
            f"arrived an hour, with a CV of {number(submissions.hourly_cv)}: "
            f"{words[submissions.verdict]}."
        )
    if (tasks.interarrival_cv or 0) > 2:
        details.append(
            f"Jobs come in clumps: the gaps between them have a CV of "
            f"{number(tasks.interarrival_cv)}, against 1 for random arrivals."
        )
    return Finding(headline, details + _rhythm(tasks))


def _rhythm(pattern: Pattern) -> list[str]:
    if pattern.hours < 14 * 24:
        return []
    hour = max(pattern.by_hour_of_day, key=lambda rate: rate.mean_per_hour).hour_of_day or 0
    day = max(pattern.by_weekday, key=lambda rate: rate.mean_per_hour).weekday or 1
    return [f"The busiest hour starts at {hour:02}:00, and the busiest day is {WEEKDAYS[day - 1]}."]


def _rates_chart(title: str, tasks: Sequence[Rate], submissions: Sequence[Rate]) -> Chart:
    """By hour of the day or by weekday, whichever the rates are."""
    places = [rate.weekday or rate.hour_of_day or 0 for rate in tasks]
    means = [rate.mean_per_hour for rate in tasks]
    chart = Chart(
        title,
        f"Mean arrivals an hour range from {number(min(means))} to {number(max(means))}.",
        _clock_axis(tasks),
        Axis("Jobs an hour"),
    )
    once = [rate.mean_per_hour for rate in submissions]
    if sum(once) < 0.95 * sum(means):
        chart.bars(Key("mean, each array counted once", palette.ACCENT), places, once, 0.8)
        means = [mean - own for mean, own in zip(means, once, strict=True)]
    chart.bars(Key("mean", palette.SKY), places, means, 0.8)
    chart.plot(Key("p95", palette.INK, "dot"), places, [rate.p95_per_hour for rate in tasks])
    return chart


def _cv_chart(title: str, rates: Sequence[Rate]) -> Chart:
    """Both CVs, by hour of the day or by weekday. An unknown one leaves a hole in its line."""
    places = [rate.weekday or rate.hour_of_day or 0 for rate in rates]
    counts, gaps = [rate.hourly_cv for rate in rates], [rate.interarrival_cv for rate in rates]
    # A quiet hour's counts vary widely even where its jobs come at random.
    random_counts = [rate.mean_per_hour**-0.5 if rate.mean_per_hour else None for rate in rates]
    highest = max(filter(None, [*counts, *gaps]), default=0)
    chart = Chart(
        title,
        f"The CV of hourly counts and the CV of gaps, which reach {number(highest)}.",
        _clock_axis(rates),
        Axis("CV", high=max(1, highest) * 1.1),
    )
    chart.dotted_line(Key("hourly counts", palette.ACCENT, "line"), places, counts)
    chart.plot(Key("if arrivals were random", palette.ACCENT, "dashed"), places, random_counts)
    chart.dotted_line(Key("gaps", palette.KINGMAN, "line"), places, gaps)
    chart.level(Key("if arrivals were random", palette.KINGMAN, "dashed"), 1)
    return chart


def _clock_axis(rates: Sequence[Rate]) -> Axis:
    if rates[0].weekday:
        return Axis(ticks={number: day[:3] for number, day in enumerate(WEEKDAYS, 1)})
    return Axis(ticks={hour: f"{hour:02}:00" for hour in range(0, 24, 4)})
