"""Whether each tier got its promised wait, and what could overturn that."""

from slurmcap.analysis.waits import Promise, Tier
from slurmcap.analysis.wording import Finding, jobs_of, listed
from slurmcap.review import gaps
from slurmcap.review.assembly import Review
from slurmcap.units import counted, duration, number

# Fewer waits than this cannot place a 95th percentile.
FEWEST_WAITS = 20


def find(review: Review) -> Finding:
    judged = {name: p for name, p in review.waits.promises.items() if p.is_met is not None}
    holds = [gap for gap in review.missing_evidence.gaps if gap.kind == "holds"]
    missed = [name for name, p in judged.items() if not p.is_met]
    undecided = [name for name, p in review.waits.promises.items() if p.may_be_holds]
    if undecided and not missed:
        whose = listed([jobs_of(name) for name in undecided])
        headline = f"Whether {whose} met the wait target is unknown"
        return Finding(headline, gaps.in_full(holds), is_concern=True)
    if not judged:
        return _without_promises(review, gaps.in_full(holds))
    if len(judged) == 1 or len(missed) == 1:
        name = (missed or list(judged))[0]
        headline = _tier_headline(review.tiers[name], judged[name])
    elif missed:
        headline = (
            f"{len(missed)} of {len(judged)} tiers missed their wait target: {listed(missed)}"
        )
    else:
        headline = f"{'Both' if len(judged) == 2 else 'All'} tiers met their wait target"

    details = [_tier_detail(review.tiers[name], judged[name]) for name in missed or judged][:4]
    for name, own in judged.items():
        details += _doubts(review.tiers[name], own)
    if len(review.pools) > 1:
        details += [
            f"In the {pool} pool alone, {jobs_of(name)} missed the target, at "
            f"{duration(own.achieved_seconds)}."
            for pool, measures in review.pools.items()
            for name, own in measures.waits.promises.items()
            if own.is_met is False and name not in missed and _counted(own) >= FEWEST_WAITS
        ]
    if unset := [
        n for n, t in review.tiers.items() if t.target_seconds is None and not t.is_filler
    ]:
        details.append(f"No target is set for {listed(unset)}, so there is no promise to judge.")
    return Finding(headline, [*details, *gaps.in_full(holds)], is_concern=bool(missed))


def _counted(own: Promise) -> int:
    return own.count + own.unserved_past_target


def _without_promises(review: Review, holds: list[str]) -> Finding:
    own = review.waits.without_filler
    if own.count:
        which = "the jobs that started" if own.still_pending else "jobs"
        headline = f"95% of {which} waited up to {duration(own.p95_seconds)}"
        headline += ", holds included" * bool(holds)
        if own.still_pending:
            headline += f", and {counted(own.still_pending, 'job')} still waited at the end"
        unset = "To judge a promise, give a tier a `target` in the config."
        return Finding(headline, [*holds, *[unset] * (not review.waits.promises)])
    if review.waits.all.count:
        return Finding("Only filler work started, and it has no wait target")
    if not review.totals.attempts:
        return Finding("No job that arrived in this period has started")
    return Finding(
        "Waits are unknown, as the data has no start times",
        ["To measure them, export Eligible and Start from sacct, or add a started_at column."],
    )


def _tier_headline(tier: Tier, own: Promise) -> str:
    jobs = "Jobs" if tier.tier == "all" else f"The {tier.tier} tier"
    verdict = "met" if own.is_met else "missed"
    headline = f"{jobs} {verdict} the wait target of {duration(tier.target_seconds)}"
    if own.weeks < 2 or not own.weeks_missed:
        return headline
    if own.is_met:
        return f"{headline} overall, but not in {own.weeks_missed} of {own.weeks} weeks"
    if own.weeks_missed == own.weeks:
        return f"{headline} in all {own.weeks} weeks"
    return f"{headline}, overall and in {own.weeks_missed} of {own.weeks} weeks"


def _tier_detail(tier: Tier, own: Promise) -> str:
    if own.unserved_past_target:
        return (
            f"Of {number(_counted(own))} {jobs_of(tier.tier)}, {number(own.unserved_past_target)} "
            f"queued past the target of {duration(tier.target_seconds)} and never started. With "
            f"them, the p{tier.target_percentile:g} wait is at least "
            f"{duration(own.achieved_seconds)}."
        )
    return (
        f"{tier.target_percentile:g}% of {number(own.count)} {jobs_of(tier.tier)} started within "
        f"{duration(own.achieved_seconds)}; the target is {duration(tier.target_seconds)}."
    )


def _doubts(tier: Tier, own: Promise) -> list[str]:
    jobs, doubts = jobs_of(tier.tier), []
    if _counted(own) < FEWEST_WAITS:
        doubts.append(f"The verdict on {jobs} rests on only {counted(_counted(own), 'wait')}.")
    elif own.deciding_user is not None:
        doubts.append(
            f"One user decides the verdict on {jobs}: without user {own.deciding_user} the figure "
            f"is {duration(own.without_user_seconds)}, and the target is "
            f"{'missed' if own.is_met else 'met'}."
        )
    return doubts
