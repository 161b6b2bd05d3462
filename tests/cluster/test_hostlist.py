import duckdb
import pytest
from ClusterShell.NodeSet import NodeSet
from hypothesis import given
from hypothesis import strategies as st

from slurmcap.cluster.hostlist import MAX_HOSTS, compress, expand
from slurmcap.warehouse.statements import sql_text

names = st.sets(
    st.builds(
        lambda prefix, number, width, suffix: f"{prefix}{number:0{width}}{suffix}",
        st.sampled_from(["gpu", "n-", "r1c", "r2c"]),
        st.integers(0, 14) | st.integers(97, 103),
        st.sampled_from([1, 3]),
        st.sampled_from(["", "", "-ib"]),
    ),
    min_size=1,
    max_size=60,
)


@pytest.mark.parametrize(
    "text", ["g[01-04,07],h3", "n[8-11]", "n[098-102]", "r[1-2]c[01-03]-ib", "login", "a1,a[1-2]"]
)
def test_expands_as_clustershell_does(text):
    assert sorted(expand(text)) == sorted(NodeSet(text))


@given(names)
def test_expands_what_clustershell_folds(hosts):
    assert sorted(expand(str(NodeSet.fromlist(hosts)))) == sorted(hosts)


@given(names)
def test_clustershell_expands_what_is_compressed(hosts):
    assert set(NodeSet(compress(hosts))) == set(expand(compress(hosts))) == hosts


def test_keeps_the_order_written():
    assert expand("z2,a[3,1] b") == ["z2", "a3", "a1", "b"]


def test_folds_runs():
    assert compress(["g03", "g01", "g02", "g07", "h9", "h10", "x"]) == "g[01-03,07],h[9-10],x"


@pytest.mark.parametrize("text", ["", "None assigned", "(null)", "(unknown)"])
def test_slurms_words_for_no_hosts(text):
    assert expand(text) == []


@pytest.mark.parametrize("text", ["g[01-", "g1]", "g[]", "g[4-2]", "g[a-c]", "g[[1]]", "gpu01,gp+"])
def test_refuses_a_malformed_or_cut_list(text):
    with pytest.raises(ValueError, match="is not a"):
        expand(text)


@pytest.mark.parametrize("text", [f"n[0-{MAX_HOSTS}]", "a[1-9999]b[1-9999]", "n[1-99999999999]"])
def test_refuses_too_many_hosts(text):
    with pytest.raises(ValueError, match="more than"):
        expand(text)


WHOLE = ["g[08-11],login1", "r[1-2]s[1,3]g[01-02]-ib", "g1,g[1-2],g2", "g1 g2, g[3, 5]"]
NO_HOSTS = ["", "None assigned", "(null)", "g[01-", "g1]", "g[]", "g[4-2]", "g[a]", "g1,g+", "g..."]


@pytest.mark.parametrize("text", WHOLE + NO_HOSTS)
def test_the_sql_macro_follows_the_same_rule(text):
    try:
        expected = expand(text)
    except ValueError:
        expected = []
    with duckdb.connect() as con:
        con.execute(sql_text("macros/hosts"))
        [(hosts,)] = con.execute("select hosts(?::varchar)", [text]).fetchall()
    assert sorted(hosts) == sorted(expected)
