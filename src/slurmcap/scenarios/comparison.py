"""Sets the site's scenarios beside today."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from slurmcap.analysis.evidence import MissingEvidence
from slurmcap.analysis.prices import cost_of
from slurmcap.analysis.targets import promises_of
from slurmcap.analysis.waits import read_tiers
from slurmcap.cluster.scenario import Scenario
from slurmcap.config import Resource
from slurmcap.config.scenarios import TODAY, ScenarioEntry, ScenarioFile
from slurmcap.errors import SlurmcapError
from slurmcap.model import Model, Workload
from slurmcap.model.fitting.fitted import Fitted
from slurmcap.model.record import Check
from slurmcap.quality.rules import rule_warnings
from slurmcap.scenarios.aliased import with_aliases
from slurmcap.scenarios.entries import as_scenario, at_speed_one
from slurmcap.scenarios.lines import Change, change_between
from slurmcap.scenarios.outcome import Outcomes, Predictor
from slurmcap.scenarios.price import Price, price_of
from slurmcap.scenarios.promises import any_miss_probability
from slurmcap.scenarios.workers import Workers
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Questions:
    """The site's entries, as they fit one period."""

    asked: ScenarioFile
    scenarios: list[tuple[ScenarioEntry, Scenario]] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Compared:
    entry: ScenarioEntry
    scenario: Scenario
    price: Price
    change: Change
    outcomes: Outcomes
    at_speed_one: Outcomes | None = None  # where it rests on the site's figures for speed

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def miss_probability(self) -> float | None:
        return any_miss_probability(
            verdict for own in self.outcomes.values() for verdict in own.promises.values()
        )


@dataclass(frozen=True)
class Comparison:
    cluster: str
    period: str
    is_synthetic: bool
    is_anonymized: bool
    resources: tuple[Resource, ...]  # the main one first
    currency: str
    today: Compared
    scenarios: list[Compared]
    mistakes: list[str]
    config_warnings: list[str]
    check: Check
    missing: Mapping[Resource, MissingEvidence]
    has_recorded_waits: bool
    not_modelled: list[str]
    changed_since: list[str]  # the settings that are no longer as they were in the period


def read_questions(
    history: History, asked: ScenarioFile, model: Model, workload: Workload
) -> Questions:
    """Finds the mistakes of all entries at once, and replays nothing."""
    aliases = history.hidden and history.hidden.aliases
    found = Questions(with_aliases(asked, aliases) if aliases else asked)
    for entry in found.asked.scenarios:
        try:
            scenario = as_scenario(entry, found.asked.hardware, model, workload)
            found.scenarios.append((entry, scenario))
        except SlurmcapError as error:
            mistake = f"Scenario {entry.name!r}: {error}"
            found.mistakes.append(aliases.in_message(mistake) if aliases else mistake)
    return found


def compare(
    history: History,
    fitted: Fitted,
    missing: Mapping[Resource, MissingEvidence],
    questions: Questions,
    workers: Workers,
    progress: Callable[[int, int], object],
) -> Comparison:
    model, resources, asked = fitted.model, history.resources, questions.asked
    promises = {own: promises_of(read_tiers(history.of(own))) for own in resources}
    costs = {own: cost_of(history, own) for own in resources}
    named = [(ScenarioEntry.model_construct(name=TODAY), Scenario()), *questions.scenarios]

    distinct: list[Scenario] = []  # a scenario holds dicts, so it has no hash
    for _, scenario in named:
        for each in (scenario, at_speed_one(scenario)):
            distinct += [each] * (each not in distinct)
    predictor = Predictor(model, fitted.workload, promises, missing)
    with workers() as run_all:
        outcomes = run_all(predictor, distinct, lambda done: progress(done, len(distinct)))

    def compared(entry: ScenarioEntry, scenario: Scenario) -> Compared:
        slower = at_speed_one(scenario)
        return Compared(
            entry,
            scenario,
            price_of(scenario, model, asked.hardware, costs),
            change_between(model.settings, scenario.settings or model.settings),
            outcomes[distinct.index(scenario)],
            outcomes[distinct.index(slower)] if slower != scenario else None,
        )

    today, *scenarios = (compared(*each) for each in named)
    since = model.last_settings.differences(model.settings)
    return Comparison(
        cluster=history.period.cluster,
        period=history.period.label,
        is_synthetic=history.period.is_synthetic,
        is_anonymized=history.hidden is not None,
        resources=resources,
        currency=history.config.cost.currency,
        today=today,
        scenarios=scenarios,
        mistakes=questions.mistakes,
        config_warnings=rule_warnings(history, "tiers", "pools", "groups", "review.exclude"),
        check=fitted.check,
        missing=missing,
        has_recorded_waits=bool(fitted.observed.stats().count),
        not_modelled=sorted({row.name for row in model.not_modelled}),
        changed_since=sorted({key.name for key, _, _ in since}),
    )
