import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_json, progress
from slurmcap.cli.replays import print_simulation
from slurmcap.config import Config
from slurmcap.units import parse_duration

if TYPE_CHECKING:
    from slurmcap.model.simulation import Question
    from slurmcap.warehouse.period import Selection

FACTORS = ("qos", "partition", "age", "fair_share", "size")


def _named_number(text: str) -> tuple[str | None, float]:
    name, _, amount = text.rpartition("=")
    try:
        value = float(amount)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e15:
        raise ValueError(f"{amount!r} is not a number")
    return name or None, value


def _weight(text: str) -> tuple[str, float]:
    name, value = _named_number(text)
    factor = (name or "").lower().replace("-", "_").replace("fairshare", "fair_share")
    if factor not in FACTORS:
        raise ValueError(f"write it as FACTOR=N, with one of {', '.join(FACTORS)}")
    return factor, value


ANY_DURATION = options.Parsed("duration", parse_duration)


@click.command()
@click.option(
    "--add",
    type=options.Parsed("[pool=]n", _named_number),
    multiple=True,
    help="GPUs (or CPUs) to add, as nodes like those already there. Negative removes. Repeatable.",
)
@click.option(
    "--policy",
    type=click.Choice(["fitted", "fcfs", "easy"], case_sensitive=False),
    default="fitted",
    show_default=True,
    help="This cluster's scheduler, or the textbook's arrival order or EASY backfill.",
)
@click.option("--backfill/--no-backfill", default=None, help="Turn backfill on or off.")
@click.option(
    "--priority", type=options.NAMES, help="Tiers in strict order of priority, highest first."
)
@click.option(
    "--weight",
    type=options.Parsed("factor=n", _weight),
    multiple=True,
    help=f"A priority weight: {', '.join(FACTORS)}. Repeatable.",
)
@click.option("--no-limits", is_flag=True, help="Lift the user, account and QOS limits.")
@click.option(
    "--preempt/--no-preempt",
    default=None,
    help="Let the higher tiers preempt and requeue the lowest, or turn all preemption off.",
)
@click.option(
    "--preemptible", type=options.NAMES, help="The tiers to preempt, in place of the lowest."
)
@click.option(
    "--preempt-mode",
    type=click.Choice(["requeue", "cancel"], case_sensitive=False),
    help="What happens to a preempted job.",
)
@click.option("--exempt", type=ANY_DURATION, help="How long a job is safe from preemption.")
@click.option("--checkpoint", type=options.DURATION, help="How often preemptible jobs checkpoint.")
@click.option("--checkpoint-cost", type=ANY_DURATION, help="The time to write a checkpoint.")
@click.option("--restart-cost", type=ANY_DURATION, help="The time to resume from one.")
@click.option(
    "--split",
    type=options.NAMES,
    metavar="N|CLASS,...",
    help="Give jobs of under N GPUs (or CPUs), or of these classes, nodes of their own.",
)
@click.option(
    "--time-limits",
    type=options.POSITIVE,
    metavar="FACTOR",
    help="Cut each time limit to so many times the job's run time.",
)
@click.option("--no-outages", is_flag=True, help="Keep every node up.")
@click.option("--no-reservations", is_flag=True, help="Drop the reservations.")
@click.option("--flat", is_flag=True, help="Ignore the borders between nodes.")
@options.selection
@options.site
@options.as_json
def simulate(selection: "Selection", db: Path, config: Config, as_json: bool, **asked: Any) -> None:
    """Replay a period's jobs with something changed, beside what was observed."""
    _check(asked)
    from slurmcap.pipeline import Site, replaying

    with progress() as report:
        result = replaying.simulate(Site(db, config, report), selection, _question(asked))
    (print_json if as_json else print_simulation)(result)


def _check(asked: dict[str, Any]) -> None:
    if asked["preempt"] is False and asked["preemptible"]:
        raise click.UsageError("Give either --no-preempt or --preemptible.")
    if (asked["checkpoint_cost"] or asked["restart_cost"]) and not asked["checkpoint"]:
        raise click.UsageError("--checkpoint-cost and --restart-cost need --checkpoint.")
    if (asked["time_limits"] or 1) < 1:
        raise click.UsageError("--time-limits must be 1 or more, or no job could finish.")
    if asked["weight"] and asked["policy"] != "fitted":
        raise click.UsageError("--weight needs --policy fitted: the others go in order of arrival.")


def _question(asked: dict[str, Any]) -> "Question":
    from slurmcap.cluster.scenario import Assumptions, Checkpoints, Scenario, Split, TierPolicy
    from slurmcap.model.simulation import Question

    split = asked["split"] and Split(job_classes=asked["split"])
    if split and len(split.job_classes) == 1 and split.job_classes[0].isdecimal():
        split = Split(size=int(split.job_classes[0]))
    assumptions = Assumptions(
        scheduler=asked["policy"],
        has_outages=not asked["no_outages"],
        has_reservations=not asked["no_reservations"],
        is_flat=asked["flat"],
        time_limit_factor=asked["time_limits"],
    )
    policy = TierPolicy(
        backfills=asked["backfill"],
        order=asked["priority"] or (),
        weights=dict(asked["weight"]),
        has_limits=not asked["no_limits"],
        preemptible=() if asked["preempt"] is False else asked["preemptible"],
        requeues=asked["preempt_mode"] and asked["preempt_mode"] == "requeue",
        exempt_seconds=asked["exempt"],
    )
    costs = (asked["checkpoint_cost"] or 0, asked["restart_cost"] or 0)
    add = asked["add"]
    return Question(
        Scenario(split=split, policy=policy, assumptions=assumptions),
        add={pool: sum(amount for own, amount in add if own == pool) for pool, _ in add},
        preempts_lowest=bool(asked["preempt"] and not asked["preemptible"]),
        checkpoints=asked["checkpoint"] and Checkpoints(asked["checkpoint"], *costs),
    )
