"""A site for fake_slurm.py to answer for, and what `collect` asked and saved there."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import nullcontext, redirect_stderr
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from collect import fake_slurm

from slurmcap.collect import collect
from slurmcap.collect.commands import wanted_fields
from slurmcap.config import Config
from slurmcap.sources import read
from slurmcap.sources.reading import ReadOptions

START = datetime(2026, 3, 1, tzinfo=UTC)
DATABASE = "PrivateData = none\n\nSlurmDBD configuration:\nPrivateData = {}"
QOS = "Name|Priority|MaxTRESPU\nnormal|0|gres/gpu={}"


def day(number):
    return START + timedelta(days=number)


def job(number, first_day, last_day=None, **cells):
    start = int(day(first_day).timestamp())
    row = {"JobID": number, "JobIDRaw": number, "Cluster": "fake", "User": f"u{number % 2}"}
    row |= {"Submit": start, "Eligible": start, "Start": start, "State": "RUNNING"}
    row |= {"NodeList": "n1", "NNodes": 1, "AllocTRES": "cpu=1,gres/gpu=2", "ElapsedRaw": 60}
    if last_day is not None:
        end = int(day(last_day).timestamp())
        row |= {"End": end, "State": "COMPLETED", "ElapsedRaw": end - start}
    return row | cells


def run_here(words, stdout, stderr, env, **_):
    """In place of `subprocess.run`, as a collection would start Python twenty times."""
    with patch.dict(os.environ, env, clear=True), redirect_stderr(io.StringIO()) as errors:
        try:
            stdout.write(f"{fake_slurm.main(*words[3:])}\n".encode())
            status = 0
        except SystemExit as end:
            status = end.code
    stderr.write(errors.getvalue().encode())
    return subprocess.CompletedProcess(words, status)


class Fake:
    def __init__(self, folder):
        self.folder, self.has_processes = folder, False
        self.options = {"since": START.date(), "pause_seconds": 0, "window_days": 10}
        self.settings = {
            "ClusterName": "fake",
            "SLURM_VERSION": "24.11.1",
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageTRES": "cpu,mem,gres/gpu",
            "GresTypes": "gpu",
            "SlurmUser": "slurm(64030)",
        }
        self.answers = {
            "^id": "ada",
            "sacctmgr show config": DATABASE.format("none"),
            "show user": "None",
            "show node": "NodeName=n1 CPUTot=8 Gres=gpu:8 RealMemory=1000",
            "show partition": "PartitionName=gpu Nodes=n1 TotalCPUs=8",
            "scontrol.*show reservation": "No reservations in the system",
            "show reservation": "Cluster|Name|TimeStart|TimeEnd|NodeName",
            "show qos": QOS.format(4),
            "show assoc": "Cluster|Account|ParentName|User|Share\nfake|root|||1",
            "show event": "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason",
        }
        jobs = [job(1, 0, 1), job(2, 8, 12), job(3, 15, 16), job(4, 25, 26)]
        self.site = {"fields": wanted_fields(has_steps=True), "jobs": jobs, "failures": {}}

    def config(self):
        path = self.folder / "site.json"
        settings = "\n".join(f"{key} = {value}" for key, value in self.settings.items())
        path.write_text(json.dumps(self.site | {"answers": self.answers | {"config": settings}}))
        path.with_suffix(".calls").write_text("")
        prefix = [sys.executable, "-S", str(Path(__file__).with_name("fake_slurm.py")), str(path)]
        options = {"prefix": shlex.join(prefix)} | self.options
        return Config(archive=self.folder / "archive", collect=options, machine={"threads": 1})

    def collect(self, on_day=29, unfinished=()):
        with nullcontext() if self.has_processes else patch("subprocess.run", run_here):
            return collect(self.config(), {"fake": unfinished}, clock=lambda: day(on_day))

    def calls(self, pattern):
        return re.findall(pattern, (self.folder / "site.calls").read_text())

    def windows(self):
        asked = self.calls(r"--starttime=(\S+) --endtime=(\S+)")
        return [tuple(datetime.fromisoformat(f"{each}Z") for each in pair) for pair in asked]

    def readings(self, kind):
        paths = sorted((self.folder / "archive/raw/fake").glob(f"{kind}*"))
        return [reading for path in paths for reading in read(path, ReadOptions())]

    def states(self, kind="sacct"):
        frames = [reading.tables["records"] for reading in self.readings(kind)]
        return {row[0]: row[1] for f in frames for row in f.select("job_id_raw", "state").rows()}
