"""The most that a job's GPUs can have been busy, from the peaks of its steps' tasks."""

import pytest
from sources.job_files import TIMES, load_text


def busy(folder, field, *rows):
    header = f"JobID|State|ElapsedRaw|NTasks|AllocTRES|{field}|Submit|Start|End\n"
    return load_text(folder, header + "".join(f"{row}|{TIMES}\n" for row in rows))["gpu_busy_share"]


def job(number, state="COMPLETED"):
    return f"{number}|{state}|3600||gres/gpu=8|"


def test_a_figure_for_each_task_is_multiplied_by_the_tasks(tmp_path):
    steps = {1: "8||gres/gpuutil=96", 2: "2||gres/gpuutil=96", 3: "||gres/gpuutil=96"}
    rows = [row for n, step in steps.items() for row in (job(n), f"{n}.0||3600|{step}")]
    for field in ("TRESUsageInAve", "TRESUsageInMax"):
        assert busy(tmp_path, field, *rows) == pytest.approx([0.96, 0.24, 0.96])


def test_a_step_with_no_record_proves_no_idleness(tmp_path):
    idle = "batch||3600|1||gres/gpuutil=0"
    rows = [job(1), f"1.{idle}", "1.0||1800|8||"]
    rows += [job(2), f"2.{idle}", "2.extern||3600|1||"]
    rows += [job(3, "RUNNING"), f"3.{idle}"]
    header = "JobID|State|ElapsedRaw|NTasks|AllocTRES|TRESUsageInTot|Submit\n"
    text = header + "".join(f"{row}|2026-03-02T09:00:00\n" for row in rows)
    assert load_text(tmp_path, text)["gpu_busy_share"] == [0.5, 0, None]
