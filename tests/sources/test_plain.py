from collections import Counter
from datetime import timedelta

import polars as pl
import pytest
from sources.job_files import HEADER, load, load_text, row, utc

from slurmcap.errors import SlurmcapError
from slurmcap.sources import UnrecognisedFile, source

NINE = "2026-03-02 09:00:00"


def test_a_trace_with_no_starts(data):
    records = load(data / "helios-venus/jobs.csv.gz").records
    assert records.height == records["has_run"].sum() == records["ended_at"].null_count() == 125_303
    assert (records["gpus"] * records["run_seconds"]).sum() == 8_724_263_562


def test_a_sites_common_names_need_no_mapping(data):
    loaded = load(data / "sacct/nrel-eagle.csv")
    assert Counter(loaded["state"]) == {"COMPLETED": 985, "TIMEOUT": 15}
    columns = ("user_name", "cpus", "nodes", "gpus", "time_limit_seconds", "run_seconds")
    assert loaded.records.select(columns).row(0) == ("user0014", 10, 10, 0, 172_800, 99_825)


def test_other_names_map_through_the_config(tmp_path):
    text = f"Eingang;Dauer (min);Karten;gpus\n{NINE};1,5;4;99\n"
    columns = {"submitted_at": "Eingang", "run_minutes": "Dauer (min)", "gpus_needed": "Karten"}
    loaded = load_text(tmp_path, text, columns=columns)
    assert (loaded["run_seconds"], loaded["gpus"]) == ([90], [4])
    with pytest.raises(SlurmcapError, match=r'"gpuz".*gpus ='):
        load_text(tmp_path, text, columns={"gpuz": "Karten"})


def test_sacct_names_beside_a_sites_own_keep_the_sites(tmp_path):
    text = f"JobID,Submit,Elapsed,GPUs\n7,{NINE},01:00:00,4\n7.batch,{NINE},01:00:00,4\n"
    loaded = load_text(tmp_path, text)
    assert (loaded["gpus"], loaded["run_seconds"], loaded.total("steps")) == ([4], [3600], 1)


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("submitted_at,gpus", "runtime_seconds"),
        ("runtime_seconds,gpus", "submitted_at"),
        ("submitted_at,runtime", "gpus_needed"),
    ],
)
def test_a_missing_column_is_named(tmp_path, header, missing):
    with pytest.raises(SlurmcapError, match=f"no {missing} column"):
        load_text(tmp_path, f"{header}\n1,2\n")


def test_a_queue_listing_is_not_history(tmp_path):
    with pytest.raises(UnrecognisedFile):
        load_text(tmp_path, f"JOBID|SUBMIT_TIME|END_TIME|CPUS|TIME_LEFT\n1|{NINE}|{NINE}|1|1:00\n")


def test_a_wait_gives_the_start_and_a_share_of_a_gpu_stays_one(tmp_path):
    text = f"submitted_at,wait_seconds,run_seconds,gpus,tier\n{NINE},60,120,1.5,gold\n{NINE},,,2,\n"
    records = load_text(tmp_path, text).records
    assert records.select(
        "has_run", "started_at", "ended_at", "gpus", "gpu_fraction", "stated_tier"
    ).rows() == [
        (True, utc("2026-03-02T09:01"), utc("2026-03-02T09:03"), 2, 0.75, "gold"),
        (False, None, None, 2, None, None),
    ]


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (";", ["1.234,5", "2.000"], [1234.5, 2000]),
        (";", ["0,125", "1,250"], [0.125, 1.25]),
        (";", ["1 234", "1'234.5"], [1234, 1234.5]),
        (",", ['"1,234"', "7"], [1234, 7]),
        (",", ["1.234", "1e3"], [1.234, 1000]),
        (",", ["1-00:00:01", '"1 day, 0:00:02"'], [86_401, 86_402]),
    ],
)
def test_spellings_of_numbers(tmp_path, delimiter, cells, expected):
    lines = [("submitted_at", "runtime", "gpus"), *((NINE, cell, "1") for cell in cells)]
    assert load_text(tmp_path, "\n".join(map(delimiter.join, lines)))["run_seconds"] == expected


def test_a_mark_that_could_mean_either_is_refused(tmp_path):
    with pytest.raises(SlurmcapError, match="decimal mark or a thousands separator"):
        load_text(tmp_path, f"submitted_at;runtime;gpus\n{NINE};1,234;1\n")


@pytest.mark.parametrize("chunk_bytes", [50, 1 << 20])
def test_bad_rows_are_listed_and_a_stray_quote_swallows_nothing(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    rows = [
        f'{NINE},1,1,"open',
        f"{NINE},2,many,b",
        f"{NINE},-3,1,c",
        "soon,4,1,d",
        f"{NINE},5",
        f'{NINE},6,1,"e\nf"',
    ]
    loaded = load_text(tmp_path, "Our jobs\n\nsubmitted_at,runtime,gpus,name\n" + "\n".join(rows))
    assert loaded.records.select("line", "name", "gpus").rows() == [
        (4, '"open', 1),
        (5, "b", None),
        (9, "e\nf", 1),
    ]
    assert (loaded.rejected["line"].sort().to_list(), loaded.warned("column gpus")) == (
        [6, 7, 8],
        1,
    )


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(
        {
            "Submit Time": [utc("2026-03-02T09:00:00.25")],
            "duration": timedelta(hours=30),
            "gpus": 2.0,
            "more": [[1]],
        }
    )
    frame.write_parquet(tmp_path / "jobs")
    loaded = load(tmp_path / "jobs", timezone="Asia/Tokyo")
    assert loaded.records.select("submitted_at", "run_seconds", "gpus").rows() == [
        (utc("2026-03-02T09:00:00.25"), 108_000, 2)
    ]
    frame.clear().write_parquet(tmp_path / "jobs")
    assert load(tmp_path / "jobs").records.is_empty()


def test_sacct_columns_in_parquet_are_still_saccts(tmp_path):
    pl.read_csv((HEADER + row(7) + row("7.batch")).encode(), separator="|").write_parquet(
        tmp_path / "jobs"
    )
    loaded = load(tmp_path / "jobs")
    assert (loaded["gpus"], loaded.total("steps"), loaded.readings[0].origin) == ([2], 1, "sacct")
