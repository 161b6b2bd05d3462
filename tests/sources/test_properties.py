"""Random jobs written in each form and read back, and random damage to those files."""

import csv
import io
import json
import os
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sources.job_files import load_text

from slurmcap.errors import SlurmcapError
from slurmcap.sources import source

EXAMPLES = int(os.environ.get("SLURMCAP_EXAMPLES", 6))
UNSHRUNK = [Phase.explicit, Phase.generate]  # shrinking a failure takes minutes
FIELDS = ["JobID", "JobName", "User", "State", "Submit", "Start", "End", "NodeList", "AllocTRES"]
NAME_WIDTH = 60

pieces = st.sampled_from([*"|,;\n\t\"'\\ =+.x", "^|^", "é", "🚀", "FAILED", "JobID", "gres/gpu=9"])
names = st.lists(pieces, min_size=1, max_size=6).map("".join)
jobs = st.lists(
    st.fixed_dictionaries(
        {
            "name": names,
            "state": st.sampled_from(["COMPLETED", "FAILED", "NODE_FAIL"]),
            "submit": st.integers(1_700_000_000, 1_800_000_000),
            "wait": st.integers(0, 10**5),
            "run": st.integers(1, 10**6),
            "gpus": st.integers(1, 64),
            "steps": st.integers(0, 2),
        }
    ),
    min_size=1,
    max_size=8,
)


def times(job):
    start = job["submit"] + job["wait"]
    return [datetime.fromtimestamp(t, UTC) for t in (job["submit"], start, start + job["run"])]


def sacct_rows(jobs, fields=FIELDS):
    for number, job in enumerate(jobs, start=1):
        printed = [f"{time:%Y-%m-%dT%H:%M:%S}" for time in times(job)]
        shared = [job["state"], *printed, "g[01,03],h1", f"cpu=4,gres/gpu={job['gpus']},node=3"]
        own = [[str(number), job["name"], "ann", *shared]]
        for cells in own + [
            [f"{number}.{step}", "sh", "", *shared] for step in range(job["steps"])
        ]:
            yield [cells[FIELDS.index(field)] for field in fields]


def delimited(delimiter, fields=FIELDS, ending=""):
    def write(jobs):
        rows = [fields, *sacct_rows(jobs, fields)]
        return "".join(delimiter.join(cells) + ending + "\n" for cells in rows)

    return write


def fixed_width(jobs):
    widths = [8, NAME_WIDTH, 6, 10, 19, 19, 19, 12, 30]
    rows = [FIELDS, ["-" * width for width in widths], *sacct_rows(jobs)]
    padded = ([c.encode().rjust(w) for c, w in zip(cells, widths, strict=True)] for cells in rows)
    return b"".join(b" ".join(cells) + b" \n" for cells in padded).decode()


def quoted(header):
    def write(jobs):
        buffer = io.StringIO()
        csv.writer(buffer).writerows([header, *sacct_rows(jobs)])
        return buffer.getvalue()

    return write


def as_json(jobs):
    def entry(number, job):
        stamps = (int(time.timestamp()) for time in times(job))
        counts = [{"type": "gres", "name": "gpu", "count": job["gpus"]}]
        return {
            "job_id": number,
            "name": job["name"],
            "user": "ann",
            "nodes": "g[01,03],h1",
            "state": {"current": [job["state"]]},
            "time": dict(zip(("submission", "start", "end"), stamps, strict=True)),
            "tres": {"allocated": counts},
            "steps": [{}] * job["steps"],
        }

    return json.dumps({"jobs": [entry(n, job) for n, job in enumerate(jobs, start=1)]})


OWN_NAMES = [
    "id",
    "name",
    "user",
    "status",
    "submit_time",
    "start_time",
    "end_time",
    "node_list",
    "tres",
]
FORMS = {
    "pipes": delimited("|"),
    "trailing pipe": delimited("|", ending="|"),
    "commas": delimited(","),
    "tabs": delimited("\t"),
    "three characters": delimited("^|^"),
    "name last": delimited("|", [FIELDS[0], *FIELDS[2:], "JobName"]),
    "name first": delimited("|", ["JobName", FIELDS[0], *FIELDS[2:]]),
    "fixed width": fixed_width,
    "saved as CSV": quoted(FIELDS),
    "plain CSV": quoted(OWN_NAMES),
    "JSON": as_json,
}
# Padding, and blank lines between rows, cannot be told from white space at the ends of a name.
TRIMMED = {"fixed width", "saved as CSV", "plain CSV", "name last", "name first"}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=EXAMPLES, phases=UNSHRUNK)
@given(jobs=jobs, chunk_bytes=st.sampled_from([1 << 20, 500]))
def test_jobs_come_back_as_they_were_written(tmp_path, monkeypatch, form, jobs, chunk_bytes):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    loaded = load_text(tmp_path, FORMS[form](jobs))
    typed = ("job_id_raw", "user_name", "state", "submitted_at", "started_at", "ended_at")
    assert loaded.records.select(*typed, "run_seconds", "gpus", "node_list").rows() == [
        (number, "ann", job["state"], *times(job), job["run"], job["gpus"], "g[01,03],h1")
        for number, job in enumerate(jobs, start=1)
    ]
    tidy = str.strip if form in TRIMMED else str
    assert [tidy(name or "") for name in loaded["name"]] == [tidy(job["name"]) for job in jobs]
    assert loaded.total("rows") == sum(1 + job["steps"] for job in jobs)


def swf(jobs):
    return "; MaxProcs: 64\n" + "".join(
        f"{number // 2} {number} {job['wait']} {job['run']} 1 -1 -1 1 -1 -1 {job['steps'] + 1}"
        " 1 1 1 1 1 -1 -1\n"
        for number, job in enumerate(jobs)
    )


damage = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 30),
        st.binary(max_size=4)
        | names.map(str.encode)
        | st.sampled_from([b"9" * 30, b"-1", b"1e999", b"nan", b"_[1-", b"null", b"\r", b"{}"]),
    ),
    min_size=1,
    max_size=5,
)


@settings(max_examples=EXAMPLES * 10, phases=UNSHRUNK)
@given(jobs=jobs, write=st.sampled_from([*FORMS.values(), swf]), damage=damage)
def test_a_damaged_file_gives_rows_or_a_refusal(tmp_path, jobs, write, damage):
    content = bytearray(write(jobs).encode())
    for place, length, replacement in damage:
        at = int(place * len(content))
        content[at : at + length] = replacement
    with suppress(SlurmcapError):
        loaded = load_text(tmp_path, bytes(content), timezone="Europe/Berlin")
        lines = loaded["line"] + loaded.rejected["line"].to_list()
        assert len(lines) == len(set(lines))
