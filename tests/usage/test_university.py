"""The sections on a whole centre, against what its own scheduler counted."""

import re
from types import SimpleNamespace

import polars as pl
import pytest

from slurmcap import pipeline
from slurmcap.analysis.departments import measure_departments
from slurmcap.analysis.waits import measure_waits
from slurmcap.config import load_config
from slurmcap.review.sections import departments, efficiency
from slurmcap.warehouse import queries
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

HOURS = {
    None: (2_915_184.5, 82_231.7, 5_546_599.3),
    "cs": (424_580.7, 34_441.1, 1_526_694.9),
    "bio": (707_745.2, 16_543.8, 1_237_145.4),
}
REVIEW = SimpleNamespace(resource="gpu")


@pytest.fixture(scope="module")
def found(university_history):
    return measure_departments(university_history)


@pytest.mark.parametrize("name", HOURS)
def test_hours(found, name):
    use = found.period.by_department[name] if name else found.period.all
    assert (use.cpu_hours, use.gpu_hours, use.billing_hours) == pytest.approx(HOURS[name], rel=1e-3)


def test_the_start_of_the_history_is_no_wave_of_new_accounts(found):
    """It starts on 1 December 2024, and only cs03 began later, in April 2026."""
    new = {label: span.all.new_accounts for label, span in found.quarters.items()}
    assert [new.pop(label) for label in ("2024Q4", "2025Q1", "2026Q2")] == [None, None, 1]
    assert set(new.values()) == {0}
    assert not found.quarters["2024Q4"].is_complete


def test_the_year_to_date_is_its_quarters(found):
    quarters = [found.quarters[f"2026Q{number}"].all.gpu_hours for number in (1, 2, 3)]
    assert found.year_to_date.all.gpu_hours == pytest.approx(sum(quarters))


def test_departments_stand_beside_their_shares(university_history):
    section = departments.build(university_history, REVIEW)
    assert section.finding.headline.startswith("Department cs had 28% of all use, bio had 22%")
    assert "New in this year: cs03." in section.finding.details
    shares = {row["Department"]: row["Fair share (%)"] for row in section.json["department_use"]}
    assert (shares.pop("cs"), list(shares.values())) == (30, [10] * 7)
    # All attempts that ran, less those of the preemptible partition.
    assert (
        sum(row["Attempts"] for row in section.json["department_waits"]) == 3651 + 2032 + 340 + 161
    )


def test_only_the_accounts_that_idle_are_named(university_history):
    section = efficiency.build(university_history, REVIEW)
    named = {tres: list(own.outliers) for tres, own in section.figures.items()}
    assert named == {"gpu": ["bio02"], "cpu": ["econ01"], "memory": []}
    assert "bio02" in section.finding.headline
    assert "econ01" in section.finding.headline


def test_the_named_queries_keep_gpu_jobs_and_cpu_jobs_apart(university_history):
    def answer(name, **parameters):
        text, values = queries.resolve(name, parameters)
        university_history.compute(*re.findall(r"(?:from|join) (\w+)", text))
        return queries.ask(university_history.con, text, values).relation().pl()

    def by_resource(frame, column):
        return dict(frame.group_by("resource").agg(pl.sum(column)).rows())

    cpu_hours, gpu_hours, _ = HOURS[None]
    for hours in (answer("hours_by_account"), answer("hours_by_user", top="999")):
        expected = {"gpu": gpu_hours, "cpu": cpu_hours}
        assert by_resource(hours, "resource_hours") == pytest.approx(expected, rel=1e-3)
        assert by_resource(hours, "percent") == pytest.approx({"gpu": 100, "cpu": 100})
    for name in ("waits_by_tier", "waits_by_partition"):
        assert by_resource(answer(name), "count") == {"gpu": 2960, "cpu": 5273}
    assert by_resource(answer("waits_by_size"), "count") == {"gpu": 2032 + 161, "cpu": 3651 + 340}
    for name in ("timeouts", "loose_time_limits"):
        assert sorted(answer(name, top="1")["resource"]) == ["cpu", "gpu"]


def test_what_init_proposes_needs_only_its_targets(university, tmp_path):
    text = pipeline.propose_config(university, None)
    (tmp_path / "slurmcap.toml").write_text(text.replace("# target =", "target ="))
    config = load_config(tmp_path / "slurmcap.toml")

    assert [each.partition for each in config.tiers if each.filler] == [("preempt",)]
    assert [each.name for each in config.condos] == ["chem", "vision"]
    assert text.count("# GUESS") == len(config.tiers) + len(config.condos)
    with open_period(university.db, config, Selection()) as history:
        kept = {
            (resource, tier): promise.is_met
            for resource in history.resources
            for tier, promise in measure_waits(history.of(resource), None).promises.items()
        }
    assert [key for key, is_met in kept.items() if is_met] == [("cpu", "shared")]
    assert len(kept) == 4
