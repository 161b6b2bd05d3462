from importlib import import_module
from pathlib import Path

import click

from slurmcap.cli import options
from slurmcap.cli.output import progress, say
from slurmcap.cli.review import print_review
from slurmcap.config import load_config


@click.command()
@click.option(
    "--out", type=options.FOLDER, default="demo", show_default=True, help="The folder to write."
)
@click.option("--db", type=options.FILE, help="The database. Default: in that folder.")
@options.no_plan
@options.as_json
def demo(out: Path, db: Path | None, no_plan: bool, as_json: bool) -> None:
    """Generate a synthetic centre's exports, then write its review and statements."""
    from slurmcap import pipeline
    from slurmcap.compiling import compiling_meanwhile, run_on_one_job
    from slurmcap.demo import place, write_history
    from slurmcap.demo.site import CLUSTER
    from slurmcap.pipeline.statements import statements
    from slurmcap.warehouse.period import Selection

    db = db or out / "slurmcap.duckdb"
    place.require_unused(out, db)
    with progress() as report:
        # The jobs cannot be made up without the replay, so the wait for it readies the review.
        with compiling_meanwhile("replay", report):
            run_on_one_job("sweep")
            report("Loading the libraries")
            import_module("slurmcap.quality.checks")
        report("Generating a synthetic centre")
        history = write_history(out)
        place.remove_outdated(db, history.files)
        site = pipeline.Site(db, load_config(history.config), report)
        pipeline.ingest(site, history.files, cluster=CLUSTER, replace=True)
        selection = Selection(cluster=CLUSTER)
        result = pipeline.review(site, selection, out, with_plan=not no_plan)
        written = statements(site, selection, out / "statements")
    print_review(result, out, as_json=as_json)
    if not as_json:
        say(f"Wrote each account's statement, and charges.csv, in {written.folder}.")
        say(f"To explore it: slurmcap sql --db {db} --config {history.config}")
