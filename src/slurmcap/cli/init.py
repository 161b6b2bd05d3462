from pathlib import Path

import click

from slurmcap.cli import options
from slurmcap.cli.output import say
from slurmcap.config import DEFAULT_PATH, Config
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import write_text


@click.command()
@click.option("--force", is_flag=True, help="Overwrite the config if there is one.")
@options.cluster
@options.db
@click.option(
    "--config", type=options.FILE, default=DEFAULT_PATH, show_default=True, help="What to write."
)
def init(force: bool, cluster: str | None, db: Path, config: Path) -> None:
    """Write a commented slurmcap.toml from what the loaded data shows."""
    from slurmcap import pipeline

    if config.exists() and not force:
        raise SlurmcapError(
            f"{config} exists, and was left alone.\n"
            "Add --force to overwrite it, or name another file with --config."
        )
    write_text(config, pipeline.propose_config(pipeline.Site(db, Config()), cluster))
    if db.exists():
        say(f"Wrote {config}. Check what it marks GUESS, and add your targets and prices.")
    else:
        say(f"Wrote {config} with examples only. After `slurmcap ingest`, init can propose tiers.")
