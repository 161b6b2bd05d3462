"""The steps from a loaded history and some scenarios to their comparison."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from slurmcap.config import Resource, load_scenarios
from slurmcap.config.scenarios import ScenarioFile
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import write_text
from slurmcap.pipeline.replaying import say_replaying
from slurmcap.pipeline.site import Site
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.snapshot import Snapshot, take_snapshot

if TYPE_CHECKING:
    from slurmcap.analysis.evidence import MissingEvidence
    from slurmcap.model import Model, Workload
    from slurmcap.model.fitting.fitted import Fitted
    from slurmcap.scenarios.comparison import Comparison


def compare(site: Site, selection: Selection, file: Path | None, page: Path) -> "Comparison":
    """The scenarios of a file, or else of the config. Any mistake in them stops it."""
    asked = _asked(site, file)
    from slurmcap.analysis.causes import explain
    from slurmcap.analysis.evidence import find_missing_evidence
    from slurmcap.analysis.recorded import read_recorded
    from slurmcap.model.fitting import fit
    from slurmcap.review.compare.page import as_html
    from slurmcap.scenarios.comparison import read_questions

    def refuse_mistakes(model: "Model", workload: "Workload") -> None:
        if not workload.jobs["is_arrival"].any():
            raise SlurmcapError(
                f"No job that arrived in {data.period.label} ran or queued, so there is nothing to "
                "compare.\nChoose another with --quarter, or export sizes and run times."
            )
        if mistakes := read_questions(history, asked, model, workload).mistakes:
            raise SlurmcapError("\n\n".join(mistakes))
        say_replaying(site)

    site.progress("Reading the period")
    with take_snapshot(site.db, site.config, selection) as data, data.open() as history:
        recorded = read_recorded(history)
        explanation = explain(history, recorded)
        fitted = fit(history, recorded, explanation, before_replay=refuse_mistakes)
        missing = {
            own: find_missing_evidence(history.of(own), recorded, explanation, None)
            for own in history.resources
        }
        result = compare_scenarios(site, data, asked, fitted, missing)
    write_text(page, as_html(result))
    site.share(page)
    return result


def compare_scenarios(
    site: Site,
    data: Snapshot,
    asked: ScenarioFile,
    fitted: "Fitted",
    missing: Mapping[Resource, "MissingEvidence"],
) -> "Comparison":
    """Predicts and prices each scenario. One with a mistake is listed, and costs no other."""
    from slurmcap.scenarios import comparison
    from slurmcap.scenarios.workers import Workers, threads

    def progress(done: int, total: int) -> None:
        site.progress(f"Comparing the scenarios: {done} of {total}")

    workers: Workers = partial(threads, site.config.machine.threads)
    if site.workers:
        workers = partial(site.workers, data.period.label)
    site.progress("Comparing the scenarios")
    with data.open() as history:
        questions = comparison.read_questions(history, asked, fitted.model, fitted.workload)
        return comparison.compare(history, fitted, missing, questions, workers, progress)


def _asked(site: Site, file: Path | None) -> ScenarioFile:
    """A file may use the config's hardware, and its own takes the place of any of the same name."""
    own = load_scenarios(file) if file else site.config
    if not own.scenarios:
        raise SlurmcapError(
            f"{file or 'The config'} has no scenarios.\n"
            'Start each with [[scenarios]] and a name = "...", or name a file that has some.'
        )
    hardware = {each.name: each for each in (*site.config.hardware, *own.hardware)}
    return ScenarioFile(hardware=tuple(hardware.values()), scenarios=own.scenarios)
