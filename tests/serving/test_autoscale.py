import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from slurmcap.serving.simulation import POLICIES, Autoscaler, Period, Scaling, Simulation

MMC = "autoscale --rate 12 --service-rate 4"
DEFAULTS = Scaling(4, 1, 16, 0.7, 2, 0.1, 300, 60, 100, 1)


def scaling(**changes):
    return Scaling(**vars(DEFAULTS) | changes)


def period(replicas, utilization=0, ready=None, queue=0):
    slot_seconds = 15 * (ready or replicas)
    return Period(15, replicas, 15 * replicas, slot_seconds, slot_seconds * utilization, 15 * queue)


def test_a_fixed_fleet_agrees_with_erlang_c(answer):
    found = answer(f"{MMC} --replicas 5 --duration 8h --queue-limit 100000 --price 3")
    run = found["policies"]["fixed"]
    assert found["requests"] == approx(12 * 8 * 3600, rel=0.005)
    assert run["probability_of_waiting"] == approx(0.236152, rel=0.03)
    assert run["mean_wait_seconds"] == approx(0.029519, rel=0.05)
    assert run["p95_wait_seconds"] == approx(0.194056, rel=0.05)
    assert run["utilization"] == approx(0.6, rel=0.01)
    assert (run["drops"], run["cost_per_hour"]) == (0, approx(15))


@pytest.mark.parametrize(("servers", "room"), [(4, 0), (4, 3), (2, 5)])
def test_drops_agree_with_mmck(answer, servers, room):
    weights = [
        3**n / math.factorial(min(n, servers)) / servers ** max(0, n - servers)
        for n in range(servers + room + 1)
    ]
    found = answer(f"{MMC} --replicas {servers} --queue-limit {room} --duration 3h")
    assert found["policies"]["fixed"]["drop_share"] == approx(weights[-1] / sum(weights), rel=0.04)


@pytest.mark.parametrize("cs", [0, 2])
def test_one_replica_agrees_with_pollaczek_khinchine(answer, cs):
    found = answer(f"autoscale --rate 4 --service-rate 10 --cs {cs} --replicas 1 --duration 8h")
    exact = 0.4 / 0.6 * 0.1 * (1 + cs**2) / 2
    assert found["policies"]["fixed"]["mean_wait_seconds"] == approx(exact, rel=0.06)


@pytest.mark.parametrize(
    ("policy", "changes", "measured", "expected"),
    [
        ("utilization", {}, period(4, 0.9), 6),  # ceil(4 × 0.9 ÷ 0.7)
        ("utilization", {}, period(4, 0.77), 4),  # within the tolerance
        ("utilization", {"tolerance": 0.05}, period(4, 0.77), 5),
        ("utilization", {}, period(4, 0.1), 4),  # the cooldown holds it
        ("utilization", {"cooldown_seconds": 0}, period(4, 0.35), 2),
        ("utilization", {"cooldown_seconds": 0, "min_replicas": 3}, period(4, 0), 3),
        ("utilization", {}, period(6, 1, ready=4), 6),  # enough are already starting
        ("utilization", {}, period(14, 1), 16),
        ("queue_depth", {}, period(4, queue=13), 7),
        ("queue_depth", {}, period(1, queue=100), 4),  # max(2 × 1, 4)
        ("queue_depth", {}, period(2, queue=100), 4),  # max(2 × 2, 4)
        ("queue_depth", {}, period(3, queue=100), 6),  # max(2 × 3, 4)
        ("queue_depth", {}, period(7, queue=100), 14),
        ("fixed", {}, period(4, 1, queue=100), 4),
    ],
)
def test_one_decision(policy, changes, measured, expected):
    autoscaler = Autoscaler(policy, scaling(**changes), measured.replicas)
    assert autoscaler.decide(15, measured.ready_slot_seconds / 15, measured) == expected


def test_scaling_up_goes_on_to_the_highest_need_within_the_cooldown(decisions):
    queues, expected = decisions
    autoscaler, replicas = Autoscaler("queue_depth", scaling(cooldown_seconds=60), 1), [1]
    for sync, queue in enumerate(queues, 1):
        measured = period(replicas[-1], queue=queue)
        replicas.append(autoscaler.decide(15 * sync, replicas[-1], measured))
    assert replicas[1:] == expected


def test_scaling_down_waits_out_the_cooldown():
    run = Simulation([], [], 600, "utilization", scaling())
    assert [each.replicas for each in run.periods] == [4] * 20 + [1] * 20


def test_a_new_replica_is_paid_for_at_once_but_serves_only_after_its_start_up():
    run = Simulation([0, 1], [1000, 5], 90, "utilization", scaling(replicas=1, max_replicas=2))
    assert run.waits == [0, 15 + 60 - 1]
    assert sum(each.paid_replica_seconds for each in run.periods) == 90 + 75


def test_a_removed_replica_finishes_its_request_and_is_paid_for_meanwhile():
    settings = scaling(replicas=2, cooldown_seconds=0)
    run = Simulation([0, 0, 20], [40, 50, 1], 30, "queue_depth", settings)
    assert [(each.replicas, each.paid_replica_seconds) for each in run.periods] == [
        (2, 30),
        (1, 30),
    ]
    assert run.waits == [0, 0, 30]


@given(
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 90)), max_size=40),
    st.sampled_from(POLICIES),
    st.integers(0, 5),
    st.sampled_from([0, 20, 500]),
)
def test_requests_start_in_order_and_never_outnumber_the_slots(requests, policy, room, startup):
    arrivals, services = sorted(at for at, _ in requests), [seconds for _, seconds in requests]
    settings = scaling(replicas=1, max_replicas=3, queue_limit=room, startup_seconds=startup)
    waits = Simulation(arrivals, services, 200, policy, settings).waits
    served = [(a, a + w, s) for a, w, s in zip(arrivals, waits, services, strict=True) if w >= 0]
    starts = [start for _, start, _ in served]
    assert starts == sorted(starts)
    assert len(served) >= min(len(requests), 1 + room)
    for now in [*arrivals, *starts]:
        assert sum(start <= now < start + seconds for _, start, seconds in served) <= 3
        assert sum(at <= now < start for at, start, _ in served) <= room


def test_a_burst_brings_its_extra_requests_and_more_replicas(answer):
    found = answer(f"{MMC} --burst 3")
    assert found["requests"] == approx(12 * 3600 * (0.8 + 0.2 * 3), rel=0.01)
    scaled, fixed = found["policies"]["utilization"], found["policies"]["fixed"]
    assert scaled["peak_replicas"] >= 9 / 0.7
    # Five replicas serve 20 of the 36 a second, for 12 minutes, and the queue keeps 100.
    assert fixed["drops"] == approx(16 * 720 - 100, rel=0.05)
    assert sum(moment["drops"] for moment in fixed["over_time"]) == fixed["drops"]


def test_recorded_arrivals_give_the_waits_of_the_size_replay(answer, azure):
    log = "--prefill-rate 8000 --decode-rate 40 --concurrency 8 --replicas 5"
    simulated = answer(f"autoscale {log} --queue-limit 100000 --requests", azure)
    replayed = answer(f"size {log} --target 1s --requests", azure)
    assert simulated["requests"] == 19_366
    for key in ("mean_wait_seconds", "p95_wait_seconds", "p99_latency_seconds"):
        assert simulated["policies"]["fixed"][key] == approx(replayed[key], rel=1e-4)
    busiest = answer(f"autoscale {log} --duration 1m --requests", azure)
    assert busiest["requests"] == approx(replayed["traffic"]["log"]["busiest_minute_rate"] * 60)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("100%", "above 110% (the target and its tolerance), and no replica is more than 100%"),
        ("91%", "Aim at 90% or less"),  # 0.91 × 1.1 is just over 1
        ("90%", None),
        ("100% --tolerance 0", "Aim at 99% or less"),
        ("80% --tolerance 25%", "Aim at 79% or less"),
        ("79% --tolerance 25%", None),
    ],
)
def test_a_target_is_explained_exactly_when_it_never_adds_a_replica(answer, settings, words):
    found = answer(f"{MMC} --replicas 1 --duration 2m --target-utilization {settings}")
    said = [each for each in found["warnings"] if "never adds a replica" in each]
    assert [words in each for each in said] == ([True] if words else [])
    assert (found["policies"]["utilization"]["peak_replicas"] == 1) == bool(words)


def test_overload_is_simulated_and_said(cli):
    result = cli("serving", "autoscale", "--rate=100", "--service-rate=4", "--duration=2m")
    assert "Overloaded: the largest fleet, 16 replicas, serves at most 64" in result.stderr
    assert result.stdout.startswith("Every policy drops 36% of requests")  # 1 - 64/100


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("autoscale --rate -1 --service-rate 4", 2, "must be more than 0"),
        (f"{MMC} --min-replicas 20", 2, "above --max-replicas"),
        (f"{MMC} --target-utilization 0", 2, "at least 0.01"),
        (f"{MMC} --target-utilization 1.5", 2, "0.7 or 70%"),
        (f"{MMC} --duration 30d", 1, "Give a shorter --duration"),
        ("autoscale --rate 1e-8 --service-rate 4", 1, "No request arrives"),
    ],
)
def test_refusals_say_why(refusal, command, status, words):
    assert words in refusal(command, status=status)
