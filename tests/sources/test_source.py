import bz2
import gzip
import io
import lzma
import os
import random
import threading
import zipfile

import pyarrow as pa
import pytest
from sources.job_files import HEADER, load, load_text, row, utc

from slurmcap.errors import SlurmcapError
from slurmcap.sources import UnrecognisedFile, source
from slurmcap.sources.reading import Stamp
from slurmcap.sources.stamp import format_stamp

TEXT = HEADER + row(1, "größe") + row(2)


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("jobs.psv", data)
    return buffer.getvalue()


COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": zipped,
}
SAVED = {
    **{name: compress(TEXT.encode()) for name, compress in COMPRESSORS.items()},
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "utf-16-be": f"\ufeff{TEXT}".encode("utf-16-be"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "nul": TEXT.replace("größe", "größe\0"),
}


@pytest.mark.parametrize("form", SAVED)
def test_however_a_file_was_saved(tmp_path, monkeypatch, form):
    monkeypatch.setattr(source, "CHUNK_BYTES", 151)
    loaded = load_text(tmp_path, SAVED[form])
    assert loaded.records.select("line", "name", "nodes").rows() == [
        (2, "größe", 1),
        (3, "train", 1),
    ]


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_compressed_file_cut_short_is_refused(tmp_path, name):
    with pytest.raises(SlurmcapError, match="damaged or cut short"):
        load_text(tmp_path, SAVED[name][:-12])


def test_a_stamp_is_hidden_and_means_utc(tmp_path):
    stamp = Stamp("lab", utc("2026-03-03T00:00"))
    loaded = load_text(tmp_path, format_stamp(stamp) + TEXT, timezone="Asia/Tokyo")
    assert loaded.readings[0].stamp == stamp
    assert loaded.records.select("line", "submitted_at").row(0) == (3, utc("2026-03-02T09:00"))


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[TEXT.encode()])
    writer.start()
    assert load(pipe)["job_id"] == ["1", "2"]
    writer.join()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (random.Random(1).randbytes(999), "binary"),
        (b"Dear all,\n", "no format"),
    ],
    ids=["empty", "blank", "binary", "prose"],
)
def test_other_files_are_unrecognised(tmp_path, content, cause):
    with pytest.raises(UnrecognisedFile, match=f"jobs: it is .*{cause}"):
        load_text(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SlurmcapError, match="absent: cannot open"):
        load(tmp_path / "absent")
