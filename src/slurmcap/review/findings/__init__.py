"""States what each section of the review found, in words that a director can act on."""

from dataclasses import replace

from slurmcap.review.assembly import Review
from slurmcap.review.findings import (
    arrivals,
    causes,
    drift,
    failures,
    fairness,
    formulas,
    hardware,
    ledger,
    quality,
    runtime,
    serving,
    usage,
    waits,
)

# In the order of the page. Each has a template of its name in reports/sections/.
_SECTIONS = {
    "waits": waits.find,
    "causes": causes.find,
    "usage": usage.find,
    "serving": serving.find,
    "ledger": ledger.find,
    "drift": drift.find,
    "fairness": fairness.find,
    "failures": failures.find,
    "hardware": hardware.find,
    "arrivals": arrivals.find,
    "runtime": runtime.find,
    "formulas": formulas.find,
    "quality": quality.find,
}


def with_findings(review: Review) -> Review:
    found = {name: find(review) for name, find in _SECTIONS.items()}
    return replace(review, findings={name: finding for name, finding in found.items() if finding})
