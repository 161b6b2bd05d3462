"""Runs Slurm's commands and saves what they print. It knows no database."""

from slurmcap.collect.commands import script
from slurmcap.collect.fetch import Collected, collect
from slurmcap.collect.raw import raw_folder

__all__ = ["Collected", "collect", "raw_folder", "script"]
