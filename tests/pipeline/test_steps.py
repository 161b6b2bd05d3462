"""Steps take values, see one version of the database, and do not make the same plan twice."""

import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from histories import DAY, HOUR, job, write_export
from planning.planted import schedule, site, stream

from slurmcap import pipeline
from slurmcap.config import Config, Target, load_config
from slurmcap.errors import TemporaryError
from slurmcap.pipeline import plans, reviewing
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.snapshot import take_snapshot

Q1, Q2 = Selection(quarter="2026Q1"), Selection(quarter="2026Q2")


def loaded(folder, numbers, **settings):
    config = Config(timezone="UTC", archive=folder / "kept", machine={"threads": 1}, **settings)
    own = pipeline.Site(folder / "db", config)
    jobs = [job(n, n * 2 * DAY + HOUR) for n in numbers]
    pipeline.ingest(own, [write_export(folder / f"{numbers[0]}.psv", jobs)])
    return own


def attempts(opening):
    with opening as history:
        return history.frame("attempts").height


def test_a_load_in_the_middle_of_a_review_is_not_seen(tmp_path):
    own = loaded(tmp_path, range(1, 80), review={"anonymize": True})
    with take_snapshot(own.db, own.config, Q2) as data:
        loaded(tmp_path, range(80, 85))
        with data.open() as history:
            assert attempts(history.hidden.open()) == 79
        assert attempts(data.open()) == attempts(data.open(Q1)) == 79
    with pytest.raises(TemporaryError, match="A load changed"):
        attempts(data.open())


def test_a_step_needs_nothing_but_its_arguments(tmp_path):
    own = loaded(tmp_path, range(1, 45))
    with take_snapshot(own.db, own.config, Q1) as data:
        held, sent = reviewing.validate(own, data), pickle.dumps(data)
    assert reviewing.validate(own, pickle.loads(sent)) == held


def test_a_load_imports_neither_prefect_nor_great_expectations(tmp_path):
    write_export(tmp_path / "jobs.psv", [job(1, 0)])
    command = [sys.executable, "-X", "importtime", "-m", "slurmcap", "ingest", "jobs.psv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"duckdb", "prefect", "great_expectations"} == {"duckdb"}


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    _, db, _, config = site(folder, schedule(stream(7.7, hours=8), 8), {"h100": 8})
    own = pipeline.Site(db, load_config(config))
    return own, pipeline.plan(own, Q1)


def test_a_repeated_command_reuses_the_plan_which_is_private(planned, monkeypatch):
    own, plan = planned
    monkeypatch.delattr(reviewing, "explain_and_replay")
    assert plan.options
    assert pipeline.plan(own, Selection()) == plan
    [kept] = (own.config.archive / "plans/finished").iterdir()
    assert kept.stat().st_mode & 0o077 == 0


def test_a_review_reuses_the_plan_of_the_plan_command(planned, tmp_path, monkeypatch):
    own, plan = planned
    monkeypatch.delattr(reviewing, "weigh_options")
    assert pipeline.review(own, Q1, tmp_path).review.plan == plan


def test_a_plan_is_not_reused_once_anything_behind_it_has_changed(planned, tmp_path, monkeypatch):
    (suite := tmp_path / "own.yml").write_text("expectations: []")
    (requests := tmp_path / "requests.csv").write_text("1")
    chat = {"name": "chat", "requests": requests, "target": "p95=1s"}
    files = {"quality": {"suites": [suite]}, "serving": [chat]}
    own, plan = loaded(tmp_path, range(1, 80), **files), planned[1]

    def snapshot(selection=Q1):
        with take_snapshot(own.db, own.config, selection) as data:
            return data

    def is_reused(data, target=None):
        return plans.FinishedPlan(data, target).read() is not None

    def with_settings(**settings):
        return replace(data, config=own.config.model_copy(update=settings))

    data = snapshot()
    plans.FinishedPlan(data, None).write(plan)
    assert is_reused(snapshot())
    assert is_reused(with_settings(readable_by="group"))
    assert not is_reused(with_settings(cost=planned[0].config.cost))
    assert not is_reused(data, Target.model_validate("p95=1h"))
    assert not is_reused(snapshot(Q2))
    assert not is_reused(snapshot(replace(Q1, capacity={None: 64})))

    code = shutil.copytree(plans.asset_dir("expectations"), tmp_path / "code")
    monkeypatch.setattr(plans.slurmcap, "__file__", str(code / "__init__.py"))
    [kept] = (tmp_path / "kept/plans/finished").iterdir()
    changes = [
        lambda: suite.write_text("expectations: [] "),
        lambda: requests.write_text("2"),
        lambda: (code / "planner.py").write_text("pass"),
        lambda: kept.write_text(kept.read_text().replace('"capacity":8', '"capacity":9')),
        lambda: kept.write_bytes(kept.read_bytes()[:500] + b"\xff"),
    ]
    for change in changes:
        plans.FinishedPlan(data, None).write(plan)
        assert is_reused(data)
        change()
        assert not is_reused(data)

    plans.FinishedPlan(data, None).write(plan)
    loaded(tmp_path, [80])
    assert not is_reused(snapshot())
