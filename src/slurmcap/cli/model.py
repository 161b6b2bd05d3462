import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, print_table, say, warn
from slurmcap.queueing.formulas import Queue, allen_cunneen, kingman
from slurmcap.units import HOUR, counted, duration, number, percent


@click.command()
@click.option("--gpus", type=click.IntRange(1, 10**7), required=True, help="GPUs in the pool.")
@click.option(
    "--jobs-per-hour", type=options.POSITIVE, required=True, help="Arrivals of one-GPU jobs."
)
@click.option("--runtime", type=options.DURATION, required=True, help="Mean run time, as in 4h.")
@click.option(
    "--ca",
    type=options.NOT_NEGATIVE,
    default=1.0,
    help="The CV of the gaps between arrivals, not of hourly counts. Default: 1, a Poisson stream.",
)
@click.option(
    "--cs", type=options.NOT_NEGATIVE, default=1.0, help="The CV of run times. Default: 1."
)
@options.as_json
def model(
    gpus: int, jobs_per_hour: float, runtime: float, ca: float, cs: float, as_json: bool
) -> None:
    """Predict waits from the queueing formulas alone, with no data."""
    queue = Queue(gpus, jobs_per_hour / HOUR, runtime, ca, cs)
    models = {"Kingman": kingman(queue), "Allen–Cunneen": allen_cunneen(queue)}
    if as_json:
        if not queue.is_stable:
            warn(_overload(queue))
        print_json(
            {
                "utilization": queue.utilization,
                "is_stable": queue.is_stable,
                "backlog_growth_per_hour": queue.backlog_growth_rate * HOUR,
                "probability_of_waiting": queue.probability_of_waiting,
                "kingman": models["Kingman"],
                "allen_cunneen": models["Allen–Cunneen"],
            }
        )
    elif not queue.is_stable:
        say(_overload(queue))
    else:
        chance = percent(queue.probability_of_waiting)
        say(
            f"Utilization is {queue.utilization:.1%}. With Poisson arrivals, {chance} of jobs wait."
        )
        say()
        print_table(
            ["Model", "Mean wait", "p95 wait", "Jobs in the queue"],
            [
                [name, duration(w.mean_seconds), duration(w.p95_seconds), number(w.queue_length)]
                for name, w in models.items()
            ],
        )


def _overload(queue: Queue) -> str:
    growth = queue.backlog_growth_rate * HOUR
    backlog = (
        f"grows by {counted(growth, 'job')} an hour" if growth > 1e-9 else "drifts without limit"
    )
    return (
        f"Unstable: the load is {queue.utilization:.1%} of capacity, so there is no steady state "
        f"and the backlog {backlog}. "
        f"It takes more than {number(queue.offered_load)} GPUs to keep up."
    )
