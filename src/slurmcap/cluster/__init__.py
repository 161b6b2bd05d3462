"""Nodes, limits and whether a job fits."""
