"""How far the replay is off on this cluster."""

from slurmcap.analysis.wording import UNIT, Finding, listed, times
from slurmcap.planning.accuracy import Accuracy, miss_factor
from slurmcap.planning.wording import cautions
from slurmcap.review.assembly import Review
from slurmcap.units import MINUTE, duration

# A miss counts against the replay when it is by more than this factor and this long.
WIDE_MISS, SHORTEST_MISS_SECONDS = 2, MINUTE


def find(review: Review) -> Finding:
    accuracy = review.replay
    if accuracy.overall.predicted.mean_seconds is None:
        return Finding("A replay needs jobs that ran, with their sizes and run times")
    overall, details = accuracy.overall, []
    if overall.mean_ratio is None:
        headline = (
            f"A replay gives a mean wait of {duration(overall.predicted.mean_seconds)}, "
            "with no observed wait to check it against"
        )
    elif accuracy.is_in_sample:
        headline = f"A replay of the jobs gives {times(overall.mean_ratio)} the observed mean wait"
        details.append(
            "This is in-sample: the replay was fitted on the very waits that it is held against, "
            "so it looks better than it is. Load the quarter before for a fair test."
        )
    else:
        headline = (
            f"Fitted on {accuracy.fitted_on}, a replay of the jobs predicted "
            f"{times(overall.mean_ratio)} the observed mean wait"
        )
        details.append(
            "This is out of sample: it was given this period's arrivals, sizes and run times, and "
            "none of its start times."
        )
    if review.is_synthetic:
        details.insert(
            0,
            "This history was made by the same simulator, so the replay's accuracy here proves "
            "nothing.",
        )
    if missed := _widely_missed(accuracy):
        where = f" in {listed(missed)}" if len(accuracy.pools) > 1 else ""
        details.append(
            f"It is off by more than {WIDE_MISS}×{where}, so its waits are only a rough guide."
        )
    shares = overall.carried_share, accuracy.dependent_work_share
    details += cautions(UNIT[review.resource], accuracy.never_started, *shares)
    return Finding(headline, details, is_concern=bool(missed))


def _widely_missed(accuracy: Accuracy) -> list[str]:
    return [
        pool
        for pool, score in accuracy.pools.items()
        if (miss_factor(score.mean_ratio) or 1) > WIDE_MISS
        and abs((score.predicted.mean_seconds or 0) - (score.observed.mean_seconds or 0))
        > SHORTEST_MISS_SECONDS
    ]
