"""Failures that come at a steady rate: intervals, outliers, spares and checkpoints."""

import math
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. None is unbounded."""

    value: float | None
    low: float | None
    high: float | None

    def inverted(self) -> "Estimate":
        """From a rate to the mean time between events."""
        return Estimate(*(1 / each if each else None for each in (self.value, self.high, self.low)))


def poisson_rate(events: int, exposure: float) -> Estimate:
    """Events for each unit of exposure, with Garwood's exact interval."""
    from scipy.special import gammaincinv

    low = float(gammaincinv(events, 0.025)) if events else 0.0
    high = float(gammaincinv(events + 1, 0.975))
    return Estimate(events / exposure, low / exposure, high / exposure)


@dataclass(frozen=True)
class Excess:
    expected: float  # at the rate of the peers that were not themselves picked out
    p_value: float  # corrected for the number of tests


def excess_failures(
    records: Mapping[str, tuple[int, float]], tests: int, level: float
) -> dict[str, Excess]:
    """Those of a set of peers, each (failures, exposure), that fail more often than chance allows.

    If all are alike, then given their total, each one's count is binomial: an exact test that needs
    no estimate of the rate. The worst is corrected for all the `tests` and set aside before the
    next is tried, as in Holm's method, so that one very bad node cannot hide a second.
    """
    from scipy.special import bdtrc

    left = {name: record for name, record in records.items() if record[1] > 0}
    found: dict[str, float] = {}
    while len(left) > 1:
        total = sum(count for count, _ in left.values())
        exposure = sum(time for _, time in left.values())
        chances = [
            (float(bdtrc(count - 1, total, time / exposure)), name)
            for name, (count, time) in left.items()
            if count
        ]
        chance, worst = min(chances, default=(1.0, ""))
        corrected = max([chance * (tests - len(found)), *found.values()])
        if corrected > level:
            break
        found[worst] = corrected
        del left[worst]
    if not found:
        return {}
    rate = sum(count for count, _ in left.values()) / sum(time for _, time in left.values())
    return {name: Excess(rate * records[name][1], p_value) for name, p_value in found.items()}


def spares_needed(nodes: int, out_share: float, confidence: float) -> int:
    """Enough to stand in for all that are out, so often, if nodes go out independently."""
    from scipy.special import bdtr

    return next(
        spares for spares in range(nodes + 1) if bdtr(spares, nodes, out_share) >= confidence
    )


def checkpoint_interval(cost_seconds: float, mttf_seconds: float) -> float:
    """Young's square root of 2CM, with Daly's (2006) terms for a cost that is not small."""
    if cost_seconds >= 2 * mttf_seconds:
        return mttf_seconds
    ratio = cost_seconds / (2 * mttf_seconds)
    young = math.sqrt(2 * cost_seconds * mttf_seconds)
    return young * (1 + math.sqrt(ratio) / 3 + ratio / 9) - cost_seconds


def checkpoint_loss(interval_seconds: float, cost_seconds: float, mttf_seconds: float) -> float:
    """The share of a long job's time that goes on writing checkpoints and redoing lost work."""
    failures = min((interval_seconds + cost_seconds) / mttf_seconds, 700)
    return 1 - interval_seconds / (mttf_seconds * math.expm1(failures))
