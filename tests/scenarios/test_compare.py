"""`slurmcap compare` on small sites, whose answers can be worked out on paper."""

import json
import re

import pytest
from histories import DAY, HOUR, job, run_cli, write_export

from slurmcap.model.fitting import checking

CONFIG = """
timezone = "UTC"
machine.threads = 1
capacity = [{ pool = "t4", gpus = 8 }]
tiers = [{ name = "normal", qos = "normal", target = "p95=2h" }]
[cost]
purchase = 2000
life_years = 4
running_per_year = 100
watts = 70
lead_weeks = 6
[[hardware]]
name = "fast"
gpus = 8
cpus = 8
memory_gib = 64
price = 50000
running_per_year = 3000
watts = 4000
lead_weeks = 20
speed = { t4 = 4 }
"""
ASKED = """
hardware = [{ name = "t4", gpus = 2, cpus = 8, memory_gib = 64 }]
scenarios = [
  { name = "nothing" },
  { name = "replace", retire = ["t4"], add_nodes = { fast = 1 } },
  { name = "unpriced <b>", add_nodes = { t4 = 1 } },
  { name = "cap", max_gpus_per_user = 4 },
  { name = "limit", max_time = "3h" },
  { name = "Zwirbel doubles", growth = { zwirbel = 2 } },
  { name = "by name", slurm = "sacctmgr modify account zwirbel set GrpTRES=gres/gpu=4" },
]
"""


def loaded(folder, jobs, config):
    (folder / "site.toml").write_text(config)
    options = ["--db", folder / "db", "--config", folder / "site.toml"]
    lines = [re.sub(r"\|(t4|n)-1\|", "||", line) for line in jobs]
    run_cli("ingest", write_export(folder / "jobs.psv", lines), *options)
    return options


def compare(folder, asked, *options, status=0):
    (folder / "asked.toml").write_text(asked)
    return run_cli("compare", folder / "asked.toml", "--out", folder, *options, status=status)


def by_name(result):
    return {own["name"]: own for own in json.loads(result.stdout)["scenarios"]}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """On 10 days one job takes all 8 GPUs for 4 hours, and a narrow one waits 3 hours for it."""
    wide = {"gpus": 8, "gpu_type": "t4", "user": "quokka", "account": "zwirbel"}
    jobs = [job(2 * day + 1, day * DAY, 0, 4 * HOUR, **wide) for day in range(10)]
    jobs += [job(2 * day + 2, day * DAY + HOUR, 3 * HOUR, gpu_type="t4") for day in range(10)]
    return loaded(tmp_path_factory.mktemp("site"), jobs, CONFIG)


@pytest.fixture(scope="module")
def compared(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    return by_name(compare(folder, ASKED, "--json", *site)), (folder / "compare.html").read_text()


def test_today_comes_first_and_the_empty_scenario_is_today(compared):
    today, nothing, *_ = compared[0].values()
    assert (today["name"], today["waits"]["all"]["mean_seconds"]) == ("today", 1.5 * HOUR)
    assert nothing | {"name": "today", "finding": None} == today
    assert (today["purchase_cost"], today["lost_hours"], today["commands"]) == (0, 0, [])


def test_replacing_nodes_costs_their_price_and_saves_what_the_old_ones_cost_to_run(compared):
    own = compared[0]["replace"]
    keys = ("purchase_cost", "annual_cost_change", "watts_change", "lead_weeks")
    assert [own[key] for key in keys] == [50_000, 3000 - 8 * 100, 4000 - 8 * 70, 20]
    moved = own["resources"]["gpu"]["lost"]["moved"]
    assert (moved["count"], moved["hours"], own["lost_jobs"]) == (20, 10 * 32 + 10, 0)


def test_more_of_a_pool_is_priced_by_its_gpus(site, tmp_path):
    text = compare(tmp_path, 'scenarios = [{ name = "a", add_nodes = { t4 = 3 } }]', *site).stdout
    assert re.search(r"a +0 s .* 1 of 1 +0 +\$6,000 +\+\$300\n", text)
    assert "3 GPUs of t4 are added" in text


def test_the_answer_is_also_given_for_a_speed_of_one(compared):
    own, page = compared[0]["replace"], compared[1]
    fast, plain = (own[key]["gpu"] for key in ("resources", "resources_at_speed_one"))
    # Four times as fast, the wide job ends as the narrow one comes.
    assert fast["waits"]["all"]["mean_seconds"] < 60
    assert plain["waits"]["all"]["mean_seconds"] == pytest.approx(1.5 * HOUR, rel=0.05)
    assert [each["promises"]["normal"]["is_met"] for each in (fast, plain)] == [True, False]
    assert own["sla_miss_probability"] < 0.05 < 0.5 < compared[0]["today"]["sla_miss_probability"]
    assert "no faster than today" in page


def test_a_price_that_nobody_gave_is_not_made_up(compared):
    own, page = compared[0]["unpriced <b>"], compared[1]
    assert (own["purchase_cost"], own["annual_cost_change"]) == (None, None)
    assert own["waits"]["all"]["mean_seconds"] < 60
    assert "No price or running cost is given for t4" in page
    assert "unpriced &lt;b&gt;" in page
    assert "unpriced <b>" not in page


@pytest.mark.parametrize(("name", "how"), [("cap", "cannot_run"), ("limit", "past_time_limit")])
def test_work_that_is_shut_out_is_counted_and_shortens_no_wait(compared, name, how):
    own, today = compared[0][name], compared[0]["today"]
    assert own["resources"]["gpu"]["lost"][how] == {"count": 10, "users": 1, "hours": 320}
    assert (own["lost_jobs"], own["lost_hours"], own["waits"]["all"]["count"]) == (10, 320, 20)
    assert own["waits"]["all"]["mean_seconds"] > 0.95 * today["waits"]["all"]["mean_seconds"]
    assert "10 jobs would be lost" in own["finding"]
    assert all(line in compared[1] for line in own["commands"] + own["undo_commands"])
    assert own["commands"]


def test_jobs_that_never_start_are_a_certain_miss(compared):
    own = compared[0]["cap"]
    promise = own["resources"]["gpu"]["promises"]["normal"]
    assert (promise["achieved_seconds"], promise["is_met"]) == (None, False)
    assert own["sla_miss_probability"] == 1


def test_aliases_hide_every_name_and_change_no_figure(site, compared, tmp_path):
    result = compare(tmp_path, ASKED, "--json", "--anonymize", *site)
    everything = result.output + (tmp_path / "compare.html").read_text()
    assert not re.search("zwirbel|quokka", everything, re.IGNORECASE)
    for hidden, named in zip(by_name(result).values(), compared[0].values(), strict=True):
        assert hidden["waits"]["all"] == named["waits"]["all"]


def test_all_mistakes_are_refused_at_once_before_any_replay(site, tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "replay_jobs", lambda *_: pytest.fail("it replayed"))
    asked = """scenarios = [
      { name = "a", add_nodes = { fats = 1 } }, { name = "b", retire = "T4" },
      { name = "c", growth = { zwirble = 2 } }, { name = "d", slurm = "PriorityWeightAeg=1" },
    ]"""
    refusals = compare(tmp_path, asked, *site, status=1).stderr.split("Scenario ")[1:]
    rights = ["first: fast", "first: t4", "first: zwirbel", "PriorityWeightAge"]
    assert all(right in refusal for right, refusal in zip(rights, refusals, strict=True))
    assert not (tmp_path / "compare.html").exists()


def test_a_review_has_the_configs_scenarios_and_outlives_a_mistake_in_one(site, compared, tmp_path):
    asked = 'scenarios = [{ name = "cap", max_gpus_per_user = 4 }, { name = "x", retire = "k80" }]'
    (tmp_path / "site.toml").write_text(asked + CONFIG)
    options = [*site[:2], "--config", tmp_path / "site.toml", "--out", tmp_path]
    found = by_name(run_cli("review", "--json", "--no-plan", *options))
    assert found == {name: compared[0][name] for name in ("today", "cap")}
    page = (tmp_path / "review.html").read_text()
    assert "10 jobs would be lost" in page
    assert "no pool or node named &#39;k80&#39;" in page


def test_a_model_that_fails_its_check_compares_only_prices(tmp_path):
    """The jobs never waited and kept 10 GPUs busy, where the config says 2."""
    jobs = [job(number + 1, 600 * number, 0, 6000, gpu_type="t4") for number in range(1500)]
    site = loaded(tmp_path, jobs, CONFIG.replace("gpus = 8 }", "gpus = 2 }"))
    asked = 'scenarios = [{ name = "a", add_nodes = { fast = 1 } }]'
    result = compare(tmp_path, asked, "--json", *site)
    own = by_name(result)["a"]
    assert (own["waits"], own["sla_miss_probability"], own["lost_hours"]) == (None, None, None)
    assert own["purchase_cost"] == 50_000
    assert "failed its check" in result.stderr
    assert "cannot be predicted" in (tmp_path / "compare.html").read_text()


def test_without_targets_or_a_size_nothing_is_promised_and_the_doubt_leads(tmp_path):
    site = loaded(tmp_path, [job(n + 1, n * HOUR, 60) for n in range(30)], 'timezone = "UTC"')
    own = by_name(compare(tmp_path, 'scenarios = [{ name = "a", growth = 2 }]', "--json", *site))
    assert own["a"]["sla_miss_probability"] is None
    assert own["a"]["finding"].startswith("On incomplete data")


def test_jobs_that_only_ask_for_more_than_a_new_time_limit_are_counted_apart(compared):
    own = compared[0]["limit"]["resources"]["gpu"]["lost"]
    assert own["asked_too_long"] == {"count": 10, "users": 3, "hours": 10}
    assert compared[0]["cap"]["resources"]["gpu"]["lost"]["asked_too_long"]["count"] == 0


def test_a_misspelt_tier_does_not_lose_its_promise_in_silence(site, tmp_path):
    (tmp_path / "typo.toml").write_text(CONFIG.replace('qos = "normal"', 'qos = "nromal"'))
    asked = 'scenarios = [{ name = "nothing" }]'
    said = compare(tmp_path, asked, *site[:3], tmp_path / "typo.toml").output
    assert "'nromal', and the nearest is 'normal'" in " ".join(said.split())
    assert "nromal" in (tmp_path / "compare.html").read_text()
