"""Every check passes on a clean history, and fails on the fault that it is there for."""

import pytest
from histories import DAY, HOUR, job, opened, stamp

from slurmcap.errors import SlurmcapError
from slurmcap.quality.checks import validate

CLEAN = [job(n + 1, n * DAY // 2, run=60, user=f"user{n % 7}") for n in range(180)]
LONE_WEEK = [
    job(n + 1, n * DAY // 2, run=60, user="ada" if 22 <= n < 36 else f"user{n % 7}")
    for n in range(180)
]
UNREADABLE = [job(n, 0).replace(stamp(0), "x") for n in (900, 901, 902)]
FAULTS = {
    "share an id": ([*CLEAN, job(7, 3 * DAY, user="other", run=60)], True, "7"),
    "start before": ([*CLEAN, job(900, DAY, wait=-HOUR)], False, "900"),
    "end before": ([*CLEAN, job(900, DAY, run=-60)], False, "900"),
    "no known state": ([*CLEAN, job(900, DAY, state="")], False, "900"),
    "far past": ([*CLEAN, job(900, DAY, state="RUNNING", limit_minutes=60)], False, "900"),
    "more was in use": ([*CLEAN, job(900, DAY + HOUR, gpus=9)], False, "900"),
    "less than half": (CLEAN[:60], True, "33%"),
    "only one user's": ([job(n + 1, n * DAY, user="ada") for n in range(90)], True, "1"),
    "More than 1%": ([*CLEAN, *UNREADABLE], True, "1.6%"),
    "could not be read": ([*CLEAN, UNREADABLE[0]], False, "jobs.psv"),
    "has gaps": (CLEAN[:170], False, "2026-03-26"),
    "Some weeks": (LONE_WEEK, False, "2026-01-12"),
}


def checked(tmp_path, jobs, settings=None):
    with opened(tmp_path, jobs, settings, quarter="2026Q1", capacity={None: 8}) as history:
        return validate(history)


def test_a_clean_history_passes(tmp_path):
    assert checked(tmp_path, CLEAN).status == "passed"


@pytest.mark.parametrize("problem", FAULTS)
def test_a_fault_is_named_with_an_example_and_what_it_puts_in_doubt(tmp_path, problem):
    jobs, is_blocking, example = FAULTS[problem]
    quality = checked(tmp_path, jobs)
    check = next(check for check in quality.failed if problem in check.problem)
    assert quality.status == ("blocked" if is_blocking else "warned")
    assert check.is_blocking == is_blocking
    assert example in " ".join(check.examples)
    assert check.doubt


SUITE = """
name: house-rules
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: %s, max_value: 4}
    severity: critical
"""


def test_a_site_adds_its_own_suite(tmp_path):
    (tmp_path / "own.yml").write_text(SUITE % "gpus")
    settings = {"quality": {"suites": [str(tmp_path / "own.yml")]}}
    [check] = checked(tmp_path, [*CLEAN, job(900, DAY + HOUR, gpus=5)], settings).failed
    assert (check.suite, check.examples, check.is_blocking) == ("house-rules", ("900",), True)


def test_a_check_that_cannot_run_does_not_pass(tmp_path):
    (tmp_path / "own.yml").write_text(SUITE % "gpsu")
    [check] = checked(tmp_path, CLEAN, {"quality": {"suites": str(tmp_path / "own.yml")}}).failed
    assert "no column gpsu" in check.problem


def test_a_broken_suite_is_refused_by_name(tmp_path):
    (tmp_path / "own.yml").write_text("expectations:\n  - type: expect_nothing_much\n")
    with pytest.raises(SlurmcapError, match=r"own\.yml is not a usable suite"):
        checked(tmp_path, CLEAN, {"quality": {"suites": str(tmp_path / "own.yml")}})
