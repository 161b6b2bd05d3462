"""States what each section of the review found, in words that a director can act on."""

from slurmcap.analysis.wording import Finding
from slurmcap.review.assembly import Review
from slurmcap.review.findings import (
    arrivals,
    causes,
    checklist,
    drift,
    failures,
    fairness,
    formulas,
    hardware,
    ledger,
    plan,
    quality,
    replay,
    runtime,
    serving,
    usage,
    waits,
)

# In the order of the page. Each has a template of its name in reports/sections/.
_SECTIONS = {
    "drift": drift.find,
    "forecast": plan.find_forecast,
    "options": plan.find_options,
    "sizing": plan.find_sizing,
    "waits": waits.find,
    "causes": causes.find,
    "usage": usage.find,
    "serving": serving.find,
    "ledger": ledger.find,
    "fairness": fairness.find,
    "failures": failures.find,
    "hardware": hardware.find,
    "arrivals": arrivals.find,
    "runtime": runtime.find,
    "formulas": formulas.find,
    "replay": replay.find,
    "checklist": checklist.find,
    "quality": quality.find,
}


def find_all(review: Review) -> dict[str, Finding]:
    found = {name: find(review) for name, find in _SECTIONS.items()}
    return {name: finding for name, finding in found.items() if finding}
