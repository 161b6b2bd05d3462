"""What is different from earlier quarters."""

from slurmcap.analysis.drift import Trend
from slurmcap.analysis.drift_wording import label, shown
from slurmcap.analysis.wording import UNIT, Finding, listed, sentence
from slurmcap.review.assembly import Review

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
    earlier = listed(drift.earlier_quarters[::-1])
    changes = {name: trend for name, trend in drift.by_measure.items() if trend.direction}
    if not changes:
        return Finding(f"Nothing differs from {earlier} by more than week-to-week noise")

    def change(name: str, trend: Trend) -> str:
        before, now = shown(name, trend.earlier_mean), shown(name, trend.now.mean)
        return f"{sentence(label(name, unit))} went from {before} to {now}."

    name, first = next(iter(changes.items()))
    headline = (
        f"{sentence(label(name, unit))} is {first.direction} from "
        f"{shown(name, first.earlier_mean)} in {earlier} to {shown(name, first.now.mean)}"
    )
    others = [change(*pair) for pair in list(changes.items())[1:]]
    return Finding(
        headline,
        others or ["Nothing else differs by more than week-to-week noise."],
        is_concern=any(n in _WORSE_WHEN_UP and t.direction == "up" for n, t in changes.items()),
    )
