"""Predicting a period that the model has not seen, on sites scheduled by another simulator."""

import json

import numpy as np
import polars as pl
import pytest
from histories import DAY, HOUR, run_cli
from planning.planted import Ask, schedule, site, stream

from slurmcap.model.anchoring.crowding import own_backlog_seconds, with_plain_replay
from slurmcap.model.anchoring.earlier import Earlier
from slurmcap.model.anchoring.ranges import EarlierWeeks
from slurmcap.model.anchoring.scatter import scattered
from slurmcap.model.result import Stats

WEEKS = 6
SECOND_PERIOD = ("--from", "2026-02-12", "--to", "2026-03-25")


def two_periods(first, second):
    for ask in second:
        ask.at += WEEKS * 7 * DAY
    return first + second


def weeks_of(load, seed, **given):
    return stream(load, hours=8, days=WEEKS * 7, seed=seed, **given)


def backtest(folder, asks, gpus):
    options = site(folder, asks, {"h100": gpus})
    return json.loads(run_cli("backtest", *SECOND_PERIOD, "--json", *options).stdout)


def miss(found, side):
    ratio = side["mean_seconds"] / found["observed"]["all"]["mean_seconds"]
    return max(ratio, 1 / ratio)


def test_a_busier_period_is_not_damped_where_the_replay_reproduces_the_record(tmp_path):
    asks = schedule(two_periods(weeks_of(5.6, 0), weeks_of(7.4, 1)), gpus=8)
    found = backtest(tmp_path, asks, 8)
    assert miss(found, found["fitted_period"]) > 3
    assert miss(found, found["predicted"]["all"]) < 1.15
    for figure in ("mean", "p95"):
        low, high = found["predicted"]["all"][f"{figure}_range_seconds"]
        assert low < found["observed"]["all"][f"{figure}_seconds"] < high


def test_a_rule_that_no_replay_knows_is_taken_from_the_record_for_its_own_tier(tmp_path):
    """The cluster is never full, but one QOS starts only at midnight. Its share of jobs triples."""
    # Hundreds of jobs, since a smaller tier is pulled towards the others.
    nightly = two_periods(weeks_of(6, 0, qos="night"), weeks_of(18, 1, qos="night"))
    others = two_periods(weeks_of(18, 2), weeks_of(6, 3))
    for ask in nightly + others:
        ask.start = (ask.at // DAY + 1) * DAY if ask.qos == "night" else ask.at
    options = site(tmp_path, nightly + others, {"h100": 128}, config="")
    found = json.loads(run_cli("backtest", *SECOND_PERIOD, "--json", *options).stdout)
    by_tier = found["predicted"]["by_tier"]
    assert by_tier["night"]["mean_seconds"] == pytest.approx(12 * HOUR, rel=0.25)
    assert by_tier["night"]["p95_seconds"] == pytest.approx(0.95 * DAY, rel=0.25)
    assert by_tier["normal"]["p95_seconds"] < 600


def test_a_users_larger_bursts_wait_longer_under_a_cap(tmp_path):
    def bursts(size):
        moments = [week * 7 * DAY for week in range(WEEKS)]
        return [Ask(at + k, 8 * HOUR + k, "heavy") for at in moments for k in range(size)]

    asks = two_periods(weeks_of(2, 0) + bursts(24), weeks_of(2, 1) + bursts(72))
    found = backtest(tmp_path, schedule(asks, gpus=16, cap=4), 16)
    assert miss(found, found["fitted_period"]) > 3
    assert miss(found, found["predicted"]["all"]) < 1.25


def test_a_users_backlog_on_paper():
    """Half of 4 GPUs works off a job of 2 GPUs and 100 s in 100 s."""
    jobs = pl.DataFrame(
        {
            "user_name": ["a", "a", "b", "a", "a", None, None],
            "eligible_at": [0, 30, 40, 50, 900, 900, 901],
        }
    ).with_columns(resource=pl.lit("gpu"), pool=pl.lit("all"), capacity=4, size=2, run_seconds=100)
    assert jobs.select(own_backlog_seconds(0.5)).to_series().to_list() == [0, 70, 0, 150, 0, 0, 0]


def sizes_by_week(runs):
    """Of a pool that has 8 GPUs today, from twelve weeks of (first day, last day, GPUs)."""
    jobs = pl.DataFrame(runs, ["first", "last", "size"], orient="row").select(
        "size",
        eligible_at=pl.col("first") * float(DAY),
        used_from_at=pl.col("first") * float(DAY),
        used_until_at=pl.col("last") * float(DAY),
        run_seconds=(pl.col("last") - pl.col("first")) * float(DAY),
        time_limit_seconds=7.0 * DAY,
        is_filler=False,
        **dict.fromkeys(("resource", "pool", "tier", "user_name"), pl.lit("gpu")),
    )
    earlier = Earlier(jobs, until_at=84.0 * DAY, period_seconds=84.0 * DAY)
    found = with_plain_replay(earlier, jobs.clear().with_row_index("job"), {"gpu": 8}, {"gpu": 8})
    return found.unique("week").sort("week")["capacity"].to_list()


def test_a_pool_was_smaller_until_its_use_reached_todays_size():
    runs = [(7 * week + 1, 7 * week + 6, 4 if week < 5 else 8) for week in range(12)]
    assert sizes_by_week(runs) == [4] * 5 + [8] * 7


def test_a_brief_false_peak_does_not_make_a_past_week_larger():
    runs = [(7 * week, 7 * week + 6, 8) for week in range(12)]
    assert sizes_by_week([*runs, *[(30, 30.5, 8)] * 5]) == [8] * 12


def test_waits_scatter_as_the_earlier_ones_did_and_keep_their_mean():
    """Nine in ten did not wait, so one in ten waits ten times what all can expect."""
    jobs = pl.DataFrame(
        {
            "job": [None] * 100 + list(range(20)),
            "wait_seconds": [0.0] * 90 + [1000.0] * 10 + [None] * 20,
            "expected_seconds": [100.0] * 100 + [300.0] * 20,
        }
    ).with_columns(resource=pl.lit("gpu"), tier=pl.lit("all"), weight=1.0)
    assert scattered(jobs)["wait_seconds"].sort().to_list() == pytest.approx([0] * 18 + [3000] * 2)


def test_a_range_is_wider_where_the_record_is_short_or_poorly_reproduced():
    def width(weeks, off_by):
        waits = 100.0 * off_by ** (np.arange(weeks) % 2 * 2 - 1)
        sums = pl.DataFrame({"week": range(weeks), "wait_seconds": waits})
        sums = sums.with_columns(expected_seconds=100.0, weight=1.0)
        low, high = EarlierWeeks(sums, 13, {}).with_ranges(Stats(1, 1e4)).mean_range_seconds
        return high / low

    assert width(26, 1.1) < width(26, 3.0)
    assert width(26, 1.5) < width(3, 1.5)
