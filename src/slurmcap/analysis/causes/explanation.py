"""Settles which limits held, and gives every attempt's waiting its causes."""

from dataclasses import dataclass, replace

import numpy as np

from slurmcap.analysis.causes.group_use import group_use
from slurmcap.analysis.causes.inference import infer_from_plateaus, infer_from_reasons
from slurmcap.analysis.causes.names import LIMIT
from slurmcap.analysis.causes.queues import LIMIT_WHEN_IT_FITS, Standing
from slurmcap.analysis.causes.reasons import IS_LIMIT
from slurmcap.analysis.causes.standing import read_standing
from slurmcap.analysis.causes.sweep import sweep
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.limits import LimitRule, apply_rules, stated_rules
from slurmcap.cluster.arrays import Floats, bools
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Explanation:
    rules: list[LimitRule]  # stated, then inferred
    standing: Standing
    seconds: Floats  # (attempt, clock): see names.py; from the period's start on
    rule_seconds: Floats  # (rule, 2): of the period's jobs but filler; in all, and full anyway


def explain(history: History, recorded: Recorded, *, infer: bool = True) -> Explanation:
    rules = _as_obeyed(stated_rules(history), recorded)
    standing = read_standing(history, recorded)
    limits, rule_of = apply_rules(rules, recorded.attempts)
    tally = sweep(recorded, standing, limits)
    if infer:
        is_blamed = (
            bools(recorded.attempts.select(IS_LIMIT).to_series())
            & (tally.seconds[:, LIMIT] == 0)
            & (tally.seconds.sum(axis=1) > 0)
            & ~recorded.flags("is_later")
        )
        inferred, is_covered = infer_from_reasons(recorded, is_blamed)
        inferred += infer_from_plateaus(recorded, tally.last_fit_seconds, is_covered)
        if inferred or is_blamed.any():
            rules += inferred
            is_unseen = is_blamed & ~is_covered
            unseen = np.maximum(standing.unseen_limit, is_unseen * LIMIT_WHEN_IT_FITS)
            standing = standing._replace(unseen_limit=unseen)
            limits, rule_of = apply_rules(rules, recorded.attempts)
            tally = sweep(recorded, standing, limits)
    rule_seconds = np.zeros((len(rules), 2))
    np.add.at(rule_seconds, rule_of, tally.limit_seconds)
    return Explanation(rules, standing, tally.seconds, rule_seconds)


def _as_obeyed(rules: list[LimitRule], recorded: Recorded) -> list[LimitRule]:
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
