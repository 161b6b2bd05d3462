"""Works out which limits held, and gives every attempt's waiting its causes."""

from dataclasses import dataclass, replace

import numpy as np

from slurmcap.analysis.causes.group_use import group_use
from slurmcap.analysis.causes.inference import infer_from_plateaus, infer_from_reasons
from slurmcap.analysis.causes.job_groups import LIMIT_WHEN_IT_FITS, JobTraits
from slurmcap.analysis.causes.names import LIMIT
from slurmcap.analysis.causes.reasons import IS_LIMIT
from slurmcap.analysis.causes.sweep import sweep
from slurmcap.analysis.causes.traits import read_traits
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.limits import LimitRule, apply_rules, stated_rules
from slurmcap.cluster.arrays import NONE, Floats, Ints, bools
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Explanation:
    rules: list[LimitRule]  # stated, then inferred
    traits: JobTraits
    seconds: Floats  # (attempt, clock): see names.py; from the period's start on
    rule_seconds: Floats  # (rule, resource, 2): of arrivals but filler; in all, and full anyway
    last_rule: Ints  # (attempt): the last that held it, or NONE


def explain(history: History, recorded: Recorded, *, infer: bool = True) -> Explanation:
    rules = _dated_from_last_breach(stated_rules(history), recorded)
    traits = read_traits(history, recorded)
    limits, rule_of = apply_rules(rules, recorded.attempts)
    totals = sweep(recorded, traits, limits)
    if infer:
        has_limit_reason = (
            bools(recorded.attempts.select(IS_LIMIT).to_series())
            & (totals.seconds[:, LIMIT] == 0)
            & (totals.seconds.sum(axis=1) > 0)
            & ~recorded.flags("is_later")
        )
        inferred, is_covered = infer_from_reasons(recorded, has_limit_reason)
        inferred += infer_from_plateaus(recorded, totals.last_fit_seconds, is_covered)
        if inferred or has_limit_reason.any():
            rules += inferred
            is_unlisted = has_limit_reason & ~is_covered
            unlisted = np.maximum(traits.unlisted_limit, is_unlisted * LIMIT_WHEN_IT_FITS)
            traits = traits._replace(unlisted_limit=unlisted)
            limits, rule_of = apply_rules(rules, recorded.attempts)
            totals = sweep(recorded, traits, limits)
    rule_seconds = np.zeros((len(rules), 2, 2))
    np.add.at(rule_seconds, rule_of, totals.limit_seconds)
    last_limit = np.where(totals.seconds[:, LIMIT] > 0, totals.last_limit, NONE)
    last_rule = np.append(rule_of, NONE)[last_limit]
    return Explanation(rules, traits, totals.seconds, rule_seconds, last_rule)


def _dated_from_last_breach(rules: list[LimitRule], recorded: Recorded) -> list[LimitRule]:
    """Dates each rule from the last start that broke it: it was not in force then."""
    limits, rule_of = apply_rules(rules, recorded.attempts)
    job = np.repeat(np.arange(recorded.attempts.height), np.diff(limits.job_first))
    limit = limits.charge_limit
    start_at, end_at = (recorded.numbers(name)[job] for name in ("used_from_at", "used_until_at"))
    use = group_use(limit, limits.charge_amount, start_at, end_at)
    is_broken = (limits.since[limit] <= start_at) & (start_at < limits.until[limit])
    is_broken &= use.at(limit, np.nan_to_num(start_at)) > limits.cap[limit]
    since = np.array([rule.since for rule in rules])
    np.maximum.at(since, rule_of[limit[is_broken]], start_at[is_broken] + 1)
    return [replace(rule, since=float(own)) for rule, own in zip(rules, since, strict=True)]
