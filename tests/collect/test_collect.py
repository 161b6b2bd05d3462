"""`collect` against stand-ins for Slurm's commands, which fail and differ on demand."""

import fcntl
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner
from collect.fake_site import DATABASE, QOS, START, Fake, day, job

from slurmcap import pipeline
from slurmcap.cli import main
from slurmcap.collect import raw_folder
from slurmcap.errors import SlurmcapError, TemporaryError


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path)


def test_fetches_bounded_windows_that_leave_no_gap(fake):
    collected = fake.collect()
    end = day(29) + timedelta(seconds=1)
    assert fake.windows() == [(day(0), day(10)), (day(10), day(20)), (day(20), end)]
    assert [reading.stamp.window for reading in fake.readings("sacct")] == fake.windows()
    assert set(fake.states()) == {1, 2, 3, 4}
    assert collected.warnings == []
    assert {path.stat().st_mode & 0o777 for path in collected.files} == {0o600}
    assert raw_folder(fake.config()).stat().st_mode & 0o777 == 0o700


def test_the_next_night_fetches_only_what_is_new(fake):
    fake.site["jobs"].append(job(5, 27))
    fake.collect()
    fake.site["jobs"][-1] = job(5, 27, 29.5)
    saved = fake.collect(30, unfinished=[5]).files
    [(start, _)] = fake.windows()
    assert day(28) < start < day(29)
    assert fake.states()[5] == "COMPLETED"
    assert not fake.calls("--jobs")
    assert [path.name.partition("_")[0] for path in saved] == ["sacct", "sreport"]
    totals = [r.tables["sreport_records"].row(0, named=True) for r in fake.readings("sreport")]
    assert all(a["to_at"] == b["from_at"] for a, b in pairwise(totals))


def test_refreshes_by_id_a_job_that_no_window_shows(fake):
    fake.collect()
    held = job(9, 28, 29.5, State="CANCELLED by 0", NodeList="None assigned", AllocTRES="")
    del held["Eligible"], held["Start"]
    fake.site["jobs"].append(held)
    fake.collect(30, unfinished=[9])
    assert fake.states("unfinished") == {9: "CANCELLED"}
    [reading] = fake.readings("unfinished")
    assert reading.stamp.window == (day(30), day(30))


def test_resumes_where_a_failure_stopped_it(fake):
    fake.site["failures"] = {"starttime=2026-03-21": ["sacct: error: Connection refused", 1]}
    with pytest.raises(TemporaryError, match="Connection refused"):
        fake.collect()
    assert set(fake.states()) == {1, 2, 3}
    fake.site["failures"] = {}
    fake.collect()
    assert day(19) < fake.windows()[0][0] <= day(20)
    assert set(fake.states()) == {1, 2, 3, 4}


def test_an_earlier_since_fetches_the_missing_past(fake):
    fake.options["since"] = day(20).date()
    fake.collect()
    fake.options["since"] = START.date()
    fake.collect()
    assert fake.windows()[:2] == [(day(0), day(10)), (day(10), day(20))]
    assert set(fake.states()) == {1, 2, 3, 4}


def test_time_before_the_first_job_is_not_covered_but_a_lull_is(fake):
    fake.site["jobs"] = [job(1, 13, 14)]
    fake.collect()
    assert [reading.stamp.window[0] for reading in fake.readings("sacct")] == [day(13), day(20)]
    fake.collect()
    assert len(fake.windows()) == 1


def test_shortens_windows_that_slurmdbd_finds_too_wide(fake):
    fake.site["max_query_seconds"] = 6 * 86400
    fake.collect()
    windows = [reading.stamp.window for reading in fake.readings("sacct")]
    assert windows[0] == (day(0), day(5))
    assert all(a[1] == b[0] for a, b in pairwise(windows))
    assert set(fake.states()) == {1, 2, 3, 4}


def test_keeps_a_dated_snapshot_for_each_change(fake):
    fake.collect(5)
    fake.collect(6)
    fake.answers["show qos"] = QOS.format(16)
    fake.collect(7)
    caps = {
        r.stamp.taken_at: r.tables["limit_records"]["max_gpus"][0] for r in fake.readings("qos")
    }
    assert caps == {day(5): 4, day(7): 16}


def test_a_listing_that_fails_costs_only_itself(fake):
    fake.site["failures"] = {"show assoc": ["Access/permission denied", 1]}
    [warning] = fake.collect().warnings
    assert "associations" in warning
    assert set(fake.states()) == {1, 2, 3, 4}


@pytest.mark.parametrize(
    ("message", "status", "kind", "said"),
    [
        ("sacct: error: Problem talking to the database", 0, TemporaryError, "resumes"),
        ("ssh: connect to host login1: Connection timed out", 255, TemporaryError, "resumes"),
        ("Permission denied (publickey). Connection closed", 255, SlurmcapError, "prompt"),
        ("env: 'sacct': No such file or directory", 127, SlurmcapError, "prefix"),
        ("sacct: error: Too wide of a date range in query", 1, SlurmcapError, "operator"),
    ],
)
def test_a_failed_export_saves_nothing_and_says_if_a_retry_can_help(
    fake, message, status, kind, said
):
    fake.has_processes = True
    fake.site["failures"] = {"--starttime": [message, status]}
    with pytest.raises(SlurmcapError, match=said) as caught:
        fake.collect()
    assert isinstance(caught.value, TemporaryError) == (kind is TemporaryError)
    assert not list(fake.folder.rglob("*sacct*"))


def test_gives_up_on_a_command_that_hangs(fake):
    fake.site |= {"failures": {"helpformat": ["", 0]}, "hang_seconds": 30}
    fake.options["timeout_seconds"], fake.has_processes = 0.3, True
    with pytest.raises(TemporaryError, match="no answer"):
        fake.collect()


def test_a_complaint_that_every_command_makes_is_no_failure(fake):
    fake.site["noise"] = "slurm: error: Ignoring obsolete FastSchedule=1 option\n"
    assert fake.collect().warnings == []


def test_an_old_slurm_is_asked_only_for_its_own_fields(fake):
    newer = {"Reason", "Flags", "Constraints", "FailedNode", "Restarts", "TRESUsageInTot"}
    fake.site["fields"] = [*(set(fake.site["fields"]) - newer), "AllocGRES", "ReqGRES"]
    fake.site["jobs"] = [job(1, 0, 1, AllocTRES="cpu=1", AllocGRES="gpu:3")]
    fake.settings["AccountingStorageTRES"] = "cpu,mem"
    assert not [warning for warning in fake.collect().warnings if "TRES" in warning]
    assert fake.readings("sacct")[0].tables["records"]["gpus"].to_list() == [3]


@pytest.mark.parametrize(("gres_types", "warnings"), [("gpu,mps", 1), ("(null)", 0)])
def test_warns_of_gpus_that_accounting_does_not_track(fake, gres_types, warnings):
    fake.settings |= {"AccountingStorageTRES": "cpu,gres/gpumem", "GresTypes": gres_types}
    assert sum("AccountingStorageTRES" in each for each in fake.collect().warnings) == warnings


@pytest.mark.parametrize("may_ask_slurmdbd", [True, False])
def test_refuses_when_private_data_hides_jobs(fake, may_ask_slurmdbd):
    if may_ask_slurmdbd:
        fake.answers["sacctmgr show config"] = DATABASE.format("jobs,usage")
    else:
        fake.settings["PrivateData"] = "jobs"
        fake.site["failures"] = {"sacctmgr show config": ["Access/permission denied", 1]}
    with pytest.raises(SlurmcapError, match=r"(?s)PrivateData=jobs.*user ada set AdminLevel"):
        fake.collect()
    assert not fake.windows()


@pytest.mark.parametrize("who", [{"^id": "root"}, {"^id": "slurm"}, {"show user": "Operator"}])
def test_private_data_hides_nothing_from_operators(fake, who):
    fake.answers |= {"sacctmgr show config": DATABASE.format("jobs,events")} | who
    assert fake.collect(2).warnings == []


def test_warns_when_every_job_is_the_users_own(fake):
    fake.site["jobs"] = [job(1, 0, 1, User="ada")]
    [warning] = fake.collect(2).warnings
    assert "PrivateData" in warning


def test_refuses_a_slurm_without_accounting(fake):
    fake.settings["AccountingStorageType"] = "(null)"
    with pytest.raises(SlurmcapError, match="jobcomp"):
        fake.collect()


def test_refuses_a_cluster_name_that_is_a_path(fake):
    fake.settings["ClusterName"] = "../x"
    with pytest.raises(SlurmcapError, match="not a Slurm cluster's name"):
        fake.collect()


def test_one_collection_at_a_time(fake):
    fake.collect(2)
    with (fake.folder / "archive/raw/fake/.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(TemporaryError, match="Another"):
            fake.collect(3)


def test_the_step_loads_what_an_interrupted_run_saved(fake):
    fake.options["window_days"] = 100_000
    fake.collect()
    site = pipeline.Site(fake.folder / "history.duckdb", fake.config())
    first = pipeline.collect(site).load
    assert (first.total_attempts, first.already_loaded) == (4, [])
    second = pipeline.collect(site).load
    assert (second.new_attempts, second.already_loaded) == (0, [])


def test_print_shows_the_commands_and_runs_none(fake, monkeypatch):
    monkeypatch.chdir(fake.folder)
    prefix = fake.config().collect.prefix
    Path("slurmcap.toml").write_text(f'[collect]\nprefix = "{prefix}"\nsteps = false')
    since = (datetime.now(UTC) - timedelta(days=10)).date()
    output = CliRunner().invoke(main, ["collect", "--print", "--since", str(since)]).output
    exports = [line for line in output.splitlines() if " sacct " in line]
    assert len(exports) == 2
    assert all(line.startswith(prefix) and "--allocations" in line for line in exports)
    assert f"--starttime={since}T00:00:00" in exports[0]
    assert not fake.calls(".+")
