"""What happened in each pool, and in all of them together."""

from dataclasses import dataclass

from slurmcap.analysis.arrivals import Arrivals, measure_arrivals
from slurmcap.analysis.failures import Failures, count_states, measure_failures
from slurmcap.analysis.runtimes import Runtime, measure_runtime
from slurmcap.analysis.usage import Totals, Usage, measure_usage, read_totals
from slurmcap.analysis.waits import Waits, measure_waits
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Measures:
    """What happened in one pool, or in all of them together."""

    totals: Totals
    arrivals: Arrivals
    runtime: Runtime
    waits: Waits
    outcomes: dict[str, int]
    failures: Failures
    usage: Usage


def measure(history: History) -> dict[str | None, Measures]:
    """Measures each pool, and under None all of them together."""
    overall = _measure(history, None)
    pools = history.by("pool", "totals", Totals)
    if len(pools) == 1:
        return {None: overall, **dict.fromkeys(pools, overall)}
    busiest_first = sorted(pools, key=lambda pool: -(pools[pool].resource_hours or 0))
    return {None: overall, **{pool: _measure(history, pool) for pool in busiest_first}}


def _measure(history: History, pool: str | None) -> Measures:
    failures = measure_failures(history, pool)
    return Measures(
        totals=read_totals(history, pool),
        arrivals=measure_arrivals(history, pool),
        runtime=measure_runtime(history, pool),
        waits=measure_waits(history, pool),
        outcomes=count_states(failures),
        failures=failures,
        usage=measure_usage(history, pool),
    )
