"""Fits a model of the scheduler to one period. docs/settings.md says what is inferred."""

from slurmcap.model.fitting.fitted import Fitted, fit

__all__ = ["Fitted", "fit"]
