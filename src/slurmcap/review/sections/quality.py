"""What the checks on the data found."""

from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import WORD, Column, Status, Table
from slurmcap.units import counted
from slurmcap.warehouse.history import History

_RESULTS = {
    "passed": Status("Passed", "met"),
    "failed": Status("Failed", "missed"),
    "not_checked": Status("Nothing to check"),
}


def build(history: History, review: Review) -> Section:
    checks = Table(
        "checks",
        "Check",
        [
            Column("Result", lambda check: _RESULTS[check.status], WORD),
            Column("If it fails", lambda check: "blocks" if check.is_blocking else "warns", WORD),
        ],
    )
    for check in review.quality.checks:
        checks.add(check.check, check)
    files = Table(
        "files",
        "File",
        [
            Column("Format", "format", WORD),
            Column("Times read as", "timezone", WORD),
            Column("Rows", "input_rows"),
            Column("Rejected", "unreadable_rows"),
        ],
    )
    for file in review.files:
        files.add(file.file, file)
    return Section("Data quality", _finding(review), [checks, files])


def _finding(review: Review) -> Finding:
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
        return Finding(f"The data is fit to use, with {warnings}", details)
    blocking = counted(sum(check.is_blocking for check in quality.failed), "blocking check")
    return Finding(f"The data failed {blocking}", details, is_concern=True)
