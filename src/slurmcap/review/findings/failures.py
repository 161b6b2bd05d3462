"""How much failed, and whose failures they were."""

from slurmcap.analysis.failures import Amount
from slurmcap.analysis.wording import UNIT, Finding
from slurmcap.review.assembly import Review
from slurmcap.units import counted, percent


def find(review: Review) -> Finding:
    endings, unit = review.failures.all, UNIT[review.resource]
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
        headline = f"{percent(own.attempt_share)} of attempts failed"
        headline += " by themselves" * bool(cluster.attempts)
        headline += f", taking {cost('job_failure')}" * (own.hours_share is not None)
    else:
        headline = "No attempt failed" + " by itself" * bool(cluster.attempts)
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
