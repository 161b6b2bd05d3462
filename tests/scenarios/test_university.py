"""A whole centre, against its own scheduler and the review's SQL."""

import json

import pytest
from histories import run_cli

ASKED = """
scenarios = [
  { name = "cap", max_gpus_per_user = 16 },
  { name = "growth", growth = { cs03 = 2.0 } },
  { name = "retire", retire = ["v100"] },
]
"""


@pytest.fixture(scope="module")
def compared(university, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    (folder / "asked.toml").write_text(ASKED)
    site = ["--db", university.db, "--config", university.db.with_suffix(".toml")]
    result = run_cli("compare", folder / "asked.toml", "--json", "--out", folder, *site)
    return {own["name"]: own for own in json.loads(result.stdout)["scenarios"]}


@pytest.mark.parametrize(("name", "factor"), [("cap", 1.12), ("growth", 2.63), ("retire", 5.54)])
def test_a_scenario_does_what_it_did_in_the_sites_own_scheduler(compared, name, factor):
    today, then = (compared[n]["waits"]["by_partition"]["gpu"] for n in ("today", name))
    assert 1 / 1.5 < then["mean_seconds"] / today["mean_seconds"] / factor < 1.5


def test_todays_promises_are_judged_as_the_review_judges_them(compared, university_history):
    rows = university_history.of(None).frame("tier_promises")
    rows = rows.filter(rows["pool"].is_null())
    assert rows.height == 4
    for row in rows.iter_rows(named=True):
        own = compared["today"]["resources"][row["resource"]]["promises"][row["tier"]]
        assert own["achieved_seconds"] == pytest.approx(row["achieved_seconds"])
        assert own["is_met"] == row["is_met"]


def test_retiring_saves_the_running_cost_and_names_the_jobs_that_asked_for_the_type(
    compared, university_history
):
    own = compared["retire"]
    assert (own["purchase_cost"], own["annual_cost_change"]) == (0, -16 * 1200)
    attempts = university_history.frame("period_attempts")
    asked = attempts.filter("is_arrival", "has_run", requested_gpu_type="v100")["job_id"].n_unique()
    assert own["resources"]["gpu"]["lost"]["moved"]["count"] == asked


def test_every_partition_is_listed_whichever_jobs_it_has(compared):
    waits = compared["today"]["waits"]
    assert waits["all"]["count"] == 2960
    assert waits["by_partition"]["cpu"]["mean_seconds"] == pytest.approx(12_448, abs=1)
