"""Ten scenarios against one, as whole commands, on the synthetic `university` site."""

import shutil
import tempfile
from pathlib import Path

from timing import best, measure, report

SITE = Path(__file__).resolve().parents[2] / "shared" / "data" / "sites" / "university"
HARDWARE = """
[[hardware]]
name = "h200"
gpus = 8
cpus = 96
memory_gib = 1024
partitions = ["gpu", "preempt"]
speed = { a100 = 2.0, v100 = 3.5 }
"""
# The one that stands alone is of the cheaper sort: a speed takes a second replay.
CHANGES = [
    "add_nodes = { a100 = 2 }",
    "add_nodes = { h200 = 2 }",
    'add_nodes = { h200 = 2 }\nretire = ["v100"]',
    'retire = ["v100"]',
    "max_gpus_per_user = 16",
    "max_gpus_per_user = 8",
    'max_time = "2d"',
    "growth = { cs03 = 2.0 }",
    "growth = { all = 1.2 }",
    'slurm = ["PriorityWeightFairshare=100"]',
]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(SITE, Path(scratch, "site"))
        site = "--db", folder / "slurmcap.duckdb", "--config", folder / "slurmcap.toml"
        measure("-m", "slurmcap", "ingest", folder / "exports", *site)
        commands = {}
        for name, changes in {"one scenario": CHANGES[:1], "ten scenarios": CHANGES}.items():
            entries = (f'[[scenarios]]\nname = "{n}"\n{each}\n' for n, each in enumerate(changes))
            (file := folder / f"{name}.toml").write_text(HARDWARE + "".join(entries))
            commands[name] = "-m", "slurmcap", "compare", file, *site, "--out", folder
        costs = best(commands, 2)
    report(costs, ("ten scenarios", "one scenario", "3 or less"))


if __name__ == "__main__":
    main()
