"""Unused hours and their price, on paper."""

import pytest
from histories import opened

from slurmcap.analysis.efficiency import Held, find_outliers, measure_efficiency

HEADER = "JobID|Account|State|Submit|Start|End|AllocTRES|TotalCPU|MaxRSS|TRESUsageInTot"


def job(number, account, cpu_hours, state="COMPLETED", *, peak="", gpu_percent=None, nodes=1):
    """Four CPUs and 8 GiB for ten hours, of which five fall in the period."""
    tres = f"cpu=4,mem=8G,node={nodes}" + ",gres/gpu=2" * (gpu_percent is not None)
    times = "2026-03-31T19:00:00|2026-03-31T19:00:00|2026-04-01T05:00:00"
    use = f"gres/gpuutil={gpu_percent}" if gpu_percent else ""
    shared = f"{account}|{state}|{times}|{tres}|{cpu_hours:02}:00:00"
    return f"{number}|{shared}||\n{number}.0|{shared}|{peak}|{use}"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    jobs = [
        job(1, "idle", 4, peak="2G"),
        job(2, "idle", 0),
        job(3, "busy", 44, peak="9G"),  # more than it held, as threads and rounding can show
        job(4, "killed", 1, "TIMEOUT", peak="1G", nodes=2),
        job(5, "train", 20, gpu_percent=50),
        job(6, "train", 20, gpu_percent=0),
    ]
    (folder / "jobs.psv").write_text("\n".join([HEADER, *jobs]) + "\n")
    settings = {
        "rates": [{"cpu_hour": 0.1, "gpu_hour": 2}],
        "cost": {"cpu_hour": 0.5, "gpu_hour": 3},
    }
    with opened(folder, [folder / "jobs.psv"], settings, quarter="2026Q2") as history:
        return measure_efficiency(history)


def figures(held):
    return pytest.approx(tuple(vars(held).values()))


def test_unused_hours_are_priced_at_the_rates_and_at_cost(found):
    assert figures(found["cpu"].by_account["idle"]) == (40, 20, 18, 1.8, 9)
    assert figures(found["cpu"].by_account["busy"]) == (20, 20, 0, 0, 0)
    assert figures(found["gpu"].by_account["train"]) == (20, 10, 7.5, 15, 22.5)
    assert figures(found["memory"].by_account["idle"]) == (80, 40, 30, None, None)


@pytest.mark.parametrize("tres", ["cpu", "memory"])
def test_unknown_use_is_not_zero_use(found, tres):
    assert found[tres].by_account["killed"].used_share is None
    assert list(found[tres].outliers) == ["idle"]


def test_an_account_stands_out_for_low_use_and_not_for_its_size():
    hours = {"large": (9000, 2700), "usual": (600, 170), "idle": (390, 370), "tiny": (10, 10)}
    accounts = {name: Held(own, own, unused, None, None) for name, (own, unused) in hours.items()}
    whole = Held(10_000, 10_000, 3250, None, None)
    assert find_outliers(whole, accounts) == {"idle": pytest.approx(1 - 2880 / 9610)}
