"""The steps from a loaded history to a plan and a review."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from slurmcap.config import Resource, Target
from slurmcap.pipeline.comparing import compare_scenarios
from slurmcap.pipeline.replaying import open_earlier, say_replaying
from slurmcap.pipeline.site import Runner, Site, call
from slurmcap.quality.results import Quality
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection, machine_timezone
from slurmcap.warehouse.snapshot import Snapshot, take_snapshot

if TYPE_CHECKING:
    from slurmcap.analysis.causes.summary import Waiting
    from slurmcap.planning.preparation import Evidence
    from slurmcap.review.page import Page
    from slurmcap.review.results import Review
    from slurmcap.review.schema.plan import Plan

    Explained = dict[Resource, Waiting]


def review(
    site: Site, selection: Selection, out: Path, run: Runner = call, *, with_plan: bool = True
) -> "Page":
    """Validates, measures and plans from one period, and writes review.html and review.json."""
    site.progress("Selecting the period")
    with take_snapshot(site.db, site.config, selection) as data:
        evidence, explained = _gather_evidence(site, data, None, run)
        result = run(measure, site, data, evidence, explained)
        if with_plan:
            result = replace(result, plan=_plan(site, data, None, run, evidence))
        if site.config.scenarios:
            step = call if site.workers else run  # as for the plan
            compared = step(
                compare_scenarios, site, data, site.config, evidence.fitted, evidence.missing
            )
            result = replace(result, comparison=compared)
        return run(render, site, data, result, out)


def plan(site: Site, selection: Selection, target: Target | None = None) -> "Plan":
    """The plan alone, without the rest of the review."""
    with take_snapshot(site.db, site.config, selection) as data:
        return _plan(site, data, target, call)


def _gather_evidence(
    site: Site, data: Snapshot, target: Target | None, run: Runner
) -> tuple["Evidence", "Explained"]:
    return run(explain_and_replay, site, data, run(validate, site, data), target)


def _plan(
    site: Site,
    data: Snapshot,
    target: Target | None,
    run: Runner,
    evidence: "Evidence | None" = None,
) -> "Plan":
    from slurmcap.pipeline.plans import FinishedPlan, file_plan

    finished = FinishedPlan(data, target)
    if made := finished.read():
        site.progress("Reusing the plan, as neither the data nor the config has changed")
    else:
        evidence = evidence or _gather_evidence(site, data, target, run)[0]
        # Prefect would send this task's large arguments along with each replay on Dask.
        made = (call if site.workers else run)(weigh_options, site, data, evidence, target)
        finished.write(made)
    return run(file_plan, site, data, made, target)


def validate(site: Site, data: Snapshot) -> Quality:
    """Runs the checks on the period's data."""
    from slurmcap.quality import checks

    site.progress("Checking the data")
    with data.open() as history:
        return checks.validate(history)


def explain_and_replay(
    site: Site, data: Snapshot, quality: Quality, target: Target | None
) -> tuple["Evidence", "Explained"]:
    """Finds why jobs waited, and fits the replay."""
    from slurmcap.analysis.causes import explain
    from slurmcap.analysis.causes.summary import summarise
    from slurmcap.analysis.evidence import find_missing_evidence
    from slurmcap.analysis.recorded import read_recorded
    from slurmcap.compiling import compiling_meanwhile
    from slurmcap.model.fitting import fit
    from slurmcap.planning.preparation import Evidence

    with data.open() as history:
        with compiling_meanwhile("replay", site.progress):
            site.progress("Explaining the waits")
            recorded = read_recorded(history)
            explanation = explain(history, recorded)
            explained, missing = {}, {}
            for resource in history.resources:
                own = history.of(resource)
                explained[resource] = summarise(own, recorded, explanation)
                missing[resource] = find_missing_evidence(own, recorded, explanation, target)
        say_replaying(site)
        fitted = fit(history, recorded, explanation)
    return Evidence(quality, explanation, fitted, missing), explained


def measure(site: Site, data: Snapshot, evidence: "Evidence", explained: "Explained") -> "Review":
    """Measures each resource's arrivals, waits and use, and tests the formulas and the replay."""
    from slurmcap.analysis import measures
    from slurmcap.analysis.comparison import compare
    from slurmcap.model.accuracy import measure_accuracy
    from slurmcap.review.results import assemble

    site.progress("Measuring")
    quality, reviews = evidence.quality, []
    with data.open() as history:
        with open_earlier(data) as earlier:
            accuracy = measure_accuracy(history, evidence.fitted, earlier)
        for resource, waiting in explained.items():
            own, missing = history.of(resource), evidence.missing[resource]
            measured = measures.measure(own)
            reviews.append(
                assemble(own, quality, measured, compare(own), waiting, accuracy, missing)
            )
    return replace(reviews[0], others=tuple(reviews[1:]))


def weigh_options(
    site: Site, data: Snapshot, evidence: "Evidence", target: Target | None
) -> "Plan":
    """Replays the options, and makes the plan."""
    from slurmcap.pipeline.plans import earlier_plan
    from slurmcap.review.advice.plan import write_plan
    from slurmcap.scenarios.workers import Workers, threads

    def progress(count: int) -> None:
        site.progress(f"Weighing the options: {count} replays")

    workers: Workers = partial(threads, site.config.machine.threads)
    if site.workers:
        workers = partial(site.workers, data.period.label)
    with data.open() as history:
        earlier = None if target else earlier_plan(data)
        return write_plan(history, evidence, workers, target, earlier, progress)


def render(site: Site, data: Snapshot, result: "Review", out: Path) -> "Page":
    """Builds the sections, and writes review.html and review.json."""
    from slurmcap.review.page import build_page, write_page

    site.progress("Drawing the charts")
    with data.open() as history:
        page = build_page(history, result)
    write_page(page, out)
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
    return template.render(proposal=proposal)
