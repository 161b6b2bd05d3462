"""How the plan's method would have done on this cluster's past quarters."""

from statistics import geometric_mean

from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import SECONDS, WORD, Column, Status, Table
from slurmcap.units import counted, times
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section | None:
    tests = review.plan.track_record if review.plan else []
    if not tests:
        return None
    inside, outside = Status("Inside", "met"), Status("Outside", "missed")
    columns = [
        Column("Real", "observed_seconds", SECONDS),
        Column("Predicted", "predicted_seconds", SECONDS),
        Column("Low", lambda own: own.range_seconds[0], SECONDS, is_in_brackets=True),
        Column("High", lambda own: own.range_seconds[1], SECONDS, is_in_brackets=True),
        Column("Its range", lambda own: inside if own.is_in_range else outside, WORD),
        Column("Repeating the quarter before", "repeated_seconds", SECONDS),
    ]
    table = Table("track_record", "p95 wait", columns).add_each({own.quarter: own for own in tests})

    def typical_miss(name: str) -> str:
        ratios = ((getattr(own, name) + 60) / (own.observed_seconds + 60) for own in tests)
        return times(geometric_mean(max(ratio, 1 / ratio) for ratio in ratios))

    held = sum(own.is_in_range for own in tests)
    quarters = counted(len(tests), "past quarter")
    headline = f"Real waits fell inside the predicted range in {held} of {quarters}"
    detail = (
        f"The prediction was typically off by {typical_miss('predicted_seconds')}, and repeating "
        f"the quarter before by {typical_miss('repeated_seconds')}."
    )
    return Section("Track record", Finding(headline, [detail], held < len(tests) / 2), [table])
