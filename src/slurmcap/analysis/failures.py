"""How attempts ended, with the cluster's failures kept apart from the jobs' own."""

from dataclasses import dataclass

from slurmcap.warehouse.history import History

_GROUPINGS = ("tier", "job_class", "partition_name")


@dataclass(frozen=True)
class Amount:
    attempts: int = 0
    resource_hours: float = 0
    attempt_share: float | None = None
    hours_share: float | None = None


@dataclass(frozen=True)
class State:
    outcome: str
    attempts: int
    resource_hours: float


@dataclass(frozen=True)
class Endings:
    """Shares are of the attempts, and the hours, that ended in a known state."""

    attempts: int
    by_outcome: dict[str, Amount]


@dataclass(frozen=True)
class Failures:
    by_state: dict[str, State]
    all: Endings
    by_tier: dict[str, Endings]
    by_class: dict[str, Endings]
    by_partition: dict[str, Endings]


def measure_failures(history: History, pool: str | None) -> Failures:
    def endings(**group: str) -> Endings:
        where = {"pool": pool, **dict.fromkeys(_GROUPINGS), **group}
        by_outcome = history.by("outcome", "failure_rates", Amount, **where)
        return Endings(sum(amount.attempts for amount in by_outcome.values()), by_outcome)

    def each(column: str) -> dict[str, Endings]:
        names = history.by(column, "failure_rates", Amount, pool=pool)
        return {name: endings(**{column: name}) for name in names}

    by_state = history.by("state", "outcomes", State, pool=pool, **dict.fromkeys(_GROUPINGS))
    return Failures(by_state, endings(), *map(each, _GROUPINGS))


def count_states(failures: Failures) -> dict[str, int]:
    states = sorted(failures.by_state.items(), key=lambda pair: -pair[1].attempts)
    return {name: state.attempts for name, state in states if state.attempts}
