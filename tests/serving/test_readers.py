import pytest
from pytest import approx  # noqa: PT013

from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import ReadOptions
from slurmcap.sources.serving.requests import read_requests
from slurmcap.sources.serving.steps import read_steps


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "input.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2026-01-02 23:59:59.2500000,1200,7\n"
        "2026-01-03 00:00:01.7500000,30,9",
        "Requests\r\n\r\nTime;Prompt tokens;Completion tokens\r\n03.01.2026 00:00:01,75;30;9\r\n"
        "02.01.2026 23:59:59,25;1.200;7\r\n",
        "timestamp,input_tokens,output_tokens\n2026-01-02T10:00:00Z,1200,7\n"
        "2026-01-02T11:00:02.5+01:00,30,9\n",
        "ts,input_len,output_len\n1767225600000,1200,7\n1767225602500,30,9\n",
        "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,1200,7\n2.5,30,9\n",
        "timestamp_ms\tRequest tokens\tResponse tokens\n500\t1,200\t7\n3000\t30\t9\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_request_log_reads_the_same_however_it_was_saved(file, text, encoding):
    log = read_requests(file(text, encoding), ReadOptions())
    assert (log.frame.rows(), log.warnings) == ([(0, 1200, 7), (2.5, 30, 9)], [])


def test_a_request_without_a_time_is_listed_and_one_without_a_size_is_kept(answer, file):
    rows = ["time,prompt_tokens,output_tokens", "0,10,20", "soon,1,1", "1,,20", "2,30,20"]
    path = file("\n".join([*rows, *(f"{n},20,20" for n in range(3, 20))]))
    found = answer("size --prefill-rate 100 --decode-rate 100 --target 1s --requests", path)
    assert (found["traffic"]["rate"], found["traffic"]["service_seconds"]) == (1, approx(0.4))
    assert 'line 3 (no time): "soon,1,1"' in found["warnings"][0]
    assert "stands in for 1 request" in " ".join(found["warnings"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n", "no column of arrival times"),
        ("timestamp\n", "two different times"),
        ("timestamp\n5\n5\n", "two different times"),
        ("timestamp\n1\n2\nx\ny\n", "2 rows could not be read"),
        ("timestamp\n45246.76\n45246.77\n", "seconds or a spreadsheet's days"),
    ],
)
def test_an_unusable_log_is_refused(file, text, words):
    with pytest.raises(SlurmcapError, match=f"input.csv: .*{words}"):
        read_requests(file(text), ReadOptions())


@pytest.mark.parametrize(
    ("text", "is_unit_assumed"),
    [
        ("0.25\n1.5\n", True),
        ("250ms\n1.5 s\n", False),
        ("ms\n250\n1500\n", False),
        ("Step;Step time (s)\n1;0,25\n2;1,5\n", False),
        ("time,rank,step_time_ms\n1767225600,0,250\n1767225601,0,1500\n", False),
        ("iteration,duration\n1,0.25\n2,1.5\n", True),
    ],
)
def test_step_times_take_their_unit_from_the_file(file, text, is_unit_assumed):
    steps = read_steps(file(text))
    assert (steps.frame["seconds"].to_list(), bool(steps.warnings)) == (
        [0.25, 1.5],
        is_unit_assumed,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,250\n2,260\n", "no column of step times"),
        ("loss\n1\n2\n", "no column of step times"),
        ("step_time\n1\n", "fewer than two"),
        ("step_time\n-1\nnan\n2\n3\n", "2 rows could not be read"),
        ("step,time\n1,1767225600\n2,1767225601\n", "moments, not durations"),
    ],
)
def test_unusable_step_times_are_refused(file, text, words):
    with pytest.raises(SlurmcapError, match=words):
        read_steps(file(text))
