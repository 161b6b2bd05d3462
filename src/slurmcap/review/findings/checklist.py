"""How many of the usual practices this cluster follows."""

from collections import Counter

from slurmcap.analysis.wording import Finding
from slurmcap.review.assembly import Review


def find(review: Review) -> Finding:
    counts = Counter(item.status for item in review.checklist.values())
    headline = f"{counts['met']} of {counts.total()} good practices are met"
    if counts["unknown"]:
        headline += f", and {counts['unknown']} cannot be judged from the data"
    return Finding(headline)
