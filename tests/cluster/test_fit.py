import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.calendar import make_outages, make_reservations, reserved_from
from slurmcap.cluster.fit import fits, share
from slurmcap.cluster.jit import compiled
from slurmcap.cluster.limits import JOBS, Limit, blocking_limit, charge, make_limit_use, make_limits
from slurmcap.cluster.nodes import (
    CPU,
    GPU,
    amounts,
    flat_pools,
    flat_requests,
    make_nodes,
    make_requests,
)


@compiled
def compiled_fits(nodes, free, requests, job):
    return fits(nodes, free, requests, job)


def triples(most):
    return st.tuples(*[st.integers(0, most)] * 3)


@given(st.lists(triples(4), min_size=1, max_size=5), triples(7), st.integers(1, 3))
def test_fits_agrees_with_trying_every_placement(free, total, count):
    nodes = make_nodes(free)
    requests = make_requests([total], nodes=count)
    shares = np.array([share(requests, 0, rank) for rank in range(count)])
    assert tuple(shares.sum(axis=0)) == total
    possible = any((np.array(on) >= shares).all() for on in itertools.permutations(free, count))
    assert compiled_fits(nodes, nodes.capacity, requests, 0) == possible


def test_free_gpus_in_the_wrong_shape_or_pool_do_not_fit():
    nodes = make_nodes(amounts([8, 8, 8], 64), pool=[0, 0, 1])
    free = amounts([3, 3, 8], [64, 2, 64])
    requests = make_requests(
        amounts([4, 4, 6, 6], [1, 1, 4, 8]), nodes=[1, 1, 2, 2], node_set=[0, 1, 0, 0]
    )
    assert [fits(nodes, free, requests, job) for job in range(4)] == [False, True, True, False]


def test_a_flat_pool_of_cpus_has_no_shape():
    pool = flat_pools([100], resource=CPU)
    requests = flat_requests([100, 101], resource=CPU)
    assert [fits(pool, pool.capacity, requests, job) for job in range(2)] == [True, False]


def test_a_limit_blocks_only_its_own_jobs_while_it_applies():
    requests = flat_requests([4, 4, 4, 0])
    limits = make_limits(
        requests, [Limit([0, 1, 3], 6, until=100), Limit([0, 1], 1, JOBS, since=200)]
    )
    pool, on = flat_pools([8]), np.zeros(1, np.int64)
    use = make_limit_use(limits, pool, requests, pool.capacity)
    charge(use, 0, 1, 0, on, 0)
    assert [blocking_limit(use, job, 0) for job in (1, 2, 3)] == [0, NONE, NONE]
    assert [blocking_limit(use, 1, now) for now in (100, 200)] == [NONE, 1]
    charge(use, 0, -1, 0, on, 0)
    assert not use.held.any()


def test_reservations_add_up_only_while_they_overlap():
    reservations = make_reservations(
        flat_pools([100]),
        [0, 0, 0],
        [50, 10, 15],
        [60, 20, 30],
        reservation=[2, 0, 1],
        amount=amounts([25, 10, 20]),
    )
    spans = [(0, 10, NONE), (0, 11, NONE), (0, 99, NONE), (20, 99, NONE), (0, 40, 1)]
    assert [reserved_from(reservations, 0, GPU, *span) for span in spans] == [0, 10, 30, 25, 10]


def test_an_outage_cannot_end_before_it_starts():
    with pytest.raises(ValueError, match="end before"):
        make_outages(flat_pools([8]), [0], [10], [5])


def test_compiling_works_with_nowhere_to_cache(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from slurmcap.cluster.jit import compiled\n"
        "@compiled\n"
        "def double(x): return 2 * x\n"
        "print(double(21))\n"
    )
    # A file where each cache folder should be stops root too, which permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    environment = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    run = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert run.stdout == "42\n", run.stderr
