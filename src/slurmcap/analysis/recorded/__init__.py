"""The schedule that the cluster really ran, as arrays: what wait causes and replays start from."""

from slurmcap.analysis.recorded.reading import read_attempts, read_recorded
from slurmcap.analysis.recorded.schedule import Recorded

__all__ = ["Recorded", "read_attempts", "read_recorded"]
