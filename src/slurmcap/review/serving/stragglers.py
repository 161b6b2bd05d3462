from dataclasses import replace

from slurmcap.review.section import Finding
from slurmcap.review.table import LATENCY, SHARE, Column, Table, Unit
from slurmcap.serving.stragglers import Gang, Observed, Stragglers
from slurmcap.units import counted, latency, percent, times


def find(result: Stragglers) -> Finding:
    shown = [gang for gang in result.gangs[1:] if "mean" not in gang.lower_bounds]
    gang = (shown or result.gangs)[-1]
    least = "at least " * ("mean" in gang.lower_bounds)
    source = (
        f"is drawn from {counted(result.samples, 'measurement')}"
        if result.samples
        else f"is {result.distribution}"
    )
    details = [
        f"One worker's step {source}, with a mean of {latency(result.mean_seconds)} and a CV of "
        f"{result.cv:.3g}. Workers are taken to be independent.",
    ]
    if any(each.lower_bounds for each in result.gangs):
        details.append(
            "Figures marked ≥ lie beyond the slowest few measurements, so the truth may be far "
            "higher. A gang's p99 needs about 300 measurements for each of its workers."
        )
    if result.observed:
        details.append(_observed(result.observed))
    return Finding(
        f"A step of {counted(gang.workers, 'worker')} takes {least}{latency(gang.mean_seconds)} "
        f"on average, {least}{percent(gang.mean_tax)} longer than one worker's",
        details,
    )


def _observed(observed: Observed) -> str:
    ratio = observed.predicted_mean_seconds / observed.mean_seconds
    text = (
        f"In the file's own {counted(observed.steps, 'step')}, the slowest of {observed.workers:,} "
        f"took {latency(observed.mean_seconds)} on average. The prediction is {times(ratio)} that"
    )
    if ratio > 1.1:
        return f"{text}: these workers slow down together, so the table overstates the tax."
    if ratio < 0.95:
        return f"{text}: some workers are always the slow ones, so look for them first."
    return f"{text}."


class _AtLeast(float):
    """A figure that the sample is too small to bound from above."""


def table(result: Stragglers) -> Table:
    def column(heading: str, name: str, figure: str, unit: Unit) -> Column:
        def value(gang: Gang) -> float | None:
            own: float | None = getattr(gang, f"{name}_{figure}")
            return _AtLeast(own) if own is not None and name in gang.lower_bounds else own

        marked = replace(unit, show=lambda own: "≥ " * isinstance(own, _AtLeast) + unit.show(own))
        return Column(heading, value, marked)

    steps = {"Mean": "mean", "p50": "p50", "p99": "p99", "p99.9": "p999"}
    columns = [
        *(column(heading, name, "seconds", LATENCY) for heading, name in steps.items()),
        column("Tax on the mean", "mean", "tax", SHARE),
        column("Tax on p99", "p99", "tax", SHARE),
    ]
    return Table("stragglers", "Workers", columns).add_each({g.workers: g for g in result.gangs})
