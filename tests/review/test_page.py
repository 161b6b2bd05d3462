"""The whole review, as a reader meets it: in a real browser, on a phone, and on paper."""

import base64
import csv
import io
import json
import math
import re
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from histories import DAY, HOUR, job, run_cli, write_export

from slurmcap import units
from slurmcap.analysis.hardware import CHECKPOINT_COST_SECONDS
from slurmcap.assets import asset_dir
from slurmcap.units import money, times

HOSTILE = [
    "<script>alert(1)</script>",
    "$x^2$",
    "=cmd()",
    '"><img src=x>',
    "w" * 60,
    "{{7*7}}",
    "é",
]
CROWDED_CONFIG = f"""
timezone = "UTC"
[review]
notes.all = "{"A long note. " * 45}"
[[review.exclude]]
from = 2026-01-03
to = 2026-01-04
reason = "<b>flood</b>"
[cost]
gpu_hour = 2.75
""" + "".join(
    f"[[tiers]]\nname = '{text}'\nqos = '{text}'\ntarget = 'p95=2h'\n" for text in HOSTILE
)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """The most that a memo can be asked to hold, with every name a hostile one."""
    out = tmp_path_factory.mktemp("crowded")
    random, free_at, jobs = np.random.default_rng(1), [0, 0, 0, 0], []
    for number, at in enumerate(np.sort(random.integers(0, 40 * DAY, 900)).tolist(), start=1):
        text, run = HOSTILE[number % 7], int(random.exponential(3.6 * HOUR))
        start = max(at, free_at.pop(free_at.index(min(free_at))))
        free_at.append(start + run)
        names = {"name": text, "user": text, "account": text, "qos": text}
        jobs.append(job(number, at, start - at, run, **names).replace("|test|", "|<i>x|"))
    (out / "slurmcap.toml").write_text(CROWDED_CONFIG)
    where = ["--db", out / "db", "--config", out / "slurmcap.toml", "--out", out]
    run_cli("review", write_export(out / "jobs.psv", jobs), "--quarter=all", "--capacity=4", *where)
    return out


@pytest.fixture(scope="module", params=["demo_review", "crowded"])
def folder(request):
    return request.getfixturevalue(request.param)


@contextmanager
def opened(folder, browser):
    with browser.new_context(viewport={"width": 375, "height": 800}) as context:
        page = context.new_page()
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto((folder / "review.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        yield page


@pytest.fixture(scope="module")
def page(folder, browser):
    with opened(folder, browser) as page:
        yield page


@pytest.fixture(scope="module")
def crowded_page(crowded, browser):
    with opened(crowded, browser) as page:
        yield page


def test_nothing_leaves_the_page_and_every_picture_has_words(page):
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]
    pictures = page.evaluate("[...document.images].map(i => [i.naturalWidth, i.alt.length])")
    assert len(pictures) > 5
    assert all(width > 0 and alt > 20 for width, alt in pictures)


def test_every_link_has_its_section(page):
    targets = page.evaluate("[...document.querySelectorAll('a[href^=\"#\"]')].map(a => a.hash)")
    assert len(targets) > 10
    assert all(page.locator(target).count() == 1 for target in set(targets))
    files = page.evaluate("[...document.querySelectorAll('a[download]')].map(a => a.download)")
    assert len(files) == len(set(files))


def test_nothing_overflows_on_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_memo_prints_on_one_page(folder, browser, require):
    require(shutil.which("pdftotext"), "pdftotext")
    with opened(folder, browser) as page:
        page.evaluate("document.querySelectorAll('.part').forEach(s => s.remove())")
        pdfs = [page.pdf(format=paper) for paper in ("A4", "Letter")]
    for pdf in pdfs:
        text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
        first, second, *_ = text.stdout.decode().split("\f")
        assert "How sure this is" in first
        assert second.replace(" ", "").startswith("CONTENTS")


def test_users_text_stays_text(crowded_page):
    page = crowded_page
    assert page.locator("script, b, i, img:not([src^='data:'])").count() == 0
    shown = page.inner_text("body")
    assert all(text in shown for text in HOSTILE)


def downloads(page):
    for link in page.evaluate("[...document.querySelectorAll('a[download]')].map(a => a.href)"):
        text = base64.b64decode(link.partition(",")[2]).decode("utf-8-sig")
        yield list(csv.DictReader(io.StringIO(text)))


def test_tables_download_with_plain_numbers_and_no_formulas(crowded_page, crowded):
    page, folder = crowded_page, crowded
    tables = list(downloads(page))
    assert len(tables) == page.locator(".table").count()
    cells = {cell for table in tables for row in table for cell in row.values()}
    assert "'=cmd()" in cells
    assert "=cmd()" not in cells
    waits = json.loads((folder / "review.json").read_text())["waits"]["all"]
    [everything, *_] = next(table for table in tables if table and "Submissions" in table[0])
    assert float(everything["p95 (seconds)"]) == pytest.approx(waits["p95_seconds"])
    with page.expect_download() as download:
        page.locator("a[download]").first.click()
    assert download.value.suggested_filename.endswith(".csv")


def leaves(value):
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from leaves(each)
    else:
        yield value


def figures(text):
    return set(re.findall(r"\d+(?:[,.]\d+)*", text))


def derived(review):
    """The sums and ratios that the page shows, of which the JSON has the terms."""
    resources = review["resources"]
    for part in (p for own in resources.values() for p in (own, *own["pools"].values())):
        for stream in (part["arrivals"], part["arrivals"]["per_submission"]):
            for each in (stream, *stream["by_class"].values()):
                yield each["p95_per_hour"] / each["mean_per_hour"]
        for tier, promise in part["waits"]["promises"].items():
            yield (count := promise["count"] + promise["unserved_past_target"])
            yield round(count * (1 - part["waits"]["by_tier"][tier]["within_target_share"]))
    for resource, own in resources.items():
        for heading in (f"{resource.upper()}-hours", "Worth, $"):
            yield sum(row.get(heading, 0) for row in own["ledger"]["hours"])
    for rows in (review.get("efficiency") or {}).values():
        for heading in rows[0].keys() - {"Account"}:
            yield sum(row[heading] or 0 for row in rows)
        unused = sum(row[h] or 0 for row in rows for h in row if h.endswith("unused"))
        held = next(heading for heading in rows[0] if heading.endswith("held"))
        measured = sum(row[held] * row["Measured (%)"] / 100 for row in rows)
        yield from (1 - unused / measured, measured / sum(row[held] for row in rows))
    yield sum(row["Queue by Little's law"] for row in review["formulas"]["formula_inputs"])


def test_every_number_on_the_page_is_in_the_json(page, folder):
    review = json.loads((folder / "review.json").read_text())
    values = [*leaves(review), *derived(review), CHECKPOINT_COST_SECONDS]
    numbers = {value for value in values if type(value) in (int, float)}
    in_tables = [
        (heading, float(cell))
        for table in downloads(page)
        for row in table
        for heading, cell in row.items()
        if re.fullmatch(r"-?\d[\d.e+-]*(?<!-\d\d-\d\d)", cell)
    ]
    assert len(in_tables) > 500
    known = np.array(sorted(numbers))

    def is_known(value):
        return math.isclose(known[abs(known - value).argmin()], value, rel_tol=1e-8)

    # The JSON has shares from 0 to 1, except in the tables that it holds as they are.
    assert {
        heading
        for heading, value in in_tables
        if not (is_known(value) or (heading.endswith("(%)") and is_known(value / 100)))
    } == set()

    formats = (units.duration, units.percent, units.number, units.chance, times, money)
    spelt = [show(abs(value)) for value in numbers for show in formats]
    spelt += [units.percent(value / 100) for heading, value in in_tables if heading.endswith("(%)")]
    fixed = [path.read_text() for path in asset_dir("reports").rglob("*.j2")]
    words = [value for value in values if isinstance(value, str)]
    shown = re.sub(r"\b\d\d:00\b", "", page.inner_text("body"))
    assert figures(shown) - figures(" ".join(spelt + fixed + words)) == set()


def test_the_json_has_its_promised_keys_and_the_demo_is_labelled(demo_review):
    review = json.loads((demo_review / "review.json").read_text())
    stats = {"count", "mean_seconds", "p50_seconds", "p95_seconds", "p99_seconds"}
    assert (review["period"], review["resource"], review["is_synthetic"]) == ("2026Q3", "gpu", True)
    assert set(review["pools"]) == {"h100", "a100", "v100", "l40s"}
    for part in (review, *review["pools"].values()):
        assert {"attempts", "resource_hours", "utilization"} <= part["totals"].keys()
        assert {"interarrival_cv", "hourly_cv", "mean_per_hour"} <= part["arrivals"].keys()
        assert {"mean_seconds", "p50_seconds", "cv"} <= part["runtime"].keys()
        waits = [part["waits"]["all"], *part["waits"]["by_tier"].values()]
        assert all(stats <= each.keys() for each in waits)
        assert part["outcomes"]["COMPLETED"] > 0
        for model in ("kingman", "allen_cunneen", "replay"):
            assert {"mean_seconds", "p95_seconds"} <= part["predictions"][model].keys()
        assert sum(part["wait_causes"].values()) == pytest.approx(1)
    assert review["checklist"]["simulation"]["status"] == "not_met"
    assert "Synthetic data" in (demo_review / "review.html").read_text()


def test_the_demo_shows_a_whole_centre(demo_review):
    """What demo/site.py and habits.py planted, the review must find."""
    review = json.loads((demo_review / "review.json").read_text())
    found = {name: finding["headline"] for name, finding in review["findings"].items()}
    assert set(review["resources"]) == {"gpu", "cpu"}
    assert re.search("imaging .* GPUs .* economics .* CPUs", found["efficiency"])
    assert "genomics" in found["condos"]
    assert "computing" in found["departments"]
    assert "h100-07" in found["hardware"]
    assert "no hardware now" not in " ".join(review["plan"]["notes"])
    assert {pool["resource"] for pool in review["plan"]["pools"].values()} == {"gpu", "cpu"}
    assert review["quality"]["status"] == "passed"
    charges = list(
        csv.DictReader((demo_review / "statements/charges.csv").open(encoding="utf-8-sig"))
    )
    assert len(charges) == 10
    for row in charges:
        assert "Synthetic data" in (demo_review / f"statements/{row['account']}.html").read_text()


def test_a_plain_csv_gets_every_section_that_needs_no_waits(cli, tmp_path):
    random = np.random.default_rng(2)
    moments = np.datetime64("2026-01-01T00:00:00") + np.sort(random.integers(0, 30 * DAY, 400))
    lines = [f"{at},{random.integers(60, 9000)},2" for at in moments]
    table = tmp_path / "jobs.csv"
    table.write_text("\n".join(["submitted_at,runtime_seconds,gpus_needed", *lines, lines[0]]))
    review = json.loads(cli("review", table, "--capacity", 8, "--json").stdout)
    assert review["totals"]["attempts"] == 401
    assert review["waits"]["all"]["mean_seconds"] is None
    assert review["predictions"]["kingman"]["mean_seconds"] > 0
    assert review["quality"]["status"] == "blocked"  # It covers a third of the quarter.
    assert "Do not base a decision" in (tmp_path / "review.html").read_text()
