"""Small pieces of English that several parts share."""

from collections.abc import Sequence

UNIT = {"gpu": "GPU", "cpu": "CPU"}


def listed(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 5 more`."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def jobs_of(tier: str) -> str:
    """A cluster with no QOS or partitions has one tier, named `all`."""
    return "jobs" if tier == "all" else f"{tier} jobs"


def sentence(text: str) -> str:
    """With a capital, and the rest of the case left alone."""
    return text[:1].upper() + text[1:]
