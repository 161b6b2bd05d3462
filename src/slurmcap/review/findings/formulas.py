"""How far the queueing formulas are off, and where they do not apply."""

from slurmcap.analysis.comparison import Caveat
from slurmcap.analysis.wording import Finding, listed, sentence, times
from slurmcap.analysis.working_hours import ByHours
from slurmcap.review.assembly import Review
from slurmcap.units import duration, percent

MOST_POOLS = 3


def find(review: Review) -> Finding:
    pools = {name: pool.formulas for name, pool in review.pools.items() if pool.formulas}
    if not pools and review.totals.is_size_guessed:
        return Finding("The queueing formulas need the cluster's size")
    if not pools:
        return Finding("The queueing formulas need more jobs, with their sizes and run times")
    overloaded = [name for name, pool in pools.items() if "overload" in pool.caveats]
    kingman, allen_cunneen = review.predictions.kingman, review.predictions.allen_cunneen
    if overloaded:
        where = "The cluster" if len(review.pools) == 1 else f"The {listed(overloaded)} pool"
        headline = f"{where} was offered more work than it can do, so the formulas do not apply"
    elif kingman.ratio_to_observed is not None and allen_cunneen.ratio_to_observed is not None:
        headline = (
            f"Kingman's formula gives {times(kingman.ratio_to_observed)} the observed mean wait, "
            f"and Allen–Cunneen {times(allen_cunneen.ratio_to_observed)}"
        )
    else:
        headline = (
            f"The formulas predict a mean wait of {duration(allen_cunneen.mean_seconds)} to "
            f"{duration(kingman.mean_seconds)}, with no observed wait to check them against"
        )
    details = ["They show how waits rise with load, and are too rough to size a purchase."]
    for name, pool in list(pools.items())[:MOST_POOLS]:
        if text := _by_hours(pool.by_hours):
            details.append(sentence(text) if len(review.pools) == 1 else f"In {name}, {text}")
    for caveat in dict.fromkeys(each for pool in pools.values() for each in pool.caveats):
        names = [name for name, pool in pools.items() if caveat in pool.caveats]
        text = _CAVEATS[caveat]
        is_everywhere = len(names) == len(review.pools)
        details.append(sentence(text) if is_everywhere else f"In {listed(names)}, {text}")
    return Finding(headline, details, is_concern=bool(overloaded))


def _by_hours(hours: ByHours) -> str | None:
    working, other = hours.working, hours.other
    if not working or not other or working.mean_seconds is None:
        return None
    return (
        f"jobs that arrived in working hours waited {duration(working.mean_seconds)} on average, "
        f"at a load of {percent(working.offered_load)}. The others waited "
        f"{duration(other.mean_seconds)}, at {percent(other.offered_load)}."
    )


_CAVEATS: dict[Caveat, str] = {
    "overload": "there is no steady state at this load, and the backlog keeps growing.",
    "unserved": "most of the queue was jobs that never started, so the true load was higher "
    "than the formulas were given.",
    "long_tail": "run times have a long tail, so a few jobs decide the formulas' result.",
    "bursts": "jobs arrive in clumps, which the formulas take in only roughly.",
    "interactive": "some work is interactive or serving. It needs headroom, and a queueing "
    "formula does not apply to it.",
    "light_load": "the load is under 70%, and Kingman's formula holds only in heavy traffic.",
    "few_jobs": "there are too few jobs for a steady state to show.",
}
