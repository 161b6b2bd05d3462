"""Real Slurm's output in every form, against what its own database held."""

import json
from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sources.job_files import load

from slurmcap.errors import SlurmcapError

ZONES = {"core_X_D_kolkata.psv": "Asia/Kolkata", "core_X_D_new_york.psv": "America/New_York"}
WHOLE_EXPORTS = [
    *ZONES,
    "all_steps_D.psv",
    "core_X_D_bitstr0.psv",
    "core_X_D_epoch.psv",
    "fixed_widths.txt",
    "sacct_D.json.gz",
    "wide_X_D_comma.csv",
    "wide_X_D_multichar.txt",
    "wide_X_D_noheader.psv",
    "wide_X_D_trailing_pipe.psv",
    "wide_X_D_unitsep.txt",
    "wide_steps_D_noconvert.psv",
    "wide_steps_D_unitsG.psv",
]
IN_EVERY_FORM = ["submitted_at", "eligible_at", "started_at", "ended_at", "state", "has_run"]
IN_EVERY_FORM += ["run_seconds", "user_name", "qos"]


@pytest.fixture(scope="module", params=["22.05", "25.11"])
def end(data, request):
    return data / "slurm-lab" / request.param / "end"


@pytest.fixture(scope="module")
def wide(end):
    return load(end / "wide_steps_D.psv")


def in_order(records, columns):
    return records.select(columns).sort(columns)


def test_an_export_agrees_with_the_database(end, wide):
    truth = json.loads((end.parent / "truth.json").read_text())
    truth = truth.get("snapshots", truth)["end"]
    held = pl.col("run_seconds") + pl.col("suspended_seconds")
    assert Counter(wide["state"]) == truth["window_export"]["rows_by_state"]
    assert sum(wide["has_run"]) == truth["run_attempts"] + truth["resize_continuation_rows"]
    gpu_seconds = wide.records.select((held * pl.col("gpus")).sum()).item()
    assert gpu_seconds == truth["gpu_seconds_as_recorded"]
    assert not wide.warned("--duplicates")


@pytest.mark.parametrize("name", WHOLE_EXPORTS)
def test_every_form_gives_the_same_records(end, wide, name):
    header = (end / "wide_X_D.psv").read_text().partition("\n")[0]
    fields = tuple(header.split("|")) if "noheader" in name else ()
    loaded = load(end / name, timezone=ZONES.get(name, "UTC"), fields=fields)
    assert loaded.rejected.is_empty()
    assert_frame_equal(
        in_order(loaded.records, IN_EVERY_FORM), in_order(wide.records, IN_EVERY_FORM)
    )
    used = [*IN_EVERY_FORM, "gpus", "gpu_type", "cpus", "nodes"]
    if "fixed" not in name:
        used += ["job_id_raw", "requested_gpus", "time_limit_seconds", "node_list", "is_backfilled"]
        used += ["partition_name", "account", "reason"]
    if name.startswith(("wide", "sacct")):
        used += ["name", "constraints", "reservation"]
    ran = pl.col("has_run") | ("fixed" not in name)
    assert_frame_equal(
        in_order(loaded.records.filter(ran), used), in_order(wide.records.filter(ran), used)
    )


def test_json_has_the_ids_and_measurements_of_the_text(end):
    from_json = load(end / "sacct_D.json.gz").records
    whole_ranges = load(end / "core_X_D_bitstr0.psv").records
    columns = ["job_id_raw", "submitted_at", "job_id", "tasks", "memory_mib"]
    assert_frame_equal(in_order(from_json, columns), in_order(whole_ranges, columns))
    columns = ["job_id_raw", "submitted_at", "peak_memory_mib", "used_cpu_seconds"]
    measured = load(end / "all_steps_D.psv").records
    assert_frame_equal(in_order(from_json, columns), in_order(measured, columns), abs_tol=0.01)


def test_awkward_text_is_kept(wide):
    names = dict(zip(wide["job_id"], wide["name"], strict=True))
    expected = ["train|eval|v2", "line1\nline2", " two  spaces ", "ends|", "007"]
    assert [names[job] for job in ("13", "20", "21", "24", "26")] == expected
    assert "h100|a100" in wide["constraints"]


def test_a_suspended_job_holds_its_gpus_until_the_export(end, wide):
    def suspensions(loaded):
        return loaded.records.filter(state="SUSPENDED")["suspended_seconds"].to_list()

    assert suspensions(load(end / "fixed_widths.txt")) == suspensions(wide)


def test_expanded_array_rows_are_one_record_again(data):
    folder = data / "slurm-lab/25.11/end"
    expanded, ranges = load(folder / "core_X_D_array.psv"), load(folder / "core_X_D_bitstr0.psv")
    assert expanded["tasks"] == ranges["tasks"]
    assert expanded.total("folded") == (6 - 1) + (30 - 1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("core_X_D_relative.psv", "relative"),
        ("core_X_D_relative_next_day.psv", "relative"),
        ("core_X_D_relative_next_month.psv", "relative"),
        ("core_X_D_window1_T.psv", "--truncate"),
        ("core_X_D_window2_T.psv", "--truncate"),
        ("default.psv", "no Submit column"),
        ("long_steps.psv", "no Submit column"),
        ("fixed_default.txt", "no Submit column"),
        ("fixed_chosen.txt", "cut AllocTRES"),
    ],
)
def test_lossy_forms_are_refused_with_a_command(end, name, cause):
    with pytest.raises(SlurmcapError, match=f"{name}: .*{cause}.*sacct --allusers"):
        load(end / name)


@pytest.mark.parametrize("name", ["empty.psv", "empty.json"])
def test_an_export_of_no_jobs_is_read(end, name):
    assert load(end / name).total("rows") == 0


def test_a_missing_duplicates_option_is_noticed(end):
    assert load(end / "wide_X.psv").warned("--duplicates")
    assert not load(end / "core_X_D_window2.psv").warned("--duplicates")
