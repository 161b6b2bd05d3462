"""How far the replay and the forecast are off, on the reference data in ../shared/data."""

import json
import tempfile
from pathlib import Path
from statistics import geometric_mean

from click.testing import CliRunner

from slurmcap.cli import main as slurmcap

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BACKTESTS = {
    "KTH-SP2": [("1996Q4", "1997Q1"), ("1997Q1", "1997Q2"), ("1997Q2", "1997Q3")],
    "UniLu-Gaia": [("2014Q2", "2014Q3")],
}
WHAT_IFS = {
    "32gpu": [],
    "40gpu": ["--add=8"],
    "48gpu": ["--add=16"],
    "32gpu-preempt": ["--preempt"],
}


def loaded(path, scratch):
    """A function that runs a command on this file's history, and gives its JSON."""
    db = Path(tempfile.mkdtemp(dir=scratch), "db")

    def ask(*arguments):
        arguments = [*map(str, arguments), "--db", str(db), "--json"]
        return json.loads(CliRunner().invoke(slurmcap, arguments, catch_exceptions=False).stdout)

    ask("ingest", path)
    return ask


def figures(waits):
    tiers = (waits["by_tier"][tier]["p95_seconds"] for tier in ("deadline", "normal"))
    seconds = (waits["all"]["mean_seconds"], waits["all"]["p95_seconds"], *tiers)
    return "".join(f"{each:9.1f}" for each in seconds)


def what_ifs(scratch):
    print(f"{'Seconds':34}{'mean':>9}{'p95':>9}{'deadline':>9}{'normal':>9}")
    base = DATA / "what-if" / "32gpu"
    sources = {"all files": loaded(base, scratch), "sacct": loaded(base / "sacct.psv", scratch)}
    for run, options in WHAT_IFS.items():
        real = loaded(DATA / "what-if" / run / "sacct.psv", scratch)("simulate")["observed"]
        print(f"{run:14}{'real Slurm':20}{figures(real)}")
        for name, ask in sources.items():
            print(f"{'':14}{'from ' + name:20}{figures(ask('simulate', *options)['predicted'])}")


def easy(scratch):
    for path in sorted((DATA / "swf" / "easy-reference").iterdir()):
        found = loaded(path, scratch)("simulate", "--policy=easy", "--quarter=all")
        ours, theirs = (found[key]["all"]["mean_seconds"] for key in ("predicted", "observed"))
        print(f"EASY on {path.name}: {ours / theirs:.4f} of the reference's mean wait")


def backtests(scratch):
    ratios = []
    names = ("replay", "its p95", "Kingman", "A-C", "repeating", "its p95")
    print(f"{'Predicted over observed':24}" + "".join(f"{name:>10}" for name in names))
    for trace, pairs in BACKTESTS.items():
        ask = loaded(DATA / "swf" / f"{trace}.swf.gz", scratch)
        for seen, unseen in pairs:
            found = ask("backtest", "--fit", seen, "--predict", unseen)
            real, keys = found["observed"]["all"], ("mean_seconds", "p95_seconds")
            formulas = (found["predictions"][name] for name in ("kingman", "allen_cunneen"))
            ratios.append(
                [
                    *(found["predicted"]["all"][key] / real[key] for key in keys),
                    *(each["mean_seconds"] / real["mean_seconds"] for each in formulas),
                    *(found["fitted_period"][key] / real[key] for key in keys),
                ]
            )
            print(f"{trace:12}{unseen:12}" + "".join(f"{each:10.2f}" for each in ratios[-1]))
        print(ask("plan", "--quarter", unseen)["forecast"]["statement"])
    misses = (geometric_mean(max(r, 1 / r) for r in own) for own in zip(*ratios, strict=True))
    print(f"{'Typical miss':24}" + "".join(f"{each:10.3g}" for each in misses))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for measure in (what_ifs, easy, backtests):
            measure(folder)
