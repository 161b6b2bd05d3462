"""The steps from a loaded history to a plan."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from slurmcap.config import Target
from slurmcap.errors import SlurmcapError
from slurmcap.pipeline.replaying import REPLAYING, open_earlier
from slurmcap.pipeline.site import Site
from slurmcap.warehouse.history import History, open_period
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.quarters import Quarter

if TYPE_CHECKING:
    from slurmcap.planning.planner import Evidence
    from slurmcap.planning.results import Plan


def plan(site: Site, selection: Selection, target: Target | None = None) -> "Plan":
    """The plan alone, without the rest of the review."""
    from slurmcap.analysis.causes import explain
    from slurmcap.analysis.evidence import find_missing_evidence
    from slurmcap.analysis.recorded import read_recorded
    from slurmcap.planning.accuracy import measure_accuracy
    from slurmcap.planning.fitting import fit
    from slurmcap.planning.planner import Evidence
    from slurmcap.quality.checks import validate

    with open_period(site.db, site.config, selection) as history:
        site.progress("Checking the data")
        quality = validate(history)
        site.progress(REPLAYING)
        recorded = read_recorded(history)
        explanation = explain(history, recorded)
        fitted = fit(history, recorded, explanation)
        with open_earlier(site, selection, history.period) as earlier:
            accuracy = measure_accuracy(history, fitted, earlier)
        missing = find_missing_evidence(history, recorded, explanation, target)
        evidence = Evidence(quality, explanation, fitted, accuracy, missing)
        return weigh_options(site, history, evidence, target)


def weigh_options(
    site: Site, history: History, evidence: "Evidence", target: Target | None = None
) -> "Plan":
    """Makes the plan. A quarter's is held against the one before, and kept for the next."""
    from slurmcap.planning import stored
    from slurmcap.planning.options.replays import threads
    from slurmcap.planning.planner import make_plan
    from slurmcap.review.withholding import supported_plan

    config = site.config
    workers = site.workers or partial(threads, config.machine.threads)
    made = make_plan(
        history,
        evidence,
        workers,
        target,
        lambda count: site.progress(f"Weighing the options: {count} replays"),
    )
    made = supported_plan(made, evidence.missing)
    if history.period.kind != "quarter":
        return made
    quarter = Quarter.parse(history.period.label, config.first_month)
    filed = replace(made, cluster=history.real_cluster)
    made = replace(made, previous=stored.score_previous(filed, quarter, config.archive))
    if target is None and made.forecast.is_available:
        try:
            stored.store(replace(filed, previous=made.previous), config.archive)
            site.share_archive()
        except SlurmcapError as error:
            problem = str(error).partition("\n")[0]
            note = f"{problem} So the next review cannot score this forecast."
            return replace(made, notes=[*made.notes, note])
    return made
