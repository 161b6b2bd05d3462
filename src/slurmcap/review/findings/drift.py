"""What is different from earlier quarters."""

from slurmcap.analysis.drift import Level
from slurmcap.analysis.drift_wording import label, shown
from slurmcap.analysis.wording import UNIT, Finding, listed, sentence
from slurmcap.review.assembly import Review
from slurmcap.units import percent

_WORSE_WHEN_UP = {"p95_queued_seconds", "job_failure_share", "cluster_failure_share"}


def find(review: Review) -> Finding:
    drift, unit = review.drift, UNIT[review.resource]
    if not drift.by_measure:
        if review.period == "all":
            way_out = "To compare one quarter with those before it, choose it with --quarter."
        elif drift.weeks < drift.least_weeks:
            way_out = f"The period needs {drift.least_weeks} whole weeks of data."
        else:
            way_out = "Ingest an export of the quarters before this one."
        return Finding("There is too little history to show drift", [way_out])
    changes = {n: t.changed_since for n, t in drift.by_measure.items() if t.changed_since}
    if not changes:
        since = listed(drift.earlier_quarters[::-1])
        return Finding(f"Nothing differs from {since} by more than week-to-week noise")

    def change(name: str, before: Level) -> str:
        now = drift.by_measure[name].now
        return (
            f"{sentence(label(name, unit))} went from {shown(name, before.mean)} in "
            f"{before.quarter} to {shown(name, now.mean)}."
        )

    name, before = next(iter(changes.items()))
    amount = f" {percent(abs(before.change))}" if before.change and name.endswith("hours") else ""
    headline = f"{sentence(label(name, unit))} is {before.direction}{amount} since {before.quarter}"
    if others := len(changes) - 1:
        headline += f", and {others} other measure{'s have' if others > 1 else ' has'} moved"
    return Finding(
        headline,
        [change(*pair) for pair in changes.items()],
        is_concern=any(n in _WORSE_WHEN_UP and c.direction == "up" for n, c in changes.items()),
    )
