import json

from ledger.exports import events, nodes, outage, run, sacct


def test_the_sections_lead_with_what_was_planted_and_names_stay_text(cli, tmp_path):
    """A job a day in each account. In the second quarter one doubles, and the other waits."""
    jobs = []
    for day in range(1, 180):
        is_late, hour = day >= 90, day * 24
        jobs += [
            run(2 * day, hour, 20 if is_late else 10, gpus=4, account="big"),
            run(2 * day + 1, hour + 5, 1, wait=5 * is_late, hosts="n2", account="<b>small"),
        ]
    failures = (outage("n3", day * 24, day * 24 + 1, reason="<i>Xid") for day in range(100, 108))
    files = {
        "jobs": sacct(jobs, 181 * 24),
        "nodes": nodes(dict.fromkeys(["n1", "n2", "n3", "n4"])),
        "events": events(*failures),
        "shares": "Cluster|Account|User|Share\ntest|big||1\ntest|<b>small||1",
        "busy": "job_id,mean_gpu_util\n200,2\n202,90",
        "sreport": "Cluster Utilization 2026-04-01T00:00:00 - 2026-04-01T23:59:59\n"
        "Usage reported in TRES Hours\nCluster|TRES Name|Allocated|Down\ntest|gres/gpu|90|0",
        "slurmcap.toml": 'timezone = "UTC"\n[cost]\ngpu_hour = 2.75',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    cli("review", *list(files)[:-1], "--quarter", "2026Q2", "--no-plan")

    findings = json.loads((tmp_path / "review.json").read_text())["findings"]
    headlines = [findings[name]["headline"] for name in ("ledger", "fairness", "hardware", "drift")]
    # Of a day's 384 GPU-hours, jobs hold 81 and 60 idle through the wait. The last day is empty.
    assert headlines[:3] == [
        "21% of GPU capacity went to completed jobs, and 64% stood idle with nobody waiting",
        "Account <b>small did 100% of the waiting for 1.2% of the GPU-hours, "
        "and is entitled to 50%",
        "Node n3 fails more often than chance allows",
    ]
    assert headlines[3].startswith("Weekly demand in GPU-hours is up from 284 in 2026Q1 to 56")
    assert "At $2.75 a GPU-hour" in findings["ledger"]["details"][0]
    # Two jobs of 80 GPU-hours were measured, at 2% and 90%.
    assert "at least 86.4 GPU-hours unused, worth $238" in str(findings["efficiency"])
    assert findings["ledger"]["is_concern"]
    page = (tmp_path / "review.html").read_text()
    assert f"{(90 - 81) * 3600:,} unexplained" in page
    for name in ("b&gt;small", "i&gt;Xid"):
        assert f"&lt;{name}" in page
        assert f"<{name}".replace("&gt;", ">") not in page
