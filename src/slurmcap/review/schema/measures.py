"""What was measured, for the whole cluster and for each pool."""

from datetime import date, datetime

from slurmcap.review.schema.base import Schema, about


class Totals(Schema):
    attempts: int = about("Those that arrived in the period, and ran.")
    users: int
    resource_hours: float | None
    filler_hours: float
    gpu_job_hours: float = about("Of CPU-hours, those that GPU jobs held.")
    capacity: float | None = about("The mean number of GPUs or CPUs.")
    is_size_guessed: bool = about("If so, there is no utilization.")
    utilization: float | None
    load_utilization: float | None = about("Without filler.")


class Variation(Schema):
    mean_per_hour: float | None
    p95_per_hour: float | None
    hourly_cv: float | None = about("Of the counts in the covered clock hours, idle ones included.")
    interarrival_cv: float | None = about(
        "Of the gaps between arrivals. A gap belongs to the hour in which it ends."
    )


class HourOfDay(Variation):
    hour_of_day: int


class Weekday(Variation):
    weekday: int = about("Monday is 1.")


class ClassArrivals(Variation):
    count: int
    by_hour_of_day: list[HourOfDay]
    by_weekday: list[Weekday]


class Submissions(ClassArrivals):
    verdict: str | None = about("`steady`, `bursty` or `very bursty`.")
    by_class: dict[str, ClassArrivals]


class Arrivals(Submissions):
    per_submission: Submissions = about("With each array counted once.")


class Stats(Schema):
    count: int
    mean_seconds: float | None
    p50_seconds: float | None
    p95_seconds: float | None
    p99_seconds: float | None


class Fit(Schema):
    family: str
    shape: float | None
    scale_seconds: float
    bic: float
    ks_distance: float
    quality: str


class RunTimes(Stats):
    cv: float | None
    has_long_tail: bool
    has_two_humps: bool
    fits: list[Fit] = about("The best first.")


class AllRunTimes(RunTimes):
    by_class: dict[str, RunTimes]
    by_tier: dict[str, RunTimes]


class WaitStats(Stats):
    within_target_share: float | None
    submissions: int
    submission_p95_seconds: float | None
    still_pending: int = about("Each task of an array counts.")
    left_queue: int
    unserved_past_target: int = about("Those that queued past their target and never started.")


class Promise(Schema):
    is_met: bool | None = about("Null where the evidence cannot tell.")
    achieved_seconds: float | None
    count: int
    unserved_past_target: int
    may_be_holds: bool
    weeks: int
    weeks_missed: int
    deciding_user: str | None = about("The one user without whom the verdict would be the other.")


class Week(Stats):
    week: date
    within_target_share: float | None
    is_met: bool | None


class Waits(Schema):
    all: WaitStats
    without_filler: WaitStats
    by_tier: dict[str, WaitStats]
    by_class: dict[str, WaitStats] = about("Without filler.")
    by_partition: dict[str, WaitStats]
    promises: dict[str, Promise] = about("For each tier that has a target.")
    weekly: list[Week] = about("Without filler.")
    weekly_by_tier: dict[str, list[Week]]
    weekly_by_class: dict[str, list[Week]]


class Prediction(Schema):
    mean_seconds: float | None
    p95_seconds: float | None
    ratio_to_observed: float | None


class Predictions(Schema):
    kingman: Prediction
    allen_cunneen: Prediction
    replay: Prediction


class Waiting(Schema):
    waited_hours: float
    shares: dict[str, float]
    limit_full_anyway_share: float | None = about("Of `limit`: the pool was full too.")
    full_of_filler_share: float | None = about("Of `full`: only filler made it so.")


class WeekOfWaiting(Waiting):
    week: date


class Causes(Schema):
    all: Waiting
    by_tier: dict[str, Waiting]
    weekly: list[WeekOfWaiting]


class Limit(Schema):
    name: str
    is_inferred: bool
    from_at: datetime | None
    to_at: datetime | None
    share: float
    full_anyway_share: float


class ClusterCauses(Causes):
    limits: list[Limit]


class PoolVerdict(Schema):
    verdict: str
    missed_tiers: list[str]
    shortage_share: float | None
    deciding_user: str | None


class PoolCauses(Causes):
    verdict: PoolVerdict | None


class Measures(Schema):
    totals: Totals
    arrivals: Arrivals
    runtime: AllRunTimes
    waits: Waits
    outcomes: dict[str, int] = about("The number of attempts in each state.")
    predictions: Predictions
    wait_causes: dict[str, float] | None = about(
        "The share of waiting by [cause](causes.md). All are 0 if nothing waited."
    )


class Pool(Measures):
    causes: PoolCauses | None
