"""Each planted ailment must get the cure that it was planted for."""

import numpy as np
import pytest
from histories import DAY, HOUR, run_cli
from planning.planted import PROMISED, TARGET, Ask, p95, plan, schedule, site, stream, with_config

FILLER = PROMISED + '[[tiers]]\nname = "idle"\nqos = "scavenger"\nfiller = true\n'
TWO_TIERS = """
[cost]
gpu_hour = 2.75
[[tiers]]
name = "quick"
qos = "quick"
target = "p95=1h"
[[tiers]]
name = "long"
qos = "long"
target = "p95=48h"
"""


pytestmark = pytest.mark.usefixtures("one_replay_for_each_trial")


def saturated():
    return schedule(stream(15.6), 16)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return site(tmp_path_factory.mktemp("full"), saturated(), {"h100": 16})


@pytest.fixture(scope="module")
def full_plan(full):
    return plan(*full)


def test_a_saturated_cluster_buys_what_an_independent_queue_needs(full_plan):
    needed = next(n for n in range(16, 30) if p95(schedule(stream(15.6), n)) <= 2 * HOUR)
    best = full_plan["recommended"]
    assert (full_plan["verdict"], best["name"]) == ("buy", "add_nodes")
    assert full_plan["sizing"]["replay"] == needed > 16
    assert best["capacity"] == needed + full_plan["sizing"]["spare"]
    assert best["annual_cost"] == pytest.approx(best["capacity"] * 2.75 * 8760)
    assert best["sla_miss_probability"] < 0.5 < full_plan["options"][0]["sla_miss_probability"]
    assert "Rented at $2.75" in full_plan["price_assumptions"][0]


def test_the_same_input_gives_the_same_plan_on_any_number_of_threads(full, full_plan, tmp_path):
    config = tmp_path / "two.toml"
    config.write_text(full[-1].read_text().replace("threads = 1", "threads = 2"))
    assert plan(*full[:2], "--config", config) == full_plan


@pytest.mark.usefixtures("full_plan")
def test_the_advice_prints_with_its_options(full):
    text = run_cli("plan", *full).stdout
    assert all(words in text for words in ("Add ", "do_nothing", "* add_nodes", "Peak demand"))


def test_endless_filler_does_not_change_the_advice(full_plan, tmp_path):
    asks = saturated()
    ends = np.array([ask.start + ask.run for ask in asks])
    starts = np.array([ask.start for ask in asks])
    # Filler takes a GPU wherever one is free for a minute, after a wait that only ever grows.
    moments = (at for at in range(HOUR, 88 * DAY, 600))
    idle = [at for at in moments if ((starts < at + 60) & (ends > at)).sum() < 16]
    filler = [Ask(at // 2, 60, "miner", "scavenger", start=at) for at in idle]
    assert len(filler) > 500
    found = plan(*site(tmp_path, asks + filler, {"h100": 16}, FILLER))
    assert found["recommendation"] == full_plan["recommendation"]
    assert found["sizing"]["replay"] == full_plan["sizing"]["replay"]


def test_short_jobs_stuck_behind_long_ones_get_a_policy(tmp_path):
    asks = stream(14, hours=12, qos="long") + stream(0.4, hours=0.1, seed=1, qos="quick")
    schedule(asks, 16)
    assert p95([ask for ask in asks if ask.qos == "quick"]) > 3 * HOUR
    found = plan(*site(tmp_path, asks, {"h100": 16}, TWO_TIERS))
    best = found["recommended"]
    assert (found["verdict"], best["capacity"], best["annual_cost_change"]) == ("policy", 16, 0)
    assert best["commands"]
    assert best["who_waits_longer"]


def test_the_tier_listed_first_is_never_demoted_or_preempted(tmp_path):
    asks = stream(14, hours=12, qos="long") + stream(0.4, hours=0.1, seed=1, qos="quick")
    _, quick, long = TWO_TIERS.split("[[tiers]]")
    options = site(tmp_path, schedule(asks, 16), {"h100": 16}, "[[tiers]]".join(["", long, quick]))
    lines = [line for option in plan(*options)["options"] for line in option["commands"]]
    assert any("qos long set Preempt+=quick" in line for line in lines)
    assert not any("Preempt+=long" in line or "quick set Priority=200" in line for line in lines)


def test_filler_that_is_in_the_way_gives_way_before_anything_is_bought(tmp_path):
    asks = stream(8) + stream(7.7, hours=24, seed=1, qos="scavenger")
    found = plan(*site(tmp_path, schedule(asks, 16), {"h100": 16}, FILLER))
    assert (found["verdict"], found["recommended"]["name"]) == ("policy", "filler_gives_way")
    assert "Preempt+=scavenger" in " ".join(found["recommended"]["commands"])


def test_one_deadlines_surge_is_no_ground_to_buy(tmp_path):
    surge = stream(18, days=14, seed=1)
    for ask in surge:
        ask.at += 33 * DAY
    found = plan(*site(tmp_path, schedule(stream(9) + surge, 16), {"h100": 16}))
    assert found["forecast"]["quarters"][0]["expected"] == pytest.approx(9, rel=0.05)
    assert (found["verdict"], found["recommended"]) == ("no_advice", None)
    assert "one surge, from 3 February 2026 to 16 February 2026" in found["reasons"][0]


def test_a_cap_on_each_user_is_relaxed(tmp_path):
    asks = schedule(stream(14.5, users=4), 40, cap=4)
    assert p95(asks) > 4 * HOUR
    options = site(tmp_path, asks, {"h100": 40})
    best = plan(*options)["recommended"]
    assert (best["name"], best["capacity"]) == ("relax_limit", 40)
    assert any(line.startswith("sacctmgr -i modify") for line in best["commands"])

    # Once the limit is listed as higher, the same line would lower it.
    (tmp_path / "qos.txt").write_text("Name|Priority|MaxTRESPU\nnormal|0|gres/gpu=32\n")
    run_cli("ingest", tmp_path / "qos.txt", *options)
    assert plan(*options)["recommended"]["commands"] == []


def test_an_oversized_cluster_retires_and_saves_only_what_it_runs_for(tmp_path):
    owned = TARGET + "[cost]\npurchase = 30000\nlife_years = 5\nrunning_per_year = 2000\n"
    options = site(tmp_path, schedule(stream(10), 64), {"h100": 64}, owned)
    found = plan(*options)
    best = found["recommended"]
    assert found["verdict"] == "retire"
    assert 13 <= best["capacity"] <= 24
    assert best["annual_cost_change"] == (best["capacity"] - 64) * 2000

    done = f'[[capacity]]\npool = "h100"\ngpus = {best["capacity"]}\nsince = 2026-04-01\n'
    assert plan(*with_config(options, done))["verdict"] == "nothing"


def test_a_healthy_cluster_buys_nothing(tmp_path):
    found = plan(*site(tmp_path, schedule(stream(11.5), 16), {"h100": 16}))
    assert (found["verdict"], found["recommended"]["name"]) == ("nothing", "do_nothing")
    assert found["recommendation"].startswith("Buy nothing")


def test_three_days_give_no_forecast_and_no_advice(tmp_path):
    options = site(tmp_path, schedule(stream(17, days=3), 16), {"h100": 16})
    found = plan(*options, "--quarter", "all")
    assert not found["forecast"]["is_available"]
    assert (found["verdict"], found["recommended"]) == ("no_advice", None)
    assert found["sizing"]["replay"] > 16


def test_part_of_a_quarter_gives_advice_that_is_not_sure(tmp_path):
    found = plan(*site(tmp_path, schedule(stream(16, days=35), 16), {"h100": 16}))
    assert (found["verdict"], found["confidence"]["level"]) == ("buy", "low")
    assert "only 5 weeks" in found["confidence"]["statement"]


def test_full_h100s_beside_idle_a100s_buy_only_h100s(tmp_path):
    asks = saturated() + schedule(stream(3, seed=1, gpu_type="a100"), 16)
    found = plan(*site(tmp_path, asks, {"h100": 16, "a100": 16}))
    assert found["verdict"] == "buy"
    assert list(found["recommended"]["capacity_change"]) == ["h100"]


def test_one_users_flood_is_no_ground_to_buy(tmp_path):
    flood = [Ask(day * DAY, 2 * HOUR, "flood") for day in (20, 50) for _ in range(250)]
    found = plan(*site(tmp_path, schedule(stream(4) + flood, 16), {"h100": 16}))
    assert (found["verdict"], found["recommended"]) == ("one_user", None)
    assert "flood" in " ".join(found["reasons"])


def test_a_promise_that_is_left_out_does_not_pay_for_another(tmp_path):
    flood = [Ask(day * DAY, 12 * HOUR, "flood", "long") for day in (5, 35, 60) * 180]
    long, quick = stream(8, hours=12, qos="long"), stream(2.5, hours=1, seed=1, qos="quick")
    asks = schedule(long + flood + quick, 16)
    config = TWO_TIERS.replace("p95=1h", "p95=1m") + '[plan]\nrule_out = "split"\n'
    found = plan(*site(tmp_path, asks, {"h100": 16}, config))
    preemption = next(own for own in found["options"] if own["name"] == "preemption")
    before, after = (o["waits_by_tier"]["long"] for o in (found["options"][0], preemption))
    assert after["p95_seconds"] > 1.3 * before["p95_seconds"] > 48 * HOUR
    assert preemption["waits_by_tier"]["quick"]["is_met"]
    assert not preemption["is_recommended"]
    assert "waits of “long” jobs from" in preemption["why_not"]
    assert "leave out “long” jobs" in found["left_out"][0]


def test_waits_that_no_shortage_caused_are_not_bought_away(tmp_path):
    asks = stream(6)
    for ask in asks:
        ask.start = ask.at + 3 * HOUR + ask.run % 977
    found = plan(*site(tmp_path, asks, {"h100": 40}))
    assert (found["verdict"], found["sizing"]["replay"]) == ("unreachable", None)
    assert found["recommendation"].startswith("No amount of hardware")
    assert "Those jobs had room" in " ".join(found["reasons"])


def test_the_config_rules_options_out(full, tmp_path):
    config = tmp_path / "ruled-out.toml"
    config.write_text(full[-1].read_text() + '[plan]\nrule_out = ["add_nodes"]\n')
    found = plan(*full[:2], "--config", config)
    assert found["recommended"] is None
    assert all(option["capacity"] == 16 for option in found["options"])


def test_a_known_project_is_bought_for_beside_renting(tmp_path):
    config = """
    [cost]
    gpu_hour = 2
    purchase = 30000
    life_years = 5
    running_per_year = 2000
    [[plan.projects]]
    name = "Big model"
    gpus = 10
    since = 2026-04-15
    """
    found = plan(*site(tmp_path, schedule(stream(11.5), 16), {"h100": 16}, config))
    best = found["recommended"]
    added = best["capacity"] - 16
    assert found["forecast"]["quarters"][0]["expected"] == pytest.approx(21.5, rel=0.03)
    assert 6 <= added <= 14
    assert (best["purchase_cost"], best["running_cost_change"]) == (added * 30_000, added * 2000)
    assert best["annual_cost_change"] == added * 8000
    assert best["annual_cost_change_if_rented"] == added * 2 * 8760
    assert found["pools"]["h100"]["runs_out"] == "2026Q2"
