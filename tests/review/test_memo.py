"""The memo and the options as a director meets them, and the advice that `university` gets."""

import json
import re

import pytest


def test_the_memo_needs_no_glossary_and_comes_in_the_directors_order(on_a_phone):
    text = on_a_phone.inner_text("#memo")
    assert re.findall(r"(?i)replay|attempt|filler|pool|p95|kingman", text) == []
    assert re.match(
        r"Order .* by \d+ \w+ 2026.*: \$[\d.,]+( million)? once, and \$",
        on_a_phone.inner_text(".advice"),
    )
    assert on_a_phone.locator("#memo h2").all_inner_texts() == [
        *("Promises kept and missed", "Who used the centre"),
        *("Why nothing cheaper", "How sure this is"),
    ]
    assert re.search(r"Missed\. Of [\d,]+ jobs, [\d,]+ waited longer", text)
    assert "hours, promised" in on_a_phone.inner_text("#memo .legend")


def test_on_a_phone_each_options_verdict_and_cost_are_in_sight(on_a_phone):
    boxes = [
        own.bounding_box() for own in on_a_phone.locator(".options .verdict, .options .cost").all()
    ]
    assert len(boxes) == 8
    assert all(0 <= box["x"] < box["x"] + box["width"] <= 375 for box in boxes)
    assert re.search(r"(?s)Recommended.*once", on_a_phone.inner_text(".options .chosen"))


def test_the_memo_links_to_the_slurm_lines_if_there_are_any(on_a_phone, full_review):
    commands = json.loads((full_review / "review.json").read_text())["plan"]["recommended"][
        "commands"
    ]
    assert bool(commands) == ("demo" in full_review.name)
    assert on_a_phone.locator("#memo a[href='#slurm-lines']").count() == bool(commands)
    if commands:
        on_a_phone.click("#memo a[href='#slurm-lines']")
        lines = on_a_phone.locator("#slurm-lines > pre")
        assert lines.inner_text().splitlines() == commands
        assert 0 < lines.bounding_box()["y"] < 800


@pytest.fixture
def plan(university_review):
    return json.loads((university_review / "review.json").read_text())["plan"]


def test_the_university_buys_for_its_shared_queue_and_for_no_condo(plan):
    best = plan["recommended"]
    assert (best["meets_targets"], best["waits_by_tier"]["shared"]["is_met"]) == (True, True)
    assert best["purchase_cost"] == best["capacity_change"]["a100"] * 15_000
    bought = {pool for own in plan["options"] for pool in own["capacity_change"]}
    assert bought.isdisjoint({"h100", "chem", "v100"})
    assert "(chem and vision)" in plan["left_out"][0]
    # 16 weeks before April, as no order can come by January.
    assert (best["first_quarter"], plan["order_by"]) == ("2027Q2", "2026-12-10")
