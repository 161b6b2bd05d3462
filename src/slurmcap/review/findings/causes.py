"""Why jobs waited, and so whether buying hardware would help."""

from slurmcap.analysis.causes.summary import Causes
from slurmcap.analysis.causes.verdict import HEALTHY, HELD_BACK, SHORT, Verdict
from slurmcap.analysis.wording import UNIT, Finding, jobs_of, listed, sentence
from slurmcap.review import gaps
from slurmcap.review.assembly import Review
from slurmcap.units import percent

# A smaller share of the waiting is in the table, and does not need a sentence.
NOTABLE_SHARE = 0.02

_WENT_TO = {
    "limit": "limits on users, accounts or QOS",
    "reserved": "reservations",
    "down": "nodes that were down",
    "full": "a full pool",
    "fragmented": "free {unit}s that were in the wrong shape",
    "behind": "standing behind a job that could not start",
    "unexplained": "causes that the records do not show",
    "filler": "filler that they could not preempt",
}


def find(review: Review) -> Finding:
    causes, unit = review.causes, UNIT[review.resource]
    if causes is None:
        return Finding(
            "Why jobs waited is unknown, as the data has no waits",
            ["To find out, export Submit, Eligible, Start and NodeList from sacct."],
        )
    if not causes.all.waited_hours:
        has_filler = any(own.waited_hours for own in causes.by_tier.values())
        return Finding("Only filler had to wait" if has_filler else "No job had to wait")
    verdicts = {
        name: pool.causes.verdict
        for name, pool in review.pools.items()
        if pool.causes and pool.causes.verdict
    }
    names = {
        name: f"the {name} pool" if len(review.pools) > 1 else "the cluster" for name in verdicts
    }
    ailing = [name for name, own in verdicts.items() if own.verdict != HEALTHY]
    details = [_grounds(review, name, verdicts[name]) for name in ailing[:4]]
    if not ailing or len(review.pools) > 1 or len(review.tiers) > 1:
        details.append(_overall(causes, unit))
    details += [
        f"One user decides the verdict on {names[name]}: without the waits of user "
        f"{own.deciding_user} it is {own.verdict_without_user}."
        for name, own in verdicts.items()
        if own.deciding_user is not None
    ]
    details += _limits(causes, unit) + _doubts(review, causes, unit, is_ailing=bool(ailing))
    lacking = review.missing_evidence.overturns("cause")
    is_missed = any(own.is_met is False for own in review.waits.promises.values())
    if ailing or (verdicts and not is_missed):
        headline = _headline(verdicts, names)
    elif lacking:
        headline = "Why jobs waited cannot be told from this data"
    else:
        headline = _largest_cause(causes, unit)
    return Finding(headline, [*gaps.in_full(lacking), *details], is_concern=bool(ailing))


def _largest_cause(causes: Causes, unit: str) -> str:
    if causes.impossible_share > 0.999:
        return "The only jobs that waited could never have started"
    cause, share = max(causes.all.shares.items(), key=lambda each: each[1])
    return f"{percent(share)} of the waiting went to {_WENT_TO[cause].format(unit=unit)}"


def _headline(verdicts: dict[str, Verdict], names: dict[str, str]) -> str:
    def clause(verdict: str) -> str:
        pools = [name for name, own in verdicts.items() if own.verdict == verdict]
        if len(pools) > 1:
            return f"the {listed(pools)} pools are {verdict}"
        return f"{names[pools[0]]} is {verdict}" if pools else ""

    short, held = clause(SHORT), clause(HELD_BACK)
    if short or held:
        return sentence("; ".join(filter(None, [short, held])))
    return sentence(clause(HEALTHY)) + ": waits stayed within their targets"


def _grounds(review: Review, pool: str, own: Verdict) -> str:
    unit = UNIT[review.resource]
    where = f"in the {pool} pool, " if len(review.pools) > 1 else ""
    who = (
        f"{listed(own.missed_tiers)} jobs" if own.missed_tiers[1:] else jobs_of(own.missed_tiers[0])
    )
    other = _WENT_TO[own.other_cause or "unexplained"].format(unit=unit)
    # A tier's name keeps its case, so it cannot begin the sentence.
    subject = f"{where}{who}" if where or who == "jobs" else f"the {who}"
    full = percent(own.shortage_share) if own.shortage_share else "none"
    text = f"{subject} waited past the target, and the pool was full for {full} of their waiting"
    if own.other_share:
        text += f"; {percent(own.other_share)} went to {other}"
    if own.verdict == SHORT and (own.other_share or 0) > (own.shortage_share or 0):
        load = percent(review.pools[pool].totals.load_utilization)
        text += f", which is to be expected with {load} of the {unit}s allocated"
    return sentence(text) + "."


def _overall(causes: Causes, unit: str) -> str:
    ranked = sorted(causes.all.shares.items(), key=lambda each: -each[1])
    parts = [
        f"{percent(share)} {'went ' * (not place)}to {_WENT_TO[cause].format(unit=unit)}"
        for place, (cause, share) in enumerate(ranked[:3])
        if share >= NOTABLE_SHARE
    ]
    return f"Of all the waiting, {listed(parts)}."


def _limits(causes: Causes, unit: str) -> list[str]:
    if causes.all.shares["limit"] < NOTABLE_SHARE:
        return []
    text = (
        f"For {percent(causes.all.limit_full_anyway_share)} of the time spent on limits the pool "
        f"had too few {unit}s anyway, and lifting a limit would not cure that part."
    )
    if not causes.limits:
        return [text]
    top = causes.limits[0]
    source = ", inferred from the schedule" if top.is_inferred else ""
    return [f"The costliest limit was {top.name}{source}. {text}"]


def _doubts(review: Review, causes: Causes, unit: str, *, is_ailing: bool) -> list[str]:
    doubts, shares = [], causes.all.shares
    if is_ailing and shares["unexplained"] >= 0.25:
        doubts.append(
            f"For {percent(shares['unexplained'])} of the waiting, jobs had room and nothing "
            f"recorded was in their way. Look for a hidden rule or outage before buying {unit}s."
        )
    if shares["full"] * (causes.all.full_of_filler_share or 0) >= NOTABLE_SHARE:
        doubts.append(
            f"For {percent(causes.all.full_of_filler_share)} of the time that a pool was full, "
            "only filler made it so. Preemption would cure that part."
        )
    if causes.impossible_share >= NOTABLE_SHARE:
        doubts.append(
            f"Jobs that could never have started, even on an empty cluster, account for "
            f"{percent(causes.impossible_share)} of the waiting. The verdicts leave them out."
        )
    return doubts
