from datetime import UTC, datetime

import pytest
from mail.rig import MailServer, write_jobs

from slurmcap import pipeline
from slurmcap.config import Config
from slurmcap.review import mail_body
from slurmcap.warehouse.period import Selection


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """A real review's `Page`, and its HTML."""
    folder = tmp_path_factory.mktemp("written")
    stated = {"capacity": [{"gpus": 8}], "tiers": [{"name": "all", "target": "p95=2h"}]}
    config = Config(timezone="UTC", cost={"gpu_hour": 2}, machine={"threads": 1}, **stated)
    site = pipeline.Site(folder / "db", config)
    days = datetime(2025, 6, 30, tzinfo=UTC), datetime(2025, 10, 2, tzinfo=UTC)
    pipeline.ingest(site, [write_jobs(folder / "jobs.csv", *days)], cluster="hopper")
    return pipeline.review(site, Selection(), folder), (folder / "review.html").read_bytes()


@pytest.fixture(scope="session")
def _drawn():
    return {}


@pytest.fixture
def drawing_once(_drawn, monkeypatch):
    """Most tests mail the same memo, whose body and chart cost more than all the rest."""
    render = mail_body.render_body

    def remembered(page):
        key = repr((page.review.cluster, page.review.period, page.review.quality, page.memo))
        if key not in _drawn:
            _drawn[key] = render(page)
        return _drawn[key]

    monkeypatch.setattr(mail_body, "render_body", remembered)


@pytest.fixture
def server():
    with MailServer() as running:
        yield running


@pytest.fixture(autouse=True)
def _no_password_from_outside(monkeypatch):
    monkeypatch.delenv("SLURMCAP_SMTP_PASSWORD", raising=False)


@pytest.fixture
def without_pdf(monkeypatch):
    """As an install without the extra, which also saves seconds for each review."""
    monkeypatch.setattr("slurmcap.review.pdf.find_spec", lambda name: None)
