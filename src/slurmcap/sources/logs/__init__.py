"""The controller's own logs: slurmctld.log and jobcomp."""

from slurmcap.sources.logs import jobcomp, slurmctld

READERS = (slurmctld.READER, jobcomp.READER)
