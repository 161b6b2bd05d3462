"""Small pieces of English that the findings and the page share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from slurmcap.analysis.waits import Tier
from slurmcap.config import Resource
from slurmcap.units import duration

UNIT: dict[Resource, str] = {"gpu": "GPU", "cpu": "CPU"}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Finding:
    headline: str
    details: list[str] = field(default_factory=list)
    is_concern: bool = False


def listed(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 5 more`."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def jobs_of(tier: str) -> str:
    """A cluster with no QOS or partitions has one tier, named `all`."""
    return "jobs" if tier == "all" else f"{tier} jobs"


def promise(tier: Tier) -> str:
    return f"{tier.target_percentile:g}% start within {duration(tier.target_seconds)}"


def times(ratio: float) -> str:
    """`0.42×`, `2.0×`, `37×`."""
    if ratio < 0.01:
        return "under 0.01×"
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}×"


def sentence(text: str) -> str:
    """With a capital, and the rest of the case left alone."""
    return text[:1].upper() + text[1:]
