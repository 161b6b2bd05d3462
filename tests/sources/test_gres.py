import polars as pl
import pytest
from sources.job_files import TIMES, load_text

from slurmcap.sources import gres

AMOUNTS = ("gpus", "gpu_type", "gpu_fraction", "gpu_shards", "mps_count")
LISTS = {
    "gres/gpu:1g.10gb=2,gres/gpu:2g.20gb=1,gres/gpu:3g.40gb=1,gres/gpu=4": (4, "3g.40gb", 1 / 4),
    "gres/gpu:a100=1,gres/gpu:a100_1g.5gb=3,gres/gpu=4": (4, "a100", (1 + 3 / 7) / 4),
    "cpu=8,gres/gpu:a100=1,gres/gpu=3": (3, "a100"),
    "cpu=2,gres/shard:l40=3,gres/shard=3,mem=4G": (0, "l40", None, 3),
    "gres/mps=50": (0, None, None, None, 50),
    "gpu:v100:2(S:0,2),gpu:v100:2(S:1),gpu:t4:1,mps:v100:1K": (5, "v100", None, None, 1024),
    "gpu:a40:no_consume:4(S:0-1),shard:a40:16(S:0-1)": (4, "a40", None, 16),
    "gpu:2080:4": (4, "2080"),
    "gpu:tesla": (1, "tesla"),
    "gpu": (1,),
    "gres:gpu:(null):2(IDX:0-1)": (2,),
    "gpumem:40G,gres/gpuutil=90": (0,),
    "(null)": (0,),
    "CPUS_PER_TRES:gpu:6,PER_JOB:gpu:8,PER_NODE:gpu:4": (8,),
    None: (),
}


def test_the_total_of_each_kind_of_list():
    totals = pl.DataFrame({"cell": list(LISTS)}).select(gres.total(pl.col("cell"))).unnest("cell")
    for row, expected in zip(totals.select(AMOUNTS).rows(), LISTS.values(), strict=True):
        assert row == pytest.approx((*expected, *[None] * (len(AMOUNTS) - len(expected))))


def test_each_type_of_a_node_and_the_rest():
    frame = pl.DataFrame({"cell": ["gpu:a40:4,gpu:1g.6gb:2,shard:a40:16,mps:100", "", None]})
    node, empty, unknown = frame.select(gres.by_type(pl.col("cell")))["cell"].to_list()
    assert [tuple(each[name] for name in AMOUNTS) for each in node] == [
        (4, "a40", None, 16, None),
        (2, "1g.6gb", 1 / 4, None, None),
        (0, None, None, None, 100),
    ]
    assert (empty, unknown) == ([], None)


def test_a_gres_request_is_multiplied_by_what_it_is_for(tmp_path):
    requests = ["gpu:4", "PER_NODE:mic:1,gpu:4", "PER_JOB:gpu:4", "PER_TASK:gpu:2", "mps:10", ""]
    rows = [f"{n}|3|6|cpu=6,node=3|{request}" for n, request in enumerate(requests)]
    rows.append("9|3|6|cpu=6,node=3|PER_SOCKET:gpu:1")
    text = "JobID|NNodes|NTasks|AllocTRES|ReqGRES|Submit|Start|End\n"
    loaded = load_text(tmp_path, text + "".join(f"{row}|{TIMES}\n" for row in rows))
    assert loaded["gpus"] == loaded["requested_gpus"] == [12, 12, 4, 12, 0, 0, 3]
    assert loaded["mps_count"][4] == 30
    assert loaded.warned("each task or socket") == 1


def test_a_request_that_is_already_the_total_is_not_multiplied(tmp_path):
    text = f"JobID|NNodes|ReqGRES|AllocGRES|Submit|Start|End\n1|2|gpu:8|gpu:8|{TIMES}\n"
    assert load_text(tmp_path, text).records.select("gpus", "requested_gpus").rows() == [(8, 8)]


def test_a_table_reads_its_lists_by_the_same_rules(tmp_path):
    text = (
        "submit_time;runtime;nodes;tres;gres\n"
        "2026-03-02 09:00:00;60;1;gres/gpu:1g.10gb=1,gres/gpu:3g.40gb=1;\n"
        "2026-03-02 09:00:00;60;1;gres/shard:l40=2;\n"
        "2026-03-02 09:00:00;60;2;;gpu:a100:4\n"
    )
    assert load_text(tmp_path, text).records.select(AMOUNTS).rows() == [
        (2, "3g.40gb", pytest.approx(2 / 7), None, None),
        (0, "l40", None, 2, None),
        (8, "a100", None, None, None),
    ]
