"""What the sentences and the tables both say of a scenario."""

from collections.abc import Iterator
from typing import Literal

from slurmcap.config import Resource
from slurmcap.model import Stats
from slurmcap.model.uncertainty import LEAST_SECONDS, PredictedStats, Range
from slurmcap.scenarios.comparison import Compared, Comparison
from slurmcap.scenarios.outcome import Outcomes
from slurmcap.scenarios.promises import Verdict
from slurmcap.units import DAY, HOUR, MINUTE

Direction = Literal["shorter", "maybe shorter", "same", "maybe longer", "longer"]
CLEAR = ("shorter", "longer")

# Two replays of the same jobs differ by about this much.
LEAST_CHANGE = 0.1


def mean_range(stats: Stats) -> Range | None:
    return stats.mean_range_seconds if isinstance(stats, PredictedStats) else None


def p95_range(stats: Stats) -> Range | None:
    return stats.p95_range_seconds if isinstance(stats, PredictedStats) else None


def direction(today: Stats, then: Stats) -> Direction | None:
    """Of the mean wait. A change is clear only if today's wait is outside the range."""
    before, after, span = today.mean_seconds, then.mean_seconds, mean_range(then)
    if before is None or after is None:
        return None
    if abs(after - before) <= LEAST_CHANGE * before + LEAST_SECONDS:
        return "same"
    is_clear = span is not None and not span[0] <= before <= span[1]
    if after < before:
        return "shorter" if is_clear else "maybe shorter"
    return "longer" if is_clear else "maybe longer"


def directions(result: Comparison, own: Compared) -> dict[Resource, Direction]:
    """The one to lead with comes first: the main resource, unless only the other's waits move."""
    today = result.today.outcomes
    found = {
        resource: way
        for resource, then in own.outcomes.items()
        if (way := direction(today[resource].waits.without_filler, then.waits.without_filler))
    }
    return dict(sorted(found.items(), key=lambda each: (each[1] not in CLEAR, each[1] == "same")))


def verdicts(outcomes: Outcomes) -> Iterator[tuple[Resource, str, Verdict]]:
    for resource, own in outcomes.items():
        yield from ((resource, tier, verdict) for tier, verdict in own.promises.items())


def promises_kept(outcomes: Outcomes) -> str | None:
    met = [verdict.is_met for _, _, verdict in verdicts(outcomes) if verdict.is_met is not None]
    return f"{sum(met)} of {len(met)}" if met else None


def lost_jobs(outcomes: Outcomes) -> int | None:
    lost = [own.lost for own in outcomes.values()]
    return sum(own.cannot_run.count + own.past_time_limit.count for own in lost) if lost else None


def rough(seconds: float | None) -> str:
    """`14 h`, `3.1 d`: two figures, since no predicted wait is surer than that."""
    if seconds is None:
        return "–"
    steps = ((2 * DAY, DAY, "d"), (1.5 * HOUR, HOUR, "h"), (1.5 * MINUTE, MINUTE, "min"))
    size, unit = next(((size, unit) for least, size, unit in steps if seconds >= least), (1, "s"))
    count = seconds / size
    return f"{round(count, 1):g} {unit}" if count < 10 else f"{count:,.0f} {unit}"
