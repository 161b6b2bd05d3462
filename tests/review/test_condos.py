"""Condos: which partitions are one, and what their owners used, lent and waited."""

import pytest
from histories import HOUR, job, opened, write_export

from slurmcap.analysis.condos import Condo, measure_condos
from slurmcap.config import Config
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

SLURM_CONF = """ClusterName=test
NodeName=n[1-8] CPUs=8 Gres=gpu:a100:4
PartitionName=main Nodes=n[1-3] Default=YES AllowAccounts=ann
PartitionName=quillon Nodes=n[4-5] AllowAccounts=ann
PartitionName=quillon-long Nodes=n4 AllowAccounts=ann
PartitionName=byqos Nodes=n6 AllowQos=bob
PartitionName=bygroup Nodes=n7 AllowGroups=catlab
PartitionName=usual Nodes=n8 AllowQos=normal
PartitionName=most Nodes=n8 AllowAccounts=ann,bob,cat
PartitionName=admin Nodes=n[1-8] AllowAccounts=dan
PartitionName=spare Nodes=n[1-8]
"""
# Account, partition, nodes, GPUs, hours of waiting and hours of running.
JOBS = [
    ("ann", "quillon", "n4", 4, 0, 10),
    ("ann", "quillon-long", "n4", 2, 4, 5),
    ("ann", "spare", "n5", 1, 0, 2),  # the owner, through another partition
    ("ann", "main", "n1", 3, 0, 1),
    ("bob", "spare", "n[3,5]", 4, 0, 3),  # half of it on the condo
    ("bob", "byqos", "n6", 1, 0, 1),
    ("cat", "bygroup", "n7", 1, 0, 1),
    ("bob", "usual", "n8", 1, 0, 1),
    ("cat", "usual", "n8", 1, 0, 1),
    ("dan", "admin", "n2", 1, 0, 1),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("condos")
    lines = [
        job(
            n, n * 6 * HOUR, wait * HOUR, run * HOUR, gpus=gpus, account=account, partition=where
        ).replace("|n-1|", f"|{nodes}|")
        for n, (account, where, nodes, gpus, wait, run) in enumerate(JOBS)
    ]
    (folder / "slurm.conf").write_text(SLURM_CONF)
    with opened(folder, [write_export(folder / "jobs.psv", lines), folder / "slurm.conf"]) as own:
        yield own, folder / "history.duckdb"


def reopened(site, **settings):
    config = Config.model_validate({"timezone": "UTC", "machine": {"threads": 1}} | settings)
    return open_period(site[1], config, Selection(quarter="all"))


def test_only_a_partition_that_few_may_use_is_a_condo(site):
    found = {c.condo: (c.source, c.owner_accounts) for c in site[0].rows("condos", Condo)}
    assert found == {
        "quillon+quillon-long": ("AllowAccounts", ["ann"]),
        "byqos": ("AllowQos", ["bob"]),
        "bygroup": ("AllowGroups", ["cat"]),
    }


def test_use_borrowing_and_waits_as_on_paper(site):
    [own] = [each for each in measure_condos(site[0]) if each.condo.owner_accounts == ["ann"]]
    use = own.use
    assert (use.capacity, use.owner_hours, use.elsewhere_hours) == (8, 4 * 10 + 2 * 5 + 2, 3)
    assert (use.borrowed_hours, use.borrowing_accounts) == (4 * 3 / 2, 1)
    assert (own.waits.count, own.waits.mean_seconds, own.centre_buys) == (2, 2 * HOUR, False)


CONFIGURED = [
    {"name": "Wexford lab", "partition": "usual", "accounts": "c*", "centre_buys": True},
    {"name": "licensed", "partition": "by*", "shared": True},
]


def test_the_config_adds_a_condo_and_takes_one_away(site):
    with reopened(site, condos=CONFIGURED) as history:
        named, recognised = measure_condos(history)
    assert recognised.condo.condo == "quillon+quillon-long"
    assert (named.condo.condo, named.centre_buys) == ("Wexford lab", True)
    assert (named.use.owner_hours, named.use.borrowed_hours, named.waits.count) == (1, 1, 1)


def test_aliases_hide_condos_and_change_no_figure(site):
    with reopened(site, condos=CONFIGURED, review={"anonymize": True}) as history:
        hidden = measure_condos(history)
        said = repr((hidden, history.frame("period_attempts", "partition_name", "tier").rows()))
    assert not [name for name in ("quillon", "wexford", "'ann'", "'cat'") if name in said.lower()]
    assert sorted((own.use.owner_hours, own.use.borrowed_hours) for own in hidden) == [
        (1, 1),
        (52, 6),
    ]


def test_the_universitys_owners_waited_as_its_own_scheduler_says(university_history):
    found = {
        (own.condo.condo, own.use.resource, own.use.capacity, *own.condo.owner_accounts): (
            own.waits.count,
            round(own.waits.mean_seconds),
        )
        for own in measure_condos(university_history)
    }
    assert found == {
        ("chem", "cpu", 256, "chem01"): (340, 11_090),
        ("vision", "gpu", 8, "cs01"): (161, 181_705),
    }
