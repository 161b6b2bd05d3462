import json

import pytest
from sources.job_files import load_text, utc

from slurmcap.errors import SlurmcapError
from slurmcap.sources.sacct import json as sacct_json

NINE = 1772442000  # 2026-03-02T09:00:00Z


def job(number=7, **changes):
    return {
        "job_id": number,
        "name": "train",
        "nodes": "g01",
        "state": {"current": ["COMPLETED"]},
        "time": {
            "submission": NINE,
            "eligible": NINE,
            "start": NINE + 60,
            "end": NINE + 660,
            "elapsed": 600,
        },
        "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 2}]},
    } | changes


def export(*jobs, **more):
    return json.dumps({"meta": {}, **more, "jobs": jobs})


@pytest.mark.parametrize(
    "text",
    [
        export(job(1), job(2)),
        "sacct: warning: slow\n" + export(job(1)) + "\n" + export(job(2)),
        json.dumps([job(1), job(2)]),
        json.dumps(job(1)) + "\n" + json.dumps(job(2)),
        export(job(1), job(2)).encode("utf-16"),
    ],
)
def test_jobs_are_found_however_they_are_wrapped(tmp_path, monkeypatch, text):
    monkeypatch.setattr(sacct_json, "BATCH_ROWS", 1)
    loaded = load_text(tmp_path, text)
    assert (loaded["job_id"], loaded["gpus"]) == (["1", "2"], [2, 2])
    assert loaded["started_at"] == [utc("2026-03-02T09:01")] * 2


def test_steps_give_measured_use(tmp_path):
    usage = [{"type": "gres", "name": "gpuutil", "count": 150}, {"type": "mem", "count": 2**30}]
    step = {
        "time": {"elapsed": 600, "total": {"seconds": 9}},
        "tres": {"requested": {"total": usage}},
    }
    records = load_text(tmp_path, export(job(steps=[step]))).records
    assert records.select("gpu_busy_share", "peak_memory_mib", "used_cpu_seconds").rows() == [
        (0.75, 1024, 9)
    ]


def test_an_old_version_does_not_tell_when_a_running_job_started(tmp_path):
    time = {"submission": NINE, "eligible": NINE, "start": NINE, "end": 0, "elapsed": 600}
    running = job(time=time, state={"current": "RUNNING"})
    records = load_text(tmp_path, export(running, meta={"Slurm": {"release": "21.08.8"}})).records
    assert records.select("has_run", "started_at", "run_seconds").rows() == [(True, None, 600)]


def test_a_malformed_job_is_listed(tmp_path):
    loaded = load_text(tmp_path, export(job(1), job(2, time="soon"), 3, job(4, time={}), job(5)))
    assert (loaded["job_id"], loaded.rejected.height) == (["1", "5"], 3)


def test_brackets_and_bad_bytes_in_names_are_text(tmp_path):
    name = '\\"' + "[" * 200 + "café"
    text = export(job(name=name)).encode().replace(b"\\u00e9", b"\xe9")
    assert load_text(tmp_path, text)["name"] == [name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (export(job(1), job(2))[:-40], "cut short"),
        (export(job())[:-2] + "," + "[" * 1_000_000, "nested over 64"),
        (export(errors=[{"error": "Access denied"}]), "Access denied"),
    ],
    ids=["cut", "deep", "failed"],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(SlurmcapError, match=cause):
        load_text(tmp_path, text)
