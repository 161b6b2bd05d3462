"""The wait for `make demo` in a clean clone, against that of an earlier revision.

    python benchmarks/first_demo.py d958fa0

It measures what is committed, installs it twice, and needs a quiet machine. The packages are
downloaded beforehand, so that neither side pays for the network.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from timing import measure_command, report

REPOSITORY = Path(__file__).parents[1]


def clone(revision, folder):
    commit = subprocess.check_output(["git", "rev-parse", revision], cwd=REPOSITORY, text=True)
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", REPOSITORY, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit.strip()], cwd=folder, check=True)
    return folder


def download(revision):
    """Fills uv's cache, from a clone that is then thrown away."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = clone(revision, Path(scratch))
        measure_command("make", "-C", folder, ".venv/bin/uv")
        install = "pip", "install", "--python", folder / ".venv/bin/python"
        measure_command(folder / ".venv/bin/uv", *install, "-r", folder / "requirements.lock")


def first_demo(revision):
    download(revision)
    with tempfile.TemporaryDirectory() as scratch:
        return measure_command("make", "-C", clone(revision, Path(scratch)), "demo")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("earlier", help="the revision to compare with")
    earlier = parser.parse_args().earlier
    costs = {revision: first_demo(revision) for revision in (earlier, "HEAD")}
    report(costs, ("HEAD", earlier, "0.5 of the first release's wall time"))


if __name__ == "__main__":
    main()
