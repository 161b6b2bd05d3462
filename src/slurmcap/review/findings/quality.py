"""What the checks on the data found."""

from slurmcap.analysis.wording import Finding
from slurmcap.review.assembly import Review
from slurmcap.units import counted


def find(review: Review) -> Finding:
    quality = review.quality
    made = sum(check.status != "not_checked" for check in quality.checks)
    details = [
        f"{check.problem}." + (f" In doubt: {check.doubt}." if check.doubt else "")
        for check in quality.failed
    ]
    if quality.status == "passed":
        return Finding(f"The data passed all {made} checks")
    if quality.status == "warned":
        warnings = counted(len(quality.failed), "warning")
        return Finding(f"The data passed every blocking check, with {warnings}", details)
    blocking = counted(sum(check.is_blocking for check in quality.failed), "blocking check")
    return Finding(f"The data failed {blocking}", details, is_concern=True)
