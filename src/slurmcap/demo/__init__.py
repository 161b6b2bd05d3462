"""A seeded synthetic centre, written out as Slurm's own commands would print it."""

from slurmcap.demo.history import DemoHistory, write_history

__all__ = ["DemoHistory", "write_history"]
