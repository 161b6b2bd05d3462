"""What the run times look like."""

from slurmcap.analysis.wording import Finding
from slurmcap.review.assembly import Review
from slurmcap.units import duration, number, percent


def find(review: Review) -> Finding:
    runtime = review.runtime
    if not runtime.count:
        return Finding("Run times are unknown, as no job that arrived in the period has finished")
    headline = f"Half of the jobs ran for {duration(runtime.p50_seconds)} or less"
    details = []
    if runtime.has_long_tail:
        headline += f", but a long tail lifts the mean to {duration(runtime.mean_seconds)}"
        if runtime.longest_percent_share:
            details.append(
                f"The longest 1% of jobs took {percent(runtime.longest_percent_share)} of all the "
                f"run time, and run times have a CV of {number(runtime.cv)}."
            )
    else:
        headline += f", and the mean was {duration(runtime.mean_seconds)}"
    if runtime.hump_seconds:
        short, long = map(duration, runtime.hump_seconds)
        details.append(
            f"Run times have two humps, near {short} and {long}, so no one average describes them."
        )
    if runtime.fits:
        best = runtime.fits[0]
        details.append(
            f"The {best.family} distribution fits best, and the fit is {best.quality}: it is off "
            f"by up to {percent(best.ks_distance)} of the jobs."
        )
    return Finding(headline, details)
