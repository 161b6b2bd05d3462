"""From lines to settings, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from slurmcap.cluster.settings import SlurmSettings
from slurmcap.scenarios.lines.consistency import add_accounting, refuse_contradictions
from slurmcap.scenarios.lines.draft import Draft
from slurmcap.scenarios.lines.names import KnownNames
from slurmcap.scenarios.lines.notes import Note, notes_on
from slurmcap.scenarios.lines.printing import Lines, changed_keys, lines_to
from slurmcap.scenarios.lines.reading import apply_lines
from slurmcap.scenarios.lines.shorthands import cap_each_user, limit_time


@dataclass(frozen=True)
class Change:
    apply: Lines
    undo: Lines
    notes: tuple[Note, ...]


def with_policy(
    today: SlurmSettings,
    jobs: pl.DataFrame,
    lines: Sequence[str] = (),
    *,
    max_gpus_per_user: int | None = None,
    max_seconds: float | None = None,
) -> SlurmSettings:
    """The jobs show which names exist, where no listing does. The shorthands come last."""
    if not lines and max_gpus_per_user is None and max_seconds is None:
        return today
    draft, names = Draft(today), KnownNames(today, jobs)
    apply_lines(draft, names, lines)
    if max_gpus_per_user is not None:
        cap_each_user(draft, names, jobs, max_gpus_per_user)
    if max_seconds is not None:
        limit_time(draft, names, max_seconds)
    add_accounting(draft)
    refuse_contradictions(draft)
    return draft.settings()


def change_between(today: SlurmSettings, then: SlurmSettings) -> Change:
    """Of their latest values."""
    keys = changed_keys(today, then)
    differing = [key for key, _, _ in today.differences(then)]
    return Change(
        apply=lines_to(today, then, keys),
        undo=lines_to(then, today, differing),
        notes=tuple(notes_on(today, then, keys)),
    )
