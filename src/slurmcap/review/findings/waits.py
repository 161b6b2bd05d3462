"""Whether each tier got its promised wait, and what could overturn that."""

from slurmcap.analysis.waits import Promise, Tier
from slurmcap.analysis.wording import Finding, jobs_of, listed, promise
from slurmcap.review.assembly import Review
from slurmcap.units import counted, duration, number

# Fewer waits than this cannot place a 95th percentile.
FEWEST_WAITS = 20


def find(review: Review) -> Finding:
    judged = {name: p for name, p in review.waits.promises.items() if p.is_met is not None}
    if not judged:
        return _no_waits(review)
    missed = [name for name, p in judged.items() if not p.is_met]
    doubtful = [name for name, p in judged.items() if p.is_met_only_without_unserved]
    if len(judged) == 1 or len(missed) == 1:
        name = (missed or list(judged))[0]
        headline = _tier_headline(review.tiers[name], judged[name])
    elif missed:
        headline = (
            f"{len(missed)} of {len(judged)} tiers missed their wait target: {listed(missed)}"
        )
    else:
        headline = f"{'Both' if len(judged) == 2 else 'All'} tiers met their wait target"
    if doubtful and not missed:
        headline += ", but only among the jobs that started"

    details = [_tier_detail(review.tiers[name], judged[name]) for name in missed or judged][:4]
    for name, own in judged.items():
        details += _doubts(review.tiers[name], own)
    if len(review.pools) > 1:
        details += [
            f"In the {pool} pool alone, {jobs_of(name)} missed the target, at "
            f"{duration(own.achieved_seconds)}."
            for pool, measures in review.pools.items()
            for name, own in measures.waits.promises.items()
            if own.is_met is False and name not in missed and own.count >= FEWEST_WAITS
        ]
    if defaults := [name for name in judged if review.tiers[name].is_default_target]:
        which = "" if len(defaults) == len(judged) else f" for {listed(defaults)}"
        details.append(
            f"The 2-hour target{which} is slurmcap's default, not one that the site set."
        )
    return Finding(headline, details, is_concern=bool(missed or doubtful))


def _no_waits(review: Review) -> Finding:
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
    if not own.count:
        return f"No {jobs_of(tier.tier)} started, and some queued for longer than the target."
    return (
        f"{tier.target_percentile:g}% of {number(own.count)} {jobs_of(tier.tier)} started within "
        f"{duration(own.achieved_seconds)}; the target is {duration(tier.target_seconds)}."
    )


def _doubts(tier: Tier, own: Promise) -> list[str]:
    jobs, doubts = jobs_of(tier.tier), []
    if 0 < own.count < FEWEST_WAITS:
        doubts.append(f"The verdict on {jobs} rests on only {counted(own.count, 'wait')}.")
    elif own.deciding_user is not None:
        doubts.append(
            f"One user decides the verdict on {jobs}: without user {own.deciding_user} the figure "
            f"is {duration(own.without_user_seconds)}, and the target is "
            f"{'missed' if own.is_met else 'met'}."
        )
    if own.is_met_only_without_unserved:
        doubts.append(
            f"Counting the {jobs} that never started, the figure is at least "
            f"{duration(own.with_unserved_seconds)}, which misses the promise that {promise(tier)}."
        )
    return doubts
