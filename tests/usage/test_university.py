"""The sections on a whole centre, against what its own scheduler counted."""

from types import SimpleNamespace

import pytest

from slurmcap.analysis.departments import measure_departments
from slurmcap.review.sections import departments, efficiency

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
    assert section.finding.headline.startswith("Department cs had 28% of all use, bio 22%")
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
