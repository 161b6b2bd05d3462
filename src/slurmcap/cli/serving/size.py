from pathlib import Path
from typing import Any

import click

from slurmcap.cli import options
from slurmcap.cli.serving import shared
from slurmcap.config import load_config
from slurmcap.config.serving import Endpoint


@click.command()
@shared.load
@click.option(
    "--ca", type=options.NOT_NEGATIVE, help="The CV of the gaps between requests. Default: 1."
)
@click.option("--target", type=shared.target(95), help="The wait in the queue, as in p95=0.1s.")
@click.option("--latency", type=shared.target(95), help="The time end to end, as in p99=2s.")
@click.option("--network", type=shared.SECONDS, help="The round trip, added to each request.")
@click.option("--overhead", type=shared.SECONDS, help="Other fixed time, such as tokenizing.")
@click.option("--replicas", type=shared.REPLICAS, help="Judge this fleet, not the smallest.")
@shared.price
@shared.out
@options.as_json
def size(config: Path | None, out: Path | None, as_json: bool, **given: Any) -> None:
    """Find the fewest replicas that meet a latency target."""
    endpoint = shared.settings(Endpoint, given)
    site = load_config(config)

    from slurmcap.review.serving.size import find
    from slurmcap.serving.size import size
    from slurmcap.serving.traffic import describe

    with shared.naming_options():
        sizing = size(describe(endpoint, site), endpoint)
    shared.show("size", sizing, lambda own: shared.print_finding(find(own)), out, as_json)
