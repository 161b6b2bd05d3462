"""How fast jobs arrive, and how unevenly."""

from dataclasses import dataclass, field
from typing import Literal

from slurmcap.warehouse.history import History

Burstiness = Literal["steady", "bursty", "very bursty"]

BURSTY_CV = 1.5
VERY_BURSTY_CV = 2
FEWEST_HOURS = 24


@dataclass(frozen=True)
class Stream:
    count: int = 0
    hours: int = 0
    interarrival_cv: float | None = None
    hourly_cv: float | None = None
    mean_per_hour: float | None = None
    p95_per_hour: float | None = None
    peak_ratio: float | None = None


@dataclass(frozen=True)
class Rate:
    hour_of_day: int | None
    weekday: int | None
    mean_per_hour: float
    p95_per_hour: float
    hourly_cv: float | None
    interarrival_cv: float | None


@dataclass(frozen=True)
class Rhythm(Stream):
    by_hour_of_day: list[Rate] = field(default_factory=list)
    by_weekday: list[Rate] = field(default_factory=list)


@dataclass(frozen=True)
class Pattern(Rhythm):
    verdict: Burstiness | None = None
    poisson_hourly_cv: float | None = None
    by_class: dict[str, Rhythm] = field(default_factory=dict)


@dataclass(frozen=True)
class Arrivals(Pattern):
    """Counted by task. An array of a thousand tasks is one arrival in `per_submission`."""

    per_submission: Pattern = field(default_factory=Pattern)


def measure_arrivals(history: History, pool: str | None) -> Arrivals:
    by_task = _pattern(history, pool, "task")
    return Arrivals(**vars(by_task), per_submission=_pattern(history, pool, "submission"))


def burstiness(stream: Stream) -> Burstiness | None:
    if stream.hourly_cv is None or not stream.mean_per_hour or stream.hours < FEWEST_HOURS:
        return None
    # A Poisson trickle of a few jobs a day also has a large hourly CV, and is no burstier for it.
    is_like_poisson = stream.hourly_cv <= 1.2 * stream.mean_per_hour**-0.5
    if is_like_poisson or stream.hourly_cv <= BURSTY_CV:
        return "steady"
    return "very bursty" if stream.hourly_cv > VERY_BURSTY_CV else "bursty"


def _pattern(history: History, pool: str | None, counted_by: str) -> Pattern:
    where = {"pool": pool, "counted_by": counted_by}
    overall = _rhythm(history, job_class=None, **where)
    classes = history.by("job_class", "arrival_stats", Stream, **where)
    return Pattern(
        **vars(overall),
        verdict=burstiness(overall),
        poisson_hourly_cv=overall.mean_per_hour**-0.5 if overall.mean_per_hour else None,
        by_class={name: _rhythm(history, job_class=name, **where) for name in classes},
    )


def _rhythm(history: History, **where: str | None) -> Rhythm:
    return Rhythm(
        **vars(history.row("arrival_stats", Stream, **where) or Stream()),
        by_hour_of_day=history.rows("class_arrival_rhythm", Rate, weekday=None, **where),
        by_weekday=history.rows("class_arrival_rhythm", Rate, hour_of_day=None, **where),
    )
