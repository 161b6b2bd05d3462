"""Gives every second that a job waited one cause, from the recorded schedule alone."""

from slurmcap.analysis.causes.explanation import Explanation, explain
from slurmcap.analysis.causes.names import CAUSES

__all__ = ["CAUSES", "Explanation", "explain"]
