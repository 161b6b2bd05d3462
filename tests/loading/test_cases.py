"""Small awkward inputs, each with its answer, from the reference data."""

import tomllib

import pytest
from histories import DATA

from slurmcap.errors import SlurmcapError

CASES = [
    case
    for name in ("cases.toml", "more-cases.toml")
    if DATA.is_dir()
    for case in tomllib.loads((DATA / name).read_text())["case"]
]
# The cases that are refused, and the cause that each refusal must name.
CAUSES = {
    "sinfo -O with host names of 20 characters or more": "cells under HOSTNAMES are cut short",
    "a spreadsheet wrote job ids as 1.2E+07": "a spreadsheet rounded the ids in JobID",
}


@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case["name"])
def test_each_case_gives_its_answer(data, db, case):
    timezone = case.get("timezone", "UTC")
    if case["name"] in CAUSES:
        assert case["may_refuse"]
        with pytest.raises(SlurmcapError, match=CAUSES[case["name"]]):
            db.ingest(case["input"], timezone=timezone)
        return
    [file] = db.ingest(case["input"], timezone=timezone).files
    assert (db.dicts(case["query"]), file.rejected) == (case["expect"], 0)
