import json
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013


def run(rate, achieved=None, ttft=50, itl=10, **more):
    """A synthetic result of 3,000 requests, with latencies in milliseconds."""
    return {
        "model_id": "m",
        "request_rate": rate,
        "num_prompts": 3000,
        "completed": 3000,
        "duration": 3000 / (achieved or rate) + 1,
        "total_input_tokens": 3000 * 400,
        "total_output_tokens": 3000 * 100,
        **{"median_ttft_ms": ttft, "median_itl_ms": itl, "median_tpot_ms": itl},
        **{"p99_ttft_ms": 2 * ttft, "p99_itl_ms": 2 * itl, "p99_tpot_ms": 2 * itl},
    } | more


ALL_FAILED = {"ttft": 0, "itl": 0, "completed": 0, "total_output_tokens": 0}
UP_TO_THE_KNEE = [run(5), run(10, ttft=55), run(20, ttft=120, itl=14)]
QUEUEING = run(40, 22, ttft=30_000, itl=16)
THRASHING = run(80, 15, ttft=70_000, itl=60)


def save(*runs):
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, runs)))


def scrape(running, waiting, cache=0.4, preemptions=0, at=""):
    values = {
        "num_requests_running": running,
        "num_requests_waiting": waiting,
        "kv_cache_usage_perc": cache,
        "gpu_cache_usage_perc": cache,
        "num_preemptions_total": preemptions,
        "num_preemptions_created": 1.7e9,
    }
    lines = (f'vllm:{name}{{model_name="a b,}}"}} {value} {at}\n' for name, value in values.items())
    return "# TYPE vllm:num_requests_running gauge\n" + "".join(lines)


@pytest.fixture
def swept(answer):
    def only(*runs, options="--ttft 1s"):
        save(*runs)
        [deployment] = answer(f"sweep runs.jsonl {options}")["deployments"].values()
        return deployment

    return only


@pytest.mark.parametrize(("target", "rate", "achieved"), [("200ms", 30, 22), ("150ms", 10, 8.3)])
def test_the_real_results_load_as_they_are(answer, vllm, target, rate, achieved):
    deployments = answer(f"sweep --ttft p99={target}", vllm)["deployments"]
    assert list(deployments) == ["no-features", "base", "kvcache"]
    for each in deployments.values():
        assert each["capacity"]["max_rate"] == rate
        assert each["capacity"]["achieved_rate"] == approx(achieved, rel=0.01)
        assert (each["replicas"], each["has_too_few_points"], each["diagnosis"]) == (4, True, None)


def test_a_run_in_which_every_request_failed_has_no_latency(swept):
    found = swept(run(5), run(10, **ALL_FAILED), run(20))
    failed = found["points"][1]
    assert (failed["ttft_seconds"], failed["tpot_seconds"]) == (None, None)
    assert (failed["region"], failed["is_met"], failed["failed"]) == ("collapse", False, 3000)
    assert found["capacity"]["max_rate"] == 5
    assert swept(run(10, **ALL_FAILED), options="--ttft 1s --out .")["capacity"] is None


def test_all_four_regions_are_marked(swept):
    points = swept(THRASHING, QUEUEING, *UP_TO_THE_KNEE)["points"]
    expected = ["under-loaded", "under-loaded", "knee", "saturated", "collapse"]
    assert [point["region"] for point in points] == expected


@pytest.mark.parametrize(
    ("last", "cause"),
    [(QUEUEING, "queueing"), (THRASHING, "kv_cache"), (run(40, 22, 30_000, 60), "unclear")],
)
def test_the_bottleneck_is_named(swept, last, cause):
    assert swept(*UP_TO_THE_KNEE, last)["diagnosis"]["cause"] == cause


@pytest.mark.parametrize(("preemptions", "cause"), [(500, "kv_cache"), (0, "unclear")])
def test_preemptions_confirm_or_rule_out_cache_pressure(swept, preemptions, cause):
    Path("scrapes").write_text(scrape(9, 0) + scrape(40, 90, preemptions=preemptions))
    assert swept(*UP_TO_THE_KNEE, THRASHING, options="scrapes")["diagnosis"]["cause"] == cause


def test_the_highest_load_follows_the_targets_not_the_knee(swept):
    def highest(options, *more):
        return swept(*UP_TO_THE_KNEE, *more, options=options)["capacity"]["max_rate"]

    assert highest("--ttft 1s") == 20
    assert highest("--ttft p50=52ms") == 5
    assert highest("--ttft 1s --tpot 25ms") == 10
    assert highest("--ttft 1h", QUEUEING) == 20  # it fell behind, however patient the target
    assert highest("--ttft 1s", run(30, completed=2900)) == 20
    assert highest("--ttft 1s", run(20, ttft=900)) == 10  # a repeat that missed


def test_replicas_and_costs(swept):
    found = swept(*UP_TO_THE_KNEE, options="--ttft 1s --replicas 2 --peak 95 --price 3.6")
    capacity = found["capacity"]
    assert capacity["replicas_for_peak"] == 10
    costs = [capacity[f"cost_per_million_{of}"] for of in ("requests", "output_tokens", "tokens")]
    assert costs == approx([100, 1, 0.2])


def test_a_sweep_of_concurrency_counts_what_was_achieved(swept):
    loads = {4: (10, 50), 8: (19, 55), 16: (28, 70), 32: (30, 600)}
    found = swept(*(run("inf", *got, max_concurrency=cap) for cap, got in loads.items()))
    expected = ["under-loaded", "under-loaded", "knee", "saturated"]
    assert [point["region"] for point in found["points"]] == expected
    assert found["capacity"]["max_rate"] == approx(28, rel=0.01)
    assert found["diagnosis"]["cause"] == "queueing"


def test_too_few_points_are_said_to_be(cli):
    save(run(5), run("inf", 30, ttft=9000))
    assert "too few points" in cli("serving", "sweep", "runs.jsonl").stdout


def test_metadata_that_labels_each_run_does_not_split_a_deployment(answer):
    save(*(run(rate, gpu=gpu, qps=str(rate)) for rate in (5, 10) for gpu in ("a100", "h100")))
    assert list(answer("sweep runs.jsonl")["deployments"]) == ["a100", "h100"]
    assert list(answer("sweep runs.jsonl --by qps")["deployments"]) == ["qps=5", "qps=10"]


def test_other_percentiles_come_from_the_details_without_the_failures(swept, refusal):
    details = {"ttfts": [0.1, 0.0, 0.3, 0.2], "errors": ["", "timed out", "", ""]}
    [point] = swept(run(5, **details), options="--ttft p75=1s")["points"]
    assert point["ttft_seconds"] == approx(0.25)
    assert "no p75 TPOT; it has p50, p99" in refusal("sweep runs.jsonl --tpot p75=1s")


@pytest.mark.parametrize(
    ("scrapes", "options", "limit"),
    [
        ([(10, 0), (64, 5), (63, 9)], "--batch-cap 64", "configuration"),
        ([(10, 0), (40, 5, 0.99), (38, 9, 0.98)], "--batch-cap 64", "memory"),
        ([(10, 0), (40, 5, 0.99), (38, 9, 0.98)], "", "memory"),
        ([(64, 2), (64, 5), (64, 9)], "", "configuration"),
        ([(64, 2)], "", "unknown"),
        ([(10, 0), (64, 0)], "--batch-cap 64", "none"),
    ],
)
def test_scrapes_tell_configuration_from_memory(answer, scrapes, options, limit):
    Path("scrapes").write_text("".join(scrape(*each) for each in scrapes))
    server = answer(f"sweep scrapes {options}")["server"]
    assert (server["limited_by"], server["scrapes"]) == (limit, len(scrapes))


def test_preemptions_are_counted_in_order_and_across_a_restart(answer):
    Path("scrapes").mkdir()
    for number, count in {1: 100, 2: 130, 10: 5}.items():
        Path(f"scrapes/at-{number}.txt").write_text(scrape(1, 0, preemptions=count))
    Path("scrapes/notes.md").write_text("Taken on Monday.")
    assert answer("sweep scrapes")["server"]["preemptions"] == 35
    Path("timed").write_text(scrape(1, 0, 0, 130, at=2000) + scrape(1, 0, 0, 100, at=1000))
    assert answer("sweep timed")["server"]["preemptions"] == 30


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(run(5))[:-9], "damaged or cut short"),
        (json.dumps(run(5, duration=-1)), "result 1 cannot be read: its duration is -1"),
        ('{"completed": 3}', "it lacks 'duration'"),
        ('{"jobs": []}', "holds no vLLM benchmark result"),
        ("a,b\n1,2\n", "neither a vLLM benchmark result nor a scrape"),
        ("vllm:num_requests_waiting{a= many", "line 1 is not a Prometheus sample"),
        ("", "it is empty"),
    ],
)
def test_a_bad_file_is_refused_by_name(refusal, text, words):
    Path("bad.json").write_text(text)
    message = refusal("sweep bad.json")
    assert message.startswith("bad.json: ")
    assert words in message
