from slurmcap.analysis.wording import Finding, times
from slurmcap.serving.stragglers import Gang, Observed, Stragglers
from slurmcap.serving.wording import latency
from slurmcap.units import counted, percent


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


def cells(gang: Gang) -> list[str]:
    """A gang's row, under `HEADINGS`."""

    def marked(name: str, text: str) -> str:
        return "≥ " * (name in gang.lower_bounds and text != "–") + text

    names = ("mean", "p50", "p99", "p999")
    return [
        f"{gang.workers:,}",
        *(marked(name, latency(getattr(gang, f"{name}_seconds"))) for name in names),
        *(marked(name, percent(getattr(gang, f"{name}_tax"))) for name in ("mean", "p99")),
    ]


HEADINGS = ("Workers", "Mean", "p50", "p99", "p99.9", "Tax on the mean", "Tax on p99")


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
