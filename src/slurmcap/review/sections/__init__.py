"""One module for each section of the page: its figures, finding, tables and charts.

Each has `build(history, review)`, and a template of its name in reports/sections/.
"""

IN_ORDER = (
    "drift",
    "forecast",
    "options",
    "sizing",
    "waits",
    "causes",
    "usage",
    "serving",
    "ledger",
    "fairness",
    "failures",
    "hardware",
    "arrivals",
    "runtime",
    "formulas",
    "replay",
    "checklist",
    "quality",
)
