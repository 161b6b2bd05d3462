"""Small pieces of English that the serving commands share."""

import math

from slurmcap.config import Target
from slurmcap.units import number


def latency(seconds: float | None) -> str:
    """`57 ms`, `4.39 s`: a request is timed more finely than a job."""
    if seconds is None or not math.isfinite(seconds):
        return "–"
    if seconds >= 99.95:
        return f"{seconds:,.0f} s"
    if 0 < seconds < 1e-5:
        return "under 0.01 ms"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "–"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def per_second(rate: float) -> str:
    amount = number(rate) if rate >= 0.1 else f"{rate:.2g}"
    return f"{amount} {'request' if rate == 1 else 'requests'} a second"


def promised(target: Target, what: str) -> str:
    """`a p95 wait of 100 ms`."""
    return f"a p{target.percentile:g} {what} of {latency(target.seconds)}"
