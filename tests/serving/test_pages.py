"""The pages in a real browser, with no network."""

import json
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013

TOKENS = "--prefill-rate 8000 --decode-rate 40 --concurrency 8"
PHONE = {"width": 375, "height": 667}
DESKTOP = {"width": 1280, "height": 800}
SHORT = "autoscale --service-rate 4 --duration 5m --price 3"


@pytest.fixture
def visit(browser, cli):
    """Writes a command's page and opens it. It must raise no error and fetch nothing."""
    faults, contexts = [], []

    def open_page(command, *more, screen=PHONE, **settings):
        cli("serving", *command.split(), *more, "--out", "page.html")
        contexts.append(browser.new_context(offline=True, viewport=screen, **settings))
        page, address = contexts[-1].new_page(), Path("page.html").resolve().as_uri()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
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


def is_in_sight(locator):
    """On the screen without scrolling, and under nothing else."""
    script = """(elements) => elements.length > 0 && elements.every((element) => {
        const { left, right, top, bottom } = element.getBoundingClientRect();
        const middle = (top + bottom) / 2, centre = (left + right) / 2;
        return [[left + 1, middle], [right - 1, middle], [centre, top + 1], [centre, bottom - 1]]
            .every((point) => element.contains(document.elementFromPoint(...point)));
    })"""
    return locator.evaluate_all(script)


def assert_close(shown, expected):
    for key, value in shown.items():
        assert value == (expected[key] and approx(expected[key], rel=1e-6)), key


@pytest.fixture
def assert_agrees(answer, cli):
    def check(page, command, *more):
        found, shown = answer(command, *more), page.evaluate("window.runs")
        expected = found["policies"]
        assert list(shown) == list(expected)
        for policy, run in shown.items():
            for ours, theirs in zip(
                run.pop("over_time"), expected[policy]["over_time"], strict=True
            ):
                assert_close(ours, theirs)
            assert_close(run, expected[policy])
        printed = cli("serving", *command.split(), *more).stdout
        lines, text = printed.splitlines(), page.inner_text("main")
        assert table(page) == [line.split() for line in lines[-3:]]
        assert page.inner_text("h1") + "." == lines[0]
        assert page.locator(".banner p:visible").all_inner_texts() == found["warnings"]
        assert f"the same {found['requests']:,} request" in text
        assert ("swings" in text) == ("swings" in printed)

    return check


def test_the_sliders_give_pythons_figures(visit, assert_agrees):
    run = "autoscale --duration 10m --price 3"
    page = visit(f"{run} --rate 12 --service-rate 4")
    assert_agrees(page, f"{run} --rate 12 --service-rate 4")
    before, drawn = table(page), page.locator("#results svg").all()
    pictures = [chart.inner_html() for chart in drawn]

    move(page, rate=20, service_rate=5, target_utilization=0.85)
    assert page.locator("output").all_inner_texts()[:3] == ["24/s", "4.76/s", "85%"]
    moved = f"{run} --rate 24 --service-rate 4.76 --target-utilization 85% --replicas 5"
    assert_agrees(page, moved)
    assert len(drawn) == 4
    assert page.locator("[download]").is_hidden()
    assert all(chart.inner_html() != old for chart, old in zip(drawn, pictures, strict=True))

    move(page, burst=3.5, startup_seconds=0, target_queue=20)
    assert_agrees(page, f"{moved} --burst 3.5 --startup 0s --target-queue 4")
    assert "Overloaded" in page.locator("#notice").inner_text()

    page.get_by_role("button", name="Reset").click()
    assert table(page) == before


@pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_raising_the_load_changes_the_answer_in_sight_and_not_the_fixed_fleet(
    visit, assert_agrees, screen
):
    page = visit(f"{SHORT} --rate 12", screen=screen)
    headline, place = page.inner_text("h1"), page.locator("#rate").bounding_box()
    move(page, rate=20)
    # ceil(12 ÷ 4 ÷ 70%) = 5 replicas, at $3 each.
    assert table(page)[2][-3:] == ["5.0", "5", "$15.00"]
    assert page.inner_text("h1") != headline
    assert_agrees(page, f"{SHORT} --rate 24 --replicas 5")
    assert page.evaluate("scrollY") == 0
    assert is_in_sight(page.locator("h1, input, #results tbody tr > *, #notice"))
    assert page.locator("#rate").bounding_box() == place

    move(page, replicas=9)
    assert_agrees(page, f"{SHORT} --rate 24 --replicas 9")


@pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_target_of_100_percent_is_explained_in_sight(visit, assert_agrees, screen):
    page = visit(f"{SHORT} --rate 12", screen=screen)
    explanation = page.get_by_text("never adds a replica")
    move(page, target_utilization=1)
    assert is_in_sight(explanation)
    assert_agrees(page, f"{SHORT} --rate 12 --replicas 5 --target-utilization 100%")
    move(page, target_utilization=0.9)
    assert not explanation.count()


def test_the_headline_says_when_the_policies_tie_or_nothing_arrives(visit, assert_agrees):
    run = "autoscale --rate 0.03 --service-rate 4 --duration 1m"
    page = visit(run)
    assert page.inner_text("h1").startswith("Every policy drops nothing")
    assert_agrees(page, run)
    move(page, rate=-40)
    assert page.inner_text("h1") == "No request arrives at so low a rate"
    assert page.locator("#results").is_hidden()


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
    assert_agrees(page, f"autoscale {TOKENS} --price 2 --rate 11.1 --replicas 6 --requests", azure)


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
    run = "autoscale --rate 12 --service-rate 4 --duration 5m --target-utilization 100%"
    page = visit(run, java_script_enabled=False)
    printed = cli("serving", *run.split()).stdout.splitlines()[-3:]
    assert table(page) == [line.split() for line in printed]
    assert page.locator("figure img").count() == 4
    assert page.locator("#settings").is_hidden()
    assert "never adds a replica" in page.inner_text("#notice")
    assert "aim at 100% utilization" in page.inner_text("main")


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
