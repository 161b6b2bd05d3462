"""Typed settings, read from slurmcap.toml. Every one has a default."""

from slurmcap.config.file import DEFAULT_PATH, load_config, load_scenarios
from slurmcap.config.history import Capacity, Collect, Quality, Rule, Tier
from slurmcap.config.root import Config, Machine
from slurmcap.config.values import DateOrder, Resource, Target, check_timezone

__all__ = [
    "DEFAULT_PATH",
    "Capacity",
    "Collect",
    "Config",
    "DateOrder",
    "Machine",
    "Quality",
    "Resource",
    "Rule",
    "Target",
    "Tier",
    "check_timezone",
    "load_config",
    "load_scenarios",
]
