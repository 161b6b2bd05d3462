from ledger.exports import gpu_activity, loaded

TIMES = "2026-03-02T09:00:00|2026-03-02T09:00:00|2026-03-02T10:00:00"


def export(*jobs):
    """Jobs of one GPU for an hour, each given as its GPU type and its peak."""
    rows = ["JobID|State|Submit|Start|End|AllocTRES|TRESUsageInTot"]
    for number, (gpu_type, peak) in enumerate(jobs, 1):
        rows.append(f"{number}|COMPLETED|{TIMES}|gres/gpu:{gpu_type}=1|")
        rows.append(f"{number}.0|COMPLETED|{TIMES}||gres/gpuutil={peak}")
    return "\n".join(rows)


def test_a_low_peak_is_idleness_and_a_high_one_is_no_mean(tmp_path):
    jobs = export(("a100", 100), ("a100", 4), ("a100", 100), ("mi250", 0))
    with loaded(tmp_path, jobs, "job_id,mean_gpu_util_percent\n3,6\n") as history:
        activity = gpu_activity(history)
    # Slurm read no GPU of the fourth's type, and only monitoring shows that the third was idle.
    assert (activity["measured_hours"], activity["hardly_used_hours"]) == (3, 2)
    assert activity["mean_busy_share"] == 0.06
