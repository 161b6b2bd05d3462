"""What a director sees of a full review, and how they find the rest."""

import base64
import colorsys
import json
import re

from slurmcap.review import palette

MOST_WORDS = 3325
JARGON = r"\b(attempts?|filler|p95|CV|Kingman|Allen–Cunneen|replay|in-sample|stranded)\b"


def test_the_main_text_is_short_and_needs_no_glossary(on_a_phone):
    assert 1000 < len(on_a_phone.inner_text("body").split()) <= MOST_WORDS
    shown = " ".join(on_a_phone.locator("section").all_inner_texts())
    assert re.findall(JARGON, shown, re.IGNORECASE) == []


def test_the_answers_follow_the_memo_and_the_evidence_is_folded(on_a_phone):
    assert on_a_phone.locator("main h2").all_inner_texts() == [
        "Were the promises kept?",
        "Where did the waiting and the hours go?",
        "What is the cheapest change?",
        "The evidence",
    ]
    tables = on_a_phone.locator("#evidence table:visible")
    assert tables.count() == 0
    on_a_phone.click("#fairness summary >> nth=0")
    assert tables.count() == 2
    on_a_phone.check("#unfold")
    assert on_a_phone.locator(".folded:not(:visible)").count() == 0
    # Older browsers cannot print what is inside a closed <details>: see `parts.fold`.
    inside = on_a_phone.locator("details > :not(summary)")
    assert inside.count() == 0


def test_each_finding_is_in_sight_once(on_a_phone, full_review):
    findings = json.loads((full_review / "review.json").read_text())["findings"]
    shown = " ".join(on_a_phone.inner_text("main").split())
    counts = {name: shown.count(own["headline"].replace("`", "")) for name, own in findings.items()}
    assert counts == dict.fromkeys(findings, 1)


def test_the_contents_lead_to_each_section_and_each_leads_back(on_a_phone):
    def top(selector):
        return on_a_phone.locator(selector).bounding_box()["y"]

    linked = on_a_phone.eval_on_selector_all("#contents a", "links => links.map(a => a.hash)")
    for section in on_a_phone.locator("section").all():
        # A question with one section has one link.
        assert set(linked) & set(section.evaluate("s => ['#' + s.id, '#' + s.parentNode.id]"))
        assert section.locator("a[href='#contents']:visible").count() == 1
    on_a_phone.click("#contents >> text=Departments")
    assert abs(top("#departments")) < 1
    on_a_phone.click("#departments >> text=Contents")
    assert abs(top("#contents")) < 1


def test_nothing_scrolls_sideways(on_a_phone):
    def overflow(selector):
        widths = "all => all.map(each => each.scrollWidth - each.clientWidth)"
        return max(on_a_phone.eval_on_selector_all(selector, widths))

    assert overflow("html") == 0
    assert overflow(".table:visible") == 0
    on_a_phone.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert overflow("html") == 0


def looks_like_a_verdict(colour):
    """Red, amber or green: any hue but blue and purple, unless it is all but grey."""
    rgb = [part / 255 for part in bytes.fromhex(colour[1:])]
    return max(rgb) - min(rgb) > 0.06 and not 195 <= 360 * colorsys.rgb_to_hsv(*rgb)[0] <= 290


def test_only_verdicts_are_red_amber_or_green(on_a_phone):
    def alarming(text):
        return set(filter(looks_like_a_verdict, re.findall(r"#[0-9a-f]{6}\b", text)))

    assert (
        alarming(" ".join(k.get_attribute("style") for k in on_a_phone.locator("table .key").all()))
        == set()
    )
    pictures = on_a_phone.eval_on_selector_all(
        "main figure:has(img)",
        "all => all.map(each => [each.querySelector('img').src, each.textContent])",
    )
    drawn = [
        (alarming(base64.b64decode(src.partition(",")[2]).decode()), words)
        for src, words in pictures
    ]
    verdicts = [(colours, words) for colours, words in drawn if colours]
    assert set().union(*(colours for colours, _ in verdicts)) == {palette.MET, palette.MISSED}
    assert all(re.search("met|miss", words) for _, words in verdicts)


def test_a_missed_tier_is_explained_though_no_one_pool_is_to_blame(university_review):
    review = json.loads((university_review / "review.json").read_text())
    assert review["waits"]["promises"]["shared"]["is_met"] is False
    assert "The shared jobs also waited past" in " ".join(review["findings"]["causes"]["details"])
