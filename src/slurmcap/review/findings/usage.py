"""How full the cluster was, and how sure that is."""

from slurmcap.analysis.wording import UNIT, Finding, listed
from slurmcap.review.assembly import Pool, Review
from slurmcap.units import counted, number, percent


def find(review: Review) -> Finding:
    totals, unit = review.totals, UNIT[review.resource]
    if totals.resource_hours is None:
        return Finding(
            f"Utilization is unknown, as the data does not say how many {unit}s jobs had",
            ["To measure it, export AllocTRES from sacct."],
        )
    used = f"Jobs held {number(totals.resource_hours)} {unit}-hours"
    if totals.load_utilization is None:
        return Finding(
            "Utilization is unknown, as the data covers no stretch of time", [f"{used}."]
        )

    is_guess = "peak" in totals.capacity_sources
    loads = {name: p for name, p in review.pools.items() if p.totals.load_utilization is not None}
    if is_guess and totals.placed_from_submit_share >= 0.01:
        headline = f"{used}, but utilization needs the cluster's size"
    elif len(loads) > 1:
        shares = [f"{name} {percent(p.totals.load_utilization)}" for name, p in loads.items()]
        headline = f"{unit}s were allocated {'at most ' * is_guess}as follows: {listed(shares)}"
        if len(loads) == 2:
            (first, one), (second, other) = loads.items()
            headline = (
                f"The {first} pool was {_load(one)} allocated, and the {second} pool {_load(other)}"
            )
    else:
        [pool] = loads.values()
        headline = f"{unit}s were {_load(pool)} allocated"
        if not is_guess or review.usage.verdict == "below":
            headline += f", {review.usage.verdict} the 85–90% band"
    return Finding(
        headline,
        _usage_details(review, used),
        is_concern=not is_guess and any(p.usage.verdict == "above" for p in loads.values()),
    )


def _load(pool: Pool) -> str:
    is_guess = "peak" in pool.totals.capacity_sources
    return f"{'at most ' * is_guess}{percent(pool.totals.load_utilization)}"


def _usage_details(review: Review, used: str) -> list[str]:
    totals, unit = review.totals, UNIT[review.resource]
    is_guess, is_placed = "peak" in totals.capacity_sources, totals.placed_from_submit_share >= 0.01
    details = [f"{used}." if is_guess else f"{used}, on {counted(totals.capacity or 0, unit)}."]
    if totals.filler_hours:
        details.append(
            f"Filler work took {number(totals.filler_hours)} of those hours and is not counted as "
            f"load. With it, {percent(totals.utilization)} of all {unit}s were allocated."
        )
    if is_placed:
        details.append("Start times are unknown, so each job's use is placed from its submit time.")
    if is_guess:
        bound = "which can be above or below it" if is_placed else "which is a lower bound"
        details.append(
            f"The cluster's size is unknown, so peak use ({number(totals.capacity)} {unit}s) "
            f"stands in, {bound}. State it with --capacity, or ingest the output of "
            "`scontrol show node`."
        )
    elif "shared" in totals.capacity_sources:
        details.append("Only the total capacity is known; it is shared among pools by peak use.")
    accounts = [each for each in review.usage.by_account if each.account != "unknown"]
    if len(accounts) > 1 and accounts[0].hours_share:
        top = accounts[0]
        details.append(f"Account {top.account} used the most, {percent(top.hours_share)}.")
    return details
