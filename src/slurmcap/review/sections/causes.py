"""Why jobs waited, and so whether buying hardware would help."""

from collections.abc import Sequence
from functools import partial

from slurmcap.analysis.causes.summary import Breakdown, Causes, Limit, PoolCauses, Week
from slurmcap.analysis.causes.verdict import HEALTHY, HELD_BACK, SHORT, Verdict
from slurmcap.phrases import jobs_of, listed, sentence
from slurmcap.review import gaps, palette
from slurmcap.review.axis import Axis, week_axis, week_places
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.section import Bar, Finding, InSight, Section, largest_bars
from slurmcap.review.table import SHARE, TEXT, Column, Status, Table
from slurmcap.units import long_date, number, percent
from slurmcap.warehouse.history import History

# A smaller share of the waiting is in the table, and does not need a sentence.
NOTABLE_SHARE = 0.02

_LABELS = {
    "limit": "Limit",
    "reserved": "Reservation",
    "down": "Nodes down",
    "full": "Pool full",
    "fragmented": "Fragmented",
    "behind": "Behind a job",
    "unexplained": "Unexplained",
}
_WENT_TO = {
    "limit": "limits on users, accounts or QOS",
    "reserved": "reservations",
    "down": "nodes that were down",
    "full": "a full pool",
    "fragmented": "free {unit}s being scattered or blocked",
    "behind": "standing behind a job that could not start",
    "unexplained": "causes that the records do not show",
    "filler": "scavenger jobs that they could not interrupt",
}
# From the bottom of a bar up: first the one that hardware cures, last the one that is unknown.
_COLOURS = {
    "full": palette.ACCENT,
    "limit": palette.SKY,
    "fragmented": palette.PURPLE,
    "behind": palette.LILAC,
    "down": palette.NAVY,
    "reserved": palette.AZURE,
    "unexplained": palette.FILLER,
}
_MEANINGS = {
    "full": "Every pool that the job could use had too few free {unit}s.",
    "limit": "Starting it would have broken a user, account or QOS limit.",
    "fragmented": "Enough were free, but not in a shape that it could use, or their CPUs or memory "
    "were taken.",
    "behind": "It fitted, but an earlier or higher-priority job could not start.",
    "down": "It would have fitted but for nodes that were down or drained.",
    "reserved": "It would have fitted but for a reservation, or would have run into one.",
    "unexplained": "None of these: the scheduler's own delay, or something that the records lack.",
}
# Each cause in everyday words, and what would cure it.
_CURES = {
    "full": ("Too few {unit}s were free", "Add capacity, or let urgent jobs interrupt others"),
    "limit": ("A user or account was at its limit", "Change the limit"),
    "fragmented": ("Free {unit}s were scattered or blocked", "Pack jobs onto fewer nodes"),
    "behind": ("Another job had to go first", "Ask users for realistic time limits"),
    "down": ("Nodes were down", "Repair them"),
    "reserved": ("Nodes were reserved", "Reserve less, or at quieter times"),
    "unexplained": ("The records show no cause", ""),
}


def build(history: History, review: Review) -> Section:
    causes = review.causes
    if not causes or not causes.all.waited_hours:
        return Section("Why jobs waited", _finding(review))
    pools = {name: pool.causes for name, pool in review.pools.items() if pool.causes}
    tables = [
        _shares_table(causes, review.unit),
        _verdicts_table(pools),
        _breakdown_table(review, causes, pools),
        _limits_table(review, causes),
    ]
    charts = [
        _chart("Waiting by cause" + f" in the {name} pool" * review.has_pools, own.weekly)
        for name, own in pools.items()
        if own.verdict and own.all.waited_hours
    ]
    finding = _finding(review)
    in_sight = _in_sight(review, causes, needs_cure=finding.is_concern)
    return Section("Why jobs waited", finding, tables, {"weeks": charts}, causes, in_sight=in_sight)


def _in_sight(review: Review, causes: Causes, *, needs_cure: bool) -> InSight:
    if review.missing_evidence.overturns("cause"):
        return InSight()
    bars = [
        Bar(label.format(unit=review.unit), causes.all.shares[cause], cure * needs_cure)
        for cause, (label, cure) in _CURES.items()
    ]
    return InSight(
        bars_title="Share of all the waiting" + ", and what would cure it" * needs_cure,
        bars=largest_bars(bars, 4, "Other causes"),
    )


def _shares_table(causes: Causes, unit: str) -> Table:
    columns = [
        Column("Share", causes.all.shares.get, SHARE),
        Column("What it means", lambda c: _MEANINGS[c].format(unit=unit), TEXT),
    ]
    table = Table("wait_causes", "Cause", columns)
    for cause, colour in _COLOURS.items():
        if causes.all.shares[cause]:
            table.add(_LABELS[cause], cause, colour=colour)
    return table


def _verdicts_table(pools: dict[str, PoolCauses]) -> Table:
    def status(own: Verdict) -> Status:
        style = {HEALTHY: "met", SHORT: "missed"}.get(own.verdict, "warned")
        return Status(own.verdict.capitalize(), style)

    columns = [
        Column("Verdict", status, TEXT),
        Column("Tiers past their target", lambda own: ", ".join(own.missed_tiers) or "None", TEXT),
    ]
    verdicts = {name: own.verdict for name, own in pools.items() if own.verdict}
    return Table("pool_verdicts", "Pool", columns).add_parts(verdicts)


def _breakdown_table(review: Review, causes: Causes, pools: dict[str, PoolCauses]) -> Table:
    def share(cause: str, own: Breakdown) -> float | None:
        return own.shares[cause] if own.waited_hours else None

    seen = [c for c in _COLOURS if any(own.shares[c] for own in causes.by_tier.values())]
    columns = [
        Column("Hours waited", "waited_hours"),
        *(Column(_LABELS[cause], partial(share, cause), SHARE) for cause in seen),
    ]
    table = Table("causes_by_group", "", columns)
    if review.has_pools or len(review.tiers) > 1:
        tiers = {n + " (filler)" * review.tiers[n].is_filler: o for n, o in causes.by_tier.items()}
        table.add("All but filler" if review.has_filler else "All", causes.all, is_bold=True)
        table.add_parts({name: own.all for name, own in pools.items()}, "By pool")
        table.add_parts(tiers, "By tier")
    return table


def _limits_table(review: Review, causes: Causes) -> Table:
    def described(limit: Limit) -> str:
        text = limit.name
        if limit.from_at and limit.from_at.date() > review.coverage.first_day:
            text += f", from {long_date(limit.from_at)}"
        if limit.to_at and limit.to_at.date() < review.coverage.last_day:
            text += f", until {long_date(limit.to_at)}"
        return text

    columns = [
        Column("Limit", described, TEXT),
        Column("Share of the waiting", "share", SHARE),
        Column("Pool full anyway", "full_anyway_share", SHARE),
    ]
    table = Table("limits", "Source", columns)
    for limit in causes.limits:
        table.add("Inferred" if limit.is_inferred else "sacctmgr", limit)
    return table


def _finding(review: Review) -> Finding:
    causes, unit = review.causes, review.unit
    if causes is None:
        return Finding(
            "Why jobs waited is unknown, as the data has no waits",
            ["To find out, export Submit, Eligible, Start and NodeList from sacct."],
        )
    if not causes.all.waited_hours:
        has_filler = any(own.waited_hours for own in causes.by_tier.values())
        return Finding("Only scavenger jobs had to wait" if has_filler else "No job had to wait")
    verdicts = {
        name: pool.causes.verdict
        for name, pool in review.pools.items()
        if pool.causes and pool.causes.verdict
    }
    names = {
        name: f"the {name} hardware" if len(review.pools) > 1 else "the cluster"
        for name in verdicts
    }
    unhealthy = [name for name, own in verdicts.items() if own.verdict != HEALTHY]
    details = [_reason_for_verdict(review, name, verdicts[name]) for name in unhealthy[:4]]
    if unhealthy:
        details += _missed_elsewhere(review, causes, verdicts)
    details += [
        f"One user decides the verdict on {names[name]}: without the waits of user "
        f"{own.deciding_user} it is {own.verdict_without_user}."
        for name, own in verdicts.items()
        if own.deciding_user is not None
    ]
    details += _limits(causes, unit) + _caveats(review, causes, unit, is_unhealthy=bool(unhealthy))
    lacking = review.missing_evidence.overturns("cause")
    is_missed = any(own.is_met is False for own in review.waits.promises.values())
    if unhealthy or (verdicts and not is_missed):
        headline = _headline(verdicts, names)
    elif lacking:
        headline = "Why jobs waited cannot be told from this data"
    else:
        headline = _largest_cause(causes, unit)
    return Finding(headline, [*gaps.in_full(lacking), *details], is_concern=bool(unhealthy))


def _largest_cause(causes: Causes, unit: str) -> str:
    if causes.impossible_share > 0.999:
        return "The only jobs that waited could never have started"
    cause, share = max(causes.all.shares.items(), key=lambda each: each[1])
    return f"{percent(share)} of the waiting went to {_WENT_TO[cause].format(unit=unit)}"


def _headline(verdicts: dict[str, Verdict], names: dict[str, str]) -> str:
    def clause(verdict: str) -> str:
        pools = [name for name, own in verdicts.items() if own.verdict == verdict]
        if len(pools) > 1:
            return f"the {listed(pools)} hardware is {verdict}"
        return f"{names[pools[0]]} is {verdict}" if pools else ""

    short, held = clause(SHORT), clause(HELD_BACK)
    if short or held:
        return sentence("; ".join(filter(None, [short, held])))
    return sentence(clause(HEALTHY)) + ": waits stayed within their targets"


def _reason_for_verdict(review: Review, pool: str, own: Verdict) -> str:
    unit = review.unit
    where = f"in the {pool} pool, " if len(review.pools) > 1 else ""
    who = (
        f"{listed(own.missed_tiers)} jobs" if own.missed_tiers[1:] else jobs_of(own.missed_tiers[0])
    )
    other = _WENT_TO[own.other_cause or "unexplained"].format(unit=unit)
    # A tier's name keeps its case, so it cannot begin the sentence.
    subject = f"{where}{who}" if where or who == "jobs" else f"the {who}"
    full = percent(own.shortage_share) if own.shortage_share else "none"
    text = f"{subject} waited past the target, and the pool was full for {full} of their waiting"
    if (own.other_share or 0) >= NOTABLE_SHARE:
        text += f"; {percent(own.other_share)} went to {other}"
    if own.verdict == SHORT and (own.other_share or 0) > (own.shortage_share or 0):
        load = percent(review.pools[pool].totals.load_utilization)
        text += f", which is to be expected with {load} of the {unit}s allocated"
    return sentence(text) + "."


def _missed_elsewhere(review: Review, causes: Causes, verdicts: dict[str, Verdict]) -> list[str]:
    """A tier can miss its promise though no pool with a verdict does, as with untyped GPU jobs."""
    told = {tier for own in verdicts.values() for tier in own.missed_tiers}
    lines = []
    for tier, own in causes.by_tier.items():
        promise = review.waits.promises.get(tier)
        if promise and promise.is_met is False and tier not in told and own.waited_hours:
            cause, share = max(own.shares.items(), key=lambda each: each[1])
            lines.append(
                f"The {jobs_of(tier)} also waited past their target, and {percent(share)} of "
                f"their waiting went to {_WENT_TO[cause].format(unit=review.unit)}."
            )
    return lines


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


def _caveats(review: Review, causes: Causes, unit: str, *, is_unhealthy: bool) -> list[str]:
    caveats, shares = [], causes.all.shares
    if is_unhealthy and shares["unexplained"] >= 0.25:
        caveats.append(
            f"For {percent(shares['unexplained'])} of the waiting, jobs had room and nothing "
            f"recorded was in their way. Look for a hidden rule or outage before buying {unit}s."
        )
    if shares["full"] * (causes.all.full_of_filler_share or 0) >= NOTABLE_SHARE:
        caveats.append(
            f"For {percent(causes.all.full_of_filler_share)} of the time that a pool was full, "
            "only scavenger jobs made it so. Interrupting them would cure that part."
        )
    if causes.impossible_share >= NOTABLE_SHARE:
        caveats.append(
            f"Jobs that could never have started, even on an empty cluster, account for "
            f"{percent(causes.impossible_share)} of the waiting. The verdicts leave them out."
        )
    return caveats


def _chart(title: str, weeks: Sequence[Week]) -> Chart:
    worst = max(weeks, key=lambda week: week.waited_hours)
    days = [week.week for week in weeks]
    chart = Chart(
        title,
        f"Hours waited by each week's jobs, by cause. The most was {number(worst.waited_hours)}, "
        f"in the week of {worst.week.day} {worst.week:%B}.",
        week_axis("Week of arrival", days),
        Axis("Hours waited"),
    )
    for cause, colour in _COLOURS.items():
        hours = [week.waited_hours * week.shares[cause] for week in weeks]
        if any(hours):
            chart.bars(Key(_LABELS[cause], colour), week_places(days), hours)
    return chart
