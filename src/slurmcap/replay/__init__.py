"""The scheduler simulator: arrays in, arrays out. docs/replay.md says how it works."""

from slurmcap.replay.jobs import Jobs, make_jobs
from slurmcap.replay.policy import EASY, FCFS, Policy, Tier
from slurmcap.replay.run import replay
from slurmcap.replay.schedule import Outcome, Schedule

__all__ = ["EASY", "FCFS", "Jobs", "Outcome", "Policy", "Schedule", "Tier", "make_jobs", "replay"]
