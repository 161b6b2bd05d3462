"""Chooses among the options, and says why in words."""
