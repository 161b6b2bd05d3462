"""From a history and its fitted model to the plan that is printed, shown and stored."""

from collections.abc import Callable
from dataclasses import replace
from zoneinfo import ZoneInfo

import polars as pl

from slurmcap.config import Target
from slurmcap.planning import odds, planner
from slurmcap.planning.planner import HARMLESS, Advice, Lack
from slurmcap.planning.preparation import Evidence, read_situation
from slurmcap.review import gaps
from slurmcap.review.advice import alternatives, left_out, notes, options, pools, reasons
from slurmcap.review.advice.confidence import confidence
from slurmcap.review.advice.demand import describe_forecast
from slurmcap.review.advice.earlier import Stored, follow_up
from slurmcap.review.advice.headline import headline
from slurmcap.review.schema.plan import Confidence, Forecast, FullAgain, PastTest, Plan
from slurmcap.scenarios.workers import Workers
from slurmcap.serving.demand import measure_serving
from slurmcap.units import duration
from slurmcap.warehouse.history import History
from slurmcap.warehouse.quarters import Quarter


def write_plan(
    history: History,
    evidence: Evidence,
    workers: Workers,
    target: Target | None = None,
    earlier: Stored | None = None,
    count: Callable[[int], None] = lambda replays: None,
) -> Plan:
    """`target` stands for all jobs together, in place of the tiers' own."""
    if lack := planner.cannot_replay(evidence.fitted):
        return _without_advice(history, evidence, lack, [])
    serving, zone = measure_serving(history), ZoneInfo(history.period.timezone)
    site = read_situation(history, evidence, serving, target)
    waits, main = site.earlier_waits, site.resources[0]
    tests = _past_tests(waits.filter(resource=main), site.quarters[0].shifted(-1), zone)
    history.free_memory()
    lack = planner.cannot_advise(site, evidence)
    plan = _without_advice(history, evidence, lack or "few_jobs", tests)
    if lack == "few_jobs":
        return plan
    with workers() as run_all:
        advice = planner.make_plan(history, site, run_all, count, lack)
        described = [options.describe(advice, own) for own in advice.options]
        by_pool = {name: pools.describe_pool(advice, name) for name in site.loads}
        said = {} if lack else _sentences(advice, tests)

    promises, deciding = site.judge.promises[main], left_out.deciding_gaps(advice)
    shared = (
        next(iter(promises.targets.values())) if promises.is_shared and promises.targets else None
    )
    best, missing = (
        described[advice.options.index(advice.best)],
        [g for own in site.missing.values() for g in own.gaps],
    )
    has_no_evidence = not advice.goal.promises and any(site.missing[main].overturns("advice"))
    plan = plan.model_copy(
        update={
            "target": shared and _in_words(shared),
            "is_question": site.is_question,
            "targets": {
                n: _in_words(t)
                for own in site.judge.promises.values()
                for n, t in own.targets.items()
            },
            "verdict": advice.verdict,
            "recommended": best if advice.recommended else None,
            "closest": best if advice.verdict == "unreachable" else None,
            "options": [] if has_no_evidence else described,
            "promises": [
                pools.describe_promise(advice, own, waits, zone)
                for own in reasons.most_at_risk(advice)
            ],
            "sizing": pools.summed_sizing([by_pool[name].sizing for name in site.pools_of(main)]),
            "forecast": describe_forecast(site, main, site.pools_of(main)),
            "pools": by_pool,
            "prices": notes.prices(site),
            "price_assumptions": notes.price_assumptions(site),
            "notes": [
                *gaps.in_full([g for g in missing if g not in deciding]),
                *plan.notes,
                *notes.notes(advice, serving),
            ],
            **said,
        }
    )
    if deciding:
        plan.recommendation += f" {gaps.what_to_export(deciding)}"
        plan.reasons += gaps.in_full(deciding)[1:]
    plan.previous = follow_up(site, earlier, plan) if earlier else None
    return plan


def _sentences(advice: Advice, tests: list[PastTest]) -> dict[str, object]:
    is_advice = advice.recommended is not None or advice.verdict == "unreachable"
    return {
        "recommendation": headline(advice),
        "reasons": reasons.reasons(advice),
        "confidence": confidence(advice, tests),
        "order_by": advice.order_by if is_advice else None,
        "until_then": (meanwhile := reasons.until_then(advice)),
        "until_then_option": meanwhile and advice.until_then and advice.until_then.option.name,
        "full_again": _full_again(advice),
        "left_out": [
            line for reason, line in left_out.in_words(advice) if is_advice or reason in HARMLESS
        ],
        "why_not_cheaper": alternatives.why_not_cheaper(advice),
        "interrupts": alternatives.interrupts(advice),
    }


def _full_again(advice: Advice) -> FullAgain | None:
    if (own := advice.full_again) is None:
        return None
    p95 = options.overall_p95(advice.goal.situation, replace(advice.best, outcome=own.outcome))
    return FullAgain(
        growth=own.growth,
        p95_seconds=p95 and round(p95.seconds, 1),
        meets_targets=own.is_met,
        policy=own.policy and own.policy.name,
        statement=reasons.full_again(advice, own),
    )


def _past_tests(waits: pl.DataFrame, latest: Quarter, zone: ZoneInfo) -> list[PastTest]:
    return [
        PastTest(
            quarter=own.quarter,
            predicted_seconds=own.predicted.seconds,
            range_seconds=own.predicted.range_seconds,
            repeated_seconds=own.repeated_seconds,
            observed_seconds=own.observed_seconds,
            is_in_range=own.is_in_range,
        )
        for own in odds.past_tests(waits, latest, zone)
    ]


def _in_words(target: Target) -> str:
    return f"{target.percentile:g}% start within {duration(target.seconds)}"


def _without_advice(
    history: History, evidence: Evidence, lack: Lack, tests: list[PastTest]
) -> Plan:
    period, config = history.period, history.config
    cause, way_out = left_out.LACKS[lack]
    return Plan(
        period=period.label,
        cluster=period.cluster,
        resource=period.resource,
        is_synthetic=period.is_synthetic,
        currency=config.cost.currency,
        risk=config.plan.risk,
        budget=config.plan.budget,
        verdict="no_advice",
        recommendation=f"{left_out.NO_ADVICE}: {cause}.",
        reasons=[way_out],
        confidence=Confidence(level="none", statement="No option is recommended."),
        forecast=Forecast(statement="There is no forecast from this history."),
        track_record=tests,
        notes=notes.failed_checks(evidence.quality),
    )
