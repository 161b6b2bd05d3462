"""What each module in sections/ hands to the page."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from slurmcap.review.chart import Chart
from slurmcap.review.table import Table


@dataclass(frozen=True)
class Finding:
    headline: str
    details: list[str] = field(default_factory=list)
    is_concern: bool = False


@dataclass(frozen=True)
class Bar:
    label: str
    share: float
    note: str = ""


@dataclass(frozen=True)
class InSight:
    """What an answer to one of the page's questions shows. Its template is folded below this."""

    details: int | None = None  # how many of the finding's, if not all
    table: str | None = None  # the name of one of the section's
    charts: Sequence[Chart] = ()
    bars_title: str = ""
    bars: Sequence[Bar] = ()


@dataclass(frozen=True)
class Section:
    """With no tables, it is its finding alone, and its template is not used."""

    title: str
    finding: Finding
    tables: Sequence[Table] = ()
    charts: Mapping[str, Sequence[Chart]] = field(default_factory=dict)
    figures: object = None  # for the notes in its template
    json: object = None  # its key in review.json, unless the schema has its figures already
    in_sight: InSight | None = None  # without it, an answer's template does its own folding


def largest_bars(bars: Iterable[Bar], most: int, others: str) -> list[Bar]:
    """At most `most`, of which the last may be the sum of the others."""
    ranked = sorted((bar for bar in bars if bar.share > 0), key=lambda bar: -bar.share)
    if len(ranked) <= most:
        return ranked
    return [*ranked[: most - 1], Bar(others, sum(bar.share for bar in ranked[most - 1 :]))]
