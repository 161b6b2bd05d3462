import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from sources.job_files import load_text, utc

from slurmcap.errors import SlurmcapError
from slurmcap.sources import source

NEW_YORK = "America/New_York"


def arrivals(folder, *times, **options):
    rows = "".join(f'"{time}",60,1\n' for time in times)
    return load_text(folder, "submitted_at,runtime_seconds,gpus\n" + rows, **options)


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-25T15:04:05",
        "2026/3/25 15:04:05.000",
        "2026-03-25T14:04:05Z",
        "2026-03-25 14:04:05 UTC",
        "2026-03-25T09:04:05-0500",
        "2026-03-25 19:34:05+05:30",
        "25.03.2026 15:04:05",
        "25/03/26 15:04:05",
        "3/25/2026 3:04:05 PM",
        "25-Mar-2026 15:04:05",
        "March 25, 2026 3:04:05 pm",
        "Wed Mar 25 15:04:05 2026",
        "20260325T150405",
        "1774447445",
        "1774447445000",
        "46106.6278356481",
    ],
)
def test_spellings(tmp_path, spelling):
    loaded = arrivals(tmp_path, spelling, timezone="Europe/Berlin")
    assert loaded["submitted_at"] == [utc("2026-03-25T14:04:05")]


def test_the_order_of_day_and_month_is_asked_for_unless_a_date_shows_it(tmp_path):
    with pytest.raises(SlurmcapError, match="date_order"):
        arrivals(tmp_path, "02/03/2026 09:00:00")
    told = arrivals(tmp_path, "02/03/2026 09:00:00", date_order="month-first")
    shown = arrivals(tmp_path, "02/03/2026 09:00:00", "13/03/2026 09:00:00")
    assert (told["submitted_at"][0].month, shown["submitted_at"][0].month) == (2, 3)


def test_seconds_from_the_start_of_a_trace_are_not_dates(tmp_path):
    with pytest.raises(SlurmcapError, match="no readable time"):
        arrivals(tmp_path, 12.5, 45000.5)


def test_lost_seconds_and_impossible_times_are_reported(tmp_path):
    assert arrivals(tmp_path, "2026-03-25 15:04").warned("no seconds") == 1
    skipped = arrivals(tmp_path, "2026-03-08 02:30:00", timezone=NEW_YORK)
    assert (skipped["submitted_at"], skipped.warned("skip")) == ([utc("2026-03-08T07:30")], 1)


def test_a_zone_with_other_clock_changes_is_noticed(tmp_path):
    text = "JobID|Submit|Start|End|Elapsed\n"
    text += "1|1772900000|2026-03-08T01:00:00|2026-03-08T04:00:00|02:00:00\n"
    assert load_text(tmp_path, text).warned("--timezone") == 1
    assert not load_text(tmp_path, text, timezone=NEW_YORK).warnings


def test_the_repeated_hour_is_settled_by_elapsed(tmp_path):
    text = "JobID|Submit|Start|End|Elapsed\n1|T01:50:00|T01:55:00|T01:10:00|00:15:00\n"
    loaded = load_text(tmp_path, text.replace("|T", "|2026-11-01T"), timezone=NEW_YORK)
    times = tuple(utc(f"2026-11-01T{time}") for time in ("05:50", "05:55", "06:10"))
    assert loaded.records.select("submitted_at", "started_at", "ended_at").rows() == [times]
    assert not loaded.warnings


def test_with_no_evidence_the_first_hour_is_taken_with_a_warning(tmp_path):
    loaded = arrivals(tmp_path, "2026-11-01 01:30:00", "2026-11-01 02:30:00", timezone=NEW_YORK)
    assert loaded["submitted_at"] == [utc("2026-11-01T05:30"), utc("2026-11-01T07:30")]
    assert loaded.warned("repeats") == 1


@pytest.mark.parametrize("chunk_bytes", [4000, 1 << 20])
def test_the_repeated_hour_is_settled_by_the_order_of_ids(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    chance = random.Random(1)
    jobs = []
    for minute in range(180):
        submit = utc("2026-11-01T04:30") + timedelta(minutes=minute)
        start = submit + timedelta(seconds=chance.randrange(600))
        jobs.append((submit, start, start + timedelta(seconds=chance.randrange(5000))))

    def local(moment):
        return datetime.strftime(moment.astimezone(ZoneInfo(NEW_YORK)), "%Y-%m-%dT%H:%M:%S")

    lines = [
        f"{number}|{'|'.join(map(local, times))}|{(times[2] - times[1]).seconds}\n"
        for number, times in enumerate(jobs, start=1)
    ]
    loaded = load_text(
        tmp_path, "JobID|Submit|Start|End|ElapsedRaw\n" + "".join(lines), timezone=NEW_YORK
    )
    assert loaded.records.select("submitted_at", "started_at", "ended_at").rows() == jobs
