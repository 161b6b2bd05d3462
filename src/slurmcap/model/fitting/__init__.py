"""Fits a model of the scheduler to one period. docs/replay.md says how."""

from slurmcap.model.fitting.fitted import Fitted, fit

__all__ = ["Fitted", "fit"]
