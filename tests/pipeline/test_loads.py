"""Each load against the ones before: a filtered export shows, and an ordinary one does not."""

from datetime import UTC, datetime

import pytest
from histories import DAY, HOUR, job, opened, write_export

from slurmcap.config import Config
from slurmcap.pipeline import Site, unattended
from slurmcap.quality.checks import validate


def days(first, last, a_day=24, **given):
    """Weekends have a sixth of the jobs. 1 January 2026 was a Thursday."""
    return [
        job(1000 * day + n + 1, day * DAY + n * DAY // count, run=60, **given)
        for day in range(first, last)
        for count in [max(1, a_day // 6) if day % 7 in (2, 3) else a_day]
        for n in range(count)
    ]


BEFORE = days(0, 28)
ARRAY = [job(900_000 + n, 30 * DAY + HOUR, run=60, account="", user="ada") for n in range(5000)]


def compared(folder, **exports):
    files = [write_export(folder / f"{name}.psv", jobs) for name, jobs in exports.items()]
    with opened(folder, files) as history:
        return [check for check in validate(history).checks if check.suite == "loads"]


ORDINARY = {
    "half as long and half as busy": {"a": days(28, 42, a_day=12)},
    "nightly, over a weekend": {f"n{day}": days(day, day + 1) for day in range(28, 33)},
    "one huge array": {"a": days(28, 35) + ARRAY},
    "after a gap": {"a": days(70, 77)},
    "a few jobs again, with fewer fields": {"a": days(28, 42), "b": days(29, 36, account="")[::5]},
}


@pytest.mark.parametrize("case", ORDINARY)
def test_an_ordinary_load_passes(tmp_path, case):
    checks = compared(tmp_path, before=BEFORE, **ORDINARY[case])
    assert [check.status for check in checks] == ["passed", "passed"]


def test_other_clusters_and_kinds_of_source_are_no_measure(tmp_path):
    other = [line.replace("|test|", "|big|") for line in days(0, 28, a_day=240)]
    rows = [f"2026-01-{d:02}T{h:02}:00:00,60,1" for d in range(1, 29) for h in range(24)]
    plain = tmp_path / "plain.csv"
    plain.write_text(
        "submitted_at,runtime_seconds,gpus_needed,cluster\n" + ",test\n".join(rows) + ",test\n"
    )
    files = [
        plain,
        write_export(tmp_path / "big.psv", other),
        write_export(tmp_path / "own.psv", days(28, 42, a_day=2)),
    ]
    with opened(tmp_path, files, cluster="test") as history:
        assert history.frame("checked_volumes").is_empty()
        assert history.frame("checked_unknowns").is_empty()


def test_a_thin_export_is_named_whatever_the_order_of_loading(tmp_path):
    volume, _ = compared(tmp_path, thin=days(28, 56, a_day=1), before=BEFORE)
    # A usual week has 5 x 24 + 2 x 4 jobs.
    assert volume.examples == (f"thin.psv: 1.0 submissions a day, against {128 / 7:.1f} before",)
    assert (volume.status, volume.is_blocking) == ("failed", False)
    assert "--allusers" in volume.way_out


def test_a_flood_is_named(tmp_path):
    volume, _ = compared(tmp_path, before=BEFORE, flood=days(28, 35, a_day=360))
    assert volume.examples[0].startswith("flood.psv")


def test_the_admin_hears_the_same_night_of_a_column_that_went_missing(tmp_path, monkeypatch):
    monkeypatch.setattr("slurmcap.pipeline.nightly.QUIET_SECONDS", 0)
    (drop := tmp_path / "drop").mkdir()
    write_export(drop / "before.psv", BEFORE)
    write_export(drop / "tonight.psv", days(28, 29, account=""))
    config = Config(timezone="UTC", archive=tmp_path / "archive", schedule={"drop_folder": drop})
    now = datetime(2026, 1, 30, tzinfo=UTC)
    [problem] = unattended.run_due(Site(tmp_path / "db", config), now=now).problems
    example = "tonight.psv: account is unknown for 100% of submissions, against 0% before"
    assert example in problem.detail
    assert "Export that time again" in problem.detail
