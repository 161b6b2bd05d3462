"""Works out which limits held, and gives every attempt's waiting its causes."""

from dataclasses import dataclass

import numpy as np

from slurmcap.analysis.causes.breaches import dated_from_last_breach
from slurmcap.analysis.causes.inference import infer_from_plateaus, infer_from_reasons
from slurmcap.analysis.causes.job_groups import LIMIT_WHEN_IT_FITS, JobTraits
from slurmcap.analysis.causes.names import LIMIT
from slurmcap.analysis.causes.reasons import IS_LIMIT
from slurmcap.analysis.causes.sweep import sweep
from slurmcap.analysis.causes.traits import read_traits
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Floats, Ints, bools
from slurmcap.cluster.limits import Limits
from slurmcap.cluster.settings import Setting, SlurmSettings
from slurmcap.cluster.settings.limits import compile_limits
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Explanation:
    settings: SlurmSettings  # as loaded, and the limits that were inferred
    traits: JobTraits
    seconds: Floats  # (attempt, clock): see names.py; from the period's start on
    rule_seconds: Floats  # (rule, resource, 2): of arrivals but filler; in all, and full anyway
    last_rule: Ints  # (attempt): the last that held it, or NONE
    limits: Limits  # as the sweep had them
    rule_of: Ints  # (limit)

    @property
    def rules(self) -> tuple[Setting, ...]:
        return self.settings.limits


def explain(history: History, recorded: Recorded, *, infer: bool = True) -> Explanation:
    settings = dated_from_last_breach(recorded)
    traits = read_traits(history, recorded, settings.at(recorded.to_at - 1))
    limits, rule_of = compile_limits(settings, recorded.attempts)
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
            settings = SlurmSettings((*settings.rows, *inferred))
            is_unlisted = has_limit_reason & ~is_covered
            unlisted = np.maximum(traits.unlisted_limit, is_unlisted * LIMIT_WHEN_IT_FITS)
            traits = traits._replace(unlisted_limit=unlisted)
            limits, rule_of = compile_limits(settings, recorded.attempts)
            totals = sweep(recorded, traits, limits)
    rule_seconds = np.zeros((len(settings.limits), 2, 2))
    np.add.at(rule_seconds, rule_of, totals.limit_seconds)
    last_limit = np.where(totals.seconds[:, LIMIT] > 0, totals.last_limit, NONE)
    last_rule = np.append(rule_of, NONE)[last_limit]
    return Explanation(settings, traits, totals.seconds, rule_seconds, last_rule, limits, rule_of)
