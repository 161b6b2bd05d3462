import pytest
from sources.job_files import HEADER, TIMES, load_text, row, utc

from slurmcap.errors import SlurmcapError
from slurmcap.sources import source


def table(header, *rows):
    """Rows that all have the same Submit, Start and End, as their last three fields."""
    return f"{header}|Submit|Start|End\n" + "".join(f"{cells}|{TIMES}\n" for cells in rows)


@pytest.mark.parametrize(
    ("tres", "gpus", "gpu_type", "fraction"),
    [
        ("cpu=8,gres/gpu:a100=2,gres/gpu=2", 2, "a100", None),
        ("cpu=8,gres/gpu:a100=1,gres/gpu:v100=2", 3, "v100", None),
        ("cpu=8,gres/gpumem=40G,gres/gpuutil=90", 0, None, None),
        ("gres/gpu:a100_3g.20gb=2,gres/gpu=2", 2, "a100_3g.20gb", 3 / 7),
        ("gres/gpu:1g.6gb=1", 1, "1g.6gb", 1 / 4),
        ("garbled", None, None, None),
    ],
)
def test_gpus(tmp_path, tres, gpus, gpu_type, fraction):
    records = load_text(tmp_path, HEADER + row(1, tres=tres)).records
    assert records.select("gpus", "gpu_type", "gpu_fraction").rows() == [(gpus, gpu_type, fraction)]


def test_gres_gives_the_gpus_that_tres_does_not_track(tmp_path):
    text = table("JobID|AllocTRES|AllocGRES", "1|cpu=4|gpu:p100:3", "2|cpu=4|7696487:2", "3|cpu=4|")
    assert load_text(tmp_path, text)["gpus"] == [3, 2, 0]


def test_old_memory_is_for_each_cpu_or_node(tmp_path):
    text = table(
        "JobID|NNodes|NCPUS|ReqMem", "1|2|8|500Mc", "2|1.50K|8|1Gn", "3|2|8|4G", "4|1|1|0n"
    )
    assert load_text(tmp_path, text)["memory_mib"] == [4000, 1536 * 1024, 4096, None]


def test_the_size_of_a_range(tmp_path):
    ids = ["7_[4-9,12%2]", "8_[0-90:10]", "9_3", "10_[1,4,9,...]", "11_[1-5,7,9-1"]
    loaded = load_text(tmp_path, table("JobID", *ids))
    assert loaded["tasks"] == [7, 10, 1, 3, 6]
    assert loaded.warned("SLURM_BITSTR_LEN") == 2


def test_a_range_past_the_limit_is_refused(tmp_path):
    with pytest.raises(SlurmcapError, match="over 100,000,000 tasks"):
        load_text(tmp_path, table("JobID", "7_[0-99999999999999]"))


def test_only_a_plain_id_is_its_own_raw_id(tmp_path):
    assert load_text(tmp_path, table("JobID", "7", "8_1", "9+1"))["job_id_raw"] == [7, None, None]


def test_a_job_cancelled_in_the_queue_has_what_it_asked_for(tmp_path):
    loaded = load_text(
        tmp_path,
        "JobID|State|Submit|Start|End|ReqTRES|AllocTRES\n"
        "1|CANCELLED by 5|1772442000|1772445600|1772445600|cpu=2,gres/gpu=8|\n"
        "2|CANCELLED by 5|1772442000|1772445600|1772445600|cpu=2,gres/gpu=1|cpu=4,gres/gpu=8\n",
    )
    columns = ("has_run", "started_at", "run_seconds", "gpus", "cpus")
    assert loaded.records.select(columns).rows() == [
        (False, None, None, 8, 2),
        (True, utc("2026-03-02T10:00"), 0, 8, 4),
    ]
    assert loaded.readings[0].timezone is None


def test_revoked_siblings_are_folded(tmp_path):
    loaded = load_text(tmp_path, table("JobID|Cluster|State", "7|a|REVOKED", "7|b|COMPLETED"))
    assert (loaded["cluster"], loaded.total("folded")) == (["b"], 1)


@pytest.mark.parametrize("chunk_bytes", [150, 1 << 20])
def test_steps_give_their_attempt_its_measured_use(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    text = table(
        "JobID|ElapsedRaw|AllocTRES|TotalCPU|MaxRSS|TRESUsageInTot",
        "7|3600|gres/gpu=2|||",
        "7.batch|3600||01:00.500|2048K|gres/gpuutil=0",
        "7.0|1800||01:00:00|1G|gres/gpumem=9G,gres/gpuutil=160,mem=2G",
        "7.1|900||00:10|512M|gres/gpuutil=80",
        "8|3600|gres/gpu=2|00:00:00||",
    )
    loaded = load_text(tmp_path, text)
    assert loaded.total("steps") == 3
    assert loaded["used_cpu_seconds"] == [3670.5, None]
    assert loaded["peak_memory_mib"] == [2048, None]
    assert loaded["gpu_busy_share"] == [pytest.approx(0.8 / 2 + 0.4 / 4), None]


def test_an_unreadable_optional_cell_is_unknown_and_counted(tmp_path):
    text = table("JobID|Timelimit", "1|1-00:00:00", "2|UNLIMITED", "3|soon")
    loaded = load_text(tmp_path, text)
    assert loaded["time_limit_seconds"] == [86400, None, None]
    assert loaded.warned("Timelimit") == 1


def test_damaged_rows_are_listed_and_spoil_no_neighbour(tmp_path):
    damaged = [
        "2|train|ann|COMPLETED|2026-03-02T09:00:00\n",
        row("x"),
        row(4).replace("2026-03-02T09:00:00", "yesterday"),
        "sacct: error: slurmdbd: Connection refused\n",
    ]
    loaded = load_text(tmp_path, HEADER + row(1) + "".join(damaged) + "\n" + row(5, "a|b"))
    assert loaded.records.select("line", "name").rows() == [(2, "train"), (8, "a|b")]
    assert loaded.rejected["line"].to_list() == [3, 4, 5, 6]
    assert loaded.rejected["text"].to_list() == [line.rstrip("\n") for line in damaged]


def test_a_damaged_row_does_not_become_part_of_a_last_name(tmp_path):
    text = f"JobID|Submit|Start|End|User|JobName\n1|{TIMES}|ann|a\nb|c\n2|{TIMES}\n3|{TIMES}|bo|d\n"
    loaded = load_text(tmp_path, text)
    assert (loaded["name"], loaded.rejected["line"].to_list()) == (["a\nb|c", "d"], [4])


@pytest.mark.parametrize("chunk_bytes", [64, 1 << 20])
def test_joined_exports_may_differ_in_layout(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    other = "AllocTRES;JobID;Submit;ElapsedRaw\ngres/gpu=8;3;1772442000;60\n"
    fixed = (
        "JobID     Submit ElapsedRaw \n----- ---------- ---------- \n4     1772442000         90 \n"
    )
    loaded = load_text(
        tmp_path, HEADER + row(1) + HEADER + row(2) + other + fixed + HEADER + row(5)
    )
    assert loaded.records.select("line", "job_id", "gpus", "run_seconds").rows() == [
        (2, "1", 2, 3600),
        (4, "2", 2, 3600),
        (6, "3", 8, 60),
        (9, "4", None, 90),
        (11, "5", 2, 3600),
    ]
    assert loaded.rejected.is_empty()


def test_commas_that_cannot_be_told_apart_are_refused(tmp_path):
    text = "JobID,Submit,ElapsedRaw,ReqTRES,AllocTRES\n1,1772442000,60,node=1,mem=1G,gres/gpu=1\n"
    with pytest.raises(SlurmcapError, match="line 2, the commas"):
        load_text(tmp_path, text)


def test_truncation_is_noticed_after_every_job_has_ended(tmp_path):
    early = [
        f"{n}|2026-02-2{n}T01:00:00|2026-03-01T00:00:00|2026-03-0{n}T07:12:00\n" for n in (1, 2, 3)
    ]
    late = [
        f"{n}|2026-03-2{n}T01:00:00|2026-03-2{n}T01:00:09|2026-04-01T00:00:00\n" for n in (4, 5, 6)
    ]
    header = "JobID|Submit|Start|End\n"
    assert load_text(tmp_path, header + "".join(early)).warned("--truncate") == 3
    with pytest.raises(SlurmcapError, match="--truncate"):
        load_text(tmp_path, header + "".join(early + late))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [(("JobID", "Submitt"), "not a field"), (("JobID", "Submit", "Elapsed"), "do not fit the 3")],
)
def test_wrong_fields_are_refused(tmp_path, fields, cause):
    with pytest.raises(SlurmcapError, match=cause):
        load_text(tmp_path, row(1), fields=fields)


@pytest.mark.parametrize(
    ("header", "cause"),
    [("User|Submit|Elapsed|AllocTRES", "no JobID"), ("JobID|Submit|Start", "nor Elapsed")],
)
def test_a_missing_column_is_named(tmp_path, header, cause):
    with pytest.raises(SlurmcapError, match=cause):
        load_text(tmp_path, header + "\n")


@pytest.mark.parametrize(
    "text",
    [
        "$ sacct -P\n\n" + HEADER.lower() + row(10, "a,b") + "\n|||||||\n",
        "\n\n" + HEADER + row(10, "a,b").rstrip("\n"),
        (HEADER + row(10, "a,b")).replace("|", " | "),
        HEADER + row("10.0", "a,b"),
        '"' + (HEADER + row(10, "a,b")).replace("|", '"|"').replace("\n", '"\n"')[:-1],
        HEADER.replace("|", ",") + row(10, '"a,b"', '"cpu=4,gres/gpu=2"').replace("|", ","),
        "JobID;JobName;Submit;ElapsedRaw;AllocTRES\n10;a,b;02.03.2026 09:00:00;3.600;gres/gpu=2\n",
    ],
)
def test_an_export_that_went_through_people(tmp_path, text):
    loaded = load_text(tmp_path, text)
    assert loaded.records.select(
        "job_id", "name", "submitted_at", "run_seconds", "gpus"
    ).rows() == [("10", "a,b", utc("2026-03-02T09:00"), 3600, 2)]
    assert loaded.rejected.is_empty()


def test_sacct_itself_never_quotes(tmp_path):
    names = ['"open', '"a|b"', 'say "hi"']
    text = HEADER + "".join(row(number, name) for number, name in enumerate(names))
    assert load_text(tmp_path, text)["name"] == names


def test_text_that_starts_like_a_zlib_stream_is_text(tmp_path):
    text = f"x^2|1|{TIMES}\nx^3|2|{TIMES}\n"
    loaded = load_text(tmp_path, text, fields=("JobName", "JobID", "Submit", "Start", "End"))
    assert loaded["name"] == ["x^2", "x^3"]
