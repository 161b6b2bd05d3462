"""The steps from a loaded history to a review."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from slurmcap.pipeline.planning import weigh_options
from slurmcap.pipeline.replaying import REPLAYING, open_earlier
from slurmcap.pipeline.site import Runner, Site, call
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection, machine_timezone

if TYPE_CHECKING:
    from slurmcap.review.page import Page


def review(
    site: Site, selection: Selection, out: Path, run: Runner = call, *, with_plan: bool = True
) -> "Page":
    """Validates, measures and plans from one period, and writes review.html and review.json."""
    from slurmcap.analysis.causes import explain
    from slurmcap.analysis.causes.summary import summarise
    from slurmcap.analysis.comparison import compare
    from slurmcap.analysis.evidence import find_missing_evidence
    from slurmcap.analysis.measures import measure
    from slurmcap.analysis.recorded import read_recorded
    from slurmcap.planning.accuracy import measure_accuracy
    from slurmcap.planning.fitting import fit
    from slurmcap.planning.planner import Evidence
    from slurmcap.quality.checks import validate
    from slurmcap.review.page import build_page, write_page
    from slurmcap.review.results import assemble

    site.progress("Selecting the period")
    with open_period(site.db, site.config, selection) as history:
        site.progress("Checking the data")
        quality = run(validate, history)
        site.progress("Measuring")
        measures = run(measure, history)
        site.progress("Explaining the waits")
        recorded = run(read_recorded, history)
        explanation = run(explain, history, recorded)
        waiting = run(summarise, history, recorded, explanation)
        missing = run(find_missing_evidence, history, recorded, explanation)
        site.progress("Comparing with the formulas")
        comparison = run(compare, history)
        site.progress(REPLAYING)
        fitted = run(fit, history, recorded, explanation)
        with open_earlier(site, selection, history.period) as earlier:
            accuracy = run(measure_accuracy, history, fitted, earlier)
        result = assemble(history, quality, measures, comparison, waiting, accuracy, missing)
        if with_plan:
            evidence = Evidence(quality, explanation, fitted, accuracy, missing)
            # Tasks on other machines are sent their parent task, and this one holds the database.
            step = call if site.workers else run
            result = replace(result, plan=step(weigh_options, site, history, evidence))
        site.progress("Drawing the charts")
        page = run(build_page, history, result)
    run(write_page, page, out)
    site.share(out / "review.html", out / "review.json")
    return page


def propose_config(site: Site, cluster: str | None) -> str:
    """The text of a slurmcap.toml that fits the loaded history."""
    from slurmcap.analysis.proposal import propose, propose_without_data
    from slurmcap.review.templates import environment

    if site.db.exists():
        with open_period(site.db, site.config, Selection(cluster, quarter="all")) as history:
            proposal = propose(history)
    else:
        proposal = propose_without_data(machine_timezone())
    template = environment().get_template("slurmcap.toml.j2")
    return template.render(proposal=proposal, unit=proposal.resource.upper())
