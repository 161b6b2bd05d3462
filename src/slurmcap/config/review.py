"""What the admin adds to the review, and leaves out of it."""

import re
from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from slurmcap.config.values import Name, Patterns, Section, as_list

EXCLUDED_TIER = "excluded"
MOST_NOTE_CHARACTERS = 600


class Exclusion(Section):
    """Either days, both included, or accounts."""

    first_day: date | None = Field(None, alias="from")
    last_day: date | None = Field(None, alias="to")
    account: Patterns = ()
    reason: Name

    @model_validator(mode="after")
    def _days_or_accounts(self) -> Self:
        given = (bool(self.first_day), bool(self.last_day), bool(self.account))
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("give either `from` and `to`, or `account`")
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise ValueError("`from` is after `to`")
        return self


class Review(Section):
    # By period, so that a note cannot go out again with every later review.
    notes: dict[str, Annotated[tuple[Name, ...], BeforeValidator(as_list)]] = Field(
        default_factory=dict
    )
    exclude: tuple[Exclusion, ...] = ()
    anonymize: bool = False

    @model_validator(mode="before")
    @classmethod
    def _notes_name_their_quarter(cls, value: object) -> object:
        notes = value.get("notes", {}) if isinstance(value, dict) else {}
        if not isinstance(notes, dict) or not all(map(_is_period, notes)):
            raise ValueError('a note belongs to a quarter, as in notes.2026Q3 = "Text."')
        return value

    @model_validator(mode="after")
    def _notes_fit_the_page(self) -> Self:
        for period, notes in self.notes.items():
            if sum(map(len, notes)) > MOST_NOTE_CHARACTERS:
                raise ValueError(
                    f"the memo is one page, so shorten the notes for {period} to "
                    f"{MOST_NOTE_CHARACTERS} characters"
                )
        return self


def _is_period(label: str) -> bool:
    return bool(re.fullmatch(r"\d{4}(Q[1-4])?|all|[\d-]{10} to [\d-]{10}", label))
