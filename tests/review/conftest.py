"""The two full reviews, each with its plan. They are slow to make, so tests only read them."""

import fcntl
import os

import pytest
from histories import run_cli

from slurmcap import pipeline
from slurmcap.warehouse.period import Selection


def made_once(tmp_path_factory, name, make):
    """A session's fixture would be made again by each of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    folder, done = shared / name, shared / f"{name}.done"
    with (shared / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            folder.mkdir(exist_ok=True)
            make(folder)
            done.touch()
    return folder


@pytest.fixture(scope="session")
def demo_review(tmp_path_factory):
    """The folder that `slurmcap demo` writes."""
    return made_once(tmp_path_factory, "demo-review", lambda out: run_cli("demo", "--out", out))


@pytest.fixture(scope="session")
def university_review(request, tmp_path_factory):
    """The folder with review.html and review.json for 2026Q3."""

    def make(out):
        pipeline.review(request.getfixturevalue("university"), Selection(quarter="2026Q3"), out)

    return made_once(tmp_path_factory, "university-review", make)


@pytest.fixture(scope="module", params=["demo_review", "university_review"])
def full_review(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def on_a_phone(full_review, browser):
    """Each full review in Chromium, 375 pixels wide, with its folds as a reader finds them."""
    with browser.new_context(viewport={"width": 375, "height": 800}) as context:
        page = context.new_page()
        page.goto((full_review / "review.html").as_uri())
        yield page
