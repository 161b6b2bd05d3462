"""Builds the sections, and writes them as review.html and review.json."""

import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from slurmcap.own_files import write_text
from slurmcap.plain_data import to_plain
from slurmcap.review import schema
from slurmcap.review.colours import tier_colours
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.sections import IN_ORDER
from slurmcap.review.sections.memo import Memo, write_memo
from slurmcap.review.templates import environment
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Page:
    review: Review
    memo: Memo
    sections: dict[str, Section]

    @property
    def findings(self) -> dict[str, Finding]:
        return {name: section.finding for name, section in self.sections.items()}

    def as_html(self) -> str:
        template = environment().get_template("review.html.j2")
        return template.render(vars(self), tier_colours=tier_colours(self.review))

    def as_json(self) -> schema.Review:
        own = {name: s.json for name, s in self.sections.items() if s.json is not None}
        shared = {k: v for k, v in vars(self.review).items() if k in schema.Review.model_fields}
        words = {"memo": self.memo, "findings": self.findings}
        return schema.Review.model_validate(shared | own | words)


def build_page(history: History, review: Review) -> Page:
    built = {
        name: import_module(f"slurmcap.review.sections.{name}").build(history, review)
        for name in IN_ORDER
    }
    sections = {name: section for name, section in built.items() if section}
    findings = {name: section.finding for name, section in sections.items()}
    return Page(review, write_memo(review, findings, history.config), sections)


def write_page(page: Page, out: Path) -> None:
    html, figures = page.as_html(), json.dumps(to_plain(page.as_json()), indent=1)
    write_text(out / "review.json", figures + "\n")
    write_text(out / "review.html", html)
