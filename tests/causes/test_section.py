"""What the review says about the causes."""

import json

from causes.paper import job, write
from histories import DAY


def test_the_review_gives_shares_a_verdict_and_who_decides_it(cli, tmp_path):
    busy = {"kind": "h100", "partition": "h", "user": "<b>hog"}
    jobs = [job(n + 1, 0, n * DAY, (n + 1) * DAY, 8, **busy) for n in range(3)]
    jobs.append(job(4, 4 * DAY, 4 * DAY, 5 * DAY, 1, kind="h100", partition="h"))
    jobs.append(job(5, 0, 0, DAY, 4, "n2", kind="a100", partition="a"))
    files = write(tmp_path, jobs)
    (tmp_path / "slurmcap.toml").write_text(
        'tiers = [{name = "all", target = "p95=2h"}]\n'
        'capacity = [{pool = "h100", gpus = 8}, {pool = "a100", gpus = 4}]\n'
    )
    review = json.loads(cli("review", *files, "--timezone", "UTC", "--no-plan", "--json").stdout)
    assert review["wait_causes"] == review["pools"]["h100"]["wait_causes"] == {
        "limit": 0, "reserved": 0, "down": 0, "full": 1, "fragmented": 0, "behind": 0,
        "unexplained": 0,
    }  # fmt: skip
    assert review["findings"]["causes"]["headline"] == "The h100 hardware is short of capacity"
    assert review["pools"]["a100"]["causes"]["verdict"]["verdict"] == "healthy"
    page = (tmp_path / "review.html").read_text()
    assert "without the waits of user &lt;b&gt;hog it is healthy" in page
    assert "Waiting by cause in the h100 pool" in page


def test_without_start_times_the_causes_are_unknown(cli, tmp_path):
    (tmp_path / "jobs.csv").write_text(
        "submitted_at,run_seconds,gpus\n2026-01-01 10:00:00,60,1\n2026-01-01 11:00:00,90,2\n"
    )
    review = json.loads(
        cli("review", "jobs.csv", "--timezone", "UTC", "--no-plan", "--json").stdout
    )
    assert review["wait_causes"] is None
    assert "unknown" in review["findings"]["causes"]["headline"]
