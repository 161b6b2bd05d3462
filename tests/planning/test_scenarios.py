"""What `predict` makes of a scenario, against cases on paper and independent schedulers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from histories import DAY, HOUR, job, opened
from planning.planted import export, schedule, stream

from slurmcap.cluster.scenario import NodeType, Scenario
from slurmcap.cluster.settings import CONF, Owner, Setting
from slurmcap.errors import SlurmcapError
from slurmcap.model import WORK, predict
from slurmcap.model.correction import _moved
from slurmcap.model.fitting import fit

CUTS = ("resource", "pool", "tier", "partition_name", "account")
CAP = Setting(Owner("qos", "normal"), "MaxTRESPerUser", 16, "gres/gpu")


def fitted_to(folder, jobs, gpus):
    capacity = [{"pool": pool, "gpus": count} for pool, count in gpus.items()]
    with opened(folder, jobs, {"capacity": capacity}) as history:
        return fit(history)


def what_if(fitted, settings=None, **changes):
    changed = settings and fitted.model.settings.with_rows(settings)
    return predict(fitted.model, fitted.workload, Scenario(settings=changed, **changes))


def work(rows):
    return rows.select(WORK.sum()).item()


@pytest.fixture(scope="module")
def centre(university_history):
    return fit(university_history)


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    asks = schedule(stream(7.2, days=40), 8)
    return fitted_to(folder, [export(folder, asks)], {"h100": 8})


@pytest.fixture(scope="module")
def wide_and_narrow(tmp_path_factory):
    """Each day one job takes all 8 GPUs for 4 hours, and a narrow one waits 3 hours for it."""
    wide = [job(2 * day + 1, day * DAY, 0, 4 * HOUR, gpus=8, gpu_type="t4") for day in range(10)]
    narrow = [job(2 * day + 2, day * DAY + HOUR, 3 * HOUR, gpu_type="t4") for day in range(10)]
    lines = [line.replace("|t4-1|", "||") for line in wide + narrow]
    return fitted_to(tmp_path_factory.mktemp("wide"), lines, {"t4": 8})


def test_the_empty_scenario_gives_the_waits_that_the_site_states(centre):
    found = what_if(centre).by("partition_name")
    stated = {"cpu": (12_448, 48_440), "gpu": (39_694, 270_646), "vision": (181_705, 516_136)}
    for name, waits in stated.items():
        assert (found[name].mean_seconds, found[name].p95_seconds) == pytest.approx(waits, abs=1)


def test_a_scenario_that_is_replayed_and_changes_nothing_is_today(centre):
    # Requeues are the replay's own, so only jobs that nobody preempts keep their number.
    same, today = (
        each.of(is_filler=False)
        for each in (what_if(centre, add_nodes={"a100": 0}), centre.observed)
    )
    for cut in CUTS:
        found = same.by(cut)
        for name, own in today.by(cut).items():
            assert found[name].count == own.count
            assert found[name].mean_seconds == pytest.approx(own.mean_seconds, rel=0.01, abs=1)
            assert found[name].p95_seconds == pytest.approx(own.p95_seconds, rel=0.02, abs=1)


@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({"growth": {"cs03": 2.0}}, 2.63),
        ({"settings": [CAP]}, 1.12),
    ],
)
def test_a_change_does_what_it_did_in_the_sites_own_scheduler(centre, changes, factor):
    found = what_if(centre, **changes).of(partition_name="gpu")
    assert 1 / 1.5 < found.stats().mean_seconds / 39_694 / factor < 1.5
    assert found.stats().mean_seconds != pytest.approx(39_694, rel=0.001)


def test_jobs_that_named_a_retired_type_take_another(centre):
    assert "v100" in centre.workload.jobs["wanted_gpu_type"]
    found = what_if(centre, retire=("v100",))
    assert (found.never_started(), found.capacity["v100"], found.in_use["v100"]) == (0, 0, 0)
    # The site's own run gave 5.54, but it began the quarter with the backlog of earlier ones.
    assert 5.54 / 1.5 < found.of(partition_name="gpu").stats().mean_seconds / 39_694 < 5.54


def test_no_cap_is_inferred_from_one_burst_of_jobs(centre):
    assert not [row for row in centre.model.settings.limits if row.is_inferred]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_record_a_replayed_scenario_that_changes_nothing_is_today(seed, tmp_path):
    """No scheduler made these waits, so the replay is far off and the record must mend it."""
    random = np.random.default_rng(seed)
    lines = [
        job(
            number + 1,
            int(at),
            int(random.choice([0, random.lognormal(7, 2) % DAY])),
            int(random.lognormal(8, 1)) + 1,
            gpus=int(random.choice([1, 2, 8])),
            qos=random.choice(["normal", "high"]),
        ).replace("|n-1|", "||")
        for number, at in enumerate(np.sort(random.integers(10 * DAY, size=400)))
    ]
    fitted = fitted_to(tmp_path, lines, {"all": int(random.integers(10, 30))})
    today = fitted.observed.by("tier")
    for found in (what_if(fitted), what_if(fitted, add_nodes={"all": 0})):
        for tier, own in found.by("tier").items():
            assert own.count == today[tier].count
            assert own.mean_seconds == pytest.approx(today[tier].mean_seconds)
            assert own.p95_seconds == pytest.approx(today[tier].p95_seconds)


@pytest.mark.parametrize("seed", range(3))
def test_every_jobs_work_is_run_waiting_or_listed_whatever_is_taken_away(centre, seed):
    random = np.random.default_rng(seed)
    names = [name for name in centre.model.node_names if name]
    cap, longest = int(random.choice([2, 3])), int(random.integers(2, 48)) * HOUR
    limit = Setting(Owner("partition", partition="gpu"), "MaxTime", longest)
    retired = tuple(random.choice(names, 1 + 10 * seed, replace=False))
    found = what_if(centre, [replace(CAP, value=cap), limit], retire=retired)
    asked = centre.workload.jobs.filter("is_arrival", "has_run").sort("attempt")
    rows = found.attempts.filter("has_run", replay=0)
    first = rows.filter("is_first").sort("attempt")
    assert first["attempt"].equals(asked["attempt"], check_dtypes=False)
    assert first["wait_seconds"].null_count() == 0
    assert first["queued_seconds"].is_infinite().equals(first["is_oversized"])

    is_gpu_job, size = asked["resource"] == "gpu", asked["size"]
    assert first["is_oversized"].filter(is_gpu_job & (size > cap)).all()
    is_overlong = (asked["partition_name"] == "gpu") & (asked["run_seconds"] > longest)
    assert is_overlong.any()
    assert first["is_overlong"].equals(is_overlong)
    # Nothing is cut short, and no job that is shut out waits less than it did.
    is_whole = ~first["is_oversized"] & ~first["is_filler"]
    assert work(first.filter(is_whole)) == pytest.approx(work(asked.filter(is_whole)), rel=1e-3)
    both = first.filter("is_oversized").join(centre.observed.attempts, on="attempt")
    assert both.height
    assert (both["wait_seconds"] >= both["wait_seconds_right"]).all()


def test_a_job_that_no_longer_fits_is_counted_and_its_work_still_delays_others(wide_and_narrow):
    found = what_if(wide_and_narrow, add_nodes={"t4": -4})
    assert found.never_started() == 10
    # Its two halves run one after the other, so the narrow job starts 8 hours in.
    assert found.of(size=1).stats().mean_seconds == pytest.approx(7 * HOUR, rel=0.02)
    assert found.stats().count == 20
    assert found.in_use["t4"] == pytest.approx(wide_and_narrow.observed.in_use["t4"], rel=0.06)


def test_jobs_that_are_left_with_no_node_wait_to_the_end(wide_and_narrow):
    found = what_if(wide_and_narrow, retire=("t4",))
    assert (found.never_started(), found.stats().count) == (20, 20)
    assert found.stats().mean_seconds > 4 * DAY


def test_a_new_type_takes_the_jobs_of_a_retired_one_at_its_own_speed(wide_and_narrow):
    new = NodeType("h200", gpus=8, cpus=64, memory_mib=1024, speed={"t4": 2.0})
    found = what_if(wide_and_narrow, add_nodes={"h200": 1}, node_types=(new,), retire=("t4",))
    assert found.capacity == {"t4": 0, "h200": 8}
    assert found.of(size=1).stats().mean_seconds == pytest.approx(HOUR, rel=0.03)


def test_jobs_that_name_a_type_do_not_use_another_that_is_added(wide_and_narrow):
    new = NodeType("h200", gpus=8, cpus=64, memory_mib=1024)
    found = what_if(wide_and_narrow, add_nodes={"h200": 1}, node_types=(new,))
    assert found.in_use["h200"] == 0


@pytest.mark.parametrize("gpus", [9, 10])
def test_the_range_holds_what_an_independent_queue_does_with_more_gpus(queue, gpus):
    waits = [ask.start - ask.at for ask in schedule(stream(7.2, days=40), gpus)]
    found = what_if(queue, add_nodes={"h100": gpus - 8}).stats()
    assert found.mean_seconds == pytest.approx(np.mean(waits), rel=0.1)
    low, high = found.p95_range_seconds
    assert low < np.percentile(waits, 95) < high < 3 * low


def test_a_range_is_wider_where_the_record_is_short_or_poorly_reproduced(queue):
    def width(**changes):
        found = what_if(queue, add_nodes={"h100": 1})
        low, high = (
            replace(found, record=replace(found.record, **changes)).stats().mean_range_seconds
        )
        return high / low

    observed, bare = queue.observed, queue.model.record.bare
    a_day = observed.attempts.with_columns(pl.col("eligible_at") % DAY)
    halved = bare.attempts.with_columns(pl.col("wait_seconds") / 2)
    assert width(observed=replace(observed, attempts=a_day)) > 1.1 * width()
    assert width(bare=replace(bare, attempts=halved)) > 1.3 * width()


@pytest.mark.parametrize("seed", range(20))
def test_the_record_moves_only_as_the_replay_does(seed):
    random = np.random.default_rng(seed)
    recorded, today = (
        np.sort(random.lognormal(random.uniform(2, 9), 2, 200) * (random.random(200) < 0.6))
        for _ in range(2)
    )
    assert _moved(recorded, today, today) == pytest.approx(recorded, abs=1e-3)
    assert (_moved(recorded, today, today / 2) <= recorded + 1e-3).all()
    assert (_moved(recorded, today, today * 2) >= recorded - 1e-3).all()
    assert _moved(today, today, recorded) == pytest.approx(recorded, abs=1e-3)


def test_growth_goes_by_account_then_department_then_all(centre):
    def by_owner(workload):
        jobs = workload.jobs.filter("is_arrival", resource="gpu", is_filler=False)
        others = jobs.filter(pl.col("account") != "cs03")
        is_cs = pl.col("department") == "cs"
        return np.array(
            [
                work(jobs.filter(account="cs03")),
                work(others.filter(is_cs)),
                work(others.filter(~is_cs)),
            ]
        )

    grown = centre.workload.grown({"cs03": 3, "cs": 0, "all": 1.5})
    assert by_owner(grown) / by_owner(centre.workload) == pytest.approx([3, 0, 1.5], abs=0.06)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"add_nodes": {"a10": 1}}, "nearest first: a100"),
        ({"add_nodes": {"l40s": -3}}, "cannot lose"),
        ({"retire": ("v[01-09]",)}, "no pool or node named 'v05'"),
        ({"retire": ("v[01",)}, "not a whole list"),
        ({"retire": ("",)}, "no pool or node named ''"),
        ({"growth": {"cs003": 2}}, "nearest first: cs03"),
        (
            {"settings": [CAP, Setting(CONF, "AccountingStorageEnforce", ())]},
            "Add AccountingStorageEnforce=limits",
        ),
        ({"growth": {"all": -1}}, "cannot grow"),
        ({"add_nodes": {"x": -1}, "node_types": (NodeType("x", 8, 8, 8),)}, "cannot be replayed"),
        ({"add_nodes": {"x": 1}, "node_types": (NodeType("x", 8, 8, 8, ("gpus",)),)}, "first: gpu"),
    ],
)
def test_a_mistake_is_refused_with_the_way_out(centre, changes, words):
    with pytest.raises(SlurmcapError, match=words):
        what_if(centre, **changes)


def test_a_pending_array_is_replayed_as_its_tasks(tmp_path):
    running = [job(day + 1, day * DAY, 0, DAY) for day in range(10)]
    array = job(20, DAY + HOUR, run=None, job_id="20_[1-50]", state="PENDING")
    fitted = fitted_to(
        tmp_path, [line.replace("|n-1|", "||") for line in [*running, array]], {"all": 1}
    )
    found = what_if(fitted, add_nodes={"all": 9}).attempts.filter(has_run=False, replay=0)
    # Each is taken to run for a day, as the others did, and there is room for 9 or 10 at a time.
    assert found.height == 50
    assert 4 * DAY <= found["queued_seconds"].max() <= 6 * DAY


def test_a_job_that_runs_past_a_new_time_limit_is_counted_and_still_delays_others(wide_and_narrow):
    limit = Setting(Owner("partition", partition="gpu"), "MaxTime", 2 * HOUR)
    found = what_if(wide_and_narrow, settings=[limit])
    assert found.overlong() == 10
    assert found.of(size=1).stats().mean_seconds == pytest.approx(3 * HOUR)
