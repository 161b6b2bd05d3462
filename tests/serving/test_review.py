import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx  # noqa: PT013

from slurmcap.config import load_config
from slurmcap.errors import SlurmcapError
from slurmcap.plain_data import to_plain
from slurmcap.review.sections.serving import build
from slurmcap.serving.demand import measure_serving
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

# Six replicas and a spare.
LOAD = 'rate = 12\nservice_rate = 4\ntarget = "p95=0.1s"\n'


def workload(name, more=""):
    return f'[[serving]]\nname = "{name}"\n{LOAD}{more}\n'


@pytest.fixture
def site(cli):
    """Ten days, in which the tier `serve` holds 8 H100s throughout beside some training."""
    rows = ["job_id,qos,gpu_type,gpus,state,submit,start,end"]
    for day in range(1, 12):
        at, end = f"2026-07-{day:02}T00:00:00", f"2026-07-{day + 1:02}T00:00:00"
        rows += [
            f"{day}1,serve,h100,8,COMPLETED,{at},{at},{end}",
            f"{day}2,train,h100,4,COMPLETED,{at},{at},{end}",
            f"{day}3,train,a100,2,COMPLETED,{at},{at},{end}",
        ]
    Path("jobs.csv").write_text("\n".join(rows))

    cli("ingest", "jobs.csv", "--timezone=UTC")
    return lambda config: Path("slurmcap.toml").write_text(f'timezone = "UTC"\n{config}')


def measured():
    with open_period(Path("slurmcap.duckdb"), load_config(), Selection()) as history:
        serving = measure_serving(history)
        section = build(history, SimpleNamespace(serving=serving))
    return to_plain(serving), section and section.finding


def test_each_gpu_is_counted_once(site, cli):
    shared = 'pool = "h100"\ntier = "serve"'
    site(
        "[cost]\ngpu_hour = 1.5\n"
        + workload("chat", f"{shared}\ngpus_per_replica = 2\nreplicas = 4")
        + workload("<b>code", f"{shared}\nspare_replicas = 0")
        + workload("outside", 'pool = "a100"')
    )
    found = json.loads(cli("review", "--no-plan", "--json").stdout)
    pools, chat = found["serving"]["pools"], found["serving"]["workloads"]["chat"]
    keys = ("needed_gpus", "held_gpus", "extra_gpus")
    assert [pools["h100"][key] for key in keys] == approx([14 + 6, 8, 12])
    assert [pools["a100"][key] for key in keys] == [7, 0, 7]
    assert (chat["cost_per_hour"], chat["cost_per_million"]) == approx((21, 21 / 0.0432))
    finding, page = found["findings"]["serving"], Path("review.html").read_text()
    assert finding["headline"].startswith("Serving needs 27 GPUs, 19 more than")
    assert finding["is_concern"]
    assert "It has 4, too few" in page
    assert "&lt;b&gt;code" in page
    assert "<b>code" not in page


def test_a_tiers_surplus_does_not_cover_a_workload_outside_slurm(site):
    site(
        workload("inside", 'pool = "h100"\ntier = "serve"')
        + workload("outside", 'pool = "h100"')
        + workload("misspelt", 'pool = "a100"\ntier = "srve"')
        + workload("nowhere")
        + workload("no log", 'pool = "a100"\nrequests = "absent.csv"')
    )
    serving, finding = measured()
    assert serving["pools"]["h100"] == {
        "needed_gpus": 14,
        "held_gpus": 7,
        "extra_gpus": 7,
        "tiers": ["serve"],
        "tier_gpus": approx(8),
    }
    assert serving["pools"]["a100"]["extra_gpus"] == 7
    assert "srve, which ran no job" in serving["warnings"][0]
    assert "one of: a100, h100" in serving["workloads"]["nowhere"]["problem"]
    assert "absent.csv: cannot open it" in serving["workloads"]["no log"]["problem"]
    assert finding.headline.startswith("Serving needs at least 21 GPUs")


def test_without_a_workload_there_is_no_section(site):
    site("")
    assert measured() == (None, None)


def test_one_workload_may_be_a_plain_table(tmp_path):
    (path := tmp_path / "c.toml").write_text(f'[serving]\nname = "a"\n{LOAD}network = "20ms"')
    assert [each.network for each in load_config(path).serving] == [0.02]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (workload("a") * 2, "two workloads are named 'a'"),
        (workload("a", "network = 20"), "write it with a unit"),
        (workload("a", "gpu_per_replica = 2"), "Did you mean `gpus_per_replica`"),
        (workload("a").replace("12", "-12"), r"serving\[1\].rate`: Input should be greater than 0"),
        ('[[serving]]\nname = "a"\nrate = 1\nservice_rate = 2', "give `target`"),
    ],
)
def test_a_mistake_in_the_config_is_explained(tmp_path, text, words):
    (path := tmp_path / "c.toml").write_text(text)
    with pytest.raises(SlurmcapError, match=words):
        load_config(path)
