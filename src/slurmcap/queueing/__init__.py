"""Closed-form queueing models: pure functions of numbers."""
