"""What each module in sections/ hands to the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from slurmcap.review.chart import Chart
from slurmcap.review.table import Table


@dataclass(frozen=True)
class Finding:
    headline: str
    details: list[str] = field(default_factory=list)
    is_concern: bool = False


@dataclass(frozen=True)
class Section:
    """With no tables, it is its finding alone, and its template is not used."""

    title: str
    finding: Finding
    tables: Sequence[Table] = ()
    charts: Mapping[str, Sequence[Chart]] = field(default_factory=dict)
    figures: object = None  # for the notes in its template
    json: object = None  # its key in review.json, unless the schema has its figures already
