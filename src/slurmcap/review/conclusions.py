"""Adds what follows from the measures: the checklist, the findings and the memo."""

from dataclasses import replace

from slurmcap.review.assembly import Review
from slurmcap.review.checklist import judge
from slurmcap.review.findings import find_all
from slurmcap.review.memo import write_memo
from slurmcap.warehouse.history import History


def conclude(review: Review, history: History) -> Review:
    review = replace(review, checklist=judge(review, history))
    review = replace(review, findings=find_all(review))
    return replace(review, memo=write_memo(review, history.config))
