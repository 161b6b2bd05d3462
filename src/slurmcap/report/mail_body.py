"""The memo as the body of a mail: tables, inlined styles and PNG charts, with a plain-text twin."""

from dataclasses import dataclass

import css_inline

from slurmcap.analysis import wording
from slurmcap.report import charts, palette
from slurmcap.report.canvas import as_png
from slurmcap.report.page import tier_colours
from slurmcap.report.templates import environment
from slurmcap.review.assembly import Review

# Gmail cuts a body off at about 100 KB, so lists are short and the attachment has the rest.
MOST_ROWS = 10
MOST_CHARTS = 2


@dataclass(frozen=True)
class Body:
    headline: str
    subject: str
    text: str
    html: str
    images: dict[str, bytes]  # PNGs, by the content id that the HTML names


def render_body(review: Review) -> Body:
    headline = review.findings["waits"].headline
    period = "all history" if review.period == "all" else review.period
    name = "Capacity review" if review.cluster == "default" else f"Capacity of {review.cluster}"
    colours = tier_colours(review)
    curves = [(pool, own.formulas) for pool, own in review.pools.items() if own.formulas]
    pictures = {
        f"chart-{number}@slurmcap": charts.load_curve(
            "Wait against load" + (f" in the {pool} pool" if len(review.pools) > 1 else ""),
            formulas,
            colours,
        )
        for number, (pool, formulas) in enumerate(curves[:MOST_CHARTS], start=1)
    }
    context = {
        "review": review,
        "title": f"{name}, {period}",
        "headline": headline,
        "unit": wording.UNIT[review.resource],
        "pictures": pictures,
        "palette": palette,
        "most_rows": MOST_ROWS,
    }
    html, text = (
        environment().get_template(f"mail/memo.{kind}.j2").render(context)
        for kind in ("html", "txt")
    )
    return Body(
        headline=headline,
        subject=f"{name}, {period}: {headline}",
        text=text,
        html=css_inline.inline(html, load_remote_stylesheets=False),
        images={cid: as_png(chart) for cid, chart in pictures.items()},
    )
