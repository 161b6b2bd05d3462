import click

from slurmcap.cli.serving import autoscale, size, stragglers, sweep


@click.group(commands=[size.size, autoscale.autoscale, sweep.sweep, stragglers.stragglers])
def serving() -> None:
    """Size inference endpoints: replicas, autoscaling, load tests and stragglers."""
