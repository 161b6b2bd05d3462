"""The pages in a real browser, with no network."""

import json
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013

TOKENS = "--prefill-rate 8000 --decode-rate 40 --concurrency 8"


@pytest.fixture
def visit(browser, cli):
    """Writes a command's page and opens it. It must raise no error and fetch nothing."""
    faults, contexts = [], []

    def open_page(command, *more, **settings):
        cli("serving", *command.split(), *more, "--out", "page.html")
        phone = {"width": 375, "height": 800}
        contexts.append(browser.new_context(offline=True, viewport=phone, **settings))
        page, address = contexts[-1].new_page(), Path("page.html").resolve().as_uri()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def move(page, **places):
    for slider, place in places.items():
        page.locator(f"#{slider}").fill(str(place))
    page.evaluate("new Promise(requestAnimationFrame)")


def table(page):
    return [row.split() for row in page.locator("#results tbody tr").all_inner_texts()]


def assert_close(shown, expected):
    for key, value in shown.items():
        assert value == (expected[key] and approx(expected[key], rel=1e-6)), key


@pytest.fixture
def assert_agrees(answer, cli):
    def check(page, command, *more):
        expected, shown = answer(command, *more)["policies"], page.evaluate("window.runs")
        assert list(shown) == list(expected)
        for policy, run in shown.items():
            for ours, theirs in zip(
                run.pop("over_time"), expected[policy]["over_time"], strict=True
            ):
                assert_close(ours, theirs)
            assert_close(run, expected[policy])
        printed = cli("serving", *command.split(), *more).stdout.splitlines()[-3:]
        assert table(page) == [line.split() for line in printed]

    return check


def test_the_sliders_give_pythons_figures(visit, assert_agrees):
    run = "autoscale --duration 20m --price 3"
    page = visit(f"{run} --rate 12 --service-rate 4")
    assert_agrees(page, f"{run} --rate 12 --service-rate 4")
    before, drawn = table(page), page.locator("#results svg").all()
    pictures = [chart.inner_html() for chart in drawn]

    move(page, rate=20, service_rate=5, target_utilization=0.85)
    assert page.locator("output").all_inner_texts()[:3] == ["24 a second", "4.76 a second", "85%"]
    moved = f"{run} --rate 24 --service-rate 4.76 --target-utilization 85%"
    assert_agrees(page, moved)
    assert len(drawn) == 4
    assert page.locator("[download]").is_hidden()
    assert all(chart.inner_html() != old for chart, old in zip(drawn, pictures, strict=True))

    move(page, burst=3.5, startup_seconds=0, target_queue=20)
    assert_agrees(page, f"{moved} --burst 3.5 --startup 0s --target-queue 4")
    assert "Overloaded" in page.locator("#notice").inner_text()

    page.get_by_role("button", name="Reset").click()
    assert table(page) == before


def test_other_settings_give_pythons_figures(visit, assert_agrees):
    run = (
        "autoscale --rate 0.7 --service-time 40s --cs 2 --concurrency 4 --duration 7777s --seed 9 "
        "--replicas 20 --cooldown 45s --tolerance 0 --queue-limit 3 --target-utilization 0.655"
    )
    assert_agrees(visit(run), run)


def test_a_recorded_log_gives_pythons_figures(visit, assert_agrees, azure):
    page = visit(f"autoscale {TOKENS} --price 2 --requests", azure)
    assert_agrees(page, f"autoscale {TOKENS} --price 2 --requests", azure)
    move(page, rate=20)
    assert_agrees(page, f"autoscale {TOKENS} --price 2 --rate 11.1 --requests", azure)


def test_the_page_scales_as_kubernetes_does(visit, decisions):
    queues, expected = decisions
    page = visit("autoscale --rate 1 --service-rate 4 --duration 1m --cooldown 60s")
    script = """(queues) => {
        let replicas = 1;
        const decide = autoscaler("queue_depth", inputs.scaling, replicas);
        return queues.map((queue, at) => {
            const period = { seconds: 15, replicas, queued: 15 * queue };
            return (replicas = decide(15 * (at + 1), replicas, period));
        });
    }"""
    assert page.evaluate(script, queues) == expected


def test_without_scripts_the_table_and_charts_are_still_there(visit, cli):
    run = "autoscale --rate 12 --service-rate 4 --duration 5m"
    page = visit(run, java_script_enabled=False)
    printed = cli("serving", *run.split()).stdout.splitlines()[-3:]
    assert table(page) == [line.split() for line in printed]
    assert page.locator("figure img").count() == 4
    assert page.locator("#settings").is_hidden()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("size --rate 12 --service-rate 4 --target 0.1s --price 3", "$416.67"),
        ("size --rate 0.01 --service-time 5ms --latency 1s", "1 replica meets"),
        ("stragglers --mean 100ms --workers 4", "208 ms"),
    ],
)
def test_a_page_shows_its_answer_and_its_charts(visit, command, words):
    page = visit(command)
    assert words in " ".join(page.inner_text("body").split())
    assert page.evaluate("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 2


def test_a_deployments_name_stays_text(visit, vllm):
    name = "<img src=x onerror=alert(1)>"
    Path("runs.json").write_text(vllm.read_text().replace('"base"', json.dumps(name)))
    page = visit("sweep runs.json --ttft 200ms")
    assert f"{name} holds 30 requests a second" in page.inner_text("body")
    assert page.locator("img").count() == 6
