"""Excluded days and accounts, and aliases in place of names."""

import json
import re
from datetime import date

import pytest
from histories import DAY, HOUR, job, opened

from slurmcap.analysis.measures import measure
from slurmcap.config import Config
from slurmcap.quality.checks import validate

# One job at noon on each day of the quarter. Those of 11 to 20 January waited ten hours.
JOBS = [
    job(1, 0, run=0, gpus=0),
    *(job(2 + n, n * DAY + 12 * HOUR, wait=10 * HOUR * (10 <= n < 20)) for n in range(91)),
]


def days(first, last):
    return {"from": date(2026, 1, first), "to": date(2026, 1, last), "reason": "flood"}


def test_excluded_days_count_in_no_wait_or_rate_and_are_no_gap(tmp_path):
    settings = {"review": {"exclude": [days(11, 18), days(15, 20)]}}
    with opened(tmp_path, JOBS, settings, quarter="2026Q1", capacity={None: 1}) as history:
        result, quality = measure(history)[None], validate(history)
    assert (result.waits.all.count, result.waits.all.p99_seconds) == (80, 0)
    assert result.arrivals.mean_per_hour == pytest.approx(1 / 24)
    assert result.totals.capacity_hours == 80 * 24
    assert result.totals.utilization == pytest.approx(1 / 24)
    assert quality.status == "passed"


def test_an_excluded_account_is_no_load_but_its_hours_add_up(tmp_path):
    jobs = [*JOBS, job(500, 0, wait=DAY, run=10 * DAY, account="burn-in")]
    settings = {"review": {"exclude": [{"account": "burn*", "reason": "acceptance tests"}]}}
    settings["tiers"] = [{"name": "gpu", "partition": "gpu", "target": "p95=2h"}]
    with opened(tmp_path, jobs, settings, quarter="2026Q1", capacity={None: 2}) as history:
        result = measure(history)[None]
    assert result.totals.resource_hours == 90 + 240
    assert result.totals.load_utilization == pytest.approx(1 / 48)
    assert result.waits.promises["gpu"].count == 90


@pytest.mark.parametrize(
    ("review", "says"),
    [
        ({"exclude": [{"from": date(2026, 1, 1), "reason": "x"}]}, "`from` and `to`"),
        ({"exclude": [days(9, 1)]}, "after"),
        ({"notes": "Hello."}, "notes.2026Q3"),
        ({"notes": {"Q3": "Hello."}}, "notes.2026Q3"),
        ({"notes": {"2026Q3": "long " * 200}}, "one page"),
    ],
)
def test_mistakes(review, says):
    with pytest.raises(ValueError, match=says):
        Config.model_validate({"review": review})


def numbers(value):
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return sorted(number for each in inner for number in numbers(each))
    return [value] if isinstance(value, int | float) else []


def test_anonymize_hides_every_name_and_changes_no_figure(cli, data, tmp_path):
    lab = data / "slurm-lab" / "25.11"
    cli("ingest", lab / "closed", lab / "config", "--timezone", "UTC")
    options = ["review", "--quarter", "all", "--no-plan", "--json"]
    named, hidden = (cli(*options, *flag).stdout for flag in ([], ["--anonymize"]))
    query = "select distinct unnest([user_name, account]) as name from attempts"
    names = {row["name"] for row in json.loads(cli("sql", query, "--json").stdout)} - {"root"}
    pattern = rf"\b(?:{'|'.join(names)})\b"
    assert re.search(pattern, named)
    assert not re.findall(pattern, hidden + (tmp_path / "review.html").read_text())
    assert numbers(json.loads(hidden)) == pytest.approx(numbers(json.loads(named)))
