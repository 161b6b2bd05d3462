"""Real traces and real Slurm output, against figures that were worked out independently."""

import pytest
from histories import opened

from slurmcap.analysis.comparison import compare
from slurmcap.analysis.measures import measure
from slurmcap.plain_data import to_plain

KTH, GAIA = "swf/KTH-SP2.swf.gz", "swf/UniLu-Gaia.swf.gz"
FIGURES = [
    "totals.attempts",
    *("waits.all.mean_seconds", "waits.all.p50_seconds"),
    *("waits.all.p95_seconds", "waits.all.p99_seconds"),
    *("arrivals.interarrival_cv", "arrivals.hourly_cv"),
    *("arrivals.mean_per_hour", "arrivals.p95_per_hour"),
    *("runtime.mean_seconds", "runtime.p50_seconds", "runtime.cv"),
    *("totals.resource_hours", "totals.utilization"),
]
_ = "not stated"
# fmt: off
TRACES = {
    (KTH, "1997Q1", 28_489): [
        7936, 18821.5, 240, 99150, 272637, 3.236, 1.461, 3.676, 15, 8153.3, 945, 2.313,
        162409, 0.7522,
    ],
    (KTH, "1997Q2", 28_489): [
        9637, 9259.4, 120, 49620, 132972, 3.540, 1.466, 4.413, 18, 7968.3, 1086, 2.152,
        157555, 0.7214,
    ],
    (GAIA, "2014Q3", 51_987): [
        44037, 779.4, 2, 1449.2, 14709.8, 9.228, _, _, _, 10562.1, 679, 3.616, 1021524, _,
    ],
    ("helios-venus", "2020Q2", 125_303): [
        54714, _, _, _, _, 4.849, 1.196, 25.05, 71, 9168.6, 209, 3.250, _, _,
    ],
}
# fmt: on


def figure(result, path):
    for key in path.split("."):
        result = result[key]
    return result


def one(history, query):
    [row] = history.con.sql(query).fetchall()
    return row


@pytest.mark.parametrize(("file", "quarter", "jobs"), TRACES)
def test_traces(data, tmp_path, file, quarter, jobs):
    with opened(tmp_path, [data / file], quarter=quarter) as history:
        result = to_plain(measure(history)[None])
        rows, gpu_seconds = one(history, "select count(*), sum(gpu_seconds) from attempts")
    stated = zip(FIGURES, TRACES[file, quarter, jobs], strict=True)
    expected = {path: value for path, value in stated if value != _}
    assert rows == jobs
    assert result["totals"]["attempts"] == expected["totals.attempts"]
    assert {path: figure(result, path) for path in expected} == pytest.approx(expected, rel=1e-3)
    if file == GAIA:
        assert result["totals"]["arrivals"] == 44_037 + 28
    if file == "helios-venus":
        assert result["waits"]["all"]["mean_seconds"] is None
        assert gpu_seconds == 8_724_263_562
        assert result["totals"]["capacity"] == 968


@pytest.mark.parametrize(
    ("version", "rows", "gpu_seconds", "ran", "mean", "p50", "p95"),
    [("22.05", 303, 4793, 292, 7.541, 2, 30), ("25.11", 299, 4629, 287, 8.024, 3, 30)],
)
def test_real_slurm(data, tmp_path, version, rows, gpu_seconds, ran, mean, p50, p95):
    export = data / "slurm-lab" / version / "closed" / "core_X_D.psv"
    with opened(tmp_path, [export], quarter="2026Q4") as history:
        result = measure(history)[None]
        stored = one(history, "select count(*), sum(gpu_seconds) from attempts")
    assert stored == (rows, gpu_seconds)
    assert result.totals.attempts == ran
    assert result.totals.slurm_resource_hours == pytest.approx(gpu_seconds / 3600)
    waits = result.waits.all
    assert (waits.mean_seconds, waits.p50_seconds, waits.p95_seconds) == pytest.approx(
        (mean, p50, p95), rel=1e-3
    )


def test_one_user_can_decide_gaia_s_verdict(data, tmp_path):
    """Its p95 of 1,449 s is 12 s without one user, and 6,561 s without another."""
    for target, without in (("20m", 12), ("1h", 6561)):
        settings = {"tiers": [{"name": "all", "target": f"p95={target}"}]}
        with opened(tmp_path, [data / GAIA], settings, quarter="2014Q3") as history:
            history.compute("tier_promises")
            found = one(history, "select max(without_user_seconds) from tier_promises")
        assert found == pytest.approx((without,), abs=1)


def test_the_formulas_on_kth(data, tmp_path):
    """The reference takes its load from the first to the last arrival, so it differs a little."""
    with opened(tmp_path, [data / KTH], quarter="1997Q1") as history:
        comparison = compare(history)
    assert comparison.pools["all"].offered_load == pytest.approx(0.77, abs=0.01)
    assert comparison.predictions.kingman.ratio_to_observed == pytest.approx(1.98, rel=0.04)
    assert comparison.predictions.allen_cunneen.ratio_to_observed == pytest.approx(0.42, rel=0.04)
