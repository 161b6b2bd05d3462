import os
import shutil

import pytest
from histories import DATA, run_cli
from hypothesis import HealthCheck, settings

from slurmcap.warehouse import load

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
    *("cli/*", "flows/*", "formats/*", "warehouse/*"),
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
