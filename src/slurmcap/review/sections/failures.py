"""How much failed, and whose failures they were."""

from functools import partial

from slurmcap.analysis.failures import Amount, Endings
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import SHARE, WORD, Column, Table, as_json
from slurmcap.units import counted, percent
from slurmcap.warehouse.history import History

_OUTCOMES = {
    "completed": "Completed",
    "job_failure": "Failed by itself",
    "cluster_failure": "Failed by the cluster",
    "timed_out": "Timed out",
    "preempted": "Preempted",
    "cancelled": "Cancelled",
    "continued": "Requeued or resized",
    "unfinished": "Not finished",
    "unknown": "Unknown",
}


def build(history: History, review: Review) -> Section:
    if not review.failures.all.attempts:
        return Section("Failed jobs", _finding(review))
    tables = [_endings_table(review), _states_table(review)]
    return Section("Failed jobs", _finding(review), tables, json=as_json(tables))


def _endings_table(review: Review) -> Table:
    def share(outcome: str, of: str, endings: Endings) -> object:
        return getattr(endings.by_outcome.get(outcome, Amount(0, 0, 0, 0)), of)

    failures, columns = review.failures, [Column("Attempts ended", "attempts")]
    for outcome, heading in _OUTCOMES.items():
        if outcome in failures.all.by_outcome:
            attempts, hours = (
                partial(share, outcome, of) for of in ("attempt_share", "hours_share")
            )
            columns.append(Column(heading, attempts, SHARE))
            columns.append(Column(f"{heading}, of the hours", hours, SHARE, is_in_brackets=True))
    return (
        Table("endings", "", columns)
        .add("All", failures.all, is_bold=True)
        .add_parts(review.in_tier_order(failures.by_tier), "By tier")
        .add_parts(failures.by_class, "By job class")
        .add_parts(failures.by_partition, "By partition")
    )


def _states_table(review: Review) -> Table:
    columns = [
        Column("Counted as", lambda state: _OUTCOMES[state.outcome], WORD),
        Column("Attempts", "attempts"),
        Column(f"{review.unit}-hours", "resource_hours"),
    ]
    return Table("states", "State", columns).add_each(review.failures.by_state)


def _finding(review: Review) -> Finding:
    endings, unit = review.failures.all, review.unit
    if not endings.attempts:
        return Finding(
            "Failure rates are unknown, as no job has a final state",
            ["To measure them, export State from sacct, or add a state column."],
        )

    def amount(outcome: str) -> Amount:
        return endings.by_outcome.get(outcome, Amount(0, 0, 0, 0))

    def cost(outcome: str) -> str:
        return f"{percent(amount(outcome).hours_share)} of the {unit}-hours"

    own, cluster = amount("job_failure"), amount("cluster_failure")
    if own.attempts:
        headline = f"{percent(own.attempt_share)} of job runs failed"
        headline += " by themselves" * bool(cluster.attempts)
        headline += f", taking {cost('job_failure')}" * (own.hours_share is not None)
    else:
        headline = "No job failed" + " by itself" * bool(cluster.attempts)
    causes = {
        "cluster_failure": "Node failures ended",
        "timed_out": "Time limits ended",
        "preempted": "Preemption ended",
    }
    details = [
        f"{words} {counted(amount(outcome).attempts, 'attempt')}, with {cost(outcome)}."
        for outcome, words in causes.items()
        if amount(outcome).attempts
    ]
    if amount("timed_out").attempts or amount("preempted").attempts:
        details.append("Jobs that checkpoint plan for timeouts and preemption, and lose little.")
    if all(file.origin in ("trace", "cluster") for file in review.files):
        details.append("A trace does not say why a job failed, so timeouts may count as failures.")
    return Finding(headline, details, is_concern=(cluster.hours_share or 0) >= 0.05)
