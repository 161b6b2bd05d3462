"""Runs new job streams on real Slurm, and predicts each what-if from its base run alone.

It needs root and the programs that .ci/run installs, and 25 minutes of an otherwise idle machine.
Runs that the folder already has are kept.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner
from slurm_sites import EXPERIMENTS
from what_ifs import CAP, compared, print_summary
from what_ifs import loaded as fitting

from slurmcap.cli import main as slurmcap
from slurmcap.cluster.scenario import Scenario
from slurmcap.model import predict

SCRIPT = Path(__file__).resolve().parents[1] / "tests" / "collect" / "real_slurm.sh"
UNSHARE = "unshare --net --mount --uts --pid --fork --kill-child --mount-proc"
STREAM_SECONDS = 18 * 60
SET_UP_SECONDS = 90
FIELDS = (
    "Cluster,JobID,JobIDRaw,User,Account,Partition,QOS,Submit,Eligible,Start,End,ElapsedRaw,"
    "Timelimit,State,NNodes,NCPUS,ReqTRES,AllocTRES,NodeList,Reason,Flags,Priority"
)
SUBMIT = """submit() {
    sleep "$(awk "BEGIN { left = $1 - $EPOCHREALTIME; print (left > 0) * left }")"
    (cd / && setpriv --reuid="$2" --regid="$2" --clear-groups sbatch -Q -o /dev/null "${@:3}")
}
"""
EXPORT = f"""while [ -n "$(squeue -h)" ]; do sleep 5; done
sleep 10
export SLURM_TIME_FORMAT=%s
mkdir export
scontrol show config >export/config.txt
scontrol show node >export/nodes.txt
sacctmgr -P show qos >export/qos.psv
sacctmgr -P show assoc format=Cluster,Account,ParentName,User,Share,QOS >export/assoc.psv
sacct -aXDP --noconvert -S now-1day --format={FIELDS} >export/sacct.psv
"""


def start(folder, site, submissions, start_at):
    folder.mkdir(parents=True)
    site.write(folder)
    lines = (f"submit {start_at + at:.2f} {user} {options}\n" for at, user, options in submissions)
    (folder / "stream.sh").write_text(SUBMIT + "".join(lines) + EXPORT)
    command = [*UNSHARE.split(), "bash", SCRIPT, folder, folder, "bash", "-e", "stream.sh"]
    with (folder / "output").open("w") as output:
        return subprocess.Popen(command, stdout=output, stderr=output)


def place(root, number, option):
    return root / f"{number}{option or '-base'}"


def run_all(root, seed):
    start_at, running = time.time() + SET_UP_SECONDS, {}
    for number, (stream, sites) in enumerate(EXPERIMENTS.values()):
        submissions = stream.submissions(STREAM_SECONDS, [seed, number])
        for option, site in sites.items():
            if not (folder := place(root, number, option)).exists():
                running[folder] = start(folder, site, submissions, start_at)
    if failed := [str(folder / "output") for folder, slurm in running.items() if slurm.wait()]:
        raise SystemExit(f"Slurm failed: see {', '.join(failed)}")


def loaded(path, scratch):
    """A function that runs a command on this file's history, and gives its JSON."""
    db = Path(tempfile.mkdtemp(dir=scratch), "db")

    def ask(*arguments):
        arguments = [*map(str, arguments), "--db", str(db), "--json"]
        return json.loads(CliRunner().invoke(slurmcap, arguments, catch_exceptions=False).stdout)

    ask("ingest", path)
    return ask


def figures(waits):
    return "{mean_seconds:12.1f} /{p95_seconds:5.0f}".format(**waits["all"])


def score_all(root, scratch):
    print(f"{'Mean / p95, in seconds':24}{'real Slurm':>19}{'all files':>19}{'sacct alone':>19}")
    for number, (title, (_, sites)) in enumerate(EXPERIMENTS.items()):
        print(title)
        base = place(root, number, "") / "export"
        sources = [loaded(base, scratch), loaded(base / "sacct.psv", scratch)]
        for option in sites:
            real = loaded(place(root, number, option) / "export" / "sacct.psv", scratch)
            found = [real("simulate")["observed"]]
            found += [ask("simulate", *option.split())["predicted"] for ask in sources]
            print(f"  {option or 'as it was':22}" + "".join(map(figures, found)))


def score_new_cap(root, scratch):
    """The first site's cap, predicted from its run that had none."""
    real = fitting(place(root, 0, "") / "export" / "sacct.psv", scratch)().observed
    scores = []
    for source in ("", "sacct.psv"):
        base = fitting(place(root, 0, "--no-limits") / "export" / source, scratch)()
        capped = Scenario(settings=base.model.settings.with_rows([replace(CAP, value=4)]))
        found = predict(base.model, base.workload, capped)
        scores += compared(f"A new cap, {source or 'all files'}", real, found)
    print_summary(scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run_all(arguments.folder, arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        score_all(arguments.folder, scratch)
        score_new_cap(arguments.folder, scratch)
