from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slurmcap.cli import options
from slurmcap.cli.options import Command
from slurmcap.cli.output import print_table, say
from slurmcap.cli.serving import shared
from slurmcap.config import load_config
from slurmcap.config.serving import Load

if TYPE_CHECKING:
    from slurmcap.serving.autoscale import Comparison

_FLEET = click.IntRange(1, 10_000)


def _setting(*names: str, kind: Any, default: object, help: str) -> Callable[[Command], Command]:
    return click.option(*names, type=kind, default=default, show_default=True, help=help)


@click.command()
@shared.load
@click.option(
    "--duration",
    type=options.DURATION,
    help="How long to simulate; of a log, its busiest stretch. Default: 1h, or the whole log.",
)
@_setting(
    "--burst", kind=options.POSITIVE, default=1.0, help="Times the rate, for the middle fifth."
)
@_setting("--target-utilization", kind=shared.SHARE, default="70%", help="Of the ready replicas.")
@_setting("--target-queue", kind=options.POSITIVE, default=2.0, help="Waiting, for each replica.")
@_setting("--min-replicas", kind=_FLEET, default=1, help="The autoscalers' floor.")
@_setting("--max-replicas", kind=_FLEET, default=16, help="Their ceiling.")
@click.option(
    "--replicas",
    type=_FLEET,
    help="The fixed fleet, which the others start from. Default: the mean load at the target.",
)
@_setting("--tolerance", kind=shared.SHARE, default="10%", help="No change this near the target.")
@_setting(
    "--cooldown", "cooldown_seconds", kind=shared.SECONDS, default="5m", help="Before scaling down."
)
@_setting(
    "--startup", "startup_seconds", kind=shared.SECONDS, default="60s", help="Of a new replica."
)
@_setting("--queue-limit", kind=click.IntRange(0), default=100, help="Beyond it, requests drop.")
@_setting("--seed", kind=click.IntRange(0, 2**31 - 1), default=1, help="Of the random draws.")
@shared.price
@shared.out
@options.as_json
def autoscale(
    duration: float | None,
    burst: float,
    seed: int,
    price: float | None,
    config: Path | None,
    out: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Simulate Kubernetes' autoscaler on utilization and on queue depth, beside a fixed fleet."""
    load = shared.settings(Load, {k: given.pop(k) for k in Load.model_fields if k in given})
    limits = (given["min_replicas"], given["max_replicas"])
    if limits[0] > limits[1]:
        raise click.UsageError("--min-replicas is above --max-replicas.")
    if min(given["target_utilization"], given["target_queue"]) < 0.01:
        raise click.UsageError("--target-utilization and --target-queue must be at least 0.01.")
    if burst < 1 or (load.requests and burst != 1):
        raise click.UsageError("--burst must be 1 or more, and a log has its own bursts.")
    site = load_config(config)

    from slurmcap.serving.autoscale import compare, steady_replicas
    from slurmcap.serving.simulation import Scaling
    from slurmcap.serving.stream import make_stream
    from slurmcap.serving.traffic import describe

    with shared.naming_options():
        traffic = describe(load, site)
        is_fleet_given = given["replicas"] is not None
        if not is_fleet_given:
            given["replicas"] = steady_replicas(
                traffic.profile, given["target_utilization"], *limits
            )
        stream = make_stream(traffic, duration, burst, seed)
        result = compare(
            traffic, stream, Scaling(**given, concurrency=load.concurrency), burst, price
        )
    for_page = {"stream": stream, "is_fleet_given": is_fleet_given}
    shared.show("autoscale", result, _print, out, as_json, **for_page)


def _print(result: "Comparison") -> None:
    from slurmcap.review.serving.autoscale import find, table

    shared.print_finding(find(result))
    say()
    print_table(*table(result).as_text())
