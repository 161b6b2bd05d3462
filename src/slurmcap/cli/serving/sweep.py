from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slurmcap.cli import options
from slurmcap.cli.output import print_table, say
from slurmcap.cli.serving import shared

if TYPE_CHECKING:
    from slurmcap.serving.sweep import Sweep


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--ttft", type=shared.target(99), help="Time to first token, as in p99=200ms.")
@click.option("--tpot", type=shared.target(99), help="Time per output token, as in p99=50ms.")
@click.option("--peak", "peak_rate", type=options.POSITIVE, help="Requests a second to size for.")
@shared.price
@click.option(
    "--replicas",
    type=shared.REPLICAS,
    help="How many were benchmarked. Default: what the results' metadata says, else 1.",
)
@click.option("--batch-cap", type=click.IntRange(1), help="The server's max_num_seqs.")
@click.option(
    "--by",
    metavar="KEY",
    multiple=True,
    help="A metadata key that tells deployments apart. Repeatable. Default: all that do.",
)
@shared.out
@options.as_json
def sweep(files: tuple[Path, ...], out: Path | None, as_json: bool, **question: Any) -> None:
    """Find the highest load that meets the targets in vLLM benchmarks, and the bottleneck.

    FILES are results of `vllm bench serve`, saved Prometheus scrapes, or folders of them.
    """
    if (question["peak_rate"] or 0) > 1e9:
        raise click.UsageError("--peak is beyond any real service. It is in requests a second.")

    from slurmcap.serving.sweep import Question, sweep

    shared.show("sweep", sweep(files, Question(**question)), _print, out, as_json)


def _print(result: "Sweep") -> None:
    from slurmcap.review.serving import sweep as words

    if result.deployments:
        shared.print_finding(words.find(result))
    for name, deployment in result.deployments.items():
        say()
        shared.print_finding(words.of_deployment(name, deployment, result.question))
        say()
        table = words.table(deployment, result.question, is_in_full=False)
        print_table(*table.as_text(), [False] * 3 + [True] * 4)
    if result.server:
        if result.deployments:
            say()
        shared.print_finding(words.of_server(result.server))
