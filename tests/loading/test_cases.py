"""Small awkward inputs, each with its answer, from the reference data."""

import tomllib

import pytest
from histories import DATA

CASES = [
    case
    for name in ("cases.toml", "more-cases.toml")
    if DATA.is_dir()
    for case in tomllib.loads((DATA / name).read_text())["case"]
]


@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case["name"])
def test_each_case_gives_its_answer(data, db, case):
    [file] = db.ingest(case["input"], timezone=case.get("timezone", "UTC")).files
    assert (db.dicts(case["query"]), file.rejected) == (case["expect"], 0)
