"""Writes review.html and review.json."""

import json
from pathlib import Path

from slurmcap.analysis import wording
from slurmcap.own_files import write_text
from slurmcap.plain_data import to_plain
from slurmcap.report import (
    cause_charts,
    charts,
    drift_charts,
    memo_chart,
    palette,
    plan_charts,
    replay_charts,
)
from slurmcap.report.serving import pages as serving_pages
from slurmcap.report.templates import environment
from slurmcap.review.assembly import Review


def render(review: Review, out: Path) -> None:
    """Writes the page, and beside it every figure that the page shows."""
    page = (
        environment()
        .get_template("review.html.j2")
        .render(
            review=review,
            unit=wording.UNIT[review.resource],
            charts=charts,
            cause_charts=cause_charts,
            drift_charts=drift_charts,
            memo_chart=memo_chart,
            plan_charts=plan_charts,
            replay_charts=replay_charts,
            tier_colours=tier_colours(review),
            class_colours=_class_colours(review),
            accent=palette.ACCENT,
            **serving_pages.HELPERS,
        )
    )
    write_text(out / "review.json", json.dumps(to_plain(review), indent=1, allow_nan=False) + "\n")
    write_text(out / "review.html", page)


def tier_colours(review: Review) -> dict[str, str]:
    colours = palette.assign(review.tiers, palette.TIERS)
    return colours | {name: palette.FILLER for name, t in review.tiers.items() if t.is_filler}


def _class_colours(review: Review) -> dict[str, str]:
    names = dict.fromkeys([*review.usage.hours_by_class, *review.runtime.by_class])
    return palette.assign(names, palette.CLASSES)
