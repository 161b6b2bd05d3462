"""Job files after a spreadsheet, an editor or a failed copy has been at them."""

import gzip

import pytest
from sources.job_files import HEADER, TIMES, load, load_text, row

from slurmcap.config.file import load_config
from slurmcap.decoding import decode
from slurmcap.errors import SlurmcapError
from slurmcap.sources import UnrecognisedFile, source

DAY = "2026-03-02T"
NAMES = "São größe Łódź 训练 Привет 🚀 20° 2×4 €5 it’s a–b ½ ÉCOLE".split()  # noqa: SIM905


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_each_name_comes_out_right(encoding):
    for name in NAMES:
        if name.encode(encoding, "ignore").decode(encoding) == name:
            assert decode(f'name = "{name}"\r\n'.encode(encoding)) == f'name = "{name}"\n'


def test_a_password_of_punctuation_is_not_taken_for_wide_text():
    assert decode(b"x!@#$%^&*~") == "x!@#$%^&*~"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("size", range(400, 408, 4))
@pytest.mark.parametrize("shift", range(3))
def test_a_cut_within_a_character_changes_no_name(tmp_path, monkeypatch, encoding, size, shift):
    monkeypatch.setattr(source, "ENCODING_SAMPLE_BYTES", size)
    monkeypatch.setattr(source, "CHUNK_BYTES", size + 1)
    name = "x" * shift + "训练🚀" * 100
    assert load_text(tmp_path, (HEADER + row(1, name)).encode(encoding))["name"] == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("stray", [b"\x81", b"\xe3", b"\xff"])
def test_a_stray_byte_changes_nothing_but_names(tmp_path, encoding, stray):
    data = (HEADER + row(1, "São") + row(2, "a?b")).encode(encoding)
    clean, loaded = load_text(tmp_path, data), load_text(tmp_path, data.replace(b"?", stray))
    assert loaded.records.drop("name").equals(clean.records.drop("name"))
    assert loaded.records.height == 2


def test_wide_text_with_no_byte_order_mark_is_refused(tmp_path):
    with pytest.raises(UnrecognisedFile, match="no byte order mark"):
        load_text(tmp_path, (HEADER + row(1)).encode("utf-16-le"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_name_deep_in_a_file(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(source, "CHUNK_BYTES", 80_000)
    text = HEADER + "".join(map(row, range(1000))) + row(1000, "São")
    assert load_text(tmp_path, text.encode(encoding))["name"][-1] == "São"


def test_a_stray_byte_keeps_a_fixed_width_row(tmp_path):
    lines = [
        f"{'JobName':8} {'JobID':5} {'Submit':19} {'Elapsed':8}",
        " ".join("-" * width for width in (8, 5, 19, 8)),
        f"{'São':8} {1:<5} {DAY}09:00:00 01:00:00\n",
    ]
    loaded = load_text(tmp_path, "\n".join(lines).encode("cp1252"))
    assert loaded.records.select("name", "run_seconds").rows() == [("São", 3600)]


def test_an_accent_stored_apart_gives_the_same_name_in_jobs_and_the_config(tmp_path):
    assert load_text(tmp_path, HEADER + row(1, "Sa\u0303o"))["name"] == ["São"]
    pasted = '```toml\n[[tiers]]\nname\xa0= "a"\njob_name = "Sa\u0303o"\n```\n'
    (tmp_path / "config").write_bytes(pasted.encode())
    assert load_config(tmp_path / "config").tiers[0].job_name == ("São",)


def test_compression_is_known_by_content_not_by_name(tmp_path):
    data = (HEADER + row(1)).encode()
    for name, content in {"plain.gz": data, "packed.xz": gzip.compress(data)}.items():
        (tmp_path / name).write_bytes(content)
        assert load(tmp_path / name)["job_id"] == ["1"]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + row(1) + "Total|||||||\n",
        f"user,submit,runtime,gpus\ntotal,{DAY}09:00:00,60,2\nTotal,,60,2\n",
    ],
)
def test_fences_and_totals_are_not_rows(tmp_path, text):
    loaded = load_text(tmp_path, f"```csv\n{text}```\n")
    assert (loaded["gpus"], loaded.total("rows"), loaded.warnings) == ([2], 1, {})


def test_a_step_that_lost_its_zero_is_told_from_a_later_attempt_by_its_times(tmp_path):
    def line(submit, start, end, usage=""):
        return f"7|{DAY}{submit}:00|{DAY}{start}:00|{DAY}{end}:00|gres/gpu=1|{usage}\n"

    text = (
        "JobID|Submit|Start|End|AllocTRES|TRESUsageInTot\n"
        + line("09:00", "09:05", "10:05")
        + line("09:05", "09:05", "10:05", "gres/gpuutil=50")
        + line("10:05", "10:05", "11:05")
    )
    loaded = load_text(tmp_path, text)
    assert (loaded["gpu_busy_share"], loaded.total("steps")) == ([0.5, None], 1)


def test_a_table_drops_a_step_that_lost_its_zero(tmp_path):
    rows = ["7,ann", "7.batch,", "7,", "8,"]
    text = "job,user,submit,runtime,gpus\n" + "".join(f"{r},{DAY}09:00:00,60,2\n" for r in rows)
    assert load_text(tmp_path, text)["job_id"] == ["7", "8"]


def test_ids_with_all_their_digits_are_restored(tmp_path):
    text = HEADER + row("1.2345603E+07") + row("12,345,604") + row("12.345.605")
    text += row("12345605,0")
    assert load_text(tmp_path, text)["job_id_raw"] == [12345603, 12345604, 12345605]


@pytest.mark.parametrize(
    "text",
    [
        f"JobID|JobIDRaw|Submit|Start|End\n12345603_4|1.23E+07|{TIMES}\n",
        f"job;submit;runtime;gpus\n1,23E+07;{DAY}09:00:00;60;2\n",
        "job_id,mean_gpu_util\n1.2E+07,50\n",
    ],
)
def test_rounded_ids_are_refused(tmp_path, text):
    with pytest.raises(SlurmcapError, match="a spreadsheet rounded the ids"):
        load_text(tmp_path, text)


@pytest.mark.parametrize(
    ("elapsed", "limit", "limit_seconds"),
    [("1:00", "4:00", 14400), ("0.0416667", "0.25", None), ("00:00.0", "30:00", None)],
)
def test_start_and_end_settle_a_rewritten_duration(tmp_path, elapsed, limit, limit_seconds):
    text = f"JobID|ExitCode|Elapsed|Timelimit|Submit|Start|End\n1|01:00|{elapsed}|{limit}|{TIMES}\n"
    loaded = load_text(tmp_path, text)
    columns = ("run_seconds", "time_limit_seconds", "exit_code")
    assert loaded.records.select(columns).rows() == [(3600, limit_seconds, "1:0")]
    assert loaded.warned("Timelimit") == (limit_seconds is None)


def test_a_rewritten_duration_that_nothing_settles_is_refused(tmp_path):
    with pytest.raises(SlurmcapError, match='rewrote Elapsed as "2:30"'):
        load_text(tmp_path, f"JobID|Submit|Elapsed\n1|{DAY}09:00:00|2:30\n")


def test_only_a_missing_final_newline_marks_the_last_record(tmp_path):
    text = "JobID|Submit|Start|End|ReqTRES|AllocTRES\n"
    text += "".join(f"{n}|{TIMES}|gres/gpu=16|gres/gpu=16\n" for n in (1, 2))
    whole, unended, cut = (load_text(tmp_path, text[:end]) for end in (None, -1, -2))
    assert (whole["may_be_cut"], unended["may_be_cut"]) == ([None, None], [None, True])
    assert unended.records.drop("may_be_cut").equals(whole.records.drop("may_be_cut"))
    assert not unended.warnings
    assert (cut["gpus"], cut.warned("stops inside its last row")) == ([16, 16], 1)
