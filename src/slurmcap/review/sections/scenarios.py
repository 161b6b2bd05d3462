"""The config's scenarios, beside today."""

from slurmcap.review.compare.page import build_report
from slurmcap.review.results import Review
from slurmcap.review.schema.scenarios import comparison_as_json
from slurmcap.review.section import Section
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section | None:
    if not review.comparison:
        return None
    report, figures = build_report(review.comparison), comparison_as_json(review.comparison)
    return Section(
        "Scenarios", report.finding, [report.overview], figures=report, json=figures.scenarios
    )
