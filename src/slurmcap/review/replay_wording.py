"""Sentences about a replay that the commands and the review share."""

from slurmcap.model.record import Check
from slurmcap.model.simulation import Simulation
from slurmcap.phrases import UNIT, listed
from slurmcap.units import counted, duration, number, percent, times


def change_in_words(result: Simulation, unit: str) -> str:
    change, assumed = result.scenario.policy, result.scenario.assumptions
    split, saving = result.scenario.split, next(iter(assumed.checkpoints.values()), None)
    parts = [
        *(
            f"{number(abs(amount))} {'more' if amount > 0 else 'fewer'} {UNIT[resource]}s"
            + ("" if pool == "all" else f" in {pool}")
            for pool, (amount, resource) in result.added.items()
        ),
        {"fcfs": "plain arrival order", "easy": "plain EASY backfill"}.get(assumed.scheduler),
        {True: "backfill", False: "no backfill", None: None}[change.backfills],
        change.order and f"priority to {', then '.join(change.order)}",
        *(f"a {name.replace('_', '-')} weight of {own:g}" for name, own in change.weights.items()),
        not change.has_limits and "no limits",
        change.preemptible == () and "no preemption",
        change.preemptible and f"preemption of {listed(change.preemptible)} jobs",
        {True: "victims requeued", False: "victims cancelled", None: None}[change.requeues],
        change.exempt_seconds is not None
        and f"an exempt time of {duration(change.exempt_seconds)}",
        saving and f"checkpoints every {duration(saving.interval_seconds)}",
        split and split.job_classes and f"nodes apart for {listed(split.job_classes)} jobs",
        split and not split.job_classes and f"nodes apart for jobs under {split.size:g} {unit}s",
        assumed.time_limit_factor and f"time limits of {assumed.time_limit_factor:g}× the run time",
        not assumed.has_outages and "no outages",
        not assumed.has_reservations and "no reservations",
        assumed.is_flat and "no borders between nodes",
    ]
    named = [part for part in parts if part and isinstance(part, str)]
    return f"with {listed(named, len(named))}" if named else "replayed as it was"


def in_sample_error(result: Simulation) -> str:
    is_fitted = result.scenario.assumptions.scheduler == "fitted"
    if result.check.has_failed:
        return failed_check(result.check) + is_fitted * " The waits shown are the recorded ones."
    if result.in_sample_mean_ratio is None:
        return "There are no observed waits to check the replay against."
    text = (
        f"With nothing changed, the replay gives {times(result.in_sample_mean_ratio)} the observed "
        "mean wait. That is in-sample; `slurmcap backtest` is the harder test."
    )
    if not is_fitted:
        text += " The textbook policy has none of its priorities, delays or unexplained waiting."
    elif result.is_changed:
        text += " The what-if starts from the observed waits, and moves them as the replay moves."
    for resource in result.check.failed_resources:
        text += f" The replay of the {UNIT[resource]} jobs ran away, so theirs are as observed."
    return text


def failed_check(check: Check) -> str:
    return (
        f"The replay failed its check: its queue grew past {number(check.allowed_queue)} jobs, "
        f"where the real one never had more than {number(check.recorded_queue)}. So it cannot say "
        "what a change would do."
    )


def cautions(
    unit: str, never_started: int, carried_share: float | None, dependent_work_share: float | None
) -> list[str]:
    lines = []
    if never_started:
        lines.append(
            f"{counted(never_started, 'job')} that ran could never start in the replay, being too "
            "wide for the nodes or for a limit. Their work stays in it, in smaller pieces, and "
            "one that a change shuts out counts as waiting to the end."
        )
    if (carried_share or 0) >= 0.01:
        lines.append(
            f"{percent(carried_share)} of the replay's waiting has no known cause. It is carried "
            f"over from the record, and more {unit}s shrink it only a little."
        )
    if dependent_work_share:
        lines.append(
            f"Dependencies, array throttles and holds decided when {percent(dependent_work_share)} "
            "of the work arrived. The replay keeps those moments, though a new schedule would "
            "move them."
        )
    return lines
