"""The memo as the body of a mail: tables, inlined styles and a PNG, with a plain-text twin."""

import re
import textwrap
from dataclasses import dataclass
from html import unescape

import css_inline

from slurmcap.review import palette
from slurmcap.review.page import Page
from slurmcap.review.picture import as_png
from slurmcap.review.results import Review
from slurmcap.review.templates import environment

LONGEST_HEADLINE_IN_SUBJECT = 130
_CHART = "waits@slurmcap"

# What the template's tags become in plain text, in order.
_AS_TEXT = (
    (r"(?s)<head>.*</head>|<!--.*?-->|<thead>.*?</thead>|<p class=\"note legend\">.*?</p>", ""),
    (r"\s+", " "),
    (r'<img [^>]*alt="([^"]*)"[^>]*>', r"\1\n\n"),
    (r'<li>|<tr class="row[^>]*>', "\n- "),
    (r'<td [^>]*title="([^"]*)"[^>]*>', r"\n  \1: "),
    (r"(?<=\.)<br>", " "),
    (r"<br>", ", "),
    (r"</?code>", "`"),
    (r"</(p|h1|h2|ul|table)>", "\n\n"),
    (r"<[^>]*>", ""),
    (r" *\n\s*\n *", "\n\n"),
)


@dataclass(frozen=True)
class Body:
    headline: str
    subject: str
    text: str
    html: str
    images: dict[str, bytes]  # PNGs, by the content id that the HTML names


def render_body(page: Page) -> Body:
    review, memo, chart = page.review, page.memo, page.memo.chart
    period = "all history" if review.period == "all" else review.period
    name = "Capacity review" + ("" if review.cluster == "default" else f" of {review.cluster}")
    html = (
        environment()
        .get_template("mail/memo.html.j2")
        .render(
            review=review,
            title=f"{name}, {period}",
            memo=memo,
            chart=chart,
            chart_id=_CHART,
            palette=palette,
        )
    )
    headline = memo.headline.removesuffix(".")
    images = {_CHART: as_png(chart)} if chart else {}
    return body_of(html, headline, _subject(review, period, headline), images)


def body_of(html: str, headline: str, subject: str, images: dict[str, bytes] | None = None) -> Body:
    inlined = css_inline.inline(html, load_remote_stylesheets=False)
    return Body(headline, subject, _plain_text(html), inlined, images or {})


def _subject(review: Review, period: str, headline: str) -> str:
    """The finding comes early, as a phone shows only the first words."""
    name = "Capacity" if review.cluster == "default" else f"{review.cluster} capacity"
    doubt = " (data in doubt)" if review.quality.status == "blocked" else ""
    short = textwrap.shorten(headline, LONGEST_HEADLINE_IN_SUBJECT, placeholder="…")
    return f"{name}, {period}{doubt}: {short}"


def _plain_text(html: str) -> str:
    """Made from the HTML, so that the two cannot differ. Users' text is still escaped in there."""
    for pattern, replacement in _AS_TEXT:
        html = re.sub(pattern, replacement, html)
    lines = (
        textwrap.fill(line, 76, subsequent_indent="  " if line[:1] in "- " else "")
        for line in unescape(html).strip().split("\n")
    )
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ") + "\n"
