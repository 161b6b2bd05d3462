"""Random streams against queueing theory's exact results, and traces against another simulator."""

import numpy as np
import pytest
from replay.streams import flat

from slurmcap.cluster.model import make_cluster
from slurmcap.cluster.nodes import amounts, flat_requests, make_nodes, make_requests
from slurmcap.replay import EASY, FCFS, make_jobs, replay

COUNT = 200_000
# A finite `until` keeps a replay off the short cut for flat pools.
BOTH_ENGINES = pytest.mark.parametrize("until", [np.inf, 1e15], ids=["short cut", "engine"])


def poisson(rng, rate):
    return rng.exponential(1 / rate, COUNT).cumsum()


def assert_mean(values, exact):
    """Within four standard errors, by batch means, since one wait says much about the next."""
    batches = np.array([batch.mean() for batch in np.array_split(values, 40)])
    error = batches.std(ddof=1) / np.sqrt(len(batches))
    assert error < 0.04 * exact
    assert values.mean() == pytest.approx(exact, abs=4 * error)


@pytest.mark.parametrize("is_flat", [True, False])
@pytest.mark.parametrize(
    ("servers", "chance", "mean", "p95"),
    [(4, 0.509434, 0.127358, 0.580319), (5, 0.236152, 0.029519, 0.194056)],
)
def test_erlang_c(servers, chance, mean, p95, is_flat):
    rng = np.random.default_rng(1)
    cluster = flat(servers) if is_flat else make_cluster(make_nodes(amounts([1] * servers)))
    requests = make_requests(amounts([1] * COUNT))
    jobs = make_jobs(requests, poisson(rng, 12), rng.exponential(1 / 4, COUNT))
    waits = replay(cluster, jobs, FCFS).wait_seconds
    assert_mean(waits, mean)
    assert_mean(waits > 0, chance)
    assert_mean(waits <= p95, 0.95)


@BOTH_ENGINES
@pytest.mark.parametrize(("shape", "second_moment"), [(np.inf, 1), (4, 1.25), (0.25, 5)])
def test_pollaczek_khinchine(shape, second_moment, until):
    rng = np.random.default_rng(2)
    seconds = 1 if shape == np.inf else rng.gamma(shape, 1 / shape, COUNT)
    jobs = make_jobs(flat_requests([1] * COUNT), poisson(rng, 0.6), seconds)
    waits = replay(flat(1), jobs, FCFS, until=until).wait_seconds
    assert_mean(waits, 0.6 * second_moment / (2 * (1 - 0.6)))


def test_cobham():
    rng = np.random.default_rng(3)
    is_urgent = rng.random(COUNT) < 0.5
    requests = flat_requests([1] * COUNT)
    jobs = make_jobs(requests, poisson(rng, 0.8), rng.exponential(1, COUNT), qos_factor=is_urgent)
    waits = replay(flat(1), jobs, FCFS._replace(weight_qos=1)).wait_seconds
    assert_mean(waits[is_urgent], 4 / 3)
    assert_mean(waits[~is_urgent], 20 / 3)


@pytest.mark.parametrize(("name", "size"), [("KTH-SP2", 100), ("SDSC-SP2", 128)])
def test_easy_against_pyss(data, name, size):
    path = data / "swf" / "easy-reference" / f"{name}.swf.gz"
    at, waits, seconds, widths, limits = np.loadtxt(path, comments=";", usecols=(1, 2, 3, 4, 8)).T
    jobs = make_jobs(flat_requests(widths.astype(int)), at, seconds, limits)
    short_cut, engine = (replay(flat(size), jobs, EASY, until=until) for until in (np.inf, 1e15))
    assert short_cut.wait_seconds.mean() == pytest.approx(waits.mean(), rel=0.05)
    assert np.array_equal(short_cut.started_at, engine.started_at)
