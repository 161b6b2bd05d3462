"""Takes out the verdicts that missing evidence could overturn."""

from dataclasses import replace
from datetime import date

from slurmcap.analysis.causes.summary import PoolCauses
from slurmcap.analysis.causes.verdict import HEALTHY
from slurmcap.analysis.evidence import DoubtfulMiss, MissingEvidence
from slurmcap.analysis.measures import Measures
from slurmcap.analysis.waits import Promise, Waits


def supported_measures(measures: Measures, missing: MissingEvidence, pool: str | None) -> Measures:
    usage = measures.usage
    # Work that is missing cannot bring a pool back under the band.
    if missing.overturns("utilization", pool) and usage.verdict != "above":
        usage = replace(usage, verdict=None)
    return replace(measures, usage=usage, waits=_supported_waits(measures.waits, missing, pool))


def _supported_waits(waits: Waits, missing: MissingEvidence, pool: str | None) -> Waits:
    doubtful = set(missing.doubtful_misses)

    def is_doubtful(tier: str, week: date | None = None) -> bool:
        return DoubtfulMiss(tier, pool, week) in doubtful

    weekly = {
        tier: [replace(w, is_met=None) if is_doubtful(tier, w.week) else w for w in weeks]
        for tier, weeks in waits.weekly_by_tier.items()
    }

    def supported(tier: str, own: Promise) -> Promise:
        own = replace(own, weeks_missed=sum(week.is_met is False for week in weekly[tier]))
        if is_doubtful(tier):
            return replace(own, is_met=None, may_be_holds=True, deciding_user=None)
        return own

    promises = {tier: supported(tier, own) for tier, own in waits.promises.items()}
    return replace(waits, weekly_by_tier=weekly, promises=promises)


def supported_causes(
    causes: PoolCauses | None, waits: Waits, missing: MissingEvidence, pool: str
) -> PoolCauses | None:
    """A pool is healthy only if it met a target, and unhealthy only if it missed one."""
    if causes is None or causes.verdict is None:
        return causes
    verdicts = [own.is_met for own in waits.promises.values()]
    if causes.verdict.verdict == HEALTHY:
        is_supported = True in verdicts and False not in verdicts
    else:
        is_supported = False in verdicts and not missing.overturns("cause", pool)
    return causes if is_supported else replace(causes, verdict=None)
