"""Stands in for Slurm's commands, as a `prefix`. Its first argument is a JSON file of the site."""

import json
import os
import re
import sys
import time
from datetime import UTC, datetime
from pathlib import Path


def fail(message, status=1):
    print(message, file=sys.stderr)
    sys.exit(status)


def epoch(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def sacct(site, options):
    if "--helpformat" in options:
        return "  ".join(site["fields"])
    fields, delimiter = options["--format"].split(","), options["--delimiter"]
    if unknown := set(fields) - set(site["fields"]):
        fail(f'sacct: error: Invalid field requested: "{unknown.pop()}"')
    if "--jobs" in options:
        jobs = [job for job in site["jobs"] if str(job["JobID"]) in options["--jobs"].split(",")]
    else:
        start, end = epoch(options["--starttime"]), epoch(options["--endtime"])
        if end - start > site.get("max_query_seconds", 1e12):
            fail("sacct: error: slurmdbd: Too wide of a date range in query")
        jobs = [
            job
            for job in site["jobs"]
            if job.get("Eligible", end) < end and job.get("End", start) >= start
        ]
    never = dict.fromkeys(["Eligible", "Start", "End"], "Unknown")
    rows = [[str((never | job).get(field, "")) for field in fields] for job in jobs]
    return "\n".join(delimiter.join(row) for row in [fields, *rows])


def sreport(site, options):
    start, end = epoch(options["Start"]), epoch(options["End"])
    held = sum(
        2 * max(0, min(job.get("End", end), end) - max(job["Start"], start))
        for job in site.get("rolled_up", site["jobs"])
        if "Start" in job
    )
    return (
        f"Cluster Utilization {start:.0f} - {end - 1:.0f}\nUsage reported in TRES Seconds\n"
        f"Cluster|TRES Name|Allocated|Reported\nfake|gres/gpu|{held:.0f}|{8 * (end - start):.0f}"
    )


def main(path, *words):
    site = json.loads(Path(path).read_text())
    words = [word for word in words[1:] if not re.match("(TZ|SLURM_[A-Z_]+)=", word)]
    line = " ".join(words)
    with Path(path).with_suffix(".calls").open("a") as calls:
        print(line, file=calls)
    print(site.get("noise", ""), end="", file=sys.stderr)
    for pattern, (message, status) in site["failures"].items():
        if re.search(pattern, line):
            time.sleep(site.get("hang_seconds", 0))
            fail(message, status)
    options = dict(word.partition("=")[::2] for word in words)
    if words[0] == "scontrol" and "SLURM_CLUSTERS" in os.environ and "config" in words:
        return site["answers"]["config"].replace("fake", os.environ["SLURM_CLUSTERS"])
    if words[0] == "sdiag":
        return f"Agent queue size:     0\nDBD Agent queue size: {site.get('backlog', 0)}"
    if words[0] == "sacct":
        return sacct(site, options)
    if words[0] == "sreport":
        return sreport(site, options)
    return next(text for pattern, text in site["answers"].items() if re.search(pattern, line))


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
