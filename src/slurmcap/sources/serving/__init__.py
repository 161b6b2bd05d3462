"""Readers for what inference servers and training loops record."""
