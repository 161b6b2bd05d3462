"""One review of a centre with GPU jobs and CPU jobs, under the config that `init` writes for it."""

import json
import re
from dataclasses import replace

import pytest

from slurmcap import pipeline
from slurmcap.config import Config, load_config
from slurmcap.review.mail_body import render_body
from slurmcap.warehouse.period import Selection


@pytest.fixture(scope="module")
def reviewed(university, tmp_path_factory):
    """As a new admin would: the examples of targets are the only lines that are switched on."""
    out = tmp_path_factory.mktemp("centre")
    proposed = pipeline.propose_config(replace(university, config=Config()), None)
    (out / "slurmcap.toml").write_text(proposed.replace("# target", "target"))
    site = replace(university, config=load_config(out / "slurmcap.toml"))
    return (
        site.config,
        pipeline.review(site, Selection(quarter="2026Q3"), out, with_plan=False),
        out,
    )


def test_init_finds_the_tiers_and_condos_that_the_site_gave(reviewed, university):
    def tiers(config):
        return {t.name: (set(t.partition), t.target, t.filler) for t in config.tiers}

    config, _, _ = reviewed
    assert tiers(config) == tiers(university.config)
    assert [condo.partition for condo in config.condos] == [("chem",), ("vision",)]


def test_the_json_has_each_resource_and_the_main_one_on_top(reviewed):
    review = json.loads((reviewed[2] / "review.json").read_text())
    gpu, cpu = review["resources"]["gpu"], review["resources"]["cpu"]
    assert (gpu["totals"]["attempts"], cpu["totals"]["attempts"]) == (2960, 5273)
    assert cpu["totals"]["resource_hours"] == pytest.approx(2_915_184.5, rel=1e-3)
    assert cpu["waits"]["by_partition"]["cpu"]["p95_seconds"] == pytest.approx(48_440, rel=1e-3)
    assert sum(cpu["wait_causes"].values()) == pytest.approx(1)
    assert review["resource"] == "gpu"
    assert gpu == {key: review[key] for key in gpu}


def test_the_memo_and_the_mail_judge_each_kind_apart(reviewed):
    _, page, _ = reviewed
    assert {each.label: each.is_met for each in page.memo.promises} == {
        "“owners” GPU jobs": False,
        "“shared” GPU jobs": False,
        "“owners” CPU jobs": False,
        "“shared” CPU jobs": True,
    }
    body = render_body(page)
    assert "2 of 2 for GPU jobs and 1 of 2 for CPU jobs" in body.subject
    assert all(words in body.text for words in ("“shared” CPU jobs", "Who used the centre"))


@pytest.mark.parametrize("attribute", ["id", "download"])
def test_anchors_and_files_have_names_of_their_own(reviewed, attribute):
    names = re.findall(f' {attribute}="([^"]*)"', (reviewed[2] / "review.html").read_text())
    assert len(names) == len(set(names))
    assert {"waits", "cpu-waits"} <= {name.removesuffix(".csv") for name in names}
