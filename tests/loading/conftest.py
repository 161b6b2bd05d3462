import itertools

import pytest
from loading.database import Database


@pytest.fixture
def new_db(tmp_path):
    """Makes empty databases."""
    numbers = itertools.count()
    return lambda: Database(tmp_path / f"{next(numbers)}.duckdb")


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture(params=["22.05", "25.11"])
def lab(data, request):
    return data / "slurm-lab" / request.param
