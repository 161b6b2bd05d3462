"""How full the cluster was, and how sure that is."""

from slurmcap.analysis.wording import UNIT, Finding, listed
from slurmcap.review import gaps
from slurmcap.review.assembly import Review
from slurmcap.units import counted, number, percent


def find(review: Review) -> Finding:
    totals, unit = review.totals, UNIT[review.resource]
    if totals.resource_hours is None:
        return Finding(
            f"Utilization is unknown, as the data does not say how many {unit}s jobs had",
            ["To measure it, export AllocTRES from sacct."],
        )
    used = f"Jobs held {number(totals.resource_hours)} {unit}-hours"
    loads = {name: p for name, p in review.pools.items() if p.totals.load_utilization is not None}
    if not loads and totals.is_size_guessed:
        headline = f"{used}, but utilization needs the cluster's size"
    elif not loads and review.missing_evidence.overturns("utilization"):
        headline = "Utilization is unknown, as the size of the shares that jobs held is not known"
    elif not loads:
        return Finding(
            "Utilization is unknown, as the data covers no stretch of time", [f"{used}."]
        )
    elif len(review.pools) == 1:
        [(name, pool)] = loads.items()
        headline = f"{unit}s were {_load(review, name)} allocated"
        if pool.usage.verdict:
            headline += f", {pool.usage.verdict} the 85–90% band"
    elif len(loads) == 2:
        first, second = loads
        headline = (
            f"The {first} pool was {_load(review, first)} allocated, and the {second} pool "
            f"{_load(review, second)}"
        )
    else:
        shares = [f"{name} {_load(review, name)}" for name in loads]
        headline = f"{unit}s were allocated as follows: {listed(shares)}"
    return Finding(
        headline,
        _usage_details(review, used),
        is_concern=any(pool.usage.verdict == "above" for pool in loads.values()),
    )


def _load(review: Review, pool: str) -> str:
    is_understated = bool(review.missing_evidence.overturns("utilization", pool))
    return f"{'at least ' * is_understated}{percent(review.pools[pool].totals.load_utilization)}"


def _usage_details(review: Review, used: str) -> list[str]:
    totals, unit = review.totals, UNIT[review.resource]
    is_guess, is_placed = totals.is_size_guessed, totals.placed_from_submit_share >= 0.01
    details = [f"{used}." if is_guess else f"{used}, on {counted(totals.capacity or 0, unit)}."]
    details += gaps.in_full([g for g in review.missing_evidence.gaps if g.kind != "holds"])
    if totals.filler_hours:
        share = f" With it, {percent(totals.utilization)} of all {unit}s were allocated."
        details.append(
            f"Filler work took {number(totals.filler_hours)} of those hours and is not counted as "
            f"load.{share * (totals.utilization is not None)}"
        )
    if is_placed:
        details.append("Start times are unknown, so each job's use is placed from its submit time.")
    if "shared" in totals.capacity_sources:
        details.append("Only the total capacity is known; it is shared among pools by peak use.")
    accounts = [each for each in review.usage.by_account if each.account != "unknown"]
    if len(accounts) > 1 and accounts[0].hours_share:
        top = accounts[0]
        details.append(f"Account {top.account} used the most, {percent(top.hours_share)}.")
    return details
