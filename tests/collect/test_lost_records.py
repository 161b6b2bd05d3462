"""Records that Slurm has purged, holds back, revises, or shows in no window."""

import json
from datetime import UTC, datetime

import pytest
from collect.fake_site import DATABASE, Fake, day, job
from histories import run_cli

from slurmcap import pipeline
from slurmcap.collect import raw_folder
from slurmcap.warehouse.history import attach_history

EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason\n"


@pytest.fixture
def fake(tmp_path):
    fake = Fake(tmp_path)
    fake.options["window_days"] = 30
    return fake


def purge(fake, **after):
    lines = "".join(f"\nPurge{kind}After = {value}" for kind, value in after.items())
    fake.answers["sacctmgr show config"] = DATABASE.format("none") + lines


def loaded(fake, *queries):
    site = pipeline.Site(fake.folder / "history.duckdb", fake.config())
    pipeline.ingest(site, [raw_folder(site.config)])
    with attach_history(site.db, site.config) as con:
        return [con.execute(query).fetchall() for query in queries]


def covered(fake):
    return loaded(fake, "select from_at, to_at from coverage where from_at < to_at order by 1")[0]


def daily(first, last):
    return [job(n + 1, n, n + 0.25) for n in range(first, last)]


def test_purged_time_is_not_covered_at_first_nor_after_a_lapse(fake):
    purge(fake, Job="10 days")
    fake.site["jobs"] = [job(1, 2, 21), *daily(19, 29)]
    fake.collect(29)
    fake.site["jobs"] = daily(50, 60)
    fake.collect(60)
    assert covered(fake) == [(day(19), day(29)), (day(50), day(60))]


def test_months_are_counted_back_from_the_first_of_the_month(fake):
    purge(fake, Job="1 months*")
    fake.site["jobs"] = [job(1, 2, 40), *daily(31, 75)]
    fake.collect(75)
    # On 15 May, all that ended from 1 April is there.
    assert covered(fake) == [(datetime(2026, 4, 1, 6, tzinfo=UTC), day(75))]


def test_windows_saved_without_the_purge_settings_are_cut_too(fake):
    fake.site["jobs"] = [job(1, 2, 21), *daily(19, 29)]
    fake.collect(29)
    assert covered(fake) == [(day(19.25), day(29))]
    purge(fake, Job="10 days")
    fake.site["jobs"] = [job(1, 2, 21), *daily(20, 30)]
    fake.collect(30)
    assert covered(fake) == [(day(19), day(30))]


def test_purged_events_are_unknown_outages_and_purged_totals_are_dropped(fake):
    purge(fake, Job="NONE", Event="10 days", Resv="5 days", Usage="20 days")
    fake.site["jobs"] = daily(0, 29)
    registered = (
        f"fake||{day(-9).timestamp():.0f}|Unknown||cpu=8,gres/gpu=8|Cluster Registered TRES"
    )
    fake.answers["show event"] = EVENTS + registered
    fake.collect(29)
    assert loaded(fake, "from reported_usage") == [[]]

    def review(*dates):
        out, config = fake.folder / "out", fake.folder / "site.toml"
        config.write_text("machine.threads = 1")
        site = "--db", fake.folder / "history.duckdb", "--config", config
        run_cli("review", *site, "--out", out, "--no-plan", *dates)
        found = json.loads((out / "review.json").read_text())
        return found["hardware"], (out / "review.html").read_text()

    hardware, page = review("--from", "2026-03-01", "--to", "2026-03-29")
    assert "node_failures" not in hardware
    assert "Outages are unknown from 1 March 2026 to 20 March 2026" in page
    assert "Reservations are unknown from 1 March 2026 to 25 March 2026" in page
    assert "No node failed" not in page
    hardware, page = review("--from", "2026-03-21", "--to", "2026-03-29")
    assert "Median repair (seconds)" in hardware["node_failures"][0]  # only events can give it
    assert "Outages are unknown" not in page


@pytest.mark.parametrize("next_id", [None, 30])
def test_records_that_come_days_late_are_fetched(fake, next_id):
    fake.site["jobs"] = daily(0, 25)
    fake.collect(29)
    fake.site["jobs"] = daily(0, 29 if next_id else 30)
    if next_id:
        fake.settings["NEXT_JOB_ID"] = next_id
    fake.collect(30)
    assert set(fake.states("unfinished")) == {26, 27, 28, 29}


def test_time_whose_records_are_held_back_is_covered_only_once_they_come(fake):
    fake.site |= {"jobs": daily(0, 25), "backlog": 4000}
    [warning] = fake.collect(29).warnings
    assert "holding some back" in warning
    [reading] = fake.readings("sacct")
    assert (reading.stamp.window[1] - day(24.25)).total_seconds() == 1
    fake.site |= {"jobs": daily(0, 30), "backlog": 0}
    assert fake.collect(30).warnings == []
    assert set(fake.states()) == set(range(1, 31))


def test_jobs_that_are_not_yet_eligible_are_fetched(fake):
    held = [job(n, 5, State="PENDING", NodeList="None assigned", AllocTRES="") for n in (2, 4)]
    for each in held:
        del each["Eligible"], each["Start"]
    fake.site["jobs"] = [job(1, 0, 1), job(3, 5, 6), *held]
    fake.settings["NEXT_JOB_ID"] = 5
    fake.collect(7)
    assert fake.states("unfinished") == {2: "PENDING", 4: "PENDING"}


def test_a_jump_in_the_numbering_is_not_searched(fake):
    fake.site["jobs"] = [job(67_043_327, 0, 1), job(1, 2, 3)]
    fake.collect(4)
    assert not fake.calls("--jobs")


def test_totals_follow_the_repair_of_a_runaway_job(fake):
    total = "select sum(allocated_seconds) from reported_usage"
    fake.site["jobs"] = runaway = [job(1, 0, 1), job(2, 3)]
    fake.collect(10)
    assert loaded(fake, total) == [[(2 * (86400 + 7 * 86400 - 3600),)]]
    # slurmdbd has not yet added up again.
    fake.site |= {"jobs": [job(1, 0, 1), job(2, 3, 3)], "rolled_up": runaway}
    fake.collect(11, unfinished=[2])
    del fake.site["rolled_up"]
    fake.collect(12)
    assert loaded(fake, total) == [[(2 * 86400,)]]
    fake.collect(13)
    assert len(fake.calls("sreport")) == 1


def test_slurm_clusters_in_the_environment_mixes_nothing(fake, monkeypatch):
    monkeypatch.setenv("SLURM_CLUSTERS", "other")
    assert fake.collect(2).cluster == "fake"
    assert set(fake.calls(r"sacct .*--clusters=(\w+)")) == {"fake"}
    assert fake.calls(r"show assoc Clusters=(\w+)") == ["fake"]
