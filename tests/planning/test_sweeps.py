"""Sizing pools that share jobs, where a rule on paper stands in for the replay."""

from types import SimpleNamespace

from slurmcap.planning.options.replays import Replays
from slurmcap.planning.options.search import Search
from slurmcap.planning.options.sweeps import least_nodes
from slurmcap.planning.options.trials import Choice, Scenario


def least(searches, meets):
    """`meets` takes the changes to pools a and b, and says whether each meets its targets."""
    pools = {
        name: SimpleNamespace(step=1, fullness=fullness, meets=lambda own, margin: own)
        for name, fullness in (("a", 0.9), ("b", 0.5))
    }

    def run(trial):
        changes = (dict(trial.choice.add).get(name, 0) for name in pools)
        return SimpleNamespace(pools=dict(zip(pools, meets(*changes), strict=True)))

    replays = Replays(None, lambda _, trials: list(map(run, trials)), lambda _: None)
    study = SimpleNamespace(pools=pools)
    return replays.finish(least_nodes(study, Choice().with_nodes, Scenario(), searches))


def upwards():
    return {name: Search(0, 20, start=1) for name in "ab"}


def test_separate_pools_each_get_their_own():
    assert least(upwards(), lambda a, b: (a >= 5, b >= 2)) == {"a": 5, "b": 2}


def test_overflow_is_not_bought_for_twice():
    assert least(upwards(), lambda a, b: (a >= 5, a + b >= 4)) == {"a": 5, "b": 0}


def test_a_pool_keeps_what_another_needs_of_it():
    def meets(a, b):
        return a >= 0 and b >= -3, b >= -8

    assert least({"b": Search(-10, 0, start=0)}, meets) == {"b": -3}
    assert least({name: Search(-10, 0, start=0) for name in "ab"}, meets) == {"a": 0, "b": -3}
