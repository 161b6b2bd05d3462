"""Stray rows, runaways and outages move neither the period, the coverage nor the demand."""

from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import fmean

import duckdb
import pytest
from histories import DAY, HOUR, job, write_export

from slurmcap import pipeline
from slurmcap.analysis.arrivals import measure_arrivals
from slurmcap.analysis.comparison import compare
from slurmcap.analysis.measures import measure
from slurmcap.assets import asset_dir
from slurmcap.config import Config
from slurmcap.planning.forecast.pools import forecast_pools
from slurmcap.quality.checks import validate
from slurmcap.warehouse import settings
from slurmcap.warehouse.history import attach_history, open_period
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.quarters import Quarter

CONFIG = Config.model_validate({"timezone": "UTC", "capacity": [{"gpus": 64}]})
# Through 2026Q1, a job of 3 hours every 6 hours: a demand of half a GPU.
STEADY = [job(n + 1, n * 6 * HOUR, run=3 * HOUR) for n in range(360)]


@contextmanager
def default_period(folder, *files):
    site = pipeline.Site(folder / "history.duckdb", CONFIG)
    for file in files:
        pipeline.ingest(site, [file])
    with open_period(site.db, CONFIG, Selection()) as history:
        yield history


def values(history, view, column):
    return history.frame(view, column)[column].drop_nulls().sort().to_list()


def covered_days(history):
    [days] = history.con.sql(
        "select from_at::date::text, to_at::date::text from coverage"
    ).fetchall()
    return days


def warned(history):
    return " ".join(f"{c.problem} {' '.join(c.examples)}" for c in validate(history).failed)


def test_a_stray_old_row_is_no_growth(data, tmp_path):
    with default_period(tmp_path, data / "sites/stray-old-row/exports") as history:
        assert covered_days(history)[0] == "2026-07-01"
        forecast = forecast_pools(history, ["a100"], (), [Quarter(2026, 4)])["a100"]
        assert forecast.quarters[0].expected == pytest.approx(forecast.observed)
        assert "job 1000 of 2025-07-01" in warned(history)


def test_a_stray_future_row_does_not_choose_the_period(data, tmp_path):
    with default_period(tmp_path, data / "sites/stray-future-row/exports") as history:
        assert history.period.label == "2026Q3"
        assert "job 1100 of 2037-07-03" in warned(history)


@pytest.mark.parametrize(
    ("file", "evidence"), [("", "nodes were down"), ("jobs.psv.gz", "no job ran")]
)
def test_an_outage_is_no_fall_in_demand(data, tmp_path, file, evidence):
    with default_period(tmp_path, data / "sites/outage/exports" / file) as history:
        assert history.period.label == "2026Q3"
        assert values(history, "checked_period", "covered_share")[0] > 0.99
        assert forecast_pools(history, ["a100"], (), [Quarter(2026, 4)])[
            "a100"
        ].observed == pytest.approx(38, rel=0.05)
        assert f"to 2026-08-26, when {evidence}" in warned(history)


def test_a_waiting_array_is_all_of_its_tasks(data, tmp_path):
    with default_period(tmp_path, data / "sites/waiting-array/exports") as history:
        # One of the 460 other jobs arrives before the first end, where the coverage starts.
        assert measure_arrivals(history, None).count == 2459
        assert measure_arrivals(history, None).per_submission.count == 460
        assert measure(history)[None].outcomes["PENDING"] == 2000
        # 2,000 tasks for 20.5 of 92 days, and each is taken to run the usual 2 hours.
        queue = compare(history).littles_law.unserved_queue_length
        assert queue == pytest.approx(2000 * 20.5 / 92, rel=0.01)
        demand = fmean(values(history, "daily_demand", "demand"))
        assert demand == pytest.approx(2460 * 2 / (92 * 24), rel=0.01)


STRAYS = [job(900 + n, days * DAY) for n, days in enumerate((-400, -380, -30, 200, 4000))]
WAITING = job(800, 89 * DAY, run=None, state="PENDING", gpus=0)


def as_csv(path, jobs):
    cells = (line.split("|") for line in jobs)
    rows = (f"{c[0]},{c[3]},{c[8]},{c[10]},{c[11]},1" for c in cells)
    path.write_text("\n".join(["job_id,user,submit,start,end,gpus", *rows]) + "\n")
    return path


@pytest.mark.parametrize("layout", ["sacct", "csv", "a file of their own, first"])
def test_a_few_strays_in_any_file(tmp_path, layout):
    strays = STRAYS if layout in ("sacct", "csv") else STRAYS[-1:]
    if layout == "csv":
        files = [as_csv(tmp_path / "jobs.csv", STEADY + strays)]
    elif layout == "sacct":
        files = [write_export(tmp_path / "jobs", [*STEADY, *strays, WAITING])]
    else:
        files = [write_export(tmp_path / "a", strays), write_export(tmp_path / "b", STEADY)]
    with default_period(tmp_path, *files) as history:
        assert history.period.label == "2026Q1"
        assert covered_days(history) == ("2026-01-01", "2026-03-31")
        assert len(values(history, "checked_strays", "example")) == len(strays)
        assert fmean(values(history, "daily_demand", "demand")) == pytest.approx(0.5, rel=0.01)
        [(longest,)] = history.con.sql("select max(queued_seconds) from attempts").fetchall()
        assert longest < DAY
    with open_period(tmp_path / "history.duckdb", CONFIG, Selection(quarter="all")) as history:
        assert (history.period.to_at - history.period.from_at).days == 90


def test_a_database_of_format_3_loses_the_span_that_a_stray_gave_it(tmp_path):
    with duckdb.connect(tmp_path / "history.duckdb") as con:
        for script in sorted((asset_dir("sql") / "schema" / "3").glob("*.sql")):
            con.execute(script.read_text())
        con.execute(
            """
            insert into schema_versions values (3);
            insert into files values
                ('f', 'jobs', '', null, 'sacct', 'sacct', 'UTC', true, null, null, 91, 0, 0, 0, []);
            insert into file_spans values ('f', 'c', '2026-01-01Z', '2037-01-01Z', '2037-01-01Z');
            insert into records (file_id, cluster, submitted_at, ended_at)
            select 'f', 'c', unnest(generate_series(
                timestamptz '2026-01-01Z', timestamptz '2026-03-31Z', interval 24 hour
            ) || [timestamptz '2037-01-01Z']) as moment, null;
            insert into merged_records by name
            select cluster, submitted_at, timestamptz '2037-01-01Z' as observed_at from records;
        """.replace("Z'", " 00:00:00+00'")
        )
    pipeline.ingest(
        pipeline.Site(tmp_path / "history.duckdb", CONFIG),
        [write_export(tmp_path / "other", STEADY)],
    )
    with attach_history(tmp_path / "history.duckdb", CONFIG) as con:
        settings.apply_rules(con, CONFIG, Selection())
        last = datetime(2026, 3, 31, tzinfo=UTC)
        assert con.sql("select to_at from coverage where cluster = 'c'").fetchall() == [(last,)]
        observed = "select distinct observed_at from merged_records where cluster = 'c'"
        assert con.sql(observed).fetchall() == [(last,)]


def test_a_runaway_counts_up_to_its_limit_and_is_named(tmp_path):
    runaways = [
        job(901, -300 * DAY, state="RUNNING", gpus=8, limit_minutes=60),
        job(902, 10 * DAY, state="RUNNING", gpus=8, limit_minutes=60),
        job(903, 20 * DAY, run=4000 * DAY, gpus=8, limit_minutes=60),
    ]
    with default_period(tmp_path, write_export(tmp_path / "jobs", STEADY + runaways)) as history:
        assert covered_days(history) == ("2026-01-01", "2026-03-31")
        assert measure(history)[None].totals.resource_hours == 360 * 3 + 2 * 8
        assert max(values(history, "daily_demand", "demand")) == pytest.approx(0.5 + 8 / 24)
        assert "time limit 901 902 903" in warned(history)
