"""Whatever is done to a log or a listing, it gives rows, rejected rows or a refusal."""

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.test_properties import EXAMPLES, UNSHRUNK

from slurmcap.errors import SlurmcapError
from slurmcap.sources import read
from slurmcap.sources.reading import ReadOptions

SAMPLES = [
    "closed/events_all.psv",
    "closed/scontrol_node.txt",
    "closed/scontrol_partition.txt",
    "closed/sinfo_nodes.psv",
    "config/assoc.psv",
    "config/qos.psv",
    "config/slurm.conf",
    "logs/jobcomp.txt",
    "logs/slurmctld.log",
    "mid/scontrol_reservation.txt",
    "sreport/utilization.txt",
]
WORDS = ["", "9" * 30, "-1", "1e999", "nan", "４", "[1-", "|", "\n", "=", '"', "line", "Unknown"]


def read_all(path, text):
    path.write_text(text)
    with suppress(SlurmcapError):
        for reading in read(path, ReadOptions("America/New_York")):
            assert reading.rejected.height <= reading.rows


@pytest.fixture(scope="module")
def samples(data):
    lab = data / "slurm-lab/25.11"
    return {name: (lab / name).read_text(errors="replace")[:12_000] for name in SAMPLES}


@settings(max_examples=EXAMPLES * 10, phases=UNSHRUNK)
@given(
    name=st.sampled_from(SAMPLES),
    damage=st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(WORDS)), max_size=9),
)
def test_random_words(samples, tmp_path, name, damage):
    pieces = re.split(r"(\w+)", samples[name])
    for place, word in damage:
        pieces[place % len(pieces)] = word
    read_all(tmp_path / "file", "".join(pieces))


@pytest.mark.parametrize("name", SAMPLES)
def test_digits_that_patterns_accept_and_casts_do_not(samples, tmp_path, name):
    read_all(tmp_path / "file", samples[name].replace("4", "４"))
