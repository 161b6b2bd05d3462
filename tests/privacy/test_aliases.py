"""The one rule that finds a name in a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurmcap.warehouse.aliases import Aliases

ACCOUNTS = ["okonkwo", "cs", "liu", "gpu", "root", "normal", "inter", "20231234"]
USERS = ["zelda", "a", "slurm", "7", "test", "Silva, Ana"]


def known():
    return Aliases([*(("account", a) for a in ACCOUNTS), *(("user", u) for u in USERS)])


@pytest.mark.parametrize(
    ("label", "hidden"),
    [
        ("Okonkwo_high", "account-1_high"),
        ("gpuokonkwo2", "account-4-account-1-2"),
        ("cs01", "account-2-01"),
        ("liulab,normal", "account-3-lab,account-5"),
        ("q20231234", "q-account-7"),
        ("a", "user-2"),
        ("cspriv,gpucs", "account-2-priv,account-4-account-2"),
        *((same, same) for same in ("physics", "a100", "n7", "root", "interactive", "all")),
    ],
)
def test_labels(label, hidden):
    assert known().in_label(label) == hidden


def test_sentences_keep_their_own_words():
    aliases = known()
    aliases.in_label("liulab")
    assert (
        aliases.in_prose("ZELDA's latest job had a deadline on 7 May, in liulab, says Silva")
        == "user-1's latest job had a deadline on 7 May, in account-3-lab, says user-6"
    )
    assert (
        aliases.in_message("Load a slurm.conf with gres/gpu, not /home/zelda/x")
        == "Load a slurm.conf with gres/gpu, not /home/user-1/x"
    )


def test_each_word_of_a_name_is_hidden():
    aliases = Aliases([("user", "zora.vexley"), ("account", "hargrove_lab")])
    assert aliases.in_label("hargrove01") == "account-1-01"
    assert aliases.in_prose("Vexley left the lab") == "user-1 left the lab"


def test_hosts_keep_their_order():
    aliases, hosts = known(), ["big1", "okonkwo1", "okonkwo2"]
    aliases.keep_order(hosts)
    assert list(map(aliases.in_label, hosts)) == ["node-1", "node-2", "node-3"]


PARTS = ["okonkwo", "OKONKWO", "Zelda", "zelda", "account-1", "user-1", "-", "_", ".2", "1", "x"]


@given(st.sets(st.lists(st.sampled_from(PARTS), min_size=1, max_size=3).map("".join), min_size=20))
def test_no_name_survives_and_labels_stay_distinct(labels):
    aliases = known()
    aliases.reserve(labels)
    hidden = {aliases.in_label(each) for each in labels}
    assert len(hidden) == len(labels)
    for text in (*hidden, *map(aliases.in_prose, labels)):
        assert "okonkwo" not in text.lower()
        assert "zelda" not in text.lower()
