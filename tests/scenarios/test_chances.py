"""The chance of a miss, against what a range means."""

import pytest

from slurmcap.config import Target
from slurmcap.scenarios.promises import Verdict, any_miss_probability, miss_probability


@pytest.mark.parametrize(("target", "chance"), [(500, 0.9), (1000, 0.5), (4000, 0.1)])
def test_a_range_of_four_in_five_leaves_one_in_ten_on_each_side(target, chance):
    assert miss_probability(1000, (500, 4000), target) == pytest.approx(chance)


def test_the_chance_of_any_miss_is_unknown_if_one_is():
    def having(*chances):
        target = Target(percentile=95, seconds=1)
        return any_miss_probability(Verdict(target, 1, None, True, each) for each in chances)

    assert (having(0.5, 0.5, 0), having(0.5, None), having()) == (0.75, None, None)
