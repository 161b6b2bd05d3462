"""The one page that a director reads: what to do, what it costs and how sure that is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from slurmcap.analysis.waits import Tier
from slurmcap.config import Config, Resource
from slurmcap.config.review import EXCLUDED_TIER, Exclusion
from slurmcap.phrases import listed, sentence
from slurmcap.review import gaps
from slurmcap.review.advice.notes import failed_checks
from slurmcap.review.advice.words import promised
from slurmcap.review.chart import Chart
from slurmcap.review.memo_chart import memo_chart
from slurmcap.review.results import Review
from slurmcap.review.schema.plan import Plan
from slurmcap.review.section import Section
from slurmcap.units import counted, long_date, number
from slurmcap.warehouse.history import History

MOST_PROMISES = 6  # that fit on a page. The sections that follow have the rest.

Sections = Mapping[Resource, Mapping[str, Section]]


@dataclass(frozen=True)
class KeptPromise:
    tier: str
    jobs: str | None  # "CPU jobs", where there are both kinds
    promise: str
    tally: str  # how many of how many waited too long
    is_met: bool | None  # None where the long waits may have been holds
    remark: str | None

    @property
    def label(self) -> str:
        if self.tier == "all":
            return self.jobs or "All jobs"
        return f"“{self.tier}” {self.jobs or 'jobs'}"


@dataclass(frozen=True)
class Memo:
    """In the order in which it is read."""

    headline: str
    terms: str | None  # the few words that the memo cannot do without
    reasons: list[str]
    has_slurm_lines: bool
    chart: Chart | None
    since_last: str | None
    promises: list[KeptPromise]
    more_promises: int
    scope: str | None  # what the advice leaves out
    who_used: str | None
    alternatives_heading: str
    alternatives: list[str]
    confidence: str | None
    notes: list[str]
    exclusions: list[str]
    small_print: list[str]
    is_anonymized: bool


def write_memo(history: History, review: Review, sections: Sections) -> Memo:
    plan, promises, config = review.plan, _promises(review), history.config
    headline, reasons = _advice(plan) if plan else _record(review, sections)
    # The headline says what to export if any figure or verdict below it had to be withheld.
    all_gaps = [gap for own in review.resources.values() for gap in own.missing_evidence.gaps]
    decisive = [gap for gap in all_gaps if {"missed", "utilization"} & {*gap.overturns}]
    if decisive and not any(gaps.is_named(gap, headline) for gap in all_gaps):
        headline = f"{headline} {gaps.what_to_export(decisive)}"
        reasons = [*reasons, *gaps.explained(decisive)[:1]]
    departments = sections[review.resource].get("departments")
    return Memo(
        headline=headline,
        terms=_terms(headline, promises),
        reasons=reasons,
        has_slurm_lines=bool(plan and plan.to_apply),
        chart=memo_chart(review, config.first_month),
        since_last=plan.previous.statement if plan and plan.previous else None,
        promises=promises[:MOST_PROMISES],
        more_promises=len(promises[MOST_PROMISES:]),
        scope=(plan and " ".join(plan.left_out)) or None,
        who_used=f"{departments.finding.headline}." if departments and departments.tables else None,
        alternatives_heading="Why nothing cheaper"
        if plan and plan.verdict == "buy"
        else "What it saves and costs",
        alternatives=_alternatives(plan) if plan else [],
        confidence=plan.confidence.statement if plan else None,
        notes=list(config.review.notes.get(review.period, ())),
        exclusions=[
            text
            for each in config.review.exclude
            if (text := _exclusion_in_words(each, review, config))
        ],
        small_print=_small_print(review, config, headline),
        is_anonymized=config.review.anonymize,
    )


def _advice(plan: Plan) -> tuple[str, list[str]]:
    later = [plan.until_then, plan.full_again.statement if plan.full_again else None]
    return plan.recommendation, [*plan.reasons, *filter(None, later)]


def _terms(headline: str, promises: list[KeptPromise]) -> str | None:
    models = list(dict.fromkeys(re.findall(r"\b([A-Z]+\d+[A-Z]?) (?:nodes? \(\S+ )?GPU", headline)))
    meanings = {
        "A node is one server.": re.search(r"\bnodes?\b", headline),
        f"{listed(models)} {'are models' if models[1:] else 'is a model'} of GPU.": models,
        "Names in quotes are the centre's labels for kinds of job.": any(
            own.tier != "all" for own in promises
        ),
    }
    return " ".join(text for text, is_used in meanings.items() if is_used) or None


def _alternatives(plan: Plan) -> list[str]:
    losers = (
        plan.recommended.who_waits_longer[:1] if plan.recommended and not plan.is_question else []
    )
    return [line for line in (plan.why_not_cheaper, plan.interrupts, *losers) if line]


def _record(review: Review, sections: Sections) -> tuple[str, list[str]]:
    """What happened, for a memo with no plan."""

    def said(resource: Resource, *names: str) -> list[str]:
        own = sections[resource]
        return [f"{own[name].finding.headline}." for name in names if name in own]

    if not review.has_resources:
        return said(review.resource, "waits")[0], said(review.resource, "causes", "usage")

    def of_each(*names: str) -> list[str]:
        reviews = review.resources.values()
        return [" ".join([f"{own.unit} jobs:", *said(own.resource, *names)]) for own in reviews]

    return _promises_kept(review) or " ".join(of_each("waits")), of_each("causes", "usage")


def _promises_kept(review: Review) -> str | None:
    """None unless each resource has promises, and each of those a verdict."""
    reviews = review.resources.values()
    verdicts = [[promise.is_met for promise in own.waits.promises.values()] for own in reviews]
    if not all(own and None not in own for own in verdicts):
        return None
    if all(map(all, verdicts)):
        return "Every promise about waits was kept, for GPU jobs and for CPU jobs."
    counts = [
        f"{own.count(False) or 'none'} of {len(own)} for {each.unit} jobs"
        for each, own in zip(reviews, verdicts, strict=True)
    ]
    return f"Promises about waits that were missed: {listed(counts)}."


def _promises(review: Review) -> list[KeptPromise]:
    """In the tiers' order, but those that were missed first if not all of them fit."""
    promises = [
        KeptPromise(
            tier=name,
            jobs=f"{each.unit} jobs" if review.has_resources else None,
            promise=_promise(each.tiers[name]),
            tally=_tally(each, name),
            is_met=own.is_met,
            remark=(caveat := _caveat(each, name)) and f"{sentence(caveat)}.",
        )
        for each in review.resources.values()
        for name, own in each.waits.promises.items()
        if own.is_met is not None or own.may_be_holds
    ]
    if len(promises) <= MOST_PROMISES:
        return promises
    return sorted(promises, key=lambda own: [False, None, True].index(own.is_met))


def _promise(tier: Tier) -> str:
    return f"{tier.target_percentile:g}% start within {promised(tier.target_seconds or 0)}"


def _tally(review: Review, tier: str) -> str:
    own = review.waits.promises[tier]
    count = own.count + own.unserved_past_target
    if own.is_met is None:
        return f"There were {counted(count, 'job')}."
    late = round(count * (1 - (review.waits.by_tier[tier].within_target_share or 0)))
    return f"Of {counted(count, 'job')}, {number(late) if late else 'none'} waited longer."


def _caveat(review: Review, tier: str) -> str | None:
    own = review.waits.promises[tier]
    if own.may_be_holds:
        return "the long waits may have been holds"
    if not own.is_met and own.unserved_past_target:
        return f"{number(own.unserved_past_target)} of them never started"
    missed_in = [
        name
        for name, pool in review.pools.items()
        if (kept := pool.waits.promises.get(tier)) and kept.is_met is False
    ]
    if own.is_met and missed_in:
        return f"it was missed on the {listed(missed_in, most=2)} nodes"
    if own.deciding_user is not None:
        return f"without one user's jobs it would have been {'missed' if own.is_met else 'kept'}"
    if own.weeks > 1 and own.weeks_missed:
        return f"weeks with more long waits than promised: {own.weeks_missed} of {own.weeks}"
    return None


def _small_print(review: Review, config: Config, headline: str) -> list[str]:
    plan, reviews = review.plan, review.resources.values()
    missing = [gap for own in reviews for gap in own.missing_evidence.gaps]
    lines = gaps.in_full([gap for gap in missing if not gaps.is_named(gap, headline)])
    lines += failed_checks(review.quality)
    if not any(own.waits.promises for own in reviews):
        lines.append("The config sets no wait target, so no promise was kept or missed.")
    best = plan and not plan.is_question and (plan.recommended or plan.closest)
    if best and best.capacity_change and best.annual_cost_change is None:
        lines.append("The config has no price for that hardware, so no cost is given.")
    if config.review.anonymize:
        lines.append("The names of users and accounts are aliases.")
    return lines


def _exclusion_in_words(exclusion: Exclusion, review: Review, config: Config) -> str | None:
    reason = exclusion.reason.rstrip(".")
    first, last = exclusion.first_day, exclusion.last_day
    if first and last:
        # Drift and the forecast look back a year, and also leave these days out.
        if first > review.coverage.last_day or (review.coverage.first_day - last).days > 366:
            return None
        days = long_date(first) if first == last else f"{long_date(first)} to {long_date(last)}"
        return f"{days} ({reason})"
    if EXCLUDED_TIER not in review.tiers:
        return None
    accounts = exclusion.account
    names = counted(len(accounts), "account") if config.review.anonymize else listed(accounts, 99)
    return f"the jobs of {names} ({reason})"
