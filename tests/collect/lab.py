"""Starts a real Slurm in private namespaces, and runs commands in it."""

import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

PROGRAMS = ["slurmctld", "slurmd", "slurmdbd", "sacct", "mariadbd", "munged", "ip", "nsenter"]
UNSHARE = [
    "unshare",
    "--net",
    "--mount",
    "--uts",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]


def eventually(check, what):
    deadline = time.monotonic() + 300
    while not check():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)


class Lab:
    def __init__(self, pid):
        self.enter = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts"]
        self.enter.append(f"--pid=/proc/{pid}/ns/pid_for_children")

    def prefix(self, user="root"):
        return [*self.enter, "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]

    def run(self, *command, user="root"):
        done = subprocess.run([*self.prefix(user), *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, user, *options, script="sleep 2"):
        command = ["sbatch", "--parsable", "--output=/dev/null", *options, f"--wrap={script}"]
        return self.run(*command, user=user)

    def ask(self, query):
        rows = self.run("mariadb", "--batch", "--skip-column-names", "slurm_acct_db", "-e", query)
        return [line.split("\t") for line in rows.splitlines()]

    def wait_for_books(self, condition, count):
        query = f"select count(*) from test_job_table where {condition}"
        eventually(lambda: self.ask(query) == [[str(count)]], f"{count} jobs with {condition}")

    def gpu_seconds(self):
        [[tres_id]] = self.ask("select id from tres_table where name = 'gpu'")
        rows = self.ask(
            "select tres_alloc, time_end - time_start from test_job_table "
            "where time_end > 0 and tres_alloc != ''"
        )
        return sum(
            int(re.search(rf"\b{tres_id}=(\d+)", t)[1]) * int(seconds) for t, seconds in rows
        )


@contextmanager
def started(require, folder, site):
    require(
        os.geteuid() == 0 and all(map(shutil.which, PROGRAMS)), "root, Slurm, MariaDB and munge"
    )
    require(subprocess.run([*UNSHARE, "true"]).returncode == 0, "private namespaces")
    script = Path(__file__).with_name("real_slurm.sh")
    command = [*UNSHARE, "bash", script, folder, site]
    with (folder / "output").open("w") as output:
        slurm = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        eventually(lambda: (folder / "ready").exists() or slurm.poll() is not None, "Slurm")
        assert slurm.poll() is None, (folder / "output").read_text()
        yield Lab(slurm.pid)
    finally:
        slurm.kill()
        slurm.wait()
