"""How bursty the arrivals were."""

from slurmcap.analysis.arrivals import Pattern
from slurmcap.analysis.wording import WEEKDAYS, Finding
from slurmcap.review.assembly import Review
from slurmcap.units import counted, number


def find(review: Review) -> Finding:
    tasks, submissions = review.arrivals, review.arrivals.per_submission
    if tasks.mean_per_hour is None:
        return Finding("Arrival rates are unknown, as no job arrived in the covered time")
    rate = f"{counted(tasks.mean_per_hour, 'job')} an hour on average"
    if tasks.verdict is None:
        return Finding(f"{rate} arrived, over too short a time to judge their burstiness")
    words = {"steady": "not bursty by the hour", "bursty": "bursty", "very bursty": "very bursty"}
    headline = f"Arrivals were {words[tasks.verdict]}: {rate}"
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
