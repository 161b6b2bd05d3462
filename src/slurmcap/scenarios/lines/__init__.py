"""A policy in its two forms: a change to `SlurmSettings`, and the lines that an admin types."""

from slurmcap.scenarios.lines.notes import Note
from slurmcap.scenarios.lines.policy import Change, change_between, with_policy
from slurmcap.scenarios.lines.printing import Lines

__all__ = ["Change", "Lines", "Note", "change_between", "with_policy"]
