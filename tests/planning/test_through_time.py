"""Lead times, budgets, hardware for sale, hidden demand and the last advice."""

import json
from itertools import product

import pytest
from histories import DAY, HOUR, run_cli
from planning.planted import TARGET, in_turns, p95, plan, schedule, site, stream, with_config

pytestmark = pytest.mark.usefixtures("one_replay_for_each_trial")

OWNED = TARGET + "[cost]\npurchase = 30000\nlife_years = 5\nrunning_per_year = 2000\n"
FOR_SALE = """
[[hardware]]
name = "{name}"
gpu_type = "h100"
gpus = {gpus}
cpus = 64
memory_gib = 512
price = {price}
running_per_year = {running}
"""


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    asks = schedule(stream(15.3, hours=8), 16)
    return site(tmp_path_factory.mktemp("full"), asks, {"h100": 16}, OWNED)


@pytest.fixture(scope="module")
def needed(full):
    return plan(*full)["recommended"]["capacity_change"]["h100"]


def test_late_hardware_is_sized_for_the_year_after_it_comes(full, needed):
    late = with_config(full, "lead_weeks = 20\nlife_years", "life_years")
    found = plan(
        *with_config(late, '[[plan.projects]]\nname = "x"\ngpus = 8\nsince = 2027-05-01\n')
    )
    # From 31 March, 20 weeks end in August. 1 October less 20 weeks is 14 May.
    assert (found["recommended"]["first_quarter"], found["order_by"]) == ("2026Q4", "2026-05-14")
    assert found["recommended"]["capacity_change"]["h100"] >= needed + 8
    assert "by October 2026" in found["until_then"]
    assert "by 14 May 2026: $" in found["recommendation"]


def test_an_order_that_can_wait_is_not_said_to_help_before_it_comes(tmp_path):
    project = '[[plan.projects]]\nname = "Vision"\ngpus = 12\nsince = 2027-01-10\n'
    config = OWNED + "lead_weeks = 4\n" + project
    found = plan(*site(tmp_path, schedule(stream(8, hours=8), 16), {"h100": 16}, config))
    assert found["order_by"] == "2026-12-04"
    assert "from January 2027" in found["reasons"][1]
    assert "“Vision”" in found["reasons"][-1]


def test_one_surge_late_in_the_quarter_buys_nothing(tmp_path):
    surge = stream(14, hours=8, days=14, seed=1)
    for ask in surge:
        ask.at += 54 * DAY
    asks = schedule(stream(9, hours=8) + surge, 16)
    found = plan(*site(tmp_path, asks, {"h100": 16}, OWNED))
    assert p95(schedule(stream(9, hours=8), 16)) < HOUR < 10 * HOUR < p95(asks)
    assert (found["recommended"], "one surge" in found["reasons"][0]) == (None, True)


def test_a_budget_that_cannot_mend_one_pool_buys_no_more_than_the_other_needs(tmp_path):
    asks = [schedule(stream(15.3, hours=8, gpu_type=name), 16) for name in ("h100", "a100")]
    prices = "".join(
        f'[[cost.pools]]\npool = "{name}"\npurchase = {price}\n'
        for name, price in (("h100", 90_000), ("a100", 1000))
    )
    config = OWNED + prices + "[plan]\nbudget = 80000\n"
    found = plan(*site(tmp_path, asks[0] + asks[1], {"h100": 16, "a100": 16}, config))
    whole = next(own for own in found["options"] if own["name"] == "add_nodes")
    assert found["closest"]["capacity_change"].keys() == {"a100"}
    assert found["closest"]["capacity_change"]["a100"] <= whole["capacity_change"]["a100"]


def test_nothing_is_ordered_for_work_that_is_over_before_it_could_come(tmp_path):
    project = '[[plan.projects]]\nname = "x"\ngpus = 10\nsince = 2026-04-15\nuntil = 2026-06-15\n'
    config = OWNED + "lead_weeks = 20\n" + project
    found = plan(*site(tmp_path, schedule(stream(10, hours=8), 16), {"h100": 16}, config))
    assert found["verdict"] == "unreachable"
    assert not any(own["capacity_change"] for own in found["options"])


def test_beyond_the_budget_it_shows_the_best_that_the_money_buys(full, needed):
    found = plan(*with_config(full, "[plan]\nbudget = 70000\n"))
    assert (found["verdict"], found["recommended"], needed > 2) == ("unreachable", None, True)
    assert (found["closest"]["capacity_change"], found["closest"]["purchase_cost"]) == (
        {"h100": 2},
        60_000,
    )
    assert "budget of $70,000" in found["recommendation"]
    assert all(own["why_not"] for own in found["options"])


def test_a_smaller_risk_buys_more(full, needed):
    best = plan(*with_config(full, '[plan]\nrisk = "2%"\n'))["recommended"]
    assert best["capacity_change"]["h100"] > needed
    assert best["year_miss_probability"] <= 0.02


def test_of_the_hardware_for_sale_the_cheapest_mix_is_bought(full, needed):
    kinds = {
        "large": (needed - 1, 20_000 * (needed - 1)),
        "small": (1, 35_000),
        "dear": (8, 900_000),
    }
    listed = [
        FOR_SALE.format(name=n, gpus=int(g), price=p, running=0) for n, (g, p) in kinds.items()
    ]
    best = plan(*with_config(full, "".join(listed) + '[plan]\nrule_out = "replace_nodes"\n'))[
        "recommended"
    ]
    mixes = [
        list(zip(counts, kinds.values(), strict=True)) for counts in product(range(9), repeat=3)
    ]
    enough = (mix for mix in mixes if sum(count * gpus for count, (gpus, _) in mix) >= needed)
    assert best["purchase_cost"] == min(sum(n * price for n, (_, price) in mix) for mix in enough)
    assert best["capacity_change"].keys() == {"large", "small"}


def test_old_nodes_are_replaced_where_they_cost_more_to_run_than_new_ones_to_buy(full):
    fast = (
        FOR_SALE.format(name="b200", gpus=4, price=40_000, running=1000) + "speed = { h100 = 4 }\n"
    )
    best = plan(*with_config(full, fast))["recommended"]
    assert (best["name"], best["capacity_change"]) == ("replace_nodes", {"b200": 8, "h100": -16})
    assert (best["purchase_cost"], best["running_cost_change"]) == (80_000, 2 * 1000 - 16 * 2000)

    unknown = with_config(with_config(full, fast), TARGET, OWNED)
    assert "replace_nodes" not in [own["name"] for own in plan(*unknown)["options"]]


def test_hardware_on_order_may_be_of_a_kind_that_is_for_sale(full):
    listed = with_config(full, FOR_SALE.format(name="b200", gpus=8, price=400_000, running=0))
    order = '[[capacity]]\npool = "b200"\ngpus = 8\nsince = 2026-05-01\n'
    assert plan(*with_config(listed, order))["verdict"] == "nothing"
    refusal = run_cli("plan", *with_config(listed, order.replace("b200", "b20")), status=1).stderr
    assert "one of: b200, h100" in refusal


@pytest.mark.parametrize("jobs_each", [3, 5])
def test_where_users_keep_their_jobs_coming_the_waits_lie_between_the_two_predictions(
    tmp_path, jobs_each
):
    found = plan(*site(tmp_path, in_turns(10, jobs_each, gpus=16), {"h100": 16}, OWNED))
    best, again = found["recommended"], found["full_again"]
    real = p95(in_turns(10, jobs_each, gpus=int(best["capacity"])))
    assert best["p95_seconds"] < 2 * HOUR < real < again["p95_seconds"]
    assert "To keep it, set quotas" in again["statement"]


@pytest.fixture(scope="module")
def two_quarters(tmp_path_factory):
    later = stream(18, hours=8, days=90, seed=1)
    for ask in later:
        ask.at += 90 * DAY
    asks = schedule(stream(15, hours=8, days=88), 16) + schedule(later, 32)
    grown = '[[capacity]]\npool = "h100"\ngpus = 32\nsince = 2026-04-01\n'
    return site(tmp_path_factory.mktemp("two"), asks, {"h100": 16}, OWNED), grown


def test_the_next_review_says_what_was_advised_and_what_came_of_it(two_quarters, tmp_path):
    options, grown = two_quarters
    first = plan(*options, "--quarter", "2026Q1")
    review = run_cli(
        "review", *with_config(options, grown), "--quarter", "2026Q2", "--out", tmp_path, "--json"
    )
    second = json.loads(review.stdout)["plan"]
    earlier = second["previous"]
    assert (earlier["made_for"], earlier["was_done"], first["verdict"]) == ("2026Q1", "yes", "buy")
    assert earlier["error_share"] == pytest.approx(15 / 18 - 1, abs=0.05)
    assert first["recommended"]["title"][1:] in earlier["statement"]
    assert "differs because the last advice was followed" in (tmp_path / "review.html").read_text()


def test_a_plan_that_the_last_release_stored_is_followed_up(two_quarters, tmp_path):
    options = with_config(two_quarters[0], f'archive = "{tmp_path}"\ntimezone', "timezone")
    demand = {"quarter": "2026Q2", "first_day": "2026-04-01", "expected": 15, "low": 14, "high": 16}
    option = {"name": "add_nodes", "title": "Add 40 GPUs", "capacity_change": {"h100": 40.0}}
    stored = {
        **{"period": "2026Q1", "resource": "gpu", "verdict": "buy", "recommended": option},
        **{"pools": {"h100": {"capacity": 16.0}}, "forecast": {"quarters": [demand]}},
    }
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans/test-gpu-2026Q1.json").write_text(json.dumps(stored))
    earlier = plan(*with_config(options, two_quarters[1]), "--quarter", "2026Q2")["previous"]
    assert (earlier["was_done"], earlier["is_within_interval"]) == ("partly", False)
