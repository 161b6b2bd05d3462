import os
import shutil

import pytest
from histories import DATA, run_cli
from hypothesis import HealthCheck, settings

from slurmcap import pipeline
from slurmcap.config import load_config
from slurmcap.warehouse import load
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# These test the database's file itself, or open it without slurmcap.
WITH_STORED_VIEWS = (
    *("cli/test_sql.py", "flows/*", "formats/*"),
    *("warehouse/test_older_duckdb.py", "warehouse/test_storage.py"),
    *("collect/test_lost_records.py", "loading/test_command.py", "test_docs.py"),
)


@pytest.fixture(scope="module", autouse=True)
def _without_stored_views(request):
    """slurmcap makes the views afresh when it reads, and storing them is half of a small load."""
    store = load._store_views

    def only_to_check_the_period(con, config, must_cover):
        if must_cover:
            store(con, config, must_cover)

    with pytest.MonkeyPatch.context() as patch:
        if not any(map(request.path.match, WITH_STORED_VIEWS)):
            patch.setattr(load, "_store_views", only_to_check_the_period)
        yield


@pytest.fixture(scope="session")
def require():
    """Skips a test that lacks something, except in CI, which must have everything."""

    def check(is_present, what):
        if not is_present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def data(require):
    """Real traces and real Slurm output, which are other people's and stay outside the project."""
    require(DATA.is_dir(), "the reference data in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def university(data, tmp_path_factory):
    """A synthetic centre with CPUs, GPUs and condos, as a `Site`. Tests share it, and only read.

    Its `slurmcap.toml` and `exports` lie beside its `db`.
    """
    folder = shutil.copytree(data / "sites/university", tmp_path_factory.mktemp("sites") / "site")
    site = pipeline.Site(folder / "slurmcap.duckdb", load_config(folder / "slurmcap.toml"))
    pipeline.ingest(site, sorted((folder / "exports").iterdir()))
    loaded = site.db.stat().st_mtime_ns
    yield site
    assert site.db.stat().st_mtime_ns == loaded, "a test changed the shared database"


@pytest.fixture(scope="session")
def university_history(university):
    """Its 2026Q3, whose views are computed once for all tests."""
    with open_period(university.db, university.config, Selection(quarter="2026Q3")) as history:
        yield history


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder. It must end with `status`, and never with a traceback."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    return run_cli


@pytest.fixture(scope="module")
def browser(require):
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield chromium
        chromium.close()
