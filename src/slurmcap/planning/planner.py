"""The plan in four steps: forecast, propose, predict and choose. It makes no sentences."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from slurmcap.model.fitting import Fitted
from slurmcap.planning import choice, left_out, outlook
from slurmcap.planning.choice import Weighed
from slurmcap.planning.left_out import LeftOut, Reason
from slurmcap.planning.odds import YEAR
from slurmcap.planning.option import Option
from slurmcap.planning.options.proposals import hardware_options, policy_options
from slurmcap.planning.predictions import Estimates, Goal, Predictions, side_by_side
from slurmcap.planning.preparation import Evidence
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.planning.sizing import Size, size_pools
from slurmcap.planning.thresholds import SHORTEST_SECONDS
from slurmcap.scenarios.workers import RunAll
from slurmcap.warehouse.history import History

Verdict = Literal["buy", "policy", "nothing", "retire", "unreachable", "one_user", "no_advice"]
# Why a whole history supports no advice. With the first three, nothing can even be replayed.
Lack = Literal[
    "failed_check", "no_sizes", "no_run_times", "no_starts", "few_jobs", "short", "blocked"
]
# A promise that is left out for one of these does not keep the plan from saying that all is well.
HARMLESS: tuple[Reason, ...] = ("condo", "close")


@dataclass(frozen=True)
class Advice:
    goal: Goal  # of the promises that the advice covers
    # Of those whose odds are stated: also the close ones, and all where nothing is recommended.
    stated: Goal
    verdict: Verdict
    left_out: dict[Promise, LeftOut]
    options: list[Weighed]  # doing nothing first, then the cheapest first
    recommended: Weighed | None
    best: Weighed  # the recommended one, or the nearest to it
    without_change: dict[int, Estimates]  # by how far ahead
    with_best: dict[int, Estimates]
    order_by: date | None
    in_use: int  # how far ahead the best is in place, if it is ordered on that day
    # Where next quarter is at risk, and the best is not in place by then.
    until_then: Weighed | None
    full_again: outlook.FullAgain | None
    sizes: dict[str, Size]


def make_plan(
    history: History,
    site: Situation,
    run_all: RunAll,
    count: Callable[[int], None],
    lack: Lack | None,
) -> Advice:
    # 1. The forecast is in `site`. An answer to a question has no margin for risk.
    predictions = Predictions(site, run_all, count)
    risk = 0.5 if site.is_question else site.config.plan.risk
    goal = Goal(predictions, frozenset(site.recorded), risk, predictions.in_year)

    # 2. Propose policies, and then nodes for the promises that are worth spending money on.
    excluded = left_out.before_any_option(goal)
    goal = goal.only(goal.promises - excluded.keys())
    policies = policy_options(goal) if goal.promises else []
    sized, excluded = goal, excluded | left_out.before_buying(goal, _harmless(goal, policies))
    goal = goal.only(goal.promises - excluded.keys())
    is_all_well = all(own.reason == "condo" for own in excluded.values())
    harmless = _harmless(goal, policies)

    def hardware() -> list[Weighed]:
        found = hardware_options(goal, harmless)
        return _predicted(goal, [own for own in found if own.added or is_all_well])

    # 3. Predict each. A search is one replay after another, so the searches go side by side.
    with ThreadPoolExecutor() as beside:
        sizes = beside.submit(copy_context().run, size_pools, history, sized)
        with_nodes = beside.submit(copy_context().run, hardware)
        nothing, *others = *_predicted(goal, [Option(), *policies]), *with_nodes.result()

    # 4. Choose.
    chosen = choice.choose([nothing, *others])
    best = chosen or choice.closest([nothing, *others])
    verdict = "no_advice" if lack else _verdict(chosen, excluded)
    costs = dict(zip(map(id, others), choice.costs(others), strict=True))
    options = [
        nothing,
        *sorted(others, key=lambda own: (bool(own.objection), costs[id(own)], own.size)),
    ]

    recommended = chosen if verdict in ("buy", "policy", "retire", "nothing") else None
    stated = {
        promise
        for promise, own in excluded.items()
        if own.reason == "close" or (recommended is None and own.reason != "condo")
    }
    without_change = outlook.by_quarter(goal, Option(), 0, YEAR)
    order_by = outlook.order_by(goal, best.option)
    in_use = outlook.in_use(goal, best, order_by)
    is_late = best.first > 0 and outlook.first_at_risk(goal, without_change) == 0
    meanwhile = outlook.until_then(goal, harmless) if is_late else None
    return Advice(
        goal=goal,
        stated=goal.only(goal.promises | stated),
        verdict=verdict,
        left_out=excluded,
        options=options,
        recommended=recommended,
        best=best,
        without_change=without_change,
        with_best=outlook.by_quarter(goal, best.option, best.first, max(YEAR, in_use + 1)),
        order_by=order_by,
        in_use=in_use,
        until_then=next((own for own in options if own.option == meanwhile), None),
        full_again=None if site.is_question else outlook.full_again(goal, best, harmless),
        sizes=sizes.result(),
    )


def _predicted(goal: Goal, options: list[Option]) -> list[Weighed]:
    def predict(option: Option) -> Weighed:
        weighed = choice.weigh(goal, option)
        return replace(weighed, growth_absorbed=outlook.growth_absorbed(goal, weighed))

    return side_by_side(predict, options)


def _harmless(goal: Goal, policies: list[Option]) -> list[Option]:
    return [own for own in policies if not choice.weigh(goal, own).harmed]


def cannot_replay(fitted: Fitted) -> Lack | None:
    if fitted.check.has_failed:
        return "failed_check"
    if fitted.workload.jobs.is_empty():
        return "few_jobs"
    if not fitted.workload.has_sizes:
        return "no_sizes"
    return "no_run_times" if fitted.workload.jobs["run_seconds"].max() == 0 else None


def cannot_advise(site: Situation, evidence: Evidence) -> Lack | None:
    if not site.observed.stats().count and site.observed.attempts["has_run"].any():
        return "no_starts"
    if not site.recorded or not site.loads or not site.observed.stats().count:
        return "few_jobs"
    if any(check.is_blocking and check.withholds_advice for check in evidence.quality.failed):
        return "blocked"
    return "short" if site.covered_seconds < SHORTEST_SECONDS else None


def _verdict(chosen: Weighed | None, excluded: dict[Promise, LeftOut]) -> Verdict:
    if chosen is None:
        return "unreachable"
    if chosen.option.added:
        return "buy"
    if chosen.option.policies:
        return "policy"
    if reasons := {own.reason for own in excluded.values()} - {*HARMLESS}:
        return "one_user" if reasons == {"one_user"} else "no_advice"
    return "retire" if chosen.option.nodes else "nothing"
