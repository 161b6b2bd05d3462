"""The promises under which jobs were queued past the target, at the latest export."""

from dataclasses import dataclass
from datetime import datetime

from slurmcap.analysis.causes.reasons import HOLDS
from slurmcap.analysis.why.lookup import Lookup
from slurmcap.config import Resource


@dataclass(frozen=True)
class Stuck:
    tier: str
    resource: Resource
    percentile: float
    target_seconds: float
    jobs: int
    users: int
    longest_seconds: float
    seen_at: datetime
    may_be_holds: bool  # the export has no Eligible
    job_ids: list[str]  # each user's longest wait, then their second longest, and so on


def find_stuck(lookup: Lookup, most_ids: int) -> list[Stuck]:
    """The promise that is furthest past its target comes first."""
    return [Stuck(**row) for row in lookup.rows("stuck", holds=HOLDS, most=most_ids)]
