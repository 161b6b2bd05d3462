"""Job ids with a dot in them, which may mark a step or the thousands."""

import polars as pl
import pytest

from slurmcap.sources.job_ids import as_ids


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        ("12.045 12.345 12345.batch", "12045 12345 12345.batch"),
        ("999.999 1.000.000", "999999 1000000"),
        ("12 12.0 12.345", "12 12.0 12.345"),
    ],
)
def test_a_dot_marks_thousands_only_where_some_id_can_be_no_step(cells, ids):
    assert as_ids(pl.Series(cells.split())).to_list() == ids.split()
