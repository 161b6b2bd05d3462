"""What must hold of every plan, on generated sites that an independent queue schedules."""

import re
from dataclasses import replace

import numpy as np
import pytest
from histories import HOUR
from planning.planted import p95, plan, schedule, site, stream, with_config

pytestmark = pytest.mark.usefixtures("one_replay_for_each_trial")

CONFIG = """
[[tiers]]
name = "all"
partition = "gpu"
target = "p95=4h"
[cost]
purchase = 30000
life_years = 5
running_per_year = 2000
"""


class Generated:
    """A pool that is too small for its work, beside one that stands mostly idle."""

    def __init__(self, seed, folder):
        random = np.random.default_rng(seed)
        self.sizes = {"h100": int(random.integers(8, 20)), "a100": int(random.integers(8, 20))}
        load, hours = self.sizes["h100"] * random.uniform(0.9, 0.97), random.uniform(8, 14)
        self.busy = stream(load, hours, users=int(random.integers(8, 30)), seed=seed)
        self.idle = stream(2, hours, seed=seed + 100, gpu_type="a100")
        self.asks = schedule(self.busy, self.sizes["h100"]) + schedule(
            self.idle, self.sizes["a100"]
        )
        self.options = site(folder, self.asks, self.sizes, CONFIG)
        self.plan = plan(*self.options)
        self.best = self.plan["recommended"]


@pytest.fixture(scope="module", params=range(3))
def made(request, tmp_path_factory):
    return Generated(request.param, tmp_path_factory.mktemp("generated"))


def test_the_recommended_option_meets_its_targets_in_the_independent_queue(made):
    assert p95(made.busy) > 4 * HOUR
    assert made.best["meets_targets"]
    assert made.best["sla_miss_probability"] <= made.best["year_miss_probability"] <= 0.2
    gpus = made.sizes["h100"] + int(made.best["capacity_change"]["h100"])
    assert p95(schedule([replace(ask) for ask in made.busy], gpus)) <= 4 * HOUR


def test_nodes_whose_jobs_miss_a_target_are_never_retired(made):
    assert all(own["capacity_change"].get("h100", 0) >= 0 for own in made.plan["options"])


@pytest.mark.parametrize(
    "change",
    [('[plan]\ngrowth_per_year = "10%"\n',), ("p95=3h", "p95=4h")],
    ids=["more work", "tighter"],
)
def test_asking_for_more_never_costs_less(made, change):
    found = plan(*with_config(made.options, *change))["recommended"]
    assert found["annual_cost_change"] >= 0.95 * made.best["annual_cost_change"] > 0


def test_advice_that_is_followed_is_not_given_again(made):
    gpus = made.sizes["h100"] + made.best["capacity_change"]["h100"]
    ordered = f'[[capacity]]\npool = "h100"\ngpus = {gpus}\nsince = 2026-04-01\n'
    assert plan(*with_config(made.options, ordered))["verdict"] == "nothing"


def test_other_names_give_the_same_plan(made, tmp_path):
    # The order of the names is reversed too.
    asks = [replace(ask, user=f"u{99 - int(ask.user[4:])}", qos="zebra") for ask in made.asks]
    options = site(tmp_path, asks, made.sizes, CONFIG)
    found = plan(*options)
    assert re.sub(r"\b(user|u)\d+", "", str(found)) == re.sub(r"\b(user|u)\d+", "", str(made.plan))


@pytest.mark.parametrize("seed", range(3))
def test_where_nobody_waited_nothing_is_bought(seed, tmp_path):
    """The cluster is only just large enough for that, and the target is a tight one."""
    asks = stream(np.random.default_rng(seed).uniform(5, 40), hours=12, seed=seed)
    gpus = next(n for n in range(5, 99) if all(a.start == a.at for a in schedule(asks, n)))
    found = plan(*site(tmp_path, asks, {"h100": gpus}, CONFIG.replace("4h", "1m")))
    assert found["verdict"] in ("nothing", "retire")
