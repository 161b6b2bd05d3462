"""Runs the Great Expectations suites on a period's data."""
