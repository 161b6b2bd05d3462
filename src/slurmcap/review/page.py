"""Builds the sections, and writes them as review.html and review.json."""

import json
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from slurmcap.config import Resource
from slurmcap.own_files import write_text
from slurmcap.plain_data import to_plain
from slurmcap.review import schema
from slurmcap.review.results import Review
from slurmcap.review.schema.base import Schema
from slurmcap.review.section import Finding, Section
from slurmcap.review.sections import ANSWERS, IN_ORDER, Scope
from slurmcap.review.sections.memo import Memo, write_memo
from slurmcap.review.templates import environment
from slurmcap.warehouse.history import History

_HEADINGS = {
    "promises": "Were the promises kept?",
    "waiting-and-hours": "Where did the waiting and the hours go?",
    "cheapest-change": "What is the cheapest change?",
    "evidence": "The evidence",
}


@dataclass(frozen=True)
class Placed:
    """A section in its place on the page, with the review of the resource that it was built for."""

    anchor: str
    name: str
    section: Section
    review: Review
    jobs: str | None  # "CPU jobs", where the page has another kind too


@dataclass(frozen=True)
class Part:
    """One of the questions, or the evidence."""

    anchor: str
    heading: str
    topics: dict[str, list[Placed]]  # by the section's name, with one for each resource


@dataclass(frozen=True)
class Page:
    review: Review
    memo: Memo
    sections: dict[str, Placed]  # by anchor: `waits` for the main resource, `cpu-waits` for another

    @property
    def findings(self) -> dict[str, Finding]:
        return {anchor: placed.section.finding for anchor, placed in self.sections.items()}

    @property
    def outline(self) -> list[Part]:
        headings = dict(_HEADINGS)
        if not any(own.waits.promises for own in self.review.resources.values()):
            headings["promises"] = "How long did jobs wait?"
        parts = {anchor: Part(anchor, heading, {}) for anchor, heading in headings.items()}
        answered = {name: anchor for anchor, names in ANSWERS.items() for name in names}
        for placed in self.sections.values():
            part = parts[answered.get(placed.name, "evidence")]
            part.topics.setdefault(placed.name, []).append(placed)
        return [part for part in parts.values() if part.topics]

    def as_html(self) -> str:
        template = environment().get_template("review.html.j2")
        return template.render(vars(self), outline=self.outline)

    def as_json(self) -> schema.Review:
        resources = {
            resource: schema.OneResource.model_validate(
                _fields(own, schema.OneResource) | self._tables(resource, Scope.EACH)
            )
            for resource, own in self.review.resources.items()
        }
        return schema.Review.model_validate(
            _fields(self.review, schema.Review)
            | self._tables(self.review.resource, *Scope)
            | {"resources": resources, "memo": self.memo, "findings": self.findings}
        )

    def _tables(self, resource: str, *scopes: Scope) -> dict[str, object]:
        return {
            each.name: each.section.json
            for each in self.sections.values()
            if each.review.resource == resource
            and IN_ORDER[each.name] in scopes
            and each.section.json is not None
        }


def _fields(review: Review, model: type[Schema]) -> dict[str, object]:
    return {name: value for name, value in vars(review).items() if name in model.model_fields}


def build_page(history: History, review: Review) -> Page:
    sections, reviews = {}, review.resources
    for name, scope in IN_ORDER.items():
        build = import_module(f"slurmcap.review.sections.{name}").build
        for own in reviews.values() if scope == Scope.EACH else [review]:
            if not (section := build(history.of(own.resource), own)):
                continue
            prefix = "" if own is review else f"{own.resource}-"
            tables = [replace(table, file_prefix=prefix) for table in section.tables]
            sections[prefix + name] = Placed(
                prefix + name,
                name,
                replace(section, tables=tables),
                own,
                jobs=f"{own.unit} jobs" if review.others and scope != Scope.CENTRE else None,
            )
    by_resource: dict[Resource, dict[str, Section]] = {resource: {} for resource in reviews}
    for placed in sections.values():
        by_resource[placed.review.resource][placed.name] = placed.section
    return Page(review, write_memo(history, review, by_resource), sections)


def write_page(page: Page, out: Path) -> None:
    html, figures = page.as_html(), json.dumps(to_plain(page.as_json()), indent=1)
    write_text(out / "review.json", figures + "\n")
    write_text(out / "review.html", html)
