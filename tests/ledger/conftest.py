import pytest

from slurmcap.warehouse import load


@pytest.fixture(autouse=True)
def _without_stored_views(monkeypatch):
    """Readers make the views afresh, and storing them is most of a small load's time."""
    monkeypatch.setattr(load, "_store_views", lambda *_: None)
