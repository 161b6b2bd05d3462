"""How Slurm is set up, as one value in Slurm's own names. docs/settings.md says how it is known."""

from slurmcap.cluster.settings.rows import CONF, OBSERVED, Kind, Owner, Setting, Source
from slurmcap.cluster.settings.value import SlurmSettings

__all__ = ["CONF", "OBSERVED", "Kind", "Owner", "Setting", "SlurmSettings", "Source"]
