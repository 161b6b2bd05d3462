"""Makes the plan: forecast, sizing, options and the recommendation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.evidence import MissingEvidence
from slurmcap.analysis.targets import QUESTION
from slurmcap.config import Target
from slurmcap.model.accuracy import Accuracy
from slurmcap.model.fitting import Fitted
from slurmcap.planning.advice import notes, reasons, sizing, wording
from slurmcap.planning.advice.decision import Decision, Lack, decide, find_lack, supported, withheld
from slurmcap.planning.advice.describing import describe, in_pool
from slurmcap.planning.advice.outlook import Outlook, outlooks
from slurmcap.planning.demand.forecast import combined
from slurmcap.planning.options.candidates import Candidates, find_candidates
from slurmcap.planning.options.preparation import prepare
from slurmcap.planning.options.replays import Replays, Work, both, together
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.sweeps import Amounts
from slurmcap.planning.options.weighing import Weighed, weigh
from slurmcap.planning.results import Confidence, Forecast, Plan, PoolPlan, ReplayError, Sizing
from slurmcap.quality.results import Quality
from slurmcap.scenarios.workers import Workers
from slurmcap.serving.demand import measure_serving
from slurmcap.units import duration
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Evidence:
    """What the steps before the plan found."""

    quality: Quality
    explanation: Explanation
    fitted: Fitted
    accuracy: Accuracy
    missing: MissingEvidence


@dataclass(frozen=True)
class _Found:
    candidates: Candidates
    weighed: list[Weighed]
    changes: Amounts
    decision: Decision
    outlooks: dict[str, Outlook]


def make_plan(
    history: History,
    evidence: Evidence,
    workers: Workers,
    target: Target | None = None,
    progress: Callable[[int], None] = lambda replays: None,
) -> Plan:
    """`target` stands for all jobs together, in place of the tiers' own."""
    if evidence.fitted.check.has_failed:
        return _without_replays(history, "failed_check")
    serving = measure_serving(history)
    study = prepare(history, evidence.fitted, evidence.accuracy, evidence.missing, serving, target)
    lack = find_lack(study)
    if lack == "few_jobs" or lack == "no_sizes":
        return replace(_without_replays(history, lack), notes=notes.left_out(evidence.quality))
    if any(check.is_blocking and check.withholds_advice for check in evidence.quality.failed):
        lack = "blocked"
    with workers() as run_all:
        replays = Replays(study.bench, run_all, progress)
        found = replays.finish(_search(study, evidence.explanation, lack))

    decision, weighed = found.decision, found.weighed
    options = [
        describe(
            study, found.candidates, own, weighed[0], is_recommended=own == decision.recommended
        )
        for own in weighed
    ]
    pools = {name: _pool(history, study, found, replays, name) for name in study.pools}
    case = wording.Case(
        study, decision, weighed, options, found.outlooks, sizing.largest(study, replays.done)
    )
    shared = QUESTION if case.is_question else target
    is_advisable = any(pool.supports("advice") for pool in study.pools.values())
    return Plan(
        period=history.period.label,
        cluster=history.period.cluster,
        resource=study.resource,
        verdict=decision.verdict,
        recommendation=wording.recommendation(case),
        reasons=reasons.reasons(case),
        confidence=wording.confidence(case),
        recommended=case.best,
        options=options if is_advisable else [],
        sizing=sizing.summed({name: pool.sizing for name, pool in pools.items()}),
        forecast=combined([pool.forecast for pool in pools.values()], study.resource),
        pools=pools,
        currency=study.config.cost.currency,
        price_assumptions=notes.price_assumptions(study),
        replay_error=_worst_error(pools),
        notes=[*notes.left_out(evidence.quality), *notes.notes(study, serving)],
        is_synthetic=history.period.is_synthetic,
        target=f"{shared.percentile:g}% start within {duration(shared.seconds)}"
        if shared
        else None,
        is_question=case.is_question,
    )


def _search(study: Study, explanation: Explanation, lack: Lack | None) -> Work[_Found]:
    candidates = supported(study, (yield from find_candidates(study, explanation)))
    weighed, changes = yield from both(
        together(weigh(study, choice) for choice in candidates.choices),
        sizing.replay_changes(study, candidates.needed),
    )
    decision = withheld(study, lack) if lack else (yield from decide(study, candidates, weighed))
    nothing, *others = weighed
    if decision.recommended and decision.recommended not in weighed:
        others.append(decision.recommended)
    others.sort(key=lambda own: (len(own.missing), study.shortfall(own.outcome), own.order))
    ahead = yield from outlooks(study, decision)
    return _Found(candidates, [nothing, *others], changes, decision, ahead)


def _pool(history: History, study: Study, found: _Found, replays: Replays, name: str) -> PoolPlan:
    pool, best = study.pools[name], found.decision.recommended
    sweep, outlook = sizing.sweep(study, name, replays.done), found.outlooks.get(name, Outlook())
    verdict, lacking = found.decision.pools[name], found.decision.withheld.get(name)
    is_sized = pool.supports("buy") and not pool.has_unreplayed_miss and lacking != "unreachable"
    own = sizing.size(history, study, name, found.changes[name], sweep) if is_sized else Sizing()
    options = [in_pool(study, found.candidates, each, name) for each in found.weighed]
    return PoolPlan(
        verdict=verdict,
        capacity=pool.capacity,
        node_size=pool.node_size,
        sizing=own,
        forecast=pool.forecast,
        price=pool.price,
        sweep=sweep if is_sized else [],
        replay_error=pool.trust.error,
        runs_out=outlook.runs_out,
        order_by=outlook.order_by,
        outlook=outlook.statement,
        recommended=in_pool(study, found.candidates, best, name) if best else None,
        options=options if pool.supports("advice") else [],
        withheld=lacking,
    )


def _worst_error(pools: dict[str, PoolPlan]) -> ReplayError | None:
    errors = {name: pool.replay_error for name, pool in pools.items() if pool.replay_error}
    if not errors or len(pools) == 1:
        return next(iter(errors.values()), None)
    name = max(errors, key=lambda name: errors[name].measured_factor)
    return replace(errors[name], statement=f"{name}, the worst pool: {errors[name].statement}")


def _without_replays(history: History, lack: Lack) -> Plan:
    return Plan(
        period=history.period.label,
        cluster=history.period.cluster,
        resource=history.period.resource,
        verdict="no_advice",
        recommendation=wording.cannot_advise(lack),
        reasons=[wording.LACKS[lack][1]],
        confidence=Confidence("none", "No option was weighed."),
        recommended=None,
        options=[],
        sizing=Sizing(),
        forecast=Forecast(False, "There is no forecast from this history."),
        pools={},
        currency=history.config.cost.currency,
        is_synthetic=history.period.is_synthetic,
    )
