import itertools

import pytest
from loading.database import Database

from slurmcap.warehouse import load


@pytest.fixture
def new_db(tmp_path, monkeypatch):
    """Makes empty databases. Readers make the views afresh, so loads here skip storing them."""
    monkeypatch.setattr(load, "_store_views", lambda *_: None)
    numbers = itertools.count()
    return lambda: Database(tmp_path / f"{next(numbers)}.duckdb")


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture(params=["22.05", "25.11"])
def lab(data, request):
    return data / "slurm-lab" / request.param
