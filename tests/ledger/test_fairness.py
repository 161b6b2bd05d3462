import pytest
from ledger.exports import loaded, nodes, run, sacct
from pytest import approx  # noqa: PT013

from slurmcap.analysis.fairness import measure_fairness


def associations(*rows, header="Cluster|Account|User|Par Name|Share"):
    return "\n".join([header, *(f"test|{row}" for row in rows)])


def measured(folder, *texts, **options):
    with loaded(folder, *texts, **options) as history:
        fairness = measure_fairness(history)
    return fairness, {each.account: each for each in fairness.accounts}


def test_use_growth_and_waiting_on_paper(tmp_path):
    april = 90 * 24
    jobs = [
        run(1, 10, 90, account="a"),
        run(2, april + 10, 91, gpus=3, wait=1, account="a"),
        run(3, april + 10, 91, wait=2, account="b"),
        run(4, april + 20, None, wait=1, account="b", state="CANCELLED"),
        run(5, april + 90, 500, wait=80, account="b", qos="low"),
    ]
    rules = {"tiers": [{"name": "spare", "qos": "low", "filler": True}]}
    shares = associations("a||root|1", "a|u||1", "b||root|3", "b|v||1")
    _, found = measured(tmp_path, sacct(jobs, 181 * 24), shares, settings=rules, quarter="2026Q2")
    a, b = found["a"], found["b"]
    assert (a.entitled_share, a.hours_share, a.use_ratio) == approx((0.25, 0.75, 3))
    assert (a.waiting_share, b.waiting_share) == approx((0.25, 0.75))
    assert (a.growth, b.growth) == (approx(2), None)


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        (
            # Science has 60%: a quarter for its own user, the rest for its two groups.
            associations(
                *("root|||1", "root|root||1", "science||root|60", "science|boss||1"),
                *("a||science|1", "a|u||1", "b||science|2", "b|v||parent", "c||root|40", "c|w||9"),
            ),
            {"science": 0.15, "a": 0.15, "b": 0.3, "c": 0.4},
        ),
        (
            associations("hub||root|parent", "a||hub|1", "a|u||1", "c||root|3", "c|w||1"),
            {"a": 0.25, "c": 0.75},
        ),
        (
            associations(
                *("hub||100", "a||1", "a|u|1", "c||4", "c|w|1"), header="Cluster|Account|User|Share"
            ),
            {"a": 0.2, "c": 0.8},
        ),
    ],
    ids=["nested", "parent", "flat"],
)
def test_entitlement_follows_the_tree(tmp_path, listing, expected):
    fairness, found = measured(tmp_path, sacct([run(1, 0, 1, account="a")], 10), listing)
    assert {name: each.entitled_share for name, each in found.items()} == approx(expected)
    assert fairness.is_tree_assumed_flat == ("Par Name" not in listing)


def test_owned_nodes_are_an_entitlement(tmp_path):
    partitions = (
        "PartitionName=gpu AllowAccounts=ALL Nodes=n[1-4] State=UP\n"
        "PartitionName=mine AllowAccounts=a Nodes=n[1-3] State=UP"
    )
    jobs = sacct([run(1, 0, 1, account="a"), run(2, 0, 1, account="b")], 10)
    listing = nodes(dict.fromkeys(["n1", "n2", "n3", "n4"]))
    fairness, found = measured(tmp_path, jobs, listing, partitions)
    assert fairness.entitlement == "owned_nodes"
    assert (found["a"].entitled_share, found["b"].entitled_share) == (0.75, None)


def test_slowdown_by_width(tmp_path):
    jobs = [
        run(1, 5, 2, wait=1),
        run(2, 5, 1 / 3600, wait=1, gpus=7),  # a second counts as a minute
        run(3, 5, 0.5, wait=4, gpus=8),
        run(4, 5, None, wait=4, gpus=31, state="CANCELLED"),
        run(5, 5, 1, gpus=32),
    ]
    widths = measured(tmp_path, sacct(jobs, 10))[0].by_width
    assert [(w.min_size, w.max_size) for w in widths] == [(1, 1), (2, 7), (8, 31), (32, 127)]
    assert [w.p50_slowdown for w in widths] == approx([1.5, 3601 / 60, 9, 1])
    assert [(w.short_attempts, w.unserved_attempts) for w in widths] == [
        *((0, 0), (1, 0), (1, 1), (0, 0))
    ]
