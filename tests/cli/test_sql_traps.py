"""Queries that an analyst would write, which must not give a plausible wrong answer."""

import pytest
from histories import DAY, HOUR, job, rows, run_cli, write_export


@pytest.fixture(scope="module", autouse=True)
def site(tmp_path_factory):
    """Ann uses 2 + 3 GPU-hours of two types in 2026Q1, and Bo one, of the 25 that he runs for."""
    folder = tmp_path_factory.mktemp("traps")
    jobs = [
        job(1, 0, run=2 * HOUR, user="ann", gpu_type="a100"),
        job(2, DAY, run=3 * HOUR, user="ann", gpu_type="t4"),
        job(3, 90 * DAY - HOUR, run=25 * HOUR, user="bo", gpu_type="t4"),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run_cli("ingest", write_export(folder / "jobs.psv", jobs), "--timezone", "UTC")
        yield


def value(query):
    [row] = rows(query, "--quarter", "2026Q1")
    [only] = row.values()
    return only


def test_user_is_the_jobs_user():
    assert value("select count(*) from jobs where user = 'ann'") == 2


def test_user_is_refused_where_there_is_none():
    assert "user_name" in run_cli("sql", "from files where user = 'ann'", status=1).stderr


@pytest.mark.parametrize(
    ("query", "column"),
    [
        ("select account, sum(resource_hours) from account_usage group by all", "pool"),
        ("with t as (from totals) select sum(resource_hours) from t", "pool"),
        ("from (select account, sum(resource_hours) from account_usage group by all)", "pool"),
        ("select resource_hours / sum(resource_hours) over () from account_usage", "pool"),
        ("select sum(tasks) from arrivals", "counted_by"),
        ("select sum(o.attempts) from outcomes as o where pool is null", "tier"),
        (
            "select sum(arrivals) from hourly_arrivals where pool is null and job_class is null",
            "counted_by",
        ),
    ],
)
def test_a_sum_over_totals_and_their_parts_is_refused(query, column):
    assert f"which {column} tells apart" in run_cli("sql", query, status=1).stderr


@pytest.mark.parametrize("condition", ["pool is null", "pool is not null"])
def test_a_sum_over_either_is_right(condition):
    assert value(f"select sum(resource_hours) from account_usage where {condition}") == 6
    assert (
        value(f"with t as (from totals) select sum(resource_hours) from t where {condition}") == 6
    )


def test_a_sum_over_stated_capacity_runs():
    assert value("select sum(capacity) from capacity_history") is None
